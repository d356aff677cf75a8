"""Parsing and redacting a source's URL: what FFmpeg needs, what may be shown, and a default camera name."""

import hashlib
import re
import ssl
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from streamscene.values.errors import StreamsceneError

OPEN_TIMEOUT_S = 4.0
READ_TIMEOUT_S = 5.0
MAX_URL_LENGTH = 2048
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
INSECURE = "+insecure"

RTSP_OPTIONS = {
    # Loss over UDP smears the picture until the next key frame, and the decoder seldom notices.
    "rtsp_transport": "tcp",
    # Sound that goes on would hide dead video from the read timeout.
    "allowed_media_types": "video",
    # The session description says all that decoding needs. Probing would only make the first frames stale.
    "probesize": "32",
    "analyzeduration": "0",
}
HTTP_OPTIONS = {"analyzeduration": "200000", "fpsprobesize": "0"}

URL = re.compile(
    r"\s*(?P<scheme>(?:rtsp|http)s?(?=:/)|[a-z][a-z\d+-]+(?=://)):/+(?P<rest>.*?)\s*", re.I | re.S
)
# A scheme with nothing or only dots after it is advice on how to write one.
URL_IN_TEXT = re.compile(
    rf'(?:rtsp|http)s?(?:\+insecure)?://(?![,."]*(?:\s|$))(?:[^\s/:]*:.{{0,{MAX_URL_LENGTH}}}@)?\S*', re.I
)
HOST_PORT = r"(?P<host>[\w.-]+|\[[\da-f:.]+\])(?::(?P<port>\d{1,5}))?"
SECRET_KEY = r"(?:user(?:name)?|usr|login\w*?|pass(?:word|wd)?|pwd?|token|auth\w*?|key|secret|sig\w*?)="
# A raw password may hold any character, so the login runs to the last @, unless that lies in a parameter.
URL_PATTERNS = [
    re.compile(shape, re.I | re.S)
    for shape in (
        rf"(?:(?P<login>.*?)@)??{HOST_PORT}(?P<path>(?=[/?])[^@]*?(?:{SECRET_KEY}|/[\w.]*\?\w+=).*)",
        rf"(?:(?P<login>[^/:]*(?::.*)?)@)?{HOST_PORT}(?P<path>[/?].*|)",
    )
]
# The end of a path is shown only if it is a plain word, since some cameras have their secret there.
PLAIN_WORD = re.compile(r"[a-z][a-z_]{0,19}\d{0,3}(\.[a-z\d]{2,5})?")
DEVICE = re.compile(r"\d{1,2}|/dev/(video\d+|v4l/.+)|video=.+")


@dataclass
class SourceAddress:
    """Where a video is. Only `targets` holds secrets."""

    targets: list[str] = field(repr=False)
    """What FFmpeg opens: two forms where a password may be either raw or encoded, the likelier first."""
    shown: str
    name: str
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    timeout_s: tuple[float, float] | None = None
    """To open, and to read a packet. FFmpeg's own options for this are ignored by some protocols."""
    refusals: int = 0
    """How often the server has refused the password."""

    def __str__(self) -> str:
        return self.shown


def safe_name(text: str) -> str:
    """Fit for a topic and a file name."""
    return re.sub(r"[^\w.-]+", "-", text).strip("-.") or "camera"


def file_address(path: Path) -> SourceAddress:
    # Without the prefix FFmpeg takes whatever precedes a colon for a protocol.
    return SourceAddress([f"file:{path.absolute()}"], str(path), safe_name(path.stem))


def hide_secrets(text: str) -> str:
    """Any text, with each URL in it cut down to what may be shown."""

    def shown(url: re.Match[str]) -> str:
        try:
            return url_address(url[0]).shown
        except StreamsceneError:
            return "(a URL)"

    return URL_IN_TEXT.sub(shown, text)


def missing_file_shown(spec: str) -> str:
    """What names no file may be a mistyped URL, with its password."""
    return "the source (not shown: it may hold a password)" if re.search(r"(?s):.*@|=", spec) else spec


def device_address(spec: str, fps: float | None, size: tuple[int, int] | None) -> SourceAddress:
    """A number or /dev path on Linux, a number on macOS, and video=NAME on Windows."""
    driver = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
    target = f"/dev/video{int(spec)}" if spec.isdigit() and driver == "v4l2" else spec
    options = {"probesize": "32"}
    if fps:
        options["framerate"] = f"{fps:g}"
    if size:
        options["video_size"] = f"{size[0]}x{size[1]}"
    name = safe_name(target.removeprefix("/dev/"))
    return SourceAddress([target], target, name, driver, options, (OPEN_TIMEOUT_S, READ_TIMEOUT_S))


def url_address(spec: str) -> SourceAddress:
    if len(spec) > MAX_URL_LENGTH:
        raise StreamsceneError(f"a URL may have at most {MAX_URL_LENGTH} characters")
    url = URL.fullmatch(spec)
    if not url or (scheme := url["scheme"].lower().removesuffix(INSECURE)) not in PORTS:
        raise StreamsceneError("a URL must start with rtsp://, rtsps://, http:// or https://")
    parts = URL_PATTERNS[0].fullmatch(url["rest"]) or URL_PATTERNS[1].fullmatch(url["rest"])
    if not parts or not 0 < (port := int(parts["port"] or PORTS[scheme])) < 65536:
        raise StreamsceneError(f"after {scheme}:// the URL must look like user:password@host:port/path")
    if parts["login"] and "@" in parts["path"] and not re.search(SECRET_KEY, parts["path"], re.I):
        raise StreamsceneError("cannot tell where the URL's password ends: write each @ in it as %40")
    host = parts["host"].lower()
    place = f"{host}:{port}" if parts["port"] else host
    rtsp = scheme.startswith("rtsp")
    path = quote(parts["path"], safe="!$%&'()*+,/:;=?@[]^|" + "#" * rtsp, errors="surrogateescape")

    options = dict(RTSP_OPTIONS if rtsp else HTTP_OPTIONS)
    options["tls_verify"] = "0" if url["scheme"].lower().endswith(INSECURE) else "1"
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities

    word, mark = _path_names(path)
    return SourceAddress(
        [f"{scheme}://{login}{place}{path}" for login in _login_encodings(parts["login"])],
        f"{scheme}://{place}/{'.../' if mark else ''}{word}",
        safe_name("-".join(filter(None, (host, str(port), word, mark)))),
        options=options,
        timeout_s=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
    )


def _login_encodings(login: str | None) -> list[str]:
    """The login in percent-encoding, taken as raw and as already encoded."""
    if not login:
        return [""]
    parts = [part.encode(errors="surrogateescape") for part in login.split(":", 1)]
    raw, encoded = (
        ":".join(quote(decode(part), safe="!$&'()*,;=") for part in parts) + "@"
        for decode in (bytes, unquote_to_bytes)
    )
    looks_raw = re.search(r"[@/#? ]|%(?![\da-fA-F]{2})", login.partition(":")[2])
    return list(dict.fromkeys((raw, encoded) if looks_raw else (encoded, raw)))


def _path_names(path: str) -> tuple[str, str]:
    """A word of the path that is safe to show, and a digest of the rest that outlasts a new password."""
    route = re.split(r"[?=;]", path)[0]
    last = route.rpartition("/")[2]
    word = last if PLAIN_WORD.fullmatch(last) and path[len(route) :][:1] != "=" else ""
    if path.strip("/") == word:
        return word, ""
    public = re.sub(rf"(?i){SECRET_KEY}.*?(?=[&;]|_[a-z]+=|$)", "", path)
    return word, hashlib.sha256(public.encode()).hexdigest()[:8]
