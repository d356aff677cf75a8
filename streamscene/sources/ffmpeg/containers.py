"""Opening containers with FFmpeg. Its exceptions hold the whole URL, password included, so none gets out."""

import errno
import warnings
from time import monotonic
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from streamscene.sources.addresses import SourceAddress

# FFmpeg offers to draw text files as video.
TEXT_CODECS = frozenset({"ansi", "bintext", "idf", "xbin"})
# Some cameras announce an endless stream with a length near the largest that fits 31 bits, or more.
SUSPECT_SIZE = 2_000_000_000
# How many times the usual timeouts a slow server gets, where a quick retry is not the better bet.
LONG_TIMEOUT_FACTOR = 4
NO_ANSWER = "no answer in time"
CERTIFICATE_HINT = ": name a self-signed certificate in SSL_CERT_FILE, or add +insecure to the scheme"
# PyAV 18 fails on a title that is not UTF-8 unless told not to. Later versions have no such argument.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
REFUSALS = av.HTTPUnauthorizedError, av.HTTPForbiddenError

# The options for certificates go with every URL, since a plain one may redirect to a secure one.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class Unreadable(Exception):
    """Why a video cannot be read, in words that hold no secret."""


class LoginRefused(Unreadable):
    """The server did not accept the user name or password."""


class OpenTimeout(Unreadable):
    """Opening timed out."""


def connect(
    address: SourceAddress, long_open: bool = False, long_read: bool = False, **options: str
) -> InputContainer:
    """A refused password's other encoding is tried at once the first time, and in turn after that."""
    timeout_s = address.timeout_s and (
        address.timeout_s[0] * (LONG_TIMEOUT_FACTOR if long_open else 1),
        address.timeout_s[1] * (LONG_TIMEOUT_FACTOR if long_read else 1),
    )
    while True:
        start = monotonic()
        try:
            container: InputContainer = av.open(
                address.targets[0],
                "r",
                format=address.format,
                container_options=address.options | options,
                timeout=timeout_s,
                **ANY_METADATA,
            )
            del address.targets[1:]  # This encoding is the right one.
            return container
        except av.FFmpegError as error:
            refused, reason = isinstance(error, REFUSALS), explain(error)
            if error.errno == errno.EIO and address.shown.startswith(("https", "rtsps")):
                reason = "no secure connection" + CERTIFICATE_HINT * (address.options["tls_verify"] == "1")
        # Raised out here, an error has no context that leads back to FFmpeg's.
        if not refused and timeout_s and monotonic() - start >= timeout_s[0]:
            raise OpenTimeout(NO_ANSWER)  # FFmpeg's RTSP client calls this invalid data.
        if not refused:
            raise Unreadable(reason)
        address.targets.reverse()
        address.refusals += 1
        if address.refusals >= len(address.targets):
            raise LoginRefused(reason)


def explain(error: av.FFmpegError) -> str:
    if isinstance(error, av.ExitError):
        return NO_ANSWER
    if isinstance(error, REFUSALS):
        return f"{error.strerror}: check the user name and password"
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "not a video, or damaged or cut off"
    return str(error.strerror)


def is_finite(container: InputContainer) -> bool:
    """Whether what a URL serves is a recording."""
    kind = container.format.name
    if kind in ("hls", "dash"):
        return bool(container.duration)
    if kind in ("rtsp", "mpjpeg"):
        return False
    if container.size:
        return container.size < SUSPECT_SIZE or bool(container.duration)
    if kind.startswith("mov,"):
        return any(stream.frames for stream in container.streams.video)
    return kind.startswith("matroska") and bool(container.duration)


def video_stream(container: InputContainer) -> VideoStream:
    """The main video, set to decode on the calling thread: each further thread holds back a frame."""
    streams = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    if not streams:
        raise Unreadable("it holds sound but no video" if container.streams.audio else "it holds no video")
    best = container.streams.best("video")
    stream = next((each for each in streams if each is best), streams[0])
    if stream.codec_context is None:
        raise Unreadable("its video is in a codec that cannot be decoded")
    if stream.codec_context.name in TEXT_CODECS:
        raise Unreadable("it is text, not a video")
    stream.codec_context.thread_count = 1
    return stream
