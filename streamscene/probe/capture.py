"""Packet capture of a few seconds of a stream. Nothing is decoded meanwhile, so arrival times are exact."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic, thread_time
from typing import Any, NamedTuple

import av
from av import VideoFrame
from av.container import InputContainer
from av.video.stream import VideoStream

from streamscene.sources.addresses import (
    DEVICE,
    URL,
    SourceAddress,
    device_address,
    file_address,
    missing_file_shown,
    url_address,
)
from streamscene.sources.ffmpeg.containers import (
    NO_ANSWER,
    Unreadable,
    connect,
    explain,
    is_finite,
    video_stream,
)
from streamscene.sources.ffmpeg.decoder import Decoder
from streamscene.sources.ffmpeg.timestamps import frame_interval_s
from streamscene.sources.ffmpeg.video_file import FileDecoder
from streamscene.sources.live.camera import CLOSED, SEGMENTED, UNSTAMPED
from streamscene.values.errors import StreamsceneError

KEY_FRAME_WAIT_S = 20.0
MAX_BYTES = 256 << 20
MAX_PACKETS = 30_000


class ReceivedPacket(NamedTuple):
    packet: "av.Packet[Any]"
    after_s: float
    """Since connecting began."""
    stamp_s: float | None


@dataclass
class Capture:
    live: bool
    stamped: bool
    """Whether the timestamps are the sender's own."""
    segmented: bool
    still: bool
    opened_s: float
    stated_fps: float | None
    """By the container, or the session description."""
    decoder: av.VideoCodecContext
    fast_decoder: Decoder
    """The decoder as a camera uses it, which may leave work out."""
    arrivals: list[ReceivedPacket] = field(default_factory=list)
    """From the first key frame on. If none came, all of them."""
    broke_off: str | None = None
    receiving_cpu_s: float = 0.0
    """For each frame."""

    def decode(self, exact: bool = True) -> Iterator[tuple[ReceivedPacket, list[VideoFrame] | None]]:
        """Each packet with the pictures that it released, or None if the decoder refused it."""
        self.decoder.flush_buffers()
        for arrival in self.arrivals:
            try:
                pictures = (self.decoder if exact else self.fast_decoder).decode(arrival.packet)
            except av.FFmpegError:
                pictures = None
            yield arrival, pictures


def locate(spec: str) -> SourceAddress:
    if os.path.isfile(spec):  # noqa: PTH113 (Path.is_file raises on a long name, and repeats it)
        return file_address(Path(spec))
    if DEVICE.fullmatch(spec):
        return device_address(spec, None, None)
    if URL.fullmatch(spec):
        return url_address(spec)
    if os.path.isdir(spec):  # noqa: PTH112
        raise StreamsceneError(f"{spec} is a folder: give a video file or a camera's URL")
    shown = missing_file_shown(spec) or '""'
    raise StreamsceneError(f"{shown}: no such file, and no URL that starts with rtsp:// or http://")


def capture(address: SourceAddress, seconds: float) -> Capture:
    """Connect once, and take that many seconds from the first key frame on. It raises `Unreadable`."""
    del address.targets[1:]  # A second reading of the password would be a second login.
    # Asked for video alone, a server that has only sound answers with an error that could mean anything.
    options = {"allowed_media_types": "video+audio"} if address.shown.startswith("rtsp") else {}
    start = monotonic()
    with connect(address, True, False, **options) as container:
        opened_s, stream, kind = monotonic() - start, video_stream(container), container.format.name
        on_disk = address.timeout_s is None
        live = bool(address.format) or not (on_disk or is_finite(container))
        # For a live stream FFmpeg's guess rests on next to no frames.
        rate = stream.average_rate if live else stream.guessed_rate
        taken = Capture(
            live,
            stamped=kind not in UNSTAMPED,
            segmented=kind in SEGMENTED,
            still=kind.endswith(("image2", "_pipe")),
            opened_s=opened_s,
            stated_fps=float(rate) if rate and kind not in UNSTAMPED else None,
            decoder=stream.codec_context,
            fast_decoder=Decoder(stream, exact=False),
        )
        try:
            _receive(taken, container, stream, start, seconds, address)
        except av.FFmpegError as error:
            taken.broke_off = explain(error)
    return taken


def _receive(
    taken: Capture,
    container: InputContainer,
    stream: VideoStream,
    start: float,
    seconds: float,
    address: SourceAddress,
) -> None:
    unit_s, interval_s = float(stream.time_base or 0), frame_interval_s(stream)
    by_dts = container.format.name == "avi"  # Its presentation times are made up.
    key: tuple[float, int] | None = None
    count, size, before_s, cpu_s = 0, 0, taken.opened_s, thread_time()
    # Sound is read too, or it would hide dead video from the timeout.
    for packet in container.demux() if taken.live else container.demux(stream):
        after_s = monotonic() - start
        if address.timeout_s and after_s - before_s >= address.timeout_s[1]:
            taken.broke_off = NO_ANSWER
            return
        if not packet.size or packet.stream_index != stream.index:
            continue
        count += 1
        if key is None and packet.is_keyframe:
            key = after_s, count
            taken.arrivals.clear()
        stamp = packet.dts if by_dts else packet.pts
        stamp_s = stamp * unit_s if taken.stamped and stamp is not None else None
        taken.arrivals.append(ReceivedPacket(packet, after_s, stamp_s))
        size, before_s = size + packet.size, after_s
        taken.receiving_cpu_s = (thread_time() - cpu_s) / count
        since_s, first = key or (taken.opened_s, 0)
        # A recording comes faster than its own time, but a slow server must not keep us either.
        passed_s = after_s - since_s if taken.live else (count - first) * interval_s
        if (
            passed_s >= (seconds if key else KEY_FRAME_WAIT_S)
            or after_s - taken.opened_s >= seconds + KEY_FRAME_WAIT_S
            or size >= MAX_BYTES
            or count >= MAX_PACKETS
        ):
            return
    if taken.live:
        silent = address.timeout_s and monotonic() - start - before_s >= address.timeout_s[1]
        taken.broke_off = NO_ANSWER if silent else CLOSED
    elif address.timeout_s is None:
        taken.broke_off = _early_end(address)


def _early_end(address: SourceAddress) -> str | None:
    """What a run would say of a file's end. To FFmpeg most cut files end normally."""
    with connect(address) as container:
        decoding = FileDecoder(container, video_stream(container), None, exact=True)
        deque(decoding, 0)
        try:
            decoding.check_end()
        except Unreadable as error:
            return str(error)
    return None
