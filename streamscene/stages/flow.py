"""The `flow` stage: a `RouteMatcher` in the pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from streamscene.geometry.routes import Passages, Routes
from streamscene.models import flows as flow_models
from streamscene.models import routes as route_models
from streamscene.models.jit import compile_kernels
from streamscene.models.routes.anomaly import MIN_TRACKS, MIN_TRACKS_FOR_RARITY
from streamscene.models.routes.matcher import RouteMatcher
from streamscene.pipeline.stage import Config, Previous, Stage
from streamscene.stages.flow_events import emit_anomaly
from streamscene.values.flows import Flows
from streamscene.values.frame import Frame
from streamscene.values.messages import Events, Message, is_new_view
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

STATE_VERSION = 1
NO_FLOWS = Flows(
    np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 2))
)


class FlowStage(Stage):
    """Says which flow each track follows and where it will be, and reports odd movement."""

    validate_values = False

    class Config(Config):
        horizon_s: float = Field(2.0, gt=0, le=600)
        """How far ahead the forecasts look."""
        false_alert_share: float = Field(0.01, gt=0, le=0.2)
        """The share of ordinary tracks that may raise an alert. A smaller one misses more."""
        pixels: bool = True
        """Also learn from image differences, where things move steadily and nothing can be tracked."""

    def start(self) -> None:
        compile_kernels(flow_models, route_models)
        self._matcher = RouteMatcher(self.config.horizon_s, self.config.false_alert_share)
        self._labels: dict[int, str | None] = {}

    def process(
        self, moment: Moment, tracks: Tracks, routes: Previous[Routes], events: Events, frame: Frame | None
    ) -> tuple[Flows, Passages]:
        matcher, flows = self._matcher, NO_FLOWS
        if len(tracks.ended):
            self._finish(tracks.ended.tolist(), events)
        matcher.set_routes(routes, away="moved" in tracks.doubt)
        if events and any(map(is_new_view, events)):
            matcher.change_view()
        if any(tracks.labels):
            self._labels.update(zip(tracks.ids.tolist(), tracks.labels, strict=True))
        if len(tracks):
            size = moment.width, moment.height
            found = matcher.update(moment.time, size, tracks.ids, tracks.boxes, tracks.measured)
            flows = Flows(tracks.ids, found.velocity, found.route_ids, found.surprise, found.forecast)
            for alert in found.alerts:
                emit_anomaly(self.emit, alert)
        if frame and self.config.pixels and matcher.wants_pixels(moment.time):
            matcher.observe_pixels(moment.time, frame.scaled()[0], tracks.ids, tracks.boxes)
        return flows, matcher.passages

    def reset(self) -> None:
        self._finish(list(self._matcher.passages.open), ())
        self._matcher.drop_routes()

    def close(self) -> None:
        self.reset()

    def save(self) -> dict[str, Any]:
        return {"version": STATE_VERSION, **self._matcher.state_dict()}

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        if saved is None:
            return
        if saved["version"] != STATE_VERSION:
            raise ValueError(f"it is of version {saved['version']}, not {STATE_VERSION}")
        self._matcher.load_state(saved)

    @staticmethod
    def saved_progress(saved: dict[str, Any]) -> dict[str, int] | None:
        """From what `save` gave: the tracks behind the alerts' thresholds, and how many each kind needs."""
        needed = {"wrong_way": MIN_TRACKS, "rarity": MIN_TRACKS_FOR_RARITY}
        return {"tracks": saved["tracks"], **needed} if "tracks" in saved else None

    def _finish(self, tracks: list[int], events: Sequence[Message]) -> None:
        ends = {each["data"].get("track"): each["data"] for each in events if each["kind"] == "track.ended"}
        for track in tracks:
            if track in self._matcher.passages.open:
                end = ends.get(track, {})
                # A track's last box may have changed its label.
                label = end.get("label", self._labels.pop(track, None))
                self._matcher.finish(track, label, filtered=end.get("reason") == "filtered")
