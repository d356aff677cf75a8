"""The frame loop: one camera's stages, run in order, each isolated from the others' exceptions."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence, Set
from contextlib import closing
from mmap import mmap
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any, TypeVar

from streamscene.pipeline import wiring
from streamscene.pipeline.outbox import Outbox
from streamscene.pipeline.plan import plan
from streamscene.pipeline.stage import Stage
from streamscene.pipeline.stats import StageTimings
from streamscene.pipeline.wiring import Wired
from streamscene.values.errors import FAULTS, StreamsceneError, describe
from streamscene.values.messages import Events, Message, Published
from streamscene.values.packets import Packets
from streamscene.values.source import Item, Link, Moment, Sample, Source

T = TypeVar("T")

MAX_OUTAGE_S = 8.0
"""Tracks go on through a shorter one. That allows for a few seconds, and the wait for a key frame."""
FAILURE_REPORT_PERIOD_S = 60.0
MAX_REASON_LENGTH = 1_000

log = logging.getLogger(__name__)


class UnusableState(StreamsceneError):
    def __init__(self, stage: str, error: BaseException) -> None:
        super().__init__(f"stage {stage} cannot use its saved state: {describe(error)}")
        self.stage = stage


class Pipeline:
    """Iterate over it for the messages, or drive it with `start`, `step` and `close`."""

    def __init__(self, source: Source, *, camera: str | None = None, **options: Any) -> None:
        """The options are those of `plan`: `stages`, `add`, `settings` and `plugins`."""
        self.source = source
        self.camera = camera or source.name
        self.stages: dict[str, Stage] = {}
        """Those that have started."""
        self.failures: Counter[str] = Counter()
        """How often each stage has raised."""
        self.at_work: bytearray | mmap = bytearray(1)
        """The index in `wiring`, from 1, of the stage that has the frame. In shared memory, it lets another
        process say which stage hung or crashed."""
        self._steps = plan(source.gives, **options)
        self.wiring = [step.wired for step in self._steps]
        self._calls: list[tuple[int, Callable[..., Any], tuple[Any, ...], Wired]] = []
        self._outbox = Outbox(self.camera)
        self._stats = StageTimings([wired.name for wired in self.wiring])
        self._values: dict[type, Any] = {}
        self._size: tuple[int, int] | None = None
        self._outage_since: float | None = None
        """By the monotonic clock, while the stages wait for a live camera to come back."""
        self._with_packets = {
            each.name for each in self.wiring for need in each.needs if need.type is Packets
        }
        self._reported: dict[str, float] = {}

    def __iter__(self) -> Generator[Message, None, None]:
        """Run the source to its end. A source that breaks off raises after the closing messages."""
        self.start()
        broken = None
        try:
            with closing(self.source.read()) as items:
                for item in items:
                    yield from self.step(item)
        except StreamsceneError as error:
            broken = error
        finally:
            last = self.close()
        yield from last
        if broken:
            raise broken

    def start(self, folder: Path | None = None, without: Sequence[str] = ()) -> None:
        """A stage that does not start is left out, unless that leaves no tracks or no stage at all."""
        absent = set(without)
        for number, (wired, config) in enumerate(self._steps, 1):
            if wired.name in absent:
                continue
            self.at_work[0] = number
            try:
                stage = wired.stage()
                Stage._bind(stage, wired.name, config, self._outbox, live=self.source.live, folder=folder)
                stage.start()
            except FAULTS as error:
                absent.add(wired.name)
                if not wiring.can_run_without(self.wiring, absent):
                    self.close()
                    raise StreamsceneError(f"stage {wired.name} did not start: {describe(error)}") from error
                self._failed(wired.name, error, "it did not start: ")
            else:
                self.stages[wired.name] = stage
                # Plain tuples unpack several times as fast as named ones.
                self._calls.append((number, stage.process, tuple(map(tuple, wired.needs)), wired))
        self.at_work[0] = 0
        self.source.want(frozenset(need.type for *_, wired in self._calls for need in wired.needs))

    def step(self, item: Item) -> list[Message]:
        """Take the source's next item, and return the messages that came of it."""
        if isinstance(item, Sample):
            if self._outage_since is not None:
                if not 0 < item.moment.time - self._outbox.time <= MAX_OUTAGE_S:
                    self._reset_stages()
                self._outage_since = None
            self._process(item)
        elif isinstance(item, Link):
            self._outbox.event("camera.up" if item.up else "camera.down", {"reason": item.reason})
            if self._values and self._outage_since is None:
                # Packets cannot be joined across connections, however short the outage.
                self._outage_since = monotonic()
                self._call_each(_reset, self._with_packets)
        elif self._outage_since is not None and monotonic() - self._outage_since > MAX_OUTAGE_S:
            self._reset_stages()
        return self._outbox.take()

    def close(self) -> list[Message]:
        self._call_each(_close)
        return self._outbox.take()

    def value(self, kind: type[T]) -> T | None:
        """The latest frame's value of a type."""
        return self._values.get(kind)

    def save(self, pack: Callable[[dict[str, Any]], Any] = lambda state: state) -> dict[str, Any]:
        """Each stage's state, packed, by the stage's name. One that fails to save is left out."""
        return self._call_each(lambda stage: None if (state := stage.save()) is None else pack(state))

    def restore(
        self,
        saved: Mapping[str, Any],
        since: Sequence[Message] = (),
        *,
        accounted: Mapping[str, int] | None = None,
        unpack: Callable[[Any], dict[str, Any] | None] = lambda state: state,
    ) -> list[Message]:
        """After `start`, go on from what `save` gave and the events that followed it.

        Where stages were saved at different times, `accounted` gives the last `seq` that each had seen.
        """
        for name, stage in self.stages.items():
            own = since if accounted is None else [each for each in since if each["seq"] > accounted[name]]
            try:
                stage.restore(unpack(saved.get(name)), own)
            except FAULTS as error:
                raise UnusableState(name, error) from error
        return self._outbox.take()

    def handle(self, stage: str, action: str, /, **arguments: Any) -> list[Message]:
        """Pass an operator's request to a stage."""
        if stage not in self.stages:
            raise StreamsceneError(f"camera {self.camera} runs no stage named {stage!r}")
        self.stages[stage].handle(action, arguments)
        return self._outbox.take()

    def _process(self, sample: Sample) -> None:
        moment, outbox = sample.moment, self._outbox
        if (size := moment[2:]) != self._size:
            if self._size:
                outbox.event("camera.changed", {"reason": "size", "size": size})
                self._reset_stages()
            self._size = size
        outbox.frame, outbox.time = moment.frame, round(moment.time, 6)
        previous = self._values
        values: dict[type, Any] = {Moment: moment, Events: outbox.events}
        self._values = values
        for value in sample.values:
            values[type(value)] = value
            if isinstance(value, Published):
                outbox.put(value.kind, value.data())
        self._run(values, previous)
        if report := self._stats.count(moment.time, self.source.dropped):
            outbox.put("camera.stats", report)
            if slow := self._stats.slow:
                self._report(slow, f"it is slow: it takes {report['stage_ms'][slow]:.0f} ms a frame")

    def _run(self, values: dict[type, Any], previous: dict[type, Any]) -> None:
        at_work, spent_s, clock = self.at_work, self._stats.spent_s, perf_counter()
        for number, process, needs, wired in self._calls:
            arguments = []
            for kind, optional, from_previous in needs:
                value = (previous if from_previous else values).get(kind)
                if value is None and not optional:
                    break
                arguments.append(value)
            else:
                at_work[0] = number
                try:
                    if (result := process(*arguments)) is not None:
                        self._store_results(wired, result)
                except FAULTS as error:
                    self._failed(wired.name, error)
                before, clock = clock, perf_counter()
                spent_s[wired.name] += clock - before
        at_work[0] = 0

    def _store_results(self, wired: Wired, result: Any) -> None:
        results = result if type(result) is tuple else (result,)
        if len(results) != len(wired.returns):
            raise TypeError(
                f"process returned {len(results)} values, and its return type says {len(wired.returns)}"
            )
        for index, kind in enumerate(wired.returns):
            if kind not in wired.gives:
                continue
            if isinstance(value := results[index], kind):
                # A value that is also a state message is published here, whoever its giver is.
                if isinstance(value, Published):
                    publish = self._outbox.state if wired.stage.validate_values else self._outbox.put
                    publish(value.kind, value.data())
                self._values[kind] = value
            elif value is not None:
                raise TypeError(f"process returned {type(value).__name__} in place of {kind.__name__}")

    def _reset_stages(self) -> None:
        if self._values:
            self._values = {}
            already_reset = () if self._outage_since is None else self._with_packets
            self._call_each(_reset, self.stages.keys() - already_reset)
        self._outage_since = None

    def _call_each(self, call: Callable[[Stage], T], only: Set[str] | None = None) -> dict[str, T]:
        answers = {}
        for number, _, _, wired in self._calls:
            if only is not None and wired.name not in only:
                continue
            self.at_work[0] = number
            try:
                answers[wired.name] = call(self.stages[wired.name])
            except FAULTS as error:
                self._failed(wired.name, error)
        self.at_work[0] = 0
        return answers

    def _failed(self, name: str, error: BaseException, prefix: str = "") -> None:
        self.failures[name] += 1
        if self._report(name, prefix + describe(error)):
            log.debug("where it failed", exc_info=error)

    def _report(self, name: str, reason: str) -> bool:
        now = self._outbox.time
        if name in self._reported and now - self._reported[name] < FAILURE_REPORT_PERIOD_S:
            return False
        self._reported[name], reason = now, reason[:MAX_REASON_LENGTH]
        log.error("%s: stage %s failed: %s", self.camera, name, reason)
        self._outbox.event("stage.failed", {"stage": name, "reason": reason, "count": self.failures[name]})
        return True


def _reset(stage: Stage) -> None:
    for work in stage._workers:
        work.drop()
    stage.reset()


def _close(stage: Stage) -> None:
    for work in stage._workers:
        work.close()
    stage.close()
