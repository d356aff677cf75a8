"""A live camera: a reader thread that connects, decodes and reconnects, and a queue to the caller."""

import errno
from collections.abc import Generator, Iterator
from contextlib import suppress
from threading import Event, Thread
from time import monotonic
from typing import Any

import av
from av import VideoFrame
from av.container import InputContainer
from av.video.stream import VideoStream

from streamscene.sources.addresses import SourceAddress
from streamscene.sources.ffmpeg.containers import (
    NO_ANSWER,
    LoginRefused,
    Unreadable,
    connect,
    explain,
    is_finite,
    video_stream,
)
from streamscene.sources.ffmpeg.decoder import Decoder
from streamscene.sources.ffmpeg.frames import SampleMaker
from streamscene.sources.ffmpeg.packets import PacketQueue, PacketRecorder
from streamscene.sources.ffmpeg.timestamps import StreamClock, TimestampReader, frame_interval_s
from streamscene.sources.live.buffering import DecodeThrottle, FrameQueue
from streamscene.sources.live.reconnect import ReconnectPolicy
from streamscene.sources.live.rtp_framing import SYNTAXES, Depacketiser
from streamscene.sources.pacing import Schedule
from streamscene.values.frame import Frame
from streamscene.values.packets import Packets
from streamscene.values.source import Item, Link, Sample, Source

CLOSED = "the connection was closed"
NOT_LIVE = "it serves a recording or a still picture, not a live stream"
PICTURE_TIMEOUT_S = 30.0
CLOSE_TIMEOUT_S = 0.3
# A stamp is accepted if it is at most this far ahead of the time that has really passed.
STAMP_SLACK_S = 2.0
MIN_GUESS_S = 0.005
# For these FFmpeg makes up a steady frame rate, so the time of arrival is all there is.
UNSTAMPED = frozenset({"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc", "m4v"})
SEGMENTED = frozenset({"hls", "dash"})


class LiveCamera(Source):
    """Reconnects for as long as it is read. Frame numbers and stream time go on rising throughout."""

    gives = frozenset({Frame, Packets})
    live = True
    exact = False

    def __init__(self, address: SourceAddress) -> None:
        self.name = address.name
        self._address = address
        self._timeline = Timeline()

    def read(self) -> Generator[Item, None, None]:
        queue, dropped_before = FrameQueue(), self.dropped
        packets = PacketQueue() if Packets in self.wanted else None
        reader = Reader(self._address, self._timeline, queue, packets, self.exact)
        reader.start()
        try:
            while True:
                item = queue.take()
                self.dropped = dropped_before + queue.dropped
                yield packets.attach(item) if packets and isinstance(item, Sample) else item
        finally:
            reader.stop.set()
            # FFmpeg cannot be woken from a silent socket. There the thread ends at its timeout.
            reader.join(CLOSE_TIMEOUT_S)


class Timeline:
    """A camera's frame numbers and stream time, over all of its connections."""

    def __init__(self) -> None:
        self.number = -1
        self.clock = StreamClock()
        self._arrival = monotonic()

    def stamp_frame(self, stamp: float | None, skipped: int = 0, skipped_s: float = 0) -> tuple[int, float]:
        """For a picture that has just come, after so many that were not decoded."""
        before, self._arrival = self._arrival, monotonic()
        passed_s = self._arrival - before
        self.number += 1 + skipped
        max_step_s = passed_s + skipped_s + STAMP_SLACK_S
        return self.number, self.clock.tick(stamp, max(passed_s, MIN_GUESS_S), max_step_s)


class Reader(Thread):
    def __init__(
        self,
        address: SourceAddress,
        timeline: Timeline,
        queue: FrameQueue,
        packets: PacketQueue | None,
        exact: bool,
    ) -> None:
        super().__init__(name=f"camera {address.name}", daemon=True)
        self.stop = Event()
        self._address, self._timeline, self._queue, self._packets = address, timeline, queue, packets
        self._exact = exact
        self._up_since: float | None = None
        self._own_framing = address.shown.startswith("rtsp") and not exact
        """Whether FFmpeg's parser is off, and a Depacketiser joins the payloads."""

    def run(self) -> None:
        policy, reported = ReconnectPolicy(), False
        while (problem := self._attempt(policy.long_timeout)) and not self.stop.is_set():
            if self._up_since is not None:
                policy.connected(monotonic() - self._up_since)
                self._up_since, reported = None, False
            if not reported or (isinstance(problem, LoginRefused) and not policy.refusals):
                self._queue.put(Link(False, str(problem)))
                reported = True
            if self.stop.wait(policy.wait_s(problem)):
                return

    def _attempt(self, long_timeout: bool) -> Unreadable:
        """Read one connection to its end, and say what ended it."""
        try:
            with self._connect(long_timeout) as container:
                if not self._address.format and is_finite(container):
                    return Unreadable(NOT_LIVE)
                self._read_stream(container, video_stream(container))
        except Unreadable as error:
            return type(error)(str(error))
        except av.FFmpegError as error:
            return Unreadable(CLOSED if error.errno == errno.EIO else explain(error))
        except Exception as error:
            # The thread must live on, and the text of an unforeseen error may hold the URL.
            return Unreadable(f"cannot read the stream: {type(error).__name__}")
        # To FFmpeg a dropped connection is a normal end of file.
        return Unreadable(CLOSED)

    def _connect(self, long_timeout: bool) -> InputContainer:
        """The parser can be switched only before opening, and the codec is known only after."""
        if self._own_framing:
            container = connect(self._address, long_open=long_timeout, fflags="+noparse+nofillin")
            codecs = (each.codec_context for each in container.streams.video)
            if any(codec and codec.name in SYNTAXES for codec in codecs):
                return container
            container.close()
            self._own_framing = False
        return connect(self._address, long_open=long_timeout)

    def _read_stream(self, container: InputContainer, stream: VideoStream) -> None:
        kind = container.format.name
        stamped = kind not in UNSTAMPED
        pictures, stamps = SampleMaker(), TimestampReader(stream)
        schedule = Schedule() if kind in SEGMENTED else None
        throttle = DecodeThrottle(float(stream.time_base or 0), frame_interval_s(stream))
        self._timeline.clock.reset_origin()
        recorder = PacketRecorder(stream, stamped) if self._packets else None
        for picture in self._decode(container, stream, throttle, recorder):
            skipped, skipped_s = throttle.take_skipped()
            if self._up_since is None:
                self._up_since, skipped = monotonic(), 0
                self._queue.put(Link(True, "connected"))
            stamp = stamps.of(picture) if stamped else None
            number, time = self._timeline.stamp_frame(stamp, skipped, skipped_s)
            if schedule:  # Segments come all at once, and only their last frames would be kept.
                self.stop.wait(schedule.wait_s(time))
            if recorder and self._packets:
                self._packets.put(number, recorder.take(picture, time))
            self._queue.put(pictures.sample(picture, number, time), skipped)

    def _decode(
        self,
        container: InputContainer,
        stream: VideoStream,
        throttle: DecodeThrottle,
        recorder: PacketRecorder | None,
    ) -> Iterator[VideoFrame]:
        syntax = SYNTAXES.get(stream.codec_context.name) if self._own_framing else None
        depacketiser = Depacketiser(syntax, throttle.skip_to_key_frame) if syntax else None
        decoder = Decoder(stream, self._exact)
        last_picture = free_since = monotonic()
        for payload, arrival in self._receive(container, stream):
            if arrival - last_picture > PICTURE_TIMEOUT_S:
                raise Unreadable("data comes, but no picture that can be decoded")
            for packet in depacketiser.feed(bytes(payload), payload.pts) if depacketiser else (payload,):
                if recorder:
                    recorder.add(packet)
                stamp, start = packet.pts if depacketiser else packet.dts, monotonic()
                if throttle.admits(stamp, packet.is_keyframe, start - free_since):
                    pictures = []
                    with suppress(av.FFmpegError):
                        pictures = decoder.decode(packet)
                    throttle.spent(monotonic() - start)
                    last_picture = arrival if pictures else last_picture
                    yield from pictures
                free_since = monotonic()

    def _receive(
        self, container: InputContainer, stream: VideoStream
    ) -> Iterator[tuple["av.Packet[Any]", float]]:
        queue, timeout_s = self._queue, self._address.timeout_s
        waiting_since = queue.reading_since = monotonic()
        for packet in container.demux(stream):
            queue.reading_since, arrival = None, monotonic()
            if self.stop.is_set():
                return
            if timeout_s and arrival - waiting_since >= timeout_s[1]:
                raise Unreadable(NO_ANSWER)  # At a timeout FFmpeg first gives up the frame that it held back.
            if packet.size:
                yield packet, arrival
            waiting_since = queue.reading_since = monotonic()
