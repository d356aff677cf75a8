"""Where a camera's messages are made and wait for the end of their frame."""

import re
import time
from collections.abc import Sequence
from typing import Any

import orjson

from streamscene.values.messages import WIRE_VERSION, Events, Message

_KIND = re.compile(r"[\w.-]{1,100}", re.ASCII)
MOST_DATA_BYTES = 4 << 20
NUMBERING_WAIT_S = 2.0


class Outbox:
    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.frame, self.time = 0, 0.0
        self.events = Events()
        self._messages: list[Message] = []
        self._seq = 0

    def event(self, kind: str, data: dict[str, Any], snapshot: bytes | None = None) -> None:
        if snapshot and len(snapshot) > MOST_DATA_BYTES:
            raise ValueError(f"a snapshot is at most {MOST_DATA_BYTES >> 20} MB")
        message = self.put(_checked(kind), _plain(data))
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


def sequence_numbers(events: Sequence[Message]) -> list[int]:
    """The `seq` of events of earlier frames. It waits a little for a journal that has yet to answer."""
    deadline = time.monotonic() + NUMBERING_WAIT_S
    while events and not events[-1]["seq"] and time.monotonic() < deadline:
        time.sleep(0.001)
    return [event["seq"] for event in events if event["seq"]]


def _checked(kind: str) -> str:
    if not _KIND.fullmatch(kind):
        raise ValueError(f"a message's kind is up to 100 letters, digits, '.', '_' or '-', not {kind!r}")
    return kind


def _plain(data: dict[str, Any]) -> dict[str, Any]:
    """A copy that JSON and msgpack carry alike: NumPy values become plain, and NaN and infinity null.

    Anything else raises here, inside the stage that said it.
    """
    text = orjson.dumps(data, _listed, orjson.OPT_NON_STR_KEYS)
    if len(text) > MOST_DATA_BYTES:
        raise ValueError(f"a message's data is at most {MOST_DATA_BYTES >> 20} MB")
    copy: dict[str, Any] = orjson.loads(text)
    return copy


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError
    return value.tolist()
