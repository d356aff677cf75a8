"""A live camera: a thread that stays connected and decodes, and a caller who gets the newest frame."""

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

from streamscene.sources.addresses import Address
from streamscene.sources.backlog import Backlog, Inbox
from streamscene.sources.clock import Clock, Stamps, frame_interval_s
from streamscene.sources.containers import (
    NO_ANSWER,
    Refused,
    Unreadable,
    connect,
    explain,
    is_finite,
    video_stream,
)
from streamscene.sources.decoder import Decoder
from streamscene.sources.framing import SYNTAXES, Framer
from streamscene.sources.pacing import Schedule
from streamscene.sources.packets import Recorder, Spool
from streamscene.sources.pictures import Pictures
from streamscene.sources.retries import Retries
from streamscene.values.frame import Frame
from streamscene.values.packets import Packets
from streamscene.values.source import Item, Link, Sample, Source

CLOSED = "the connection was closed"
NOT_LIVE = "it serves a recording or a still picture, not a live stream"
NO_PICTURE_S = 30.0
CLOSE_WAIT_S = 0.3
# A stamp is believed if it is at most this far ahead of the time that has really passed.
STAMP_SLACK_S = 2.0
LEAST_GUESS_S = 0.005
# For these FFmpeg makes up a steady frame rate, so the time of arrival is all there is.
UNSTAMPED = frozenset({"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc", "m4v"})
SEGMENTED = frozenset({"hls", "dash"})


class Camera(Source):
    """Reconnects for as long as it is read. Frame numbers and stream time go on rising throughout."""

    gives = frozenset({Frame, Packets})
    live = True
    exact = False

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._address = address
        self._timeline = Timeline()

    def read(self) -> Generator[Item, None, None]:
        inbox, dropped_before = Inbox(), self.dropped
        spool = Spool() if Packets in self.wanted else None
        reader = Reader(self._address, self._timeline, inbox, spool, self.exact)
        reader.start()
        try:
            while True:
                item = inbox.take()
                self.dropped = dropped_before + inbox.dropped
                yield spool.attach(item) if spool and isinstance(item, Sample) else item
        finally:
            reader.stop.set()
            # FFmpeg cannot be woken from a silent socket. There the thread tidies up at its timeout.
            reader.join(CLOSE_WAIT_S)


class Timeline:
    """A camera's frame numbers and stream time, over all of its connections."""

    def __init__(self) -> None:
        self.number = -1
        self.clock = Clock()
        self._arrival = monotonic()

    def place(self, stamp: float | None, skipped: int = 0, skipped_s: float = 0) -> tuple[int, float]:
        """For a picture that has just come, after so many that were not decoded."""
        before, self._arrival = self._arrival, monotonic()
        passed_s = self._arrival - before
        self.number += 1 + skipped
        longest_s = passed_s + skipped_s + STAMP_SLACK_S
        return self.number, self.clock.tick(stamp, max(passed_s, LEAST_GUESS_S), longest_s)


class Reader(Thread):
    def __init__(
        self, address: Address, timeline: Timeline, inbox: Inbox, spool: Spool | None, exact: bool
    ) -> None:
        super().__init__(name=f"camera {address.name}", daemon=True)
        self.stop = Event()
        self._address, self._timeline, self._inbox, self._spool = address, timeline, inbox, spool
        self._exact = exact
        self._up_since: float | None = None
        self._in_pieces = address.shown.startswith("rtsp")
        """Whether FFmpeg's parser is off, and a Framer joins the payloads."""

    def run(self) -> None:
        retries, reported = Retries(), False
        while (problem := self._attempt(retries.patient)) and not self.stop.is_set():
            if self._up_since is not None:
                retries.connected(monotonic() - self._up_since)
                self._up_since, reported = None, False
            if not reported or (isinstance(problem, Refused) and not retries.refusals):
                self._inbox.put(Link(False, str(problem)))
                reported = True
            if self.stop.wait(retries.wait_s(problem)):
                return

    def _attempt(self, patient: bool) -> Unreadable:
        """Follow one connection to its end, and say what ended it."""
        try:
            with self._connect(patient) as container:
                if not self._address.format and is_finite(container):
                    return Unreadable(NOT_LIVE)
                self._follow(container, video_stream(container))
        except Unreadable as error:
            return type(error)(str(error))
        except av.FFmpegError as error:
            return Unreadable(CLOSED if error.errno == errno.EIO else explain(error))
        except Exception as error:
            # The thread must live on, and the text of an unforeseen error may hold the URL.
            return Unreadable(f"cannot read the stream: {type(error).__name__}")
        # To FFmpeg a dropped connection is a normal end of file.
        return Unreadable(CLOSED)

    def _connect(self, patient: bool) -> InputContainer:
        """The parser can be switched only before opening, and the codec is known only after."""
        if self._in_pieces:
            container = connect(self._address, patient_open=patient, fflags="+noparse+nofillin")
            if any(
                each.codec_context and each.codec_context.name in SYNTAXES for each in container.streams.video
            ):
                return container
            container.close()
            self._in_pieces = False
        return connect(self._address, patient_open=patient)

    def _follow(self, container: InputContainer, stream: VideoStream) -> None:
        kind = container.format.name
        stamped = kind not in UNSTAMPED
        pictures, stamps, schedule = Pictures(), Stamps(stream), Schedule() if kind in SEGMENTED else None
        backlog = Backlog(float(stream.time_base or 0), frame_interval_s(stream))
        self._timeline.clock.forget_stamps()
        recorder = Recorder(stream, stamped) if self._spool else None
        for picture in self._decode(container, stream, backlog, recorder):
            skipped, skipped_s = backlog.take_skipped()
            if self._up_since is None:
                self._up_since, skipped = monotonic(), 0
                self._inbox.put(Link(True, "connected"))
            number, time = self._timeline.place(stamps.of(picture) if stamped else None, skipped, skipped_s)
            if schedule:  # Segments come all at once, and only their last frames would be kept.
                self.stop.wait(schedule.wait_s(time))
            if recorder and self._spool:
                self._spool.put(number, recorder.take(picture, time))
            self._inbox.put(pictures.sample(picture, number, time), skipped)

    def _decode(
        self, container: InputContainer, stream: VideoStream, backlog: Backlog, recorder: Recorder | None
    ) -> Iterator[VideoFrame]:
        syntax = SYNTAXES.get(stream.codec_context.name) if self._in_pieces else None
        framer = Framer(syntax, backlog.skip_to_key_frame) if syntax else None
        decoder = Decoder(stream, self._exact)
        pictured = free_since = monotonic()
        for piece, arrival in self._receive(container, stream):
            if arrival - pictured > NO_PICTURE_S:
                raise Unreadable("data comes, but no picture that can be decoded")
            for packet in framer.feed(bytes(piece), piece.pts) if framer else (piece,):
                if recorder:
                    recorder.add(packet)
                stamp, start = packet.pts if framer else packet.dts, monotonic()
                if backlog.admits(stamp, packet.is_keyframe, start - free_since):
                    pictures = []
                    with suppress(av.FFmpegError):
                        pictures = decoder.decode(packet)
                    backlog.spent(monotonic() - start)
                    pictured = arrival if pictures else pictured
                    yield from pictures
                free_since = monotonic()

    def _receive(
        self, container: InputContainer, stream: VideoStream
    ) -> Iterator[tuple["av.Packet[Any]", float]]:
        inbox, timeout_s = self._inbox, self._address.timeout_s
        waiting_since = inbox.reading_since = monotonic()
        for packet in container.demux(stream):
            inbox.reading_since, arrival = None, monotonic()
            if self.stop.is_set():
                return
            if timeout_s and arrival - waiting_since >= timeout_s[1]:
                raise Unreadable(NO_ANSWER)  # At a timeout FFmpeg first gives up the frame that it held back.
            if packet.size:
                yield packet, arrival
            waiting_since = inbox.reading_since = monotonic()
