"""Where all cameras' messages meet: they are numbered, stored and then published."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Self, TypedDict

from streamscene.bus import wire
from streamscene.bus.journal import PRUNE_ROWS, Journal
from streamscene.bus.publisher import Publisher
from streamscene.bus.sockets import Bus
from streamscene.monitor.web.observer import HubObserver
from streamscene.service.sinks.manager import SinkManager, SinkPlan
from streamscene.service.specs import Retention
from streamscene.service.state.checkpoint import Entry, Record
from streamscene.service.state.directory import StateDirectory, claim
from streamscene.service.state.scratch import scratch_folder
from streamscene.system.atomic_file import make_private_folder, write_private
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

CATCH_UP_EVENTS = 100_000

log = logging.getLogger(__name__)


class Resume(TypedDict):
    """What a camera needs to go on where it was."""

    stages: dict[str, Entry]
    events: list[Message]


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
        self._pictures = state
        self._seq = 0
        self._failing: set[str] = set()
        with ExitStack() as stack:
            if state:
                stack.callback(os.close, claim(state))
            elif sinks:
                self._pictures = StateDirectory(stack.enter_context(scratch_folder()))
            if state or bus or sinks:
                self.journal = stack.enter_context(closing(Journal(state.journal_path if state else None)))
                self.retain(retention)
            if bus and self.journal:
                self.publisher = stack.enter_context(closing(Publisher(bus, self.journal)))
            if self.journal:
                self.sinks = stack.enter_context(closing(SinkManager(self.journal, state, self._pictures)))
                self.sinks.apply(sinks)
            self._opened = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def retain(self, retention: Retention | None) -> None:
        """With None, the limits that the journal was last given hold."""
        assert self.journal
        if retention:
            self.journal.note_retention(retention.model_dump_json())
        self._retention = Retention.model_validate_json(self.journal.retention or "{}")

    def await_subscribers(self) -> None:
        if self.publisher:
            self.publisher.await_subscribers()

    def send(self, messages: list[Message]) -> None:
        """Each event gets its final `seq`, and each snapshot its path, in place."""
        events = [message for message in messages if "seq" in message]
        if not self.journal:
            for event in events:
                event["seq"] = self._seq = self._seq + 1
        elif events:
            first = self.journal.last_seq + 1
            self.journal.append(events, [self._keep_snapshot(*each) for each in enumerate(events, first)])
        if self.publisher:
            self.publisher.publish(messages)
        if self.sinks:
            self.sinks.hear(messages)
        self.observer.on_messages(messages)

    def send_posted(self) -> list[Message]:
        """Send what operators have said on the page. Call it often: it is also the sign of health."""
        if events := self.observer.poll_events():
            self.send(events)
        return events

    @contextmanager
    def draining(self, stopping: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """After the work, even if its input was bad, wait for the sinks, and raise if one cannot deliver."""
        broken = None
        try:
            yield
        except StreamsceneError as error:
            broken = error
        try:
            if self.sinks:
                self.sinks.drain(stopping)
        except StreamsceneError as error:
            broken = StreamsceneError(f"{broken}; {error}") if broken else error
        if broken:
            raise broken

    def place(self, camera: str) -> tuple[str | None, bool]:
        """A camera's folder, if state is kept, and whether snapshots are."""
        if not self.state:
            return None, self._pictures is not None
        folder = self.state.camera_folder(camera).absolute()
        with suppress(OSError):  # On a full disk the camera still runs.
            make_private_folder(folder)
        return str(folder), True

    def stamp(self, record: Record) -> Record:
        """Mark a checkpoint as accounting for all events so far. Call it in turn with `send`."""
        for entry in record["stages"].values():
            entry["seq"] = self.journal.last_seq if self.journal else 0
        return record

    def keep(self, camera: str, record: Record) -> str | None:
        """Write a stamped checkpoint, from any thread. Return why not, if it cannot be."""
        if self.state:
            try:
                self.state.checkpoint_file(camera).update(record)
            except OSError as error:
                return self._report(f"{camera}'s checkpoint", error)
            self._failing.discard(f"{camera}'s checkpoint")
        return None

    def resume(self, camera: str, stages: Iterable[str]) -> Resume | None:
        if not (self.state and self.journal):
            return None
        saved = self.state.checkpoint_file(camera).recover()["stages"]
        entries = {name: saved.get(name, Entry(state=None, settings={}, seq=0)) for name in stages}
        after = min((entry["seq"] for entry in entries.values()), default=self.journal.last_seq)
        events = self.journal.latest(camera, after, CATCH_UP_EVENTS)
        if saved and (lost := self.journal.count_lost(after)):
            events.append(wire.notice("journal.gap", {"lost": lost}, camera) | {"seq": self.journal.last_seq})
        return Resume(stages=entries, events=events)

    def reject(self, camera: str, stage: str, reason: str) -> None:
        assert self.state
        aside = self.state.checkpoint_file(camera).reject(stage)
        log.error("%s: %s. The stage starts afresh, and the checkpoint is kept as %s.", camera, reason, aside)

    def tidy(self) -> bool:
        """Retry what a full disk held up, and apply retention to one batch. True if more is due."""
        if not self.journal:
            return False
        self.journal.flush()
        # What a sink has yet to deliver is kept past its age, though not past the limit of size.
        age_s = max(86_400 * self._retention.days, self.sinks.waited_s() if self.sinks else 0)
        dropped = self.journal.prune(age_s, 1e6 * self._retention.megabytes)
        if self._pictures:
            for seq in dropped:
                with suppress(OSError):
                    self._pictures.snapshot(seq).unlink()
        return len(dropped) == PRUNE_ROWS

    def _keep_snapshot(self, seq: int, event: Message) -> int:
        if not (self._pictures and isinstance(event["data"].get("snapshot"), bytes)):
            return 0
        picture, path = event["data"].pop("snapshot"), self._pictures.snapshot(seq)
        try:
            write_private(path, picture)
        except OSError as error:
            self._report("A snapshot", error)
            return 0
        self._failing.discard("A snapshot")
        if self.state:
            event["data"]["snapshot"] = path.relative_to(self.state.folder).as_posix()
        return len(picture)

    def _report(self, what: str, error: OSError) -> str:
        text = f"{what} cannot be written: {error.strerror}"
        if what not in self._failing:
            self._failing.add(what)
            log.error("%s.", text)
        return text
