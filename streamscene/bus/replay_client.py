"""The replay protocol's client, as a state machine without sockets: it detects gaps and fills them."""

import logging
import time
from collections import deque
from typing import Any, NamedTuple

from streamscene.bus import wire
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

log = logging.getLogger(__name__)


class Cursor(NamedTuple):
    """An offset in a journal. Every wanted event up to `seq` has been delivered."""

    journal: str | None
    seq: int


class ReplayClient:
    def __init__(self, name: str, topics: tuple[str, ...], since: Cursor | None) -> None:
        self.name, self.topics = name, topics
        self.ready: deque[tuple[Message | None, Cursor | None]] = deque()
        """Messages to hand over, each with the cursor that holds once it has been."""
        self.connected: bool | None = None
        self.replay_port = 0
        self.lost = 0
        self._cursor = since
        self._reached = since is not None and since.journal is not None
        """Whether the journal is known to have come as far as the cursor."""
        self._created = time.time()
        self._publisher_started: float | None = None
        self._last_seq = 0
        self._wants_state = False
        self._live_topics: set[str] = set()

    def on_message(self, message: Message) -> None:
        """Take a message from the live feed."""
        if "seq" in message:
            seq = message["seq"]
            self._last_seq = max(self._last_seq, seq)
            if self._publisher_started is not None and self._cursor and seq == self._cursor.seq + 1:
                self._advance(seq, message)
        elif message["kind"] == wire.HEARTBEAT and not message["camera"]:
            self._heartbeat(message["data"])
            self._deliver(message)
        else:
            self._live_topics.add(wire.topic(message))
            self._deliver(message)

    def request_state(self) -> None:
        self._wants_state = True

    def on_timeout(self, seconds: float) -> None:
        if self.connected is not False:
            why = "has gone silent" if self.connected else "does not answer, or wants other keys"
            self.connected, self._wants_state = False, True
            self._notify("disconnected", f"The publisher at {self.name} {why}; waiting.", silent_s=seconds)

    def on_replay_timeout(self) -> None:
        if self.connected:
            log.warning("Replay port %d of %s does not answer; asking again.", self.replay_port, self.name)

    def next_request(self) -> dict[str, Any] | None:
        """The replay request to send now, if one is needed."""
        if not (self.connected and self._cursor and (self._wants_state or self._last_seq > self._cursor.seq)):
            return None
        self._live_topics.clear()
        return {"after": self._cursor.seq, "topics": list(self.topics), "state": self._wants_state}

    def on_reply(self, request: dict[str, Any], reply: dict[str, Any]) -> None:
        if "error" in reply:
            raise StreamsceneError(f"{self.name}: {reply['error']}")
        assert self._cursor
        if reply["journal"] != self._cursor.journal or self._cursor.seq < request["after"]:
            self.connected = None  # The publisher changed meanwhile, and its next heartbeat says how.
            return
        self._last_seq = max(self._last_seq, reply["last_seq"])
        if reply["last_seq"] < request["after"] and self._reached:
            self._last_seq = reply["last_seq"]
            self._restart(self._cursor._replace(seq=self._last_seq), "was put back to an earlier copy")
        elif reply["last_seq"] < request["after"]:
            text = "The journal at %s has only %d events: waiting for those after %d."
            log.warning(text, self.name, reply["last_seq"], request["after"])
        if reply["lost"] and (last := request["after"] + reply["lost"]) > self._cursor.seq:
            first = self._cursor.seq + 1
            self.lost += last - first + 1
            text = f"Events {first} to {last} are lost: they are past the journal's retention."
            self._notify("lost", text, first=first, last=last)
            self._advance(last)
        for event in reply["events"]:
            if event["seq"] > self._cursor.seq:
                self._advance(event["seq"], event)
        if reply["through"] > self._cursor.seq:
            self._advance(reply["through"])
        self._wants_state &= not request["state"]
        for message in reply["state"]:
            if wire.topic(message) not in self._live_topics:
                self._deliver(message)

    def _heartbeat(self, data: dict[str, Any]) -> None:
        if self._cursor is None:
            # One who was waiting before the publisher started is owed all of its events.
            seq = data["start_seq"] if data["started"] >= self._created else data["last_seq"]
            self._cursor = Cursor(data["journal"], 0)
            self._advance(seq)
        self._check_journal_id(data["journal"])
        if self.connected is False:
            self._notify("connected", f"The publisher at {self.name} answers.")
        if data["started"] != self._publisher_started:
            self._publisher_started, self._wants_state, self._last_seq = data["started"], True, 0
        self.connected, self.replay_port = True, data["replay"]
        self._last_seq = max(self._last_seq, data["last_seq"])

    def _check_journal_id(self, journal: str) -> None:
        assert self._cursor
        if self._cursor.journal is None:
            self._cursor = self._cursor._replace(journal=journal)
            self.ready.append((None, self._cursor))
        elif self._cursor.journal != journal:
            self._restart(Cursor(journal, 0), "is a new one")

    def _restart(self, cursor: Cursor, why: str) -> None:
        text = f"The journal at {self.name} {why}: going on from its event {cursor.seq + 1}."
        self._notify("reset", text, journal=cursor.journal, after=cursor.seq)
        self._cursor = cursor
        self._advance(cursor.seq)

    def _advance(self, seq: int, event: Message | None = None) -> None:
        assert self._cursor
        self._cursor, self._reached = self._cursor._replace(seq=seq), True
        self.ready.append((event if event and self._wanted(event) else None, self._cursor))

    def _notify(self, what: str, text: str, **data: Any) -> None:
        log.warning("%s", text)
        self._deliver(wire.notice(f"subscriber.{what}", {"reason": text, **data}))

    def _deliver(self, message: Message) -> None:
        if self._wanted(message):
            self.ready.append((message, None))

    def _wanted(self, message: Message) -> bool:
        return wire.topic(message).startswith(self.topics)
