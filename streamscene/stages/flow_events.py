"""The events that the `flow` and `phases` stages emit."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from streamscene.geometry.routes import Passage
from streamscene.models.routes.learner import Listener
from streamscene.models.routes.matcher import Alert
from streamscene.models.routes.registry import Route, RouteRegistry

FIELD_PERIOD_S, FIELD_DRIFT_PERIOD_S = 1.0, 5.0
"""How soon `flow.field` may follow the last: for a new list of flows, and for mere counts and drift."""
ANOMALY_TEXT = {
    "wrong_way": "moves against {flow}",
    "off_route": "moves where next to nothing has before",
    "speed": "moves much faster than is usual on {flow}",
    "forbidden": "follows {flow}, which is forbidden",
}


def emit_anomaly(emit: Callable[..., None], alert: Alert) -> None:
    track, reason, score, flow, name, position = alert
    called = (f"flow {flow} ({name})" if name else f"flow {flow}") if flow else "the flows there"
    text = ANOMALY_TEXT[reason].format(flow=called)
    about = {"track": track, "reason": reason, "score": score, "flow": flow or None}
    emit("flow.anomaly", **about, position=position, text=text)


class Reporter(Listener):
    """Emits a learner's events, and limits the rate of `flow.field`."""

    def __init__(self, emit: Callable[..., None]) -> None:
        self._emit = emit
        self._used: Counter[int | None] = Counter()
        """The tracks that have passed in this phase, by route id."""
        self._field_time, self._field_period_s = -math.inf, math.inf

    def field_due(self, time: float) -> bool:
        """If true, the caller publishes it now."""
        if self._field_period_s == math.inf or time - self._field_time < self._field_period_s:
            return False
        self._field_time, self._field_period_s = time, math.inf
        return True

    def changed(self) -> None:
        self._field_period_s = FIELD_PERIOD_S

    def born(self, route: Route, size: tuple[int, int], drawing: dict[str, Any]) -> None:
        shape = {"size": size, "path": drawing["path"], "speed": drawing["speed"]}
        self._emit("flow.born", flow=route.id, name=route.name, source=route.source, **shape)
        if route.forbidden:
            self.edited(route)

    def edited(self, route: Route) -> None:
        self._emit("flow.edited", flow=route.id, name=route.name, forbidden=route.forbidden)

    def died(self, route: Route, reason: str, merged_into: Route | None = None) -> None:
        into = merged_into.id if merged_into else None
        self._emit(
            "flow.died", flow=route.id, name=route.name, count=route.count, reason=reason, merged_into=into
        )

    def passed(self, passage: Passage, route: Route | None, counted: bool, trusted: bool = True) -> None:
        track, anomaly = passage.track, passage.anomaly
        assert track is not None
        if route:
            self._field_period_s = min(self._field_period_s, FIELD_DRIFT_PERIOD_S)
            # While it moved, it may have been impossible to tell the forbidden route from another.
            if trusted and route.forbidden and not anomaly:
                anomaly = "forbidden"
                emit_anomaly(self._emit, Alert(track, anomaly, 1.0, route.id, route.name, passage.exit))
        flow, name = (route.id, route.name) if route else (None, None)
        self._used[flow] += counted
        span = {"start": passage.start, "end": passage.end, "entry": passage.entry, "exit": passage.exit}
        outcome = {"anomaly": anomaly, "label": passage.label, "counted": counted}
        self._emit("flow.passed", track=track, flow=flow, name=name, **span, **outcome)

    def phase_ended(self, number: int, start: float, end: float, registry: RouteRegistry) -> None:
        total = self._used.total()
        used: Counter[Route | None] = Counter()
        for route_id, tracks in self._used.items():
            used[registry.find(route_id)] += tracks
        flows = [
            {"flow": r.id, "name": r.name, "tracks": used[r], "share": round(used[r] / max(total, 1), 3)}
            for r in registry.living
        ]
        span = {"start": round(start, 3), "end": round(end, 3)}
        self._emit("flow.phase", phase=number, **span, tracks=total, flows=flows)
        self._used.clear()
