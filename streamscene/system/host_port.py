"""The HOST:PORT parser."""

from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple, Self
from urllib.parse import urlsplit


class HostPort(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, *, host: str | None = None, port: int | None = None) -> Self:
        """From HOST:PORT, or from PORT or HOST where the other has a default. Port 0 is let through.

        The ValueError does not repeat the text, which may be a camera's URL with its password.
        """
        text = text.strip()
        if text.isdecimal():
            text = f":{text}"
        elif text.count(":") > 1 and "[" not in text:
            text = f"[{text}]"
        with suppress(ValueError):
            parts = urlsplit(f"//{text}")
            host, port = parts.hostname or host, port if parts.port is None else parts.port
            if parts.netloc == text and parts.username is None and host and port is not None:
                return cls(host, port)
        raise ValueError("not HOST:PORT")

    def without_alias(self) -> Self:
        """With an IPv4 address in place of `localhost` or `*`."""
        return self._replace(host={"localhost": "127.0.0.1", "*": "0.0.0.0"}.get(self.host, self.host))

    @property
    def ipv6(self) -> bool:
        return ":" in self.host

    @property
    def loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return False

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.ipv6 else f"{self.host}:{self.port}"
