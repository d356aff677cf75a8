"""The web server's settings: address, token and allowed hosts."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from streamscene.system.host_port import HostPort
from streamscene.values.errors import StreamsceneError

DEFAULT = HostPort("127.0.0.1", 8650)
TOKEN_VARIABLE = "STREAMSCENE_WEB_TOKEN"
TOKEN_LENGTHS = range(16, 1025)


@dataclass(frozen=True)
class Web:
    address: HostPort = DEFAULT
    token: str | None = field(default=None, repr=False)
    hosts: frozenset[str] = frozenset()
    """Further names by which it is reached, in lower case."""

    @classmethod
    def at(cls, address: str | int = "", token_file: Path | None = None, hosts: Iterable[str] = ()) -> "Web":
        web = cls(parse_address(str(address)), _token(token_file), frozenset(map(_host, hosts)))
        if web.token is None and (web.hosts or not web.address.loopback):
            raise StreamsceneError(
                f"other machines could reach the page {'through `hosts`' if web.hosts else 'there'}, so it "
                f"needs a login token: set {TOKEN_VARIABLE}, or token_file under [web]"
            )
        return web


def parse_address(text: str) -> HostPort:
    """From PORT, HOST or HOST:PORT. Port 0 is any free one."""
    text = text.strip().removeprefix("http://").removesuffix("/")
    try:
        return HostPort.parse(text, host=DEFAULT.host, port=DEFAULT.port).without_alias()
    except ValueError:  # The text is not repeated: it may be a camera's URL, given in the wrong place.
        raise StreamsceneError(f"the page's address is PORT, HOST or HOST:PORT, such as {DEFAULT}") from None


def _host(text: str) -> str:
    if not text or any(sign in text for sign in "/*@ "):
        raise StreamsceneError(f"hosts holds names such as cams.example.org, unlike {text!r}")
    return text.lower()


def _token(path: Path | None) -> str | None:
    try:
        given = path.read_text("utf-8-sig", "replace") if path else os.environ.get(TOKEN_VARIABLE) or None
    except OSError as error:
        raise StreamsceneError(f"cannot read the token in {path}: {error.strerror}") from None
    if given is None:
        return None
    if len(token := given.strip()) not in TOKEN_LENGTHS or not (token.isascii() and token.isprintable()):
        raise StreamsceneError(
            f"the token in {path or TOKEN_VARIABLE} must be one line of {TOKEN_LENGTHS[0]} to "
            f"{TOKEN_LENGTHS[-1]} ASCII characters: `openssl rand -hex 24` makes one"
        )
    return token
