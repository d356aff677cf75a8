"""Choosing a run's sinks, and starting, draining and stopping their workers."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from streamscene.bus.journal import Journal
from streamscene.pipeline.plugins import Files, find_sinks
from streamscene.pipeline.settings import Config, configure
from streamscene.pipeline.sink import Sink
from streamscene.service.sinks.worker import SinkWorker
from streamscene.service.state.directory import StateDirectory
from streamscene.values.errors import FAULTS, StreamsceneError, describe
from streamscene.values.messages import Message

SinkChoice = str | type[Sink]
"""An installed sink's name, `NAME=TYPE` to give it another, or a class, named by its own in lower case."""

DRAIN_TIMEOUT_S = 30.0
CLOSE_TIMEOUT_S = 2.0
RETENTION_MARGIN_S = 60.0
POLL_PERIOD_S = 0.01
_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)


@dataclass(frozen=True)
class SinkPlan:
    name: str
    sink: type[Sink]
    config: Config = field(repr=False)

    @classmethod
    def of(cls, name: str, sink: type[Sink], settings: Mapping[str, Any]) -> "SinkPlan":
        if not _NAME.fullmatch(name):
            raise StreamsceneError(f"{name!r} cannot name a sink: use up to 100 letters, digits, '_' or '-'")
        if sink.send is Sink.send:
            raise StreamsceneError(f"sink {name} has no send method")
        return cls(name, sink, configure(name, sink.Config, settings))

    def same_as(self, other: "SinkPlan") -> bool:
        """A plugin file's classes are new ones each time it is read."""
        mine, theirs = (
            (each.sink.__module__, each.sink.__name__, each.config.model_dump()) for each in (self, other)
        )
        return mine == theirs

    def make(self, journal: str, picture: Callable[[int], bytes | None]) -> Sink:
        try:
            sink = self.sink()
        except FAULTS as error:
            raise StreamsceneError(f"sink {self.name} cannot be made: {describe(error)}") from error
        sink.name, sink.config, sink.journal, sink._picture = self.name, self.config, journal, picture
        return sink


def plan_sinks(
    choices: Sequence[SinkChoice], settings: Mapping[str, Any], plugins: Files = ()
) -> tuple[list[SinkPlan], dict[str, Any]]:
    """The sinks, with their settings from among keys such as `mqtt.host`, and the settings that are left."""
    plans: dict[str, SinkPlan] = {}
    left, known = dict(settings), None
    for choice in choices:
        if isinstance(choice, str):
            name, _, kind = choice.partition("=")
            known = known or find_sinks(plugins)
            sink = known[kind or name]
        else:
            name, sink = choice.__name__.lower(), choice
        if name in plans:
            raise StreamsceneError(f"two sinks are called {name}: name one, as in other={name}")
        own = {key.partition(".")[2]: left.pop(key) for key in settings if key.startswith(f"{name}.")}
        plans[name] = SinkPlan.of(name, sink, own)
    return list(plans.values()), left


class SinkManager:
    def __init__(
        self, journal: Journal, state: StateDirectory | None, snapshots: StateDirectory | None
    ) -> None:
        """Their offsets are kept in `state`, and the alerts' snapshots lie in `snapshots`."""
        self._journal, self._state, self._snapshots = journal, state, snapshots
        self._running: dict[str, tuple[SinkPlan, SinkWorker]] = {}
        self._workers: list[SinkWorker] = []

    def apply(self, plans: Iterable[SinkPlan]) -> None:
        """Run these from now on. Those that are running as they are go on undisturbed."""
        wanted = {plan.name: plan for plan in plans}
        running = self._running.items()
        stale = [name for name, (plan, _) in running if not (name in wanted and wanted[name].same_as(plan))]
        _stop([self._running.pop(name)[1] for name in stale])
        for name, plan in wanted.items():
            if name not in self._running:
                sink = plan.make(self._journal.id, partial(_read_snapshot, self._snapshots))
                path = self._state.folder / "sinks" / f"{name}.json" if self._state else None
                self._running[name] = plan, SinkWorker(sink, self._journal, path)
        self._workers = [worker for _, worker in self._running.values()]

    def notify(self, messages: list[Message]) -> None:
        for worker in self._workers:
            worker.notify(messages)

    def backlog_age_s(self) -> float:
        """A little more than the age of the oldest event that a sink has yet to deliver."""
        after = min((worker.offset for worker in self._workers), default=self._journal.last_seq)
        rows = self._journal.read(after, 1, 1)
        return time.time() - rows[0].wall + RETENTION_MARGIN_S if rows else 0

    def drain(self, stopping: Callable[[], bool]) -> None:
        """Wait until all is delivered. Raise once the sinks that are behind have long made no progress."""
        offsets, deadline = None, 0.0
        while (busy := [each for each in self._workers if not each.idle]) and not stopping():
            if offsets != (offsets := [each.offset for each in busy]):
                deadline = time.monotonic() + DRAIN_TIMEOUT_S
            elif time.monotonic() > deadline:
                later = "; the next run with this state delivers them" if self._state else ""
                raise StreamsceneError(f"{'; '.join(map(_describe_lag, busy))}{later}")
            time.sleep(POLL_PERIOD_S)

    def close(self) -> None:
        """Sinks that work get a moment for the last events."""
        deadline = time.monotonic() + CLOSE_TIMEOUT_S
        self.drain(
            lambda: time.monotonic() > deadline or all(each.idle or each.problem for each in self._workers)
        )
        self.apply(())


def _stop(workers: list[SinkWorker]) -> None:
    deadline = time.monotonic() + CLOSE_TIMEOUT_S
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))


def _describe_lag(worker: SinkWorker) -> str:
    reason = worker.problem or "it does not return"
    owed = f"{worker.lag} event{'s' * (worker.lag > 1)}" if worker.lag else "its state"
    return f"sink {worker.sink.name} has not delivered {owed}: {reason}"


def _read_snapshot(snapshots: StateDirectory | None, seq: int) -> bytes | None:
    with suppress(FileNotFoundError):
        return snapshots.snapshot(seq).read_bytes() if snapshots else None
    return None
