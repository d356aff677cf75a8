"""The outbox: a camera's messages are checked, and buffered until the end of their frame."""

import re
import time
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeGuard

import msgpack
import msgspec

from streamscene.pipeline.numbering import EventRefs
from streamscene.values.messages import WIRE_VERSION, Events, Message

_KIND = re.compile(r"[\w.-]{1,100}", re.ASCII)
MAX_DATA_BYTES = 4 << 20
MAX_DATA_LEVELS = 250


class Outbox:
    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.frame, self.time = 0, 0.0
        self.events = Events()
        self._messages: list[Message] = []
        self._seq = 0

    def event(self, kind: str, data: dict[str, Any], snapshot: bytes | None = None) -> None:
        if snapshot and len(snapshot) > MAX_DATA_BYTES:
            raise ValueError(f"a snapshot is at most {MAX_DATA_BYTES >> 20} MB")
        if _are_events(covered := data.get("covers")) and covered:
            data = _plain(data | {"covers": [each["seq"] for each in covered]})
            data["covers"] = EventRefs(data["covers"], dict(enumerate(covered)))
        else:
            data = _plain(data)
        message = self.put(_checked(kind), data)
        if snapshot:
            message["data"]["snapshot"] = snapshot
        message["seq"] = self._seq = self._seq + 1
        self.events.append(message)

    def state(self, kind: str, data: dict[str, Any]) -> None:
        self.put(_checked(kind), _plain(data))

    def put(self, kind: str, data: dict[str, Any]) -> Message:
        """Queue state that is known to be plain and finite."""
        message: Message = {
            "v": WIRE_VERSION,
            "kind": kind,
            "camera": self.camera,
            "frame": self.frame,
            "time": self.time,
            "wall": time.time(),
            "data": data,
        }
        self._messages.append(message)
        return message

    def take(self) -> list[Message]:
        messages, self._messages, self.events = self._messages, [], Events()
        return messages


def _are_events(covers: object) -> TypeGuard[Sequence[Message]]:
    return isinstance(covers, Sequence) and all(isinstance(each, dict) and "seq" in each for each in covers)


def _checked(kind: str) -> str:
    if not _KIND.fullmatch(kind):
        raise ValueError(f"a message's kind is up to 100 letters, digits, '.', '_' or '-', not {kind!r}")
    return kind


def _plain(data: dict[str, Any]) -> dict[str, Any]:
    """A copy that JSON and msgpack carry alike: NumPy values become plain, and NaN and infinity null.

    Anything else raises here, inside the stage that emitted it.
    """
    text = msgspec.json.encode(data, enc_hook=_listed)
    if len(text) > MAX_DATA_BYTES:
        raise ValueError(f"a message's data is at most {MAX_DATA_BYTES >> 20} MB")
    copy: dict[str, Any] = msgspec.json.decode(text)
    if text.count(b"[") + text.count(b"{") > MAX_DATA_LEVELS and _levels(copy) > MAX_DATA_LEVELS:
        raise ValueError(f"a message's data is nested at most {MAX_DATA_LEVELS} deep")
    msgpack.packb(copy)  # It refuses whole numbers of more than 64 bits.
    return copy


def _levels(data: dict[str, Any]) -> int:
    level: list[Any] = [data]
    count = 0
    while level:
        inside = chain.from_iterable(each.values() if type(each) is dict else each for each in level)
        level, count = [each for each in inside if type(each) in (dict, list)], count + 1
    return count


def _listed(value: Any) -> Any:
    if value is None or isinstance(value, bool):  # Only keys come here, as from a count of labels.
        return msgspec.json.encode(value).decode()
    if not hasattr(value, "tolist"):
        raise TypeError(f"a message cannot hold a {type(value).__name__}")
    return value.tolist()
