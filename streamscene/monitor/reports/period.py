"""The time range of a report."""

import math
from typing import NamedTuple

import numpy as np

from streamscene.monitor.draw.painter import Floats
from streamscene.monitor.reports.clocks import ReportClock
from streamscene.monitor.reports.history import FlowRecord, History
from streamscene.values.errors import StreamsceneError


class Period(NamedTuple):
    camera: str
    history: History
    clock: ReportClock
    since: float = -math.inf
    until: float = math.inf
    """Exclusive."""

    @classmethod
    def of(
        cls, camera: str, history: History, clock: ReportClock, since: str | None, until: str | None
    ) -> "Period":
        start = -math.inf if since is None else clock.parse(since)
        end = math.inf if until is None else clock.parse(until)
        if start >= end:
            raise StreamsceneError(f"the period from {since} to {until} ends before it begins")
        return cls(camera, history, clock, start, end)

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last moment that the history covers."""
        return max(self.since, self.history.start), min(math.nextafter(self.until, 0), self.history.end)

    @property
    def empty(self) -> bool:
        return self.until <= self.history.start or self.span[0] > self.span[1]

    def edges(self, step_s: int) -> Floats:
        """Round times, but for an end of the period that falls inside an interval."""
        return np.clip(self.clock.edges(*self.span, step_s), self.since, self.until)

    def records(self) -> list[FlowRecord]:
        """The living flows and those that lived in the period, by id. Last comes no flow."""
        start, end = self.span
        records = [
            record
            for record in self.history.records.values()
            if record.died == math.inf
            or (record.born <= end and record.died >= start)
            or record.counts(np.array([self.since, self.until])).any()
        ]
        return sorted(records, key=lambda record: math.inf if record.id is None else record.id)
