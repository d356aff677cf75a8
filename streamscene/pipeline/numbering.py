"""References to events whose `seq` the hub has yet to assign.

The hub resolves a reference as it numbers the event that holds it, so a stage need not wait for a number.
"""

import threading
from collections.abc import Iterable, Sequence

from streamscene.values.messages import Message

References = dict[int, dict[int, int]]
"""For an event in flight, and an index in its `covers`, the event in flight that is meant. By position."""


class EventRefs(list[int]):
    """An event's `covers`: the numbers as they stand, with the event that is meant at each index."""

    def __init__(self, numbers: Iterable[int], targets: dict[int, Message]) -> None:
        super().__init__(numbers)
        self.targets = targets


def resolve_covers(event: Message) -> dict[int, Message]:
    """Make its `covers` a plain list of its targets' present numbers, and give the targets."""
    if not isinstance(covers := event["data"].get("covers"), EventRefs):
        return {}
    targets = covers.targets
    event["data"]["covers"] = [targets[i]["seq"] if i in targets else seq for i, seq in enumerate(covers)]
    return targets


class InFlight:
    """The events that a worker has sent to the hub, until the hub acknowledges them with their numbers."""

    def __init__(self) -> None:
        self._events: list[Message] = []
        self._acknowledged = threading.Condition()

    def add(self, events: list[Message]) -> tuple[int, References]:
        """Give how many were in flight before these, and what the hub is to resolve."""
        with self._acknowledged:
            before, references = len(self._events), References()
            self._events += events
            for position, event in enumerate(events, before):
                event["seq"] = 0
                if targets := resolve_covers(event):
                    at = {id(each): index for index, each in enumerate(self._events)}
                    references[position] = {i: at[id(each)] for i, each in targets.items() if id(each) in at}
            return before, references

    def acknowledge(self, numbers: list[int]) -> None:
        with self._acknowledged:
            for event, seq in zip(self._events, numbers, strict=False):
                event["seq"] = seq
            del self._events[: len(numbers)]
            self._acknowledged.notify_all()

    def wait_for(self, events: Sequence[Message]) -> None:
        with self._acknowledged:
            self._acknowledged.wait_for(lambda: not self._events or all(each["seq"] for each in events))


in_flight = InFlight()
"""A worker runs one camera. In any other process this stays empty."""


def sequence_numbers(events: Sequence[Message]) -> list[int]:
    """The `seq` of events of earlier frames. It blocks until the hub has numbered them all."""
    in_flight.wait_for(events)
    return [event["seq"] for event in events]
