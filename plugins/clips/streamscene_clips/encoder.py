"""The fallback H.264 encoder, for a camera whose own packets cannot be remuxed."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

import streamscene as ss

if TYPE_CHECKING:  # PyAV is slow to import, and every run loads this module.
    import av

KEY_FRAME_PERIOD_S = 1.0
TICKS = 90_000
LAG_FRAMES = 4
MAX_WAITING_FRAMES = 12


class Encoder:
    """H.264 on a background worker. It sees only the `Frame`, which is already masked."""

    def __init__(self, crf: int, live: bool) -> None:
        self._crf = crf
        self._worker = ss.Beside(self._encode, LAG_FRAMES, live, MAX_WAITING_FRAMES)
        self._codec: av.VideoCodecContext | None = None
        self._pts, self._key_at = -1, -math.inf

    def feed(self, frame: ss.Frame, moment: ss.Moment) -> list[ss.Packet]:
        """Give the packets of earlier frames. A live camera is never held up: its clip skips frames."""
        packets = []
        while done := self._worker.take(moment):
            packets += done.value
        self._worker.submit(moment, frame, moment.time)
        return packets

    def flush(self) -> list[ss.Packet]:
        """Give the rest. The next frame starts a new stream."""
        packets = [packet for done in self._worker.drain() for packet in done.value]
        self._codec = None
        return packets

    def close(self) -> None:
        self._worker.close()

    def _encode(self, frame: ss.Frame, time: float) -> list[ss.Packet]:
        import av
        from av.video.frame import PictureType
        from av.video.reformatter import ColorRange

        image = frame.bgr
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides.
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        picture = av.VideoFrame.from_ndarray(image, "bgr24").reformat(
            format="yuv420p", dst_colorspace="ITU601", dst_color_range=ColorRange.MPEG, threads=1
        )
        codec = self._codec = self._codec or self._open(picture.width, picture.height)
        picture.pts = self._pts = max(round(time * TICKS), self._pts + 1)
        picture.time_base = Fraction(1, TICKS)
        if time >= self._key_at:
            picture.pict_type, self._key_at = PictureType.I, time + KEY_FRAME_PERIOD_S
        # With zero latency, each picture gives its own packet at once.
        return [
            ss.Packet(bytes(packet), packet.is_keyframe, time, time, self._encoding)
            for packet in codec.encode(picture)
        ]

    def _open(self, width: int, height: int) -> "av.VideoCodecContext":
        import av
        from av.codec.context import Flags
        from av.video.reformatter import ColorRange, Colorspace

        codec = av.CodecContext.create("libx264", "w")
        assert isinstance(codec, av.VideoCodecContext)
        codec.width, codec.height, codec.pix_fmt, codec.thread_count = width, height, "yuv420p", 1
        codec.time_base, codec.framerate = Fraction(1, TICKS), Fraction(25)
        codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG
        codec.flags |= Flags.global_header
        codec.options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "crf": str(self._crf),
            "forced-idr": "1",
        }
        codec.open()
        self._encoding = ss.Encoding("h264", width, height, codec.extradata or b"", None)
        self._pts, self._key_at = -1, -math.inf
        return codec
