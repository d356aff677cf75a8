"""Flow history, rebuilt from one camera's events: each flow's lifetime and passages."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamscene.monitor.draw.painter import Floats
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

KINDS = ("camera.up", "camera.down", "flow.born", "flow.died", "flow.edited", "flow.passed", "flow.phase")
"""The events that a history reads."""


@dataclass
class FlowRecord:
    """The history of one flow, and of all that were merged into it."""

    id: int | None
    """None stands for the tracks that took no flow."""
    name: str | None = None
    forbidden: bool = False
    source: str = "tracks"
    path: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(k, 2): its main path when it was born, in shares of the picture's width and height."""
    spans: list[list[float]] = field(default_factory=lambda: [[-math.inf, math.inf]])
    """When it was born and died: a route that reopens is born again. The latest span is last."""
    passed: "array[float]" = field(default_factory=lambda: array("d"))
    """When each of its tracks ended."""

    @property
    def born(self) -> float:
        """Minus infinity where that was before the first event."""
        return min(born for born, _ in self.spans)

    @property
    def died(self) -> float:
        """Infinity while it lives."""
        return self.spans[-1][1]

    def counts(self, edges: Floats) -> NDArray[np.int64]:
        """Its tracks from each edge up to, but without, the next."""
        return np.diff(np.searchsorted(np.sort(self.passed), edges))


class History:
    """Times are Unix times for a live camera. Otherwise they are stream times, with runs laid end to end."""

    def __init__(
        self,
        events: Iterable[Message],
        flows: Iterable[dict[str, Any]],
        live: bool,
        seen: float | None = None,
    ) -> None:
        """`flows` are those of the last saved `flow.field`, and `seen` is the last frame's Unix time."""
        self.live = live
        self.records: dict[int | None, FlowRecord] = {None: FlowRecord(None)}
        for flow in flows:
            self.records[flow["id"]] = FlowRecord(flow["id"], flow["name"], flow["forbidden"], flow["source"])
        self.start, self.end = (math.inf, -math.inf) if live else (0.0, 0.0)
        self._merged_into: dict[int | None, int] = {}
        self._uptime_spans: list[list[float]] = []
        self._stream_s: list[float] = []
        self._up = self._connected = False
        self._now = self._run_start = 0.0
        self.extend(events)
        if live and seen is not None:
            self._update_uptime(max(seen, self.end), "a frame")

    def extend(self, events: Iterable[Message]) -> None:
        for event in events:
            self._apply(event)

    @property
    def empty(self) -> bool:
        return self.start > self.end

    def watched_s(self, edges: Floats) -> Floats:
        """For how long the camera gave pictures between each edge and the next."""
        # The running maximum keeps the spans in order where the machine's clock was set back.
        spans = np.maximum.accumulate(np.ravel(self._uptime_spans or [[self.start, self.end]])).reshape(-1, 2)
        totals = np.append(0, np.cumsum(np.diff(spans)))
        so_far: Floats = np.interp(edges, spans.ravel(), totals.repeat(2)[1:-1])
        return so_far[1:] - so_far[:-1]

    def find(self, flow: str) -> int:
        """The id of a flow given by id or name, after any merges. A name means the latest flow with it."""
        for id in [*self.records, *self._merged_into]:
            if id is not None and str(id) == flow:
                return self._record(id).id or id
        if named := [id for id, record in self.records.items() if id and record.name == flow]:
            return max(named, key=lambda id: self.records[id].died)
        raise StreamsceneError(f"there is no flow {flow!r}: `streamscene flows list` shows them")

    def _apply(self, event: Message) -> None:
        kind, data = event["kind"], event["data"]
        # Flow events at stream time 0 come before any frame, from a restart or from an operator's action on a
        # camera that is off. They belong to the end of the last run.
        if event["time"] or kind.startswith("camera.") or self.empty:
            self._advance_time(event)
        match kind:
            case "flow.born":
                record = self._record(data["flow"])
                record.spans = [span for span in record.spans if span[1] < math.inf] + [[self._now, math.inf]]
                record.source, record.path = data["source"], np.reshape(data["path"], (-1, 2)) / data["size"]
            case "flow.died":
                self._on_died(data)
            case "flow.edited":
                record = self._record(data["flow"])
                record.name, record.forbidden = data["name"], data["forbidden"]
            case "flow.passed" if data.get("counted", True):
                # A track may wait for its flow to be born. One that a restart cut off has no end.
                waited = 0.0 if data["end"] is None else max(0.0, event["time"] - data["end"])
                self._record(data["flow"]).passed.append(max(self._now - waited, self.start))

    def _advance_time(self, event: Message) -> None:
        if self.live:
            if not event["kind"].startswith("camera."):
                self._stream_s = [*self._stream_s[:1], event["time"]]
            elif not self._connected:
                self._connected = True
                self._forget_recordings()
            self._update_uptime(event["wall"], event["kind"])
        else:
            if self._run_start + event["time"] < self._now:
                self._run_start = self._now
            self.end = self._now = self._run_start + event["time"]

    def _forget_recordings(self) -> None:
        """A camera may learn from a recording before it goes live. That traffic did not pass at this hour.

        It is told from a live run whose start the journal has dropped by running faster than the clock.
        """
        if self._stream_s and self._stream_s[-1] - self._stream_s[0] > 2 * (self.end - self.start) + 1:
            self.start, self.end, self._uptime_spans = math.inf, -math.inf, []
            for record in self.records.values():
                del record.passed[:]

    def _update_uptime(self, wall: float, kind: str) -> None:
        # A `camera.up` with no `camera.down` before it is a restart: the last run ended at its last event.
        if kind == "camera.up" or not self._uptime_spans:
            self._uptime_spans.append([wall, wall])
            self._up = True
        if self._up:
            self._uptime_spans[-1][1] = wall
        self._up &= kind != "camera.down"
        self._now, self.start, self.end = wall, min(self.start, wall), max(self.end, wall)

    def _record(self, flow: int | None) -> FlowRecord:
        while flow in self._merged_into:
            flow = self._merged_into[flow]
        if flow not in self.records:
            self.records[flow] = FlowRecord(flow)
        return self.records[flow]

    def _on_died(self, data: dict[str, Any]) -> None:
        record = self._record(data["flow"])
        record.name = data["name"] or record.name
        if data.get("merged_into") is None:
            record.spans[-1][1] = min(record.spans[-1][1], self._now)
        elif (target := self._record(data["merged_into"])) is not record:
            target.name, target.forbidden = target.name or record.name, target.forbidden or record.forbidden
            target.spans[:0] = [[born, min(died, self._now)] for born, died in record.spans]
            target.passed += record.passed
            self._merged_into[record.id] = data["merged_into"]
            del self.records[record.id]
