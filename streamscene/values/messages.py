"""The messages that a pipeline publishes."""

from typing import Any, ClassVar, NotRequired, TypedDict

WIRE_VERSION = 1


class Message(TypedDict):
    """One message, the same in Python, in JSON lines and on the wire. Events alone have `seq`."""

    v: int
    kind: str
    camera: str
    frame: int
    time: float
    wall: float
    data: dict[str, Any]
    seq: NotRequired[int]


class Events(list[Message]):
    """The events that earlier stages emitted for this frame."""


class Published:
    """A value that is also a state message: the pipeline publishes it whenever it is given."""

    __slots__ = ()
    kind: ClassVar[str]

    def data(self) -> dict[str, Any]:
        """The message's data: plain Python values, none of them NaN or infinite."""
        raise NotImplementedError


def is_new_view(event: Message) -> bool:
    """Whether the camera has been turned for good, so that what was learned of the scene may not hold."""
    return event["kind"] == "camera.changed" and event["data"].get("reason") == "new_view"
