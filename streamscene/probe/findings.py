"""Diagnostic rules: from an error or a measurement to a problem and its fix."""

import errno
import os
import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from streamscene.probe.capacity import Capacity
from streamscene.probe.measurements import NO_DATA, NO_KEY_FRAME, NO_PICTURE, STILL, TOO_FEW, Measurements
from streamscene.sources.addresses import OPEN_TIMEOUT_S, URL, SourceAddress
from streamscene.sources.ffmpeg.containers import NO_ANSWER, LoginRefused, Unreadable
from streamscene.sources.live.buffering import MAX_QUEUE_DELAY_S
from streamscene.sources.live.camera import CLOSED

MAX_KEY_FRAME_S = 4.5
MIN_FPS = 4.5
RATE_TOLERANCE = 0.15
MAX_UNEVEN_SHARE = 0.05
MAX_USEFUL_PIXELS = 1280 * 960


@dataclass(frozen=True)
class Finding:
    level: Literal["fault", "warning", "advice"]
    """It does not work; it works less well than it should; it could cost less."""
    code: str
    problem: str
    mend: str


SLOTS = "Close other viewers and recorders, since cameras serve only a few."
ROUTE = "Check the address, the camera's power and cable, and any firewall or VLAN on the way."
# By what the reason holds. The first that fits counts.
FAILURES = {
    os.strerror(errno.ECONNREFUSED): (
        "refused",
        "The machine at this address refuses the connection.",
        "Check the port (RTSP is usually 554), and that streaming is switched on in the camera.",
    ),
    f"{NO_ANSWER}|timed out": ("silent", "Nothing answers in time.", f"{ROUTE} Check the port too."),
    "unreachable|No route": ("unreachable", "This machine has no way to that address.", ROUTE),
    r"\b40[04]\b": (
        "no_such_path",
        "The server answers, but has no stream at this path.",
        "Look up the stream's URL in the camera's manual. On a relay, check that the camera is feeding it.",
    ),
    r"4XX|5XX|\b429\b": ("turned_away", "The server turns the request away.", f"{SLOTS} Check the path too."),
    os.strerror(errno.EPROTONOSUPPORT): (
        "no_tcp",
        "The camera will not send RTSP over TCP.",
        "Allow TCP in the camera, or put a relay such as MediaMTX in between.",
    ),
    "no secure connection": (
        "tls",
        "No secure connection could be made.",
        "Check the port. Name a self-signed certificate in SSL_CERT_FILE, or add +insecure to the scheme.",
    ),
    f"no video|{NO_DATA}": (
        "no_video",
        "It answers, but gives no video.",
        "Check that this is a video stream's path, and that the stream is switched on.",
    ),
    f"{NO_PICTURE}|codec": (
        "no_picture",
        "Data comes, but no picture can be decoded from it.",
        "Choose plain H.264 or H.265 in the camera, and switch off stream encryption.",
    ),
    NO_KEY_FRAME: (
        "no_key_frame",
        "Video comes, but no key frame to begin decoding at.",
        "Set the I-frame interval (GOP) to 2 s. Switch off any smart codec, and stream encryption.",
    ),
    STILL: (
        "still",
        "This is a still picture, not a video.",
        "Use the camera's stream URL, not its snapshot's.",
    ),
    TOO_FEW: ("too_short", "It gave too few frames to judge.", "Raise the frame rate, or --seconds."),
    "not a video": (
        "not_video",
        "What is there is no video, or is damaged.",
        "For a camera, check the scheme, port and path: this may be its web page.",
    ),
    f"{CLOSED}|reset": ("closed", "The server closes the connection.", SLOTS),
}


def of_failure(error: Unreadable, address: SourceAddress, encoded: bool) -> Finding:
    """`encoded` says that the password can be read in two ways."""
    if isinstance(error, LoginRefused):
        mend = "Check both, and that this user may view video. Several wrong tries lock some cameras."
        both = " Only one reading of the % in it was tried: write a real % as %25." * encoded
        return Finding("fault", "login", "The user name or password is missing or wrong.", mend + both)
    for pattern, words in FAILURES.items():
        if re.search(pattern, str(error)) and not (words[0] == "tls" and _unknown_host(address)):
            return Finding("fault", *words)
    if _unknown_host(address):
        problem = "The host's name is not known."
        return Finding("fault", "no_such_host", problem, "Check it, or use the IP address.")
    problem = f"It cannot be read: {error}."
    return Finding("fault", "unreadable", problem, "Check the address, and your rights to it.")


def of_stream(stream: Measurements) -> Iterator[Finding]:
    if stream.broke_off:
        how = "fell silent" if stream.broke_off == NO_ANSWER else "broke off"
        mend = f"Check the camera's power and network. {SLOTS}" if stream.live else "Copy it again."
        yield Finding("fault", "broke_off", f"The video {how} after {stream.seconds:.1f} s.", mend)
    if stream.damaged_frames:
        yield Finding(
            "warning",
            "damaged",
            f"{stream.damaged_frames} of {stream.frames} frames are damaged. The smears look like motion.",
            "Check the cable or the radio link, or lower the bit rate." if stream.live else "Copy it again.",
        )
    yield from _of_rate(stream)
    if stream.live:
        yield from _of_delay(stream)
    if stream.width * stream.height > MAX_USEFUL_PIXELS:
        yield Finding(
            "advice",
            "large_picture",
            "The picture is larger than the analysis can use, and decoding it is most of the cost.",
            "Use the camera's sub-stream, 640 to 1280 pixels wide, unless you want large snapshots or clips.",
        )


def of_capacity(capacity: Capacity) -> Iterator[Finding]:
    if not capacity.cameras:
        problem = f"This machine has too little {capacity.limited_by} for even one such camera."
        mend = "Lower the picture size or the frame rate, or give the service more."
        yield Finding("warning", "too_heavy", problem, mend)


def _of_rate(stream: Measurements) -> Iterator[Finding]:
    fps, declared = stream.fps, stream.declared_fps
    if fps < MIN_FPS:
        problem = f"At {fps:.1f} frames a second, things move too far between frames to be followed well."
        yield Finding("warning", "low_rate", problem, "Set 10 frames a second or more.")
    elif declared and fps < (1 - RATE_TOLERANCE) * declared:
        problem = f"It declares {declared:.3g} frames a second, but gives {fps:.3g}."
        mend = "In dim light, limit the exposure time. Otherwise lower the bit rate, or use fewer streams."
        yield Finding("warning", "missing_frames", problem, mend)
    if stream.uneven_frames > max(MAX_UNEVEN_SHARE * stream.frames, 2):
        problem = f"{stream.uneven_frames} of {stream.frames} timestamps are uneven, which spoils speeds."
        mend = "Set a fixed frame rate, and switch off any smart codec (H.264+, Zipstream's dynamic rate)."
        yield Finding("warning", "uneven_timestamps", problem, mend)


def _of_delay(stream: Measurements) -> Iterator[Finding]:
    if held := stream.held_frames:
        problem = f"Reordering for B-frames delays every result by {1e3 * held / stream.fps:.0f} ms."
        yield Finding("warning", "b_frames", problem, "Switch B-frames off, or choose the Baseline profile.")
    if (gap_s := stream.key_frame_s or stream.seconds) > MAX_KEY_FRAME_S:
        yield Finding(
            "warning",
            "long_gop",
            f"Key frames are {'' if stream.key_frame_s else 'over '}{gap_s:.1f} s apart, "
            "and after each break it is blind until the next.",
            f"Set the I-frame interval (GOP) to {2 * stream.fps:.0f} frames. Switch off any smart codec.",
        )
    if stream.pace and abs(stream.pace - 1) > RATE_TOLERANCE:
        yield Finding(
            "warning",
            "wrong_pace",
            f"Each second brings {stream.pace:.2f} s of video.",
            "If the network is slow, lower the bit rate. Otherwise the camera's clock is wrong: restart it.",
        )
    if stream.jitter_s and stream.jitter_s > MAX_QUEUE_DELAY_S:
        problem = f"Frames come in bursts, up to {stream.jitter_s:.1f} s late, so some will be dropped."
        mend = "Use a cable in place of Wi-Fi, or lower the bit rate."
        yield Finding("warning", "jitter", problem, mend)
    if stream.connect_s and stream.connect_s > OPEN_TIMEOUT_S:
        problem = f"It takes {stream.connect_s:.0f} s to answer, so reconnecting will be slow."
        yield Finding("warning", "slow_answer", problem, SLOTS)


def _unknown_host(address: SourceAddress) -> bool:
    """FFmpeg calls that an I/O error, like much else."""
    if URL.fullmatch(address.shown):
        try:
            socket.getaddrinfo(urlsplit(address.shown).hostname, None)
        except (socket.gaierror, ValueError):
            return True
    return False
