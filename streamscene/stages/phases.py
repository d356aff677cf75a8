"""The `phases` stage: the scene's flows, learned from finished tracks."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import Field

from streamscene.models import flows as flow_models
from streamscene.models.flows.census import Census
from streamscene.models.flows.learner import goes_somewhere, length_of
from streamscene.models.flows.probation import Probation
from streamscene.models.flows.register import Flow, Register
from streamscene.models.jit import compile_kernels
from streamscene.models.tracking.tamper import STEADY_S
from streamscene.pipeline.stage import Config, Stage
from streamscene.stages.flow_edits import edit
from streamscene.stages.flow_events import Reporter
from streamscene.stages.flow_gallery import Gallery
from streamscene.stages.flow_replay import replay, unpassed
from streamscene.values.flows import FlowField, Passage, Passages, Routes
from streamscene.values.messages import Events, Message, is_new_view
from streamscene.values.source import Moment

STATE_VERSION = 1
MIN_PHASE_PATHS = 5
BACKLOG_FRAMES = 8
"""Each frame does one piece of work, or as many as would clear a backlog in so many frames."""
MAX_CHORES_PUT_OFF = 32
FIELD_PERIOD_S, FIELD_DRIFT_PERIOD_S = 1.0, 5.0
"""How soon `flow.field` may follow the last: for a new list of flows, and for mere counts and drift."""
SAME_SHAPE = 0.02
MAX_HELD = 2_000


class PhasesStage(Stage):
    """Learns the scene's flows, and counts each finished track on one."""

    validate_values = False

    class Config(Config):
        phase_s: float = Field(60.0, gt=0)
        """The length of a phase. One with fewer than five tracks goes on until it has them."""
        wait_s: float = Field(300.0, ge=0)
        """How long a finished track may wait for its route to become a flow, before it passes."""
        min_idle_s: float = Field(180.0, ge=0)
        """A flow lives at least this long unused, however much other traffic there is."""

    def start(self) -> None:
        compile_kernels(flow_models)
        self._report = Reporter(self.emit)
        self._passages = Passages()
        self._held: deque[Passage] = deque()
        """Those of a camera that is turned away. They count only if it stays on that view."""
        self._time, self._size = 0.0, (4, 3)
        self._phase, self._phase_paths = 1, 0
        self._phase_start: float | None = None
        self._field_time, self._field_period = -math.inf, math.inf
        self._begin(self._size, epoch=0, next_id=1)

    def process(self, moment: Moment, passages: Passages, events: Events) -> tuple[Routes, FlowField | None]:
        self._time, self._passages = moment.time, passages
        if self._phase_start is None:
            self._phase_start = moment.time
        if (moment.width, moment.height) != self._size:
            self._resize((moment.width, moment.height))
        if self._held or events:
            self._follow_view(events)
        self._work()
        if self._time - self._phase_start >= self.config.phase_s and self._phase_paths >= MIN_PHASE_PATHS:
            self._close_phase(self._phase_start)
        return self._gallery.routes, self._due_field()

    def reset(self) -> None:
        self._admit(len(self._passages.finished))
        self._do_chores(len(self._register.learner.chores))
        self._settle(math.inf)
        self._discard_held(math.inf)

    def close(self) -> None:
        self.reset()
        if self._phase_start is not None:
            self._close_phase(self._phase_start)
            self._gallery.rehang(self._register.living)
            self._show_within(FIELD_PERIOD_S)
            if field := self._due_field():
                self.publish(field.kind, **field.data())

    def save(self) -> dict[str, Any]:
        pending = [
            *self._passages.finished,
            *self._held,
            *(waiting.ticket for waiting in self._census.waiting),
        ]
        return {
            "version": STATE_VERSION,
            "size": list(self._size),
            "shape": list(self._shape),
            "counters": [self._phase, self._gallery.epoch, self._register.next_id],
            "register": self._register.save(),
            "probation": self._probation and asdict(self._probation),
            "unpassed": [*(each.track for each in pending if each.track is not None), *self._passages.open],
            "away": self._passages.away,
            "field": self._gallery.field(self._size),
        }

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        away = bool(saved and saved.get("away"))
        if saved:
            if saved["version"] != STATE_VERSION:
                raise ValueError(f"it is of version {saved['version']}, not {STATE_VERSION}")
            self._size, (self._phase, epoch, next_id) = tuple(saved["size"]), saved["counters"]
            self._begin(tuple(saved["shape"]), epoch, next_id)
            self._register.restore(saved["register"])
            if saved["probation"]:
                self._set_probation(Probation(**saved["probation"]))
        for event in since:
            kind, data = event["kind"], event["data"]
            if kind == "camera.changed":
                away = data.get("home") is False
            if kind == "flow.phase":
                self._phase = data["phase"] + 1
            elif kind == "flow.died" and data["reason"] == "relearn" and self._register.flows:
                self._begin(self._shape, self._gallery.epoch + 1, self._register.next_id)
            elif kind == "flow.born":
                self._resize(tuple(data["size"]))
            elif is_new_view(event):
                self._doubt(self._size)
            replay(self._register, event)
        self._gallery.rehang(self._register.living)
        if self._register.flows:
            self._show_within(FIELD_PERIOD_S)
        if not saved and not any(event["kind"].startswith("flow.") for event in since):
            return  # The stage is new to this camera, and owes nothing for the tracks before its time.
        for track in unpassed(saved["unpassed"] if saved else (), since):
            self._report.passed(Passage(track, np.zeros((0, 3))), None, counted=not away)

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        if action == "relearn":
            self._relearn(self._size)
            return
        flow = edit(self._register, action, arguments)
        self._review()
        self._report.edited(flow)
        self._gallery.rehang(())
        self._show_within(FIELD_PERIOD_S)

    def _begin(self, shape: tuple[int, int], epoch: int, next_id: int) -> None:
        scale, self._shape = math.hypot(*shape), shape
        self._register = Register(shape[0] / scale, shape[1] / scale, next_id)
        self._census: Census[Passage] = Census(self._register, self.config.wait_s, self.config.min_idle_s)
        self._gallery, self._untidy = Gallery(self._register, epoch), False
        self._probation: Probation | None = None

    def _same_shape(self, size: tuple[int, int]) -> bool:
        """Such a picture is taken to be the same view. Another may be cropped or stretched."""
        return abs(math.log(size[0] / size[1] * self._shape[1] / self._shape[0])) <= SAME_SHAPE

    def _resize(self, size: tuple[int, int]) -> None:
        if not (self._same_shape(size) and self._same_shape(self._size)):
            self._doubt(size)
        if self._register.flows:
            self._show_within(FIELD_PERIOD_S)
        self._size = size

    def _follow_view(self, events: Events) -> None:
        if any(map(is_new_view, events)):
            held = [*self._held, *(each for each in self._passages.finished if each.away)]
            self._held = deque()
            self._passages.finished[:] = [each for each in self._passages.finished if not each.away]
            self._doubt(self._size)
            self._passages.finished += [each._replace(away=False) for each in held]
        elif not self._passages.away:
            self._discard_held(math.inf)
        elif any(event["kind"] == "camera.changed" for event in events):
            self._discard_held(self._time - STEADY_S)

    def _discard_held(self, ended_before: float) -> None:
        while self._held and (len(self._held) > MAX_HELD or (self._held[0].end or 0) < ended_before):
            self._report.passed(self._held.popleft(), None, counted=False)

    def _doubt(self, size: tuple[int, int]) -> None:
        """The view may have changed, or may be back in a moment."""
        self.reset()
        if self._register.flows:
            edited = any(flow.name or flow.forbidden for flow in self._register.flows.values())
            self._set_probation(Probation(patient=edited))
        else:
            self._relearn(size)

    def _set_probation(self, probation: Probation | None) -> None:
        self._probation, self._gallery.trusted = probation, probation is None
        self._gallery.rehang(())

    def _examine(self, probation: Probation, passage: Passage) -> None:
        flow = None
        if goes_somewhere(passage.path):
            flow = probation.examine(self._register, passage.path, bool(passage.against))
        if passage.track is not None:
            self._pass(passage, flow, alert=False)
        if probation.over:
            self._set_probation(None)
            if not (probation.passed and self._same_shape(self._size)):
                self._forget(self._size)
                for path in probation.paths:
                    self._census.learn(path)

    def _relearn(self, shape: tuple[int, int]) -> None:
        self.reset()
        self._forget(shape)

    def _forget(self, shape: tuple[int, int]) -> None:
        flows = sorted(self._register.flows.values(), key=lambda flow: flow.id)
        for flow in flows:
            self._report.died(flow, "relearn")
            self._show_within(FIELD_PERIOD_S)
        self._begin(shape, self._gallery.epoch + bool(flows), self._register.next_id)

    def _work(self) -> None:
        finished = self._passages.finished
        if finished:
            self._admit(1 + len(finished) // BACKLOG_FRAMES)
        elif self._untidy:
            self._untidy = self._gallery.touch_up()
        elif self._register.learner.chores:
            self._do_chores(1)
        chores, waiting = self._register.learner.chores, self._census.waiting
        if len(chores) > MAX_CHORES_PUT_OFF:
            self._do_chores(len(chores) // BACKLOG_FRAMES)
            self._gallery.touch_up()
        if waiting and waiting[0].until <= self._time:
            self._settle(self._time)

    def _admit(self, count: int) -> None:
        batch, self._passages.finished[:count] = self._passages.finished[:count], []
        for passage in batch:
            if passage.filtered:
                self._report.passed(passage, None, counted=False)
            elif passage.away:
                self._held.append(passage)
                self._discard_held(-math.inf)
            elif self._probation:
                self._examine(self._probation, passage)
            elif passage.track is None:
                self._census.glimpse(passage.path, self._time)
            elif not self._census.admit(passage, passage.path, passage.against, self._time):
                self._pass(passage, None)
            self._review("pixels" if passage.track is None else "tracks")
        self._phase_paths, self._untidy = self._phase_paths + count, True
        self._settle(self._time)

    def _do_chores(self, count: int) -> None:
        chores = self._register.learner.chores
        for _ in range(count):
            if chores.popleft()():
                self._untidy = True
                self._review()
                self._settle(self._time)

    def _review(self, source: str = "tracks") -> None:
        if changes := self._register.review(source):
            self._gallery.rehang(change.heir or change.flow for change in changes)
            self._show_within(FIELD_PERIOD_S)
            for what, flow, heir in changes:
                if what == "born":
                    self._report.born(flow, self._size, self._gallery.drawing(flow, self._size))
                elif what != "two-way":
                    self._report.died(flow, what, heir)

    def _settle(self, time: float) -> None:
        for passage, flow in self._census.settle(time):
            self._pass(passage, flow)

    def _pass(self, passage: Passage, route: Flow | None, alert: bool = True) -> None:
        """Count a track on the route that it took, unless it is a mere piece of a passage."""
        path = passage.path
        flow = self._census.count(route, length_of(path))
        # The ids in a table of tracks, whose boxes have no size, are believed.
        piece = not flow and bool(path[:, 3:].any()) and self._census.is_piece(route, length_of(path))
        self._report.passed(passage, flow, alert, counted=goes_somewhere(path) and not piece)
        if flow:
            self._gallery.note(flow)
            self._show_within(FIELD_DRIFT_PERIOD_S)

    def _close_phase(self, start: float) -> None:
        self._report.phase(self._phase, start, self._time, self._register)
        self._phase, self._phase_start, self._phase_paths = self._phase + 1, self._time, 0
        self._register.learner.advance()
        self._review()

    def _show_within(self, period_s: float) -> None:
        self._field_period = min(self._field_period, period_s)

    def _due_field(self) -> FlowField | None:
        if self._field_period == math.inf or self._time - self._field_time < self._field_period:
            return None
        self._field_time, self._field_period = self._time, math.inf
        return FlowField(self._gallery.field(self._size))
