"""The video writer: H.264 in fragmented MP4, with variable frame rate."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Frame, Pixels
from streamscene.values.source import Sample, Source

_TIME_BASE = Fraction(1, 90_000)
_KEY_FRAME_GAP = 50
_USUAL_STEP = 90_000 // 25
_MAX_STEP = 90_000 * 3600
"""MP4 cannot hold one picture for many hours, so a longer gap is cut to this."""


class VideoWriter:
    """An MP4 file with true timestamps, at the size of its first picture.

    The file is written in fragments, so it plays even if the process is killed before `close`.
    """

    def __init__(self, path: str | Path, *, crf: int = 20) -> None:
        """A lower `crf` gives better pictures and a larger file."""
        self.path, self._crf = Path(path), crf
        # Only a trial: an earlier file stays until there is a picture to replace it with.
        with self._writing():
            existed = self.path.exists()
            self.path.open("ab").close()
            if not existed:
                self.path.resolve().unlink()
        flags = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
        self._container = av.open(f"file:{self.path}", "w", "mp4", flags)
        self._stream: av.VideoStream | None = None
        self._held: av.VideoFrame | None = None
        self._origin_s, self._pts, self._step = 0.0, -1, _USUAL_STEP

    def write(self, time: float, picture: Pixels) -> None:
        """Add a BGR picture at a stream time in seconds. One of another size is fitted between black bars."""
        if self._held is None:
            self._origin_s = time
            # 4:2:0 needs even sides.
            self._size = tuple(side + side % 2 for side in picture.shape[1::-1])
        planes = cv2.cvtColor(_fitted(picture, *self._size), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), "yuv420p")
        pts = max(round((time - self._origin_s) / _TIME_BASE), self._pts + 1)
        if (excess := pts - self._pts - _MAX_STEP) > 0:
            self._origin_s, pts = self._origin_s + excess * float(_TIME_BASE), pts - excess
        frame.pts, frame.time_base = pts, _TIME_BASE
        # Each picture waits for the next: the encoder wants a frame rate, and the first two give it.
        held, self._held = self._held, frame
        step, self._pts = pts - self._pts, pts
        if held is not None:
            self._step = step
            self._encode(held)

    def close(self) -> None:
        held, self._held = self._held, None
        with self._writing(), self._container:
            if held is not None:
                self._encode(held)
                self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with self._writing():
            self._stream = self._stream or self._add_stream()
            if frame is not None:
                frame.duration = self._step
            for packet in self._stream.encode(frame):
                self._container.mux(packet)

    def _add_stream(self) -> av.VideoStream:
        rate = max((1 / (self._step * _TIME_BASE)).limit_denominator(1001), Fraction(1, 1001))
        options = {"crf": str(self._crf), "preset": "veryfast", "bf": "0", "g": str(_KEY_FRAME_GAP)}
        stream = self._container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        codec, stream.time_base = stream.codec_context, _TIME_BASE
        (codec.width, codec.height), codec.pix_fmt = self._size, "yuv420p"
        codec.time_base, codec.colorspace, codec.color_range = _TIME_BASE, Colorspace.ITU601, ColorRange.MPEG
        return stream

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            # `close` must not try again.
            self._held = None
            raise StreamsceneError(f"cannot write {self.path}: {error.strerror}") from error


def record(source: Source, path: str | Path, *, crf: int = 20) -> None:
    """Write all the pictures of a source to an MP4 file."""
    with closing(VideoWriter(path, crf=crf)) as writer, closing(source.read()) as items:
        for item in items:
            if isinstance(item, Sample):
                for value in item.values:
                    if isinstance(value, Frame):
                        writer.write(item.moment.time, value.bgr)


def _fitted(picture: Pixels, width: int, height: int) -> Pixels:
    spare_x, spare_y = width - picture.shape[1], height - picture.shape[0]
    if spare_x == spare_y == 0:
        return picture
    if spare_x in (0, 1) and spare_y in (0, 1):
        return np.pad(picture, ((0, spare_y), (0, spare_x), (0, 0)), "edge")
    scale = min(width / picture.shape[1], height / picture.shape[0])
    w, h = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    left, top = (width - w) // 2, (height - h) // 2
    fitted = np.zeros((height, width, 3), np.uint8)
    fitted[top : top + h, left : left + w] = cv2.resize(picture, (w, h), interpolation=cv2.INTER_AREA)
    return fitted
