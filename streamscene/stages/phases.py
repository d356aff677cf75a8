"""The `phases` stage: a `RouteLearner` in the pipeline."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from streamscene.geometry.routes import Passage, Passages, Routes
from streamscene.models import flows as flow_models
from streamscene.models import routes as route_models
from streamscene.models.jit import compile_kernels
from streamscene.models.routes.learner import RouteLearner
from streamscene.models.tracking.tamper import STEADY_S
from streamscene.pipeline.stage import Config, Stage
from streamscene.stages.flow_edits import edit
from streamscene.stages.flow_events import Reporter
from streamscene.stages.flow_replay import lost_tracks, replay
from streamscene.values.flows import FlowField
from streamscene.values.messages import Events, Message, is_new_view
from streamscene.values.source import Moment

STATE_VERSION = 1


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
        compile_kernels(flow_models, route_models)
        self._report, config = Reporter(self.emit), self.config
        self._learner = RouteLearner(config.phase_s, config.wait_s, config.min_idle_s, self._report)
        self._time = -math.inf

    def process(self, moment: Moment, passages: Passages, events: Events) -> tuple[Routes, FlowField | None]:
        self._time, new_view, view_start = moment.time, False, -math.inf
        if events and any(event["kind"] == "camera.changed" for event in events):
            new_view, view_start = any(map(is_new_view, events)), moment.time - STEADY_S
        self._learner.update(moment.time, (moment.width, moment.height), passages, new_view, view_start)
        field = FlowField(self._learner.field()) if self._report.field_due(moment.time) else None
        return self._learner.routes, field

    def reset(self) -> None:
        self._learner.flush()

    def close(self) -> None:
        self._learner.close()
        if self._time > -math.inf and self._report.field_due(self._time):
            self.publish(FlowField.kind, **self._learner.field())

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        if action == "relearn":
            self._learner.relearn()
        else:
            self._learner.apply_edit(edit(self._learner.registry, action, arguments))

    def save(self) -> dict[str, Any]:
        state, unpassed = self._learner.state_dict(), self._learner.unpassed()
        return {"version": STATE_VERSION, **state, "unpassed": unpassed, "field": self._learner.field()}

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        if saved:
            if saved["version"] != STATE_VERSION:
                raise ValueError(f"it is of version {saved['version']}, not {STATE_VERSION}")
            self._learner.load_state(saved)
        away = bool(saved and saved.get("away"))
        for event in since:
            if event["kind"] == "camera.changed":
                away = event["data"].get("home") is False
            replay(self._learner, event)
        self._learner.rebuild()
        if self._learner.registry.routes:
            self._report.changed()
        if not saved and not any(event["kind"].startswith("flow.") for event in since):
            return  # The stage is new to this camera, so earlier tracks are not its to report.
        for track in lost_tracks(saved["unpassed"] if saved else (), since):
            self._report.passed(Passage(track, np.zeros((0, 3))), None, counted=not away)

    @staticmethod
    def saved_field(saved: dict[str, Any]) -> dict[str, Any] | None:
        """From what `save` gave: the data of a `flow.field` message."""
        return saved.get("field")

    @staticmethod
    def saved_in_view_check(saved: dict[str, Any]) -> bool:
        """From what `save` gave: whether it is undecided if the flows still hold for the camera's view."""
        return bool(saved.get("probation"))
