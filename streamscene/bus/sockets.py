"""ZeroMQ socket options, and the publisher's settings with their CURVE allowlist."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq

from streamscene.bus.address import Endpoint, parse_endpoint
from streamscene.bus.keys import KeyPair, read_pair, read_public
from streamscene.values.errors import StreamsceneError

Socket = zmq.Socket[bytes]


def new_socket(context: zmq.Context[Any], kind: int, address: Endpoint) -> Socket:
    socket: Socket = context.socket(kind)
    socket.linger = 0
    socket.ipv6 = address.ipv6
    # ZeroMQ's own heartbeats abort the process when a subscriber is slow, so TCP finds dead peers.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 10, 5, 3
    return socket


@dataclass(frozen=True)
class Bus:
    """Where to publish, and for whom."""

    address: Endpoint
    replay_port: int = 0
    """0 takes any free port."""
    keys: KeyPair | None = None
    allowed: frozenset[bytes] = frozenset()

    @classmethod
    def at(
        cls,
        endpoint: str,
        *,
        replay_port: int = 0,
        key: str | Path | None = None,
        allow: Iterable[str | Path] = (),
    ) -> "Bus":
        """`key` is the publisher's secret key file, and `allow` are its subscribers' public ones."""
        allowed = frozenset(map(read_public, allow))
        return cls(parse_endpoint(endpoint), replay_port, read_pair(key) if key else None, allowed)

    def __post_init__(self) -> None:
        if bool(self.keys) != bool(self.allowed):
            raise StreamsceneError("give both the publisher's key and the keys to allow, or neither")
        if not self.keys and not self.address.loopback:
            raise StreamsceneError(
                f"other machines can reach {self.address}, so it needs a key and keys to allow: "
                "see `streamscene keys --help`"
            )

    def __repr__(self) -> str:
        return f"Bus({self.address})"

    def callback(self, domain: str, key: bytes) -> bool:
        """Whether to admit a client, as pyzmq's authenticator asks it."""
        return key in self.allowed
