"""The source factory: from a path, URL, device or arrays to a `Source`."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from streamscene.pipeline.plugins import Files, find_sources
from streamscene.sources.addresses import (
    DEVICE,
    INSECURE,
    PORTS,
    URL,
    SourceAddress,
    device_address,
    file_address,
    missing_file_shown,
    url_address,
)
from streamscene.sources.arrays import Arrays
from streamscene.sources.ffmpeg.containers import Unreadable, connect, is_finite
from streamscene.sources.ffmpeg.video_file import VideoFile
from streamscene.sources.live.camera import LiveCamera
from streamscene.sources.pacing import Paced
from streamscene.sources.plugin_source import PluginSource
from streamscene.sources.tables.detections import SPELLINGS as DETECTION_SPELLINGS
from streamscene.sources.tables.detections import DetectionFile, WithDetections
from streamscene.sources.tables.text_table import TextTable
from streamscene.sources.tables.tracks import TrackTable
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Frame, Pixels
from streamscene.values.source import Source

TABLE_SUFFIXES = frozenset({".txt", ".csv", ".tsv"})
RECORDING_URL = re.compile(r"[^?]*\.(mp4|m4v|mov|avi|mkv)", re.IGNORECASE)
MIN_FPS, MAX_FPS = 0.001, 10_000


def open_source(
    spec: str | os.PathLike[str] | int | Source | Iterable[Pixels],
    *,
    detections: str | os.PathLike[str] | None = None,
    fps: float | None = None,
    size: tuple[int, int] | str | None = None,
    realtime: bool = False,
    exact: bool = False,
    ask_server: bool = True,
    plugins: Iterable[str | Path] = (),
) -> Source:
    """A source for a video file, a URL, a camera device, a file of detections or tracks, or NumPy frames.

    `detections` names a MOTChallenge file with the boxes of a video's frames. `fps` and `size`, as
    (width, height) or "WxH", are for sources that do not say. `realtime` slows a source to its own clock.
    With `exact`, decoding takes no short cut, not even one that is too small to see, and RTSP
    frames are put together by FFmpeg's parser and not by `rtp_framing`.
    Without `ask_server`, an HTTP URL is a camera unless its ending names a recording.
    A URL of another scheme is for an installed plugin, or one of the `plugins` files, to open.
    """
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise StreamsceneError(f"fps must be from {MIN_FPS} to {MAX_FPS}, not {fps}")
    pixels = None if size is None else _size(size)
    spec = str(spec) if isinstance(spec, int) else spec
    if isinstance(spec, Source):
        source = spec
    elif isinstance(spec, str | os.PathLike):
        source = _named(os.fspath(spec), fps, pixels, ask_server, plugins)
        if isinstance(source, LiveCamera | VideoFile):
            source.exact = exact
    else:
        source = Arrays(spec, fps)
    if detections is not None:
        if source.live or Frame not in source.gives:
            raise StreamsceneError(f"{detections}: detections need a recorded video, not {source.name}")
        source = WithDetections(source, TextTable(Path(detections)))
    return Paced(source) if realtime and not source.live else source


def _named(
    spec: str, fps: float | None, size: tuple[int, int] | None, ask_server: bool, plugins: Files
) -> Source:
    if not spec.strip() or "\0" in spec:
        raise StreamsceneError("a source must be a file, a URL or a camera device")
    if not os.path.isfile(spec):  # noqa: PTH113 (Path.is_file raises on a long name, and repeats it)
        if DEVICE.fullmatch(spec):
            return LiveCamera(device_address(spec, fps, size))
        if url := URL.fullmatch(spec):
            if (scheme := url["scheme"].lower()).removesuffix(INSECURE) not in PORTS:
                return _from_plugin(scheme, spec.strip(), plugins)
            address = url_address(spec)
            rtsp = address.shown.startswith("rtsp")
            return LiveCamera(address) if rtsp else _http(address, fps, ask_server)
    try:
        status = Path(spec).stat()
    except OSError as error:
        problem = error.strerror
    else:
        return _file(Path(spec), status, fps, size)
    raise StreamsceneError(f"{missing_file_shown(spec)}: {problem}")


def _from_plugin(scheme: str, url: str, plugins: Files) -> Source:
    known = find_sources(plugins)
    if scheme not in known:
        starts = ", ".join(f"{each}://" for each in (*PORTS, *known))
        raise StreamsceneError("; ".join([f"a URL must begin with one of {starts}", *known.broken]))
    return PluginSource(scheme, known[scheme], url)


def _http(address: SourceAddress, fps: float | None, ask_server: bool) -> Source:
    """Only the server can say whether it holds a recording. With no answer, the URL's ending decides."""
    named_as_file = bool(RECORDING_URL.fullmatch(address.targets[0]))
    if not (named_as_file or ask_server):
        return LiveCamera(address)
    try:
        with connect(address, long_open=named_as_file) as container:
            finite = is_finite(container)
    except Unreadable as error:
        if named_as_file:
            raise StreamsceneError(f"{address}: {error}") from None
        finite = False
    if not finite:
        return LiveCamera(address)
    video = VideoFile(address, fps)
    video.check()
    return video


def _file(path: Path, status: os.stat_result, fps: float | None, size: tuple[int, int] | None) -> Source:
    if stat.S_ISDIR(status.st_mode):
        raise StreamsceneError(f"{path}: it is a folder: name a file in it")
    regular = stat.S_ISREG(status.st_mode)
    if regular and not status.st_size:
        raise StreamsceneError(f"{path}: the file is empty")
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = TextTable(path)
        return (TrackTable if _holds_tracks(table) else DetectionFile)(table, fps, size)
    video = VideoFile(file_address(path), fps)
    if regular:  # A pipe can be read only once.
        video.check()
    return video


def _holds_tracks(table: TextTable) -> bool:
    """A header with x and y but no box says so too, whatever the ending."""
    points = "x" in table.names and "width" not in table.find(DETECTION_SPELLINGS)
    return points or table.path.suffix.lower() != ".txt"


def _size(size: tuple[int, int] | str) -> tuple[int, int]:
    text = size if isinstance(size, str) else "x".join(map(str, size))
    match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX\u00d7]\s*([1-9]\d{0,5})\s*", text)
    if not match:
        raise StreamsceneError(f"size must be a width and height in pixels, such as 1920x1080, not {size!r}")
    return int(match[1]), int(match[2])
