"""The hub numbers all cameras' events and writes them to the journal, ahead of the bus, sinks and page."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Self

from streamscene.bus.journal import PRUNE_ROWS, Journal
from streamscene.bus.publisher import Publisher
from streamscene.bus.sockets import Bus
from streamscene.monitor.web.observer import HubObserver
from streamscene.pipeline.numbering import resolve_covers
from streamscene.service.sinks.manager import SinkManager, SinkPlan
from streamscene.service.specs import Retention
from streamscene.service.state.directory import StateDirectory, lock_for_writing
from streamscene.service.state.scratch import scratch_folder
from streamscene.system.atomic_file import write_private
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

log = logging.getLogger(__name__)


class Hub:
    """With no state directory it keeps nothing after it closes, and with no bus it binds no port."""

    def __init__(
        self,
        state: StateDirectory | None,
        bus: Bus | None,
        retention: Retention | None = None,
        sinks: Sequence[SinkPlan] = (),
    ) -> None:
        self.state, self._retention = state, Retention()
        self.journal: Journal | None = None
        self.publisher: Publisher | None = None
        self.sinks: SinkManager | None = None
        self.observer = HubObserver()
        self._snapshots = state
        self._seq = 0
        self._failing: set[str] = set()
        with ExitStack() as stack:
            if state:
                lock_for_writing(state, stack)
            elif sinks:
                self._snapshots = StateDirectory(stack.enter_context(scratch_folder()))
            if state or bus or sinks:
                self.journal = stack.enter_context(closing(Journal(state.journal_path if state else None)))
                self.set_retention(retention)
            if bus and self.journal:
                self.publisher = stack.enter_context(closing(Publisher(bus, self.journal)))
            if self.journal:
                self.sinks = stack.enter_context(closing(SinkManager(self.journal, state, self._snapshots)))
                self.sinks.apply(sinks)
            self._opened = stack.pop_all()
        self.keeps_snapshots = self._snapshots is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def last_seq(self) -> int:
        return self.journal.last_seq if self.journal else self._seq

    def set_retention(self, retention: Retention | None) -> None:
        """With None, the limits that the journal was last given hold."""
        assert self.journal
        if retention:
            self.journal.note_retention(retention.model_dump_json())
        self._retention = Retention.model_validate_json(self.journal.retention or "{}")

    def await_subscribers(self) -> None:
        if self.publisher:
            self.publisher.await_subscribers()

    def send(self, messages: list[Message]) -> None:
        """In place, each event gets its final `seq` and `covers`, and each snapshot its path."""
        events = [message for message in messages if "seq" in message]
        for seq, event in enumerate(events, self.last_seq + 1):
            event["seq"] = self._seq = seq
            resolve_covers(event)
        if self.journal and events:
            self.journal.append(events, [self._save_snapshot(event) for event in events])
        if self.publisher:
            self.publisher.publish(messages)
        if self.sinks:
            self.sinks.notify(messages)
        self.observer.on_messages(messages)

    def send_posted(self) -> list[Message]:
        """Send the events that operators made on the page. Call it often: it is also the health check."""
        if events := self.observer.poll_events():
            self.send(events)
        return events

    @contextmanager
    def draining(self, stopping: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """After the work, even if its input was bad, wait for the sinks, and raise if one cannot deliver."""
        failure = None
        try:
            yield
        except StreamsceneError as error:
            failure = error
        try:
            if self.sinks:
                self.sinks.drain(stopping)
        except StreamsceneError as error:
            failure = StreamsceneError(f"{failure}; {error}") if failure else error
        if failure:
            raise failure

    def apply_retention(self) -> bool:
        """Retry what a full disk held up, and apply retention to one batch. True if more is due."""
        if not self.journal:
            return False
        self.journal.flush()
        # What a sink has yet to deliver is kept past its age, though not past the limit of size.
        age_s = max(86_400 * self._retention.days, self.sinks.backlog_age_s() if self.sinks else 0)
        dropped = self.journal.prune(age_s, 1e6 * self._retention.megabytes)
        if self._snapshots:
            for seq in dropped:
                with suppress(OSError):
                    self._snapshots.snapshot(seq).unlink()
        return len(dropped) == PRUNE_ROWS

    def try_write(self, what: str, write: Callable[[], None]) -> str | None:
        """Return the error, if any. It is logged once, until `what` can be written again."""
        try:
            write()
        except OSError as error:
            text = f"{what} cannot be written: {error.strerror}"
            if what not in self._failing:
                self._failing.add(what)
                log.error("%s.", text)
            return text
        self._failing.discard(what)
        return None

    def _save_snapshot(self, event: Message) -> int:
        """Give the bytes written."""
        if not (self._snapshots and isinstance(event["data"].get("snapshot"), bytes)):
            return 0
        picture, path = event["data"].pop("snapshot"), self._snapshots.snapshot(event["seq"])
        if self.try_write("A snapshot", lambda: write_private(path, picture)):
            return 0
        if self.state:
            event["data"]["snapshot"] = path.relative_to(self.state.folder).as_posix()
        return len(picture)
