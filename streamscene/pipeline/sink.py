"""The `Sink` base class: at-least-once delivery of events to another system."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from streamscene.pipeline import settings
from streamscene.values.messages import Message


class Undeliverable(Exception):
    """Raised by a sink for an event that its far end will never take. The event is logged and skipped."""


class Sink:
    """Carries the events of all cameras to somewhere else, on a thread of its own.

    When a method raises, the sink is closed and, after a backoff, started and given the same event again.
    """

    Config: ClassVar[type[settings.Config]] = settings.Config
    state_kinds: Sequence[str] = ()
    """`update` is given the state messages whose kind begins with one of these."""

    owed: int | None = None
    """The `seq` of the first event that it has put off and still holds. A restart goes on from there."""

    config: Any
    name: str
    journal: str
    """The journal's id. With an event's `seq` it is a key by which the far end can tell a repeat."""
    _picture: Callable[[int], bytes | None]

    def start(self) -> None:
        """Connect."""

    def send(self, event: Message) -> None:
        """Deliver the next event, or ignore it. Return only once it has arrived."""
        raise NotImplementedError

    def update(self, message: Message) -> None:
        """Take the newest state of one kind and camera. After each `start` all of them come again."""

    def idle(self) -> None:
        """Called about once a second while there is nothing to send."""

    def close(self) -> None:
        """Disconnect. It is also called after a `start` that raised."""

    def snapshot(self, event: Message) -> bytes | None:
        """The JPEG of the frame, if the event is an alert."""
        return self._picture(event["seq"])
