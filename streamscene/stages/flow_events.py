"""The events that the `flow` and `phases` stages emit."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from streamscene.models.flows.register import Flow, Register
from streamscene.values.flows import Passage

ANOMALY_TEXT = {
    "wrong_way": "moves against {flow}",
    "off_route": "moves where next to nothing has before",
    "speed": "moves much faster than is usual on {flow}",
    "forbidden": "follows {flow}, which is forbidden",
}


class Reporter:
    def __init__(self, emit: Callable[..., None]) -> None:
        self._emit = emit
        self._used: Counter[int | None] = Counter()
        """The tracks that have passed in this phase, by flow."""

    def anomaly(
        self, track: int, reason: str, score: float, flow: int, name: str | None, position: object
    ) -> None:
        called = (f"flow {flow} ({name})" if name else f"flow {flow}") if flow else "the flows there"
        text = ANOMALY_TEXT[reason].format(flow=called)
        self._emit(
            "flow.anomaly",
            track=track,
            reason=reason,
            score=score,
            flow=flow or None,
            position=position,
            text=text,
        )

    def born(self, flow: Flow, size: tuple[int, int], drawing: dict[str, Any]) -> None:
        shape = {"size": size, "path": drawing["path"], "speed": drawing["speed"]}
        self._emit("flow.born", flow=flow.id, name=flow.name, source=flow.source, **shape)
        if flow.forbidden:
            self.edited(flow)

    def edited(self, flow: Flow) -> None:
        self._emit("flow.edited", flow=flow.id, name=flow.name, forbidden=flow.forbidden)

    def died(self, flow: Flow, reason: str, heir: Flow | None = None) -> None:
        heir_id = heir.id if heir else None
        self._emit(
            "flow.died", flow=flow.id, name=flow.name, count=flow.count, reason=reason, merged_into=heir_id
        )

    def passed(self, passage: Passage, flow: Flow | None, alert: bool = True, counted: bool = True) -> None:
        assert passage.track is not None
        anomaly = passage.anomaly
        # While it moved, it may have been impossible to tell the forbidden flow from another.
        if alert and flow and flow.forbidden and not anomaly:
            anomaly = "forbidden"
            self.anomaly(passage.track, anomaly, 1.0, flow.id, flow.name, passage.exit)
        flow_id, name = (flow.id, flow.name) if flow else (None, None)
        self._used[flow_id] += counted
        span = {"start": passage.start, "end": passage.end, "entry": passage.entry, "exit": passage.exit}
        self._emit(
            "flow.passed",
            track=passage.track,
            flow=flow_id,
            name=name,
            **span,
            anomaly=anomaly,
            label=passage.label,
            counted=counted,
        )

    def phase(self, number: int, start: float, end: float, register: Register) -> None:
        total = self._used.total()
        used: Counter[Flow | None] = Counter()
        for flow_id, tracks in self._used.items():
            used[register.find(flow_id)] += tracks
        flows = [
            {
                "flow": flow.id,
                "name": flow.name,
                "tracks": used[flow],
                "share": round(used[flow] / max(total, 1), 3),
            }
            for flow in register.living
        ]
        self._emit(
            "flow.phase", phase=number, start=round(start, 3), end=round(end, 3), tracks=total, flows=flows
        )
        self._used.clear()
