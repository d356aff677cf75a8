"""The wire format: a topic frame and a msgpack body."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, cast

import msgpack

from streamscene.values.messages import WIRE_VERSION, Message

HEARTBEAT = "heartbeat"
HEARTBEAT_PERIOD_S = 1.0
MAX_REQUEST_BYTES = 16_384
MAX_TOPICS = 64


class PackedMessage(Mapping[str, Any]):
    """A state message that is forwarded as bytes, and unpacked lazily if more than its topic is read."""

    __slots__ = ("_unpacked", "body", "camera", "kind")

    def __init__(self, kind: str, camera: str, body: bytes) -> None:
        self.kind, self.camera, self.body = kind, camera, body
        self._unpacked: dict[str, Any] | None = None

    def __getitem__(self, key: str) -> Any:
        return self.kind if key == "kind" else self.camera if key == "camera" else self.unpack()[key]

    def __contains__(self, key: object) -> bool:
        return key != "seq" and key in self.unpack()

    def __iter__(self) -> Iterator[str]:
        return iter(self.unpack())

    def __len__(self) -> int:
        return len(self.unpack())

    def unpack(self) -> dict[str, Any]:
        if self._unpacked is None:
            self._unpacked = unpack(self.body)
        return self._unpacked


def unpacked(message: Message) -> Message:
    """A plain dict, as encoders and plugins expect."""
    given: Any = message
    return cast(Message, given.unpack()) if type(given) is PackedMessage else message


def notice(kind: str, data: dict[str, Any], camera: str = "") -> Message:
    """A message that belongs to no frame."""
    return Message(v=WIRE_VERSION, kind=kind, camera=camera, frame=0, time=0.0, wall=time.time(), data=data)


def topic(message: Message) -> str:
    return f"{message['kind']}/{message['camera']}/"


def pack(value: object) -> bytes:
    body: bytes = msgpack.packb(value)
    return body


def unpack(body: bytes) -> Any:
    return msgpack.unpackb(body)
