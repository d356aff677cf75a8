"""A finite video, on disk or behind a URL: every frame once, in order."""

import logging
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import starmap
from typing import Any

import av
from av import VideoFrame
from av.container import InputContainer
from av.video.stream import VideoStream

from streamscene.sources.addresses import SourceAddress
from streamscene.sources.ffmpeg.containers import Unreadable, connect, explain, video_stream
from streamscene.sources.ffmpeg.decoder import Decoder
from streamscene.sources.ffmpeg.frames import SampleMaker
from streamscene.sources.ffmpeg.packets import PacketRecorder
from streamscene.sources.ffmpeg.timestamps import StreamClock, TimestampReader, frame_interval_s
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Frame
from streamscene.values.packets import Packets
from streamscene.values.source import Item, Source

# A longer step between two frames counts only if the frame after it goes on from there.
MAX_PLAIN_STEP_S = 10.0
# This many unreadable packets in a row at the end are a broken file, and fewer are only skipped.
BROKEN_TAIL_PACKETS = 3
MAX_CONSECUTIVE_READ_ERRORS = 100
# These state their duration. For most others FFmpeg estimates it from what is there.
STATE_DURATION = frozenset({"matroska,webm", "flv", "asf"})
DURATION_SLACK_S = 0.25

log = logging.getLogger(__name__)


class VideoFile(Source):
    gives = frozenset({Frame, Packets})
    exact = False

    def __init__(self, address: SourceAddress, fps: float | None = None) -> None:
        """`fps` replaces the file's own timestamps."""
        self.name = address.name
        self._address = address
        self._fps = fps

    def check(self) -> None:
        """Raise unless it starts as a video does, and learn the length."""
        with closing(self.read()) as samples:
            next(samples)
            next(samples, None)

    def read(self) -> Generator[Item, None, None]:
        try:
            with connect(self._address, long_open=True, long_read=True) as container:
                stream = video_stream(container)
                self.length = stream.frames or None
                recorder = PacketRecorder(stream) if Packets in self.wanted else None
                decoding = FileDecoder(container, stream, recorder, self.exact)
                fps = self._fps
                timed = ((each, n, n / fps) for n, each in decoding) if fps else _timed(decoding, stream)
                pictures = SampleMaker()
                if recorder:
                    yield from (recorder.attach(each[0], pictures.sample(*each)) for each in timed)
                else:
                    yield from starmap(pictures.sample, timed)
                decoding.check_end()
                if decoding.damaged:
                    log.warning("%s: skipped %d damaged packets", self._address, decoding.damaged)
                return
        except Unreadable as error:
            problem = str(error)
        raise StreamsceneError(f"{self._address}: {problem}")


class FileDecoder:
    """One pass over a container, which steps over damage and can tell whether it got to the end."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, recorder: PacketRecorder | None, exact: bool
    ) -> None:
        self.damaged = 0
        self._recorder, self._decoder = recorder, Decoder(stream, exact)
        self._container, self._stream = container, stream
        self._pictures = self._packets = self._bad_tail = 0
        self._reached_s = 0.0
        self._last: av.Packet[Any] | None = None
        self._read_error: str | None = None

    def __iter__(self) -> Iterator[tuple[int, VideoFrame]]:
        """A lost picture keeps its number, so that the later ones still match boxes made elsewhere."""
        decode, number = self._decoder.decode, 0
        for packet in self._demux():
            try:
                pictures = decode(packet)
            except av.FFmpegError:
                self._bad_tail += 1
                if number:
                    self.damaged += 1
                    number += 1
                continue
            if packet is not None:
                self._bad_tail = 0
                if self._recorder:
                    self._recorder.add(packet)
            for picture in pictures:
                self._pictures += 1
                yield number, picture
                number += 1

    def _demux(self) -> Iterator["av.Packet[Any] | None"]:
        """The video packets, and then None, which drains the decoder."""
        container, index, errors = self._container, self._stream.index, 0
        timed = container.format.name in STATE_DURATION
        while errors < MAX_CONSECUTIVE_READ_ERRORS:
            try:
                # A stated duration may be that of the sound, so there the other streams are followed too.
                for packet in container.demux() if timed else container.demux(self._stream):
                    if not packet.size:
                        continue
                    if timed and packet.pts is not None:
                        end_s = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                        self._reached_s = max(self._reached_s, end_s)
                    if packet.stream_index == index:
                        self._packets += 1
                        self._last, self._read_error, errors = packet, None, 0
                        yield packet
                break
            except av.FFmpegError as error:
                self._read_error = explain(error)
                errors += 1
                if not isinstance(error, av.InvalidDataError):
                    break
        yield None

    def check_end(self) -> None:
        if not self._pictures:
            raise Unreadable("it holds no frame that can be decoded: it is damaged or cut off")
        if self._pictures == 1 and self._container.format.name.endswith(("image2", "_pipe")):
            raise Unreadable("it is a still picture, not a video")
        if self._bad_tail >= BROKEN_TAIL_PACKETS or self._cut_off():
            why = self._read_error or "the rest is missing or damaged"
            raise Unreadable(f"it breaks off after {self._pictures} frames: {why}")

    def _cut_off(self) -> bool:
        """FFmpeg reports a normal end for most cut files, and an error for some whole downloads."""
        container, stream, last = self._container, self._stream, self._last
        kind = container.format.name
        if last is None or (last.is_corrupt and kind != "mpegts"):
            return True
        if kind.startswith("mov,"):
            return self._packets < len(stream.index_entries)
        slack_s = max(DURATION_SLACK_S, 2 * frame_interval_s(stream))
        if kind == "avi" and stream.frames:
            return (stream.frames - 1 - (last.dts or 0)) * float(stream.time_base or 0) > slack_s
        if kind in STATE_DURATION and container.duration:
            return container.duration / av.time_base > self._reached_s + slack_s
        return self._read_error is not None


def _timed(decoding: FileDecoder, stream: VideoStream) -> Iterator[tuple[VideoFrame, int, float]]:
    """A recording may pause for hours, but so may one stamp be off: the frame after a jump tells which."""
    clock, stamps, interval_s = StreamClock(), TimestampReader(stream), frame_interval_s(stream)
    pictures = ((number, picture, stamps.of(picture)) for number, picture in decoding)
    ahead = None
    while current := ahead or next(pictures, None):
        number, picture, stamp = current
        max_step_s, ahead = max(MAX_PLAIN_STEP_S, 3 * interval_s), None
        if stamp is not None and clock.step_to(stamp) > max_step_s:
            ahead = next(pictures, None)
            if ahead and ahead[2] is not None and ahead[2] > stamp:
                max_step_s = math.inf
        yield picture, number, clock.tick(stamp, interval_s, max_step_s)
