"""Remuxing: from a camera's packets to an MP4 file, with no decoding."""

import io
import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from numpy.typing import NDArray

from streamscene.values.errors import StreamsceneError
from streamscene.values.packets import Packet
from streamscene.values.source import DEFAULT_FPS

OPTIONS = {"movflags": "+faststart"}
TICKS = 90_000
CLOCK_SLACK_S = 2.0
"""The camera's stamps are used if they cover as long as the stream time does, to within this."""


def remux(packets: Iterable[Packet], path: str | os.PathLike[str]) -> None:
    """Write a run of packets as an MP4, from its first key packet until its encoding changes."""
    run = _playable(list(dropwhile(lambda packet: not packet.key, packets)))
    if not run:
        raise StreamsceneError(f"cannot write {path}: there is no key frame among the packets")
    encoding = run[0].encoding
    if not encoding.fits_mp4:
        raise StreamsceneError(f"cannot write {path}: an MP4 cannot hold {encoding.codec}")
    target = f"file:{Path(path).absolute()}"
    try:
        if encoding.display_matrix:
            # PyAV writes a rotation only for a stream that is made from another.
            _write(run, upright := io.BytesIO(), {})
            _copy_rotated(upright, target, encoding.display_matrix)
        else:
            _write(run, target, OPTIONS)
    except (av.FFmpegError, OSError) as error:
        raise StreamsceneError(f"cannot write {path}: {error.strerror}") from error


def _write(run: list[Packet], target: str | io.BytesIO, options: dict[str, str]) -> None:
    codec, width, height, *_ = run[0].encoding
    with av.open(target, "w", "mp4", options) as container:
        stream: Any = container.add_mux_stream(codec, width=width, height=height)
        stream.time_base = Fraction(1, TICKS)
        for packet, (pts, dts, duration) in zip(run, _ticks(run).tolist(), strict=True):
            out = _av_packet(packet, first=packet is run[0])
            out.stream, out.time_base = stream, Fraction(1, TICKS)
            out.pts, out.dts, out.duration = pts, dts, duration
            container.mux(out)


def _copy_rotated(source: io.BytesIO, target: str, matrix: tuple[int, ...]) -> None:
    source.seek(0)
    with av.open(source, "r") as read, av.open(target, "w", "mp4", OPTIONS) as container:
        stream = container.add_stream_from_template(read.streams.video[0])
        stream.set_display_matrix(matrix)
        for packet in read.demux(read.streams.video[0]):
            if packet.size:
                packet.stream = stream
                container.mux(packet)


def _playable(packets: list[Packet]) -> list[Packet]:
    """The pictures just after a key packet that are shown before it need packets that are not here."""
    if not packets:
        return []
    key, *rest = takewhile(lambda packet: packet.encoding == packets[0].encoding, packets)
    start = key.pts or 0
    return [key, *dropwhile(lambda each: each.pts is not None and 0 < start - each.pts < 1, rest)]


def _ticks(run: list[Packet]) -> NDArray[np.int64]:
    """(n, 3): when each packet is shown, when it is decoded, and for how long."""
    times, stamps = np.array([(each.time, each.pts) for each in run], float).T
    stamped = not np.isnan(stamps).any()
    rank = stamps.argsort(kind="stable").argsort() if stamped else np.arange(len(run))
    if stamped and abs(np.ptp(stamps) - np.ptp(times)) < CLOCK_SLACK_S:
        shown = np.sort(stamps)
    else:
        # Packets that came with one frame are spread over the time since the frame before.
        last = np.flatnonzero(np.diff(times, append=np.inf))
        before = times[0] - (last[0] + 1) / DEFAULT_FPS
        shown = np.interp(np.arange(len(run)), [-1, *last], [before, *times[last]])
    steps = np.maximum(np.diff(np.rint((shown - shown[0]) * TICKS)), 1)
    ticks = np.concatenate(([0], steps.cumsum()))
    durations = [*steps, np.median(steps) if len(steps) else TICKS / DEFAULT_FPS]
    pts = ticks[rank]
    return np.column_stack((pts, ticks - (ticks - pts).max(), durations)).astype(np.int64)


def _av_packet(packet: Packet, first: bool) -> "av.Packet[Any]":
    out: av.Packet[Any] = av.Packet(packet.data)
    out.is_keyframe = packet.key
    if first and (extradata := packet.encoding.extradata):
        side: Any = PacketSideData(packet_sidedata_type_from_literal("new_extradata"), len(extradata))  # type: ignore[call-arg]
        side.update(extradata)
        out.set_sidedata(side)
    return out
