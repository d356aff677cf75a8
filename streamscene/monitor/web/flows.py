"""A cache of one camera's flows for the page: their streamlines, their history, and learning's progress."""

import math
import threading
import time
from functools import cached_property
from typing import Any

import numpy as np

from streamscene.bus.journal import EventQuery, JournalReader
from streamscene.monitor.draw.flow_map import busiest
from streamscene.monitor.draw.streamlines import streamlines
from streamscene.monitor.reports.history import KINDS, FlowRecord, History
from streamscene.monitor.web.site_state import CheckpointSummary, SiteState

WINDOW_S = 86_400.0
MAX_EVENTS = 200_000
MAX_BINS = 60
BIN_S = (5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 21_600, 86_400)
MAX_CLOSED = 12
CACHE_TTL_S = 2.0
REREAD_S = 6 * 3600.0


class FlowPanel:
    """All viewers share its work. Its methods may block, and may be called from several threads."""

    def __init__(self, site: SiteState, journal: JournalReader, camera: str) -> None:
        self._site, self._journal, self._camera = site, journal, camera
        self._lock = threading.RLock()
        self._lines: dict[int, tuple[object, list[list[float]]]] = {}
        self._history: History | None = None
        self._cursor = 0
        self._expires_at = self._reread_at = 0.0

    def expire(self) -> None:
        self._expires_at = 0.0

    def drawing(self) -> dict[str, Any]:
        """The streamlines of the busiest flows, each as x, y, x, y, ..."""
        with self._lock:
            field = self._field()
            flows = busiest(field["flows"])
            self._lines = {flow["id"]: self._traced(flow, field) for flow in flows}
            keys = "id", "name", "forbidden", "path"
            lines = {id: traced for id, (_, traced) in self._lines.items()}
            drawn = [{key: flow[key] for key in keys} | {"lines": lines[flow["id"]]} for flow in flows]
            return {"size": field["size"], "flows": drawn}

    def report(self) -> dict[str, Any]:
        with self._lock:
            living = {flow["id"]: flow for flow in self._field()["flows"]}
            history, saved = self._updated_history(), self._saved
            edges = _edges(history)
            closed = [record for id, record in history.records.items() if id and id not in living]
            closed = [record for record in closed if edges[0] < record.died < math.inf]
            records = [history.records.get(id) or FlowRecord(id) for id in sorted(living)]
            records += sorted(closed, key=lambda record: -record.died)[:MAX_CLOSED]
            return {
                "clock": "wall" if history.live else "stream",
                "start": float(edges[0]),
                "end": float(edges[-1]),
                "now": time.time() if history.live else history.end,
                "flows": [_row(record, living.get(record.id), edges) for record in records],
                "learning": saved.progress and saved.progress | {"doubted": saved.doubted},
            }

    @cached_property
    def _saved(self) -> CheckpointSummary:
        return self._site.store.saved(self._camera)

    def _field(self) -> dict[str, Any]:
        """The latest `flow.field` or, for a camera that is off, the one in its checkpoint."""
        if (now := time.monotonic()) > self._expires_at:
            self._expires_at = now + CACHE_TTL_S
            vars(self).pop("_saved", None)
        health = self._site.cameras.get(self._camera)
        published = health.data("flow.field") if health and health.status == "up" else None
        return published or self._saved.field or {"size": None, "flows": []}

    def _traced(self, flow: dict[str, Any], field: dict[str, Any]) -> tuple[object, list[list[float]]]:
        shape = field["size"], flow["cells"], flow["velocity"]
        if (known := self._lines.get(flow["id"])) and known[0] == shape:
            return known
        lines = streamlines(flow, field["grid"], field["size"])
        return shape, [line.round(1).ravel().tolist() for line in lines]

    def _updated_history(self) -> History:
        if self._history is None or time.monotonic() > self._reread_at:
            health = self._site.cameras.get(self._camera)
            self._history = History((), (), live=bool(health and health.info.live))
            self._cursor, self._reread_at = 0, time.monotonic() + REREAD_S
        # A bound keeps an event that is written between two kinds' searches from being passed over.
        through = self._journal.last_seq()
        kinds = dict.fromkeys(KINDS, (self._camera,))
        search = EventQuery(kinds, after=self._cursor, before=through + 1, start=time.time() - WINDOW_S)
        self._history.extend(self._journal.read(self._journal.search(search, MAX_EVENTS)))
        self._cursor = through
        return self._history


def _edges(history: History) -> Any:
    end = time.time() if history.live else history.end
    start = max(min(history.start, end), end - WINDOW_S)
    step = next(step for step in BIN_S if (end - start) / step < MAX_BINS)
    first = math.floor(start / step)
    return step * np.arange(first, max(first + MAX_BINS // 4, math.floor(end / step) + 1) + 1, dtype=float)


def _row(record: FlowRecord, flow: dict[str, Any] | None, edges: Any) -> dict[str, Any]:
    if flow is None:
        flow = {"name": record.name, "forbidden": False, "count": len(record.passed), "share": None}
    return {
        "id": record.id,
        "closed": flow["share"] is None,
        **{key: flow[key] for key in ("name", "forbidden", "count", "share")},
        "spans": np.clip(record.spans, edges[0], edges[-1]).tolist(),
        "counts": record.counts(edges).tolist(),
    }
