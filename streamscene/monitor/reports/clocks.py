"""Time axes for reports: local time with daylight saving, or stream time."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from typing import Protocol
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from streamscene.monitor.draw.painter import Floats
from streamscene.values.errors import StreamsceneError

HOUR_S, DAY_S = 3600, 86_400
MAX_INTERVALS = 600_000

_UNITS_S = {
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": HOUR_S,
    "d day days": DAY_S,
    "w week weeks": 7 * DAY_S,
}
_YEARS = range(1971, 3000)
_A_MONDAY = datetime(1969, 12, 29)


class ReportClock(Protocol):
    def edges(self, start: float, end: float, step_s: int) -> Floats:
        """The round times from the last one at or before `start` to the first one after `end`."""

    def stamp(self, time: float) -> str:
        """In full, for a table."""

    def tick(self, time: float, step_s: int) -> str:
        """In short, for an axis."""

    def parse(self, text: str) -> float: ...


class FootageClock:
    """Hours, minutes and seconds into the footage."""

    def edges(self, start: float, end: float, step_s: int) -> Floats:
        _check_count(start, end, step_s)
        return np.arange(start // step_s, end // step_s + 2, dtype=np.float64) * step_s

    def stamp(self, time: float) -> str:
        minutes, seconds = divmod(round(time), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"

    def tick(self, time: float, step_s: int) -> str:
        return self.stamp(time)

    def parse(self, text: str) -> float:
        if match := re.fullmatch(r"(\d{1,6}):([0-5]\d):([0-5]\d)", text.strip()):
            return int(match[1]) * HOUR_S + int(match[2]) * 60 + int(match[3])
        raise StreamsceneError(f"{text!r} is no time into the footage: write it like 0:15:00")


class SiteClock:
    """The clock on the site's wall. A day is 23 or 25 hours long when that clock is changed."""

    def __init__(self, zone: tzinfo | None, origin: float = 0.0) -> None:
        """The zone is by default the machine's. `origin` is the Unix time of the report's time 0."""
        self._zone, self._origin = zone, origin

    def edges(self, start: float, end: float, step_s: int) -> Floats:
        if DAY_S % step_s and step_s % DAY_S:
            raise StreamsceneError("an interval must divide a day evenly, or be a number of whole days")
        _check_count(start, end, step_s)
        step, margin = timedelta(seconds=step_s), 2 * HOUR_S
        first, last = ((self._reading(time) - _A_MONDAY) // step for time in (start - margin, end + margin))
        readings = (_A_MONDAY + index * step for index in range(first - 1, last + 3))
        times = [time for reading in readings for time in self._times(reading, twice=step_s <= HOUR_S)]
        edges = np.unique(np.array(times, np.float64))
        return edges[np.searchsorted(edges, start, "right") - 1 : np.searchsorted(edges, end, "right") + 1]

    def stamp(self, time: float) -> str:
        return self._local(time).isoformat(" ", "seconds")

    def tick(self, time: float, step_s: int) -> str:
        local = self._local(time)
        if step_s >= DAY_S or (local.hour, local.minute, local.second) == (0, 0, 0):
            return f"{local.day} {local:%b}"
        return f"{local:%H:%M}" if step_s >= 60 else f"{local:%H:%M:%S}"

    def parse(self, text: str) -> float:
        try:
            moment = datetime.fromisoformat(text.strip())
        except ValueError:
            moment = datetime.min
        if moment.year not in _YEARS:
            raise StreamsceneError(f"{text!r} is no date: write it like 2027-03-28 or '2027-03-28 07:30'")
        return moment.timestamp() - self._origin if moment.tzinfo else next(self._times(moment, twice=False))

    def _local(self, time: float) -> datetime:
        return datetime.fromtimestamp(round(time + self._origin, 3), self._zone).astimezone(self._zone)

    def _reading(self, time: float) -> datetime:
        return self._local(time).replace(tzinfo=None)

    def _times(self, reading: datetime, twice: bool) -> Iterator[float]:
        """When the clock reads so, or jumps past it. In a repeated hour that happens twice."""
        early, late = (reading.replace(tzinfo=self._zone, fold=fold).timestamp() for fold in (0, 1))
        if early > late:
            seconds = range(math.floor(late), math.ceil(early) + 1)
            jump = bisect_left(seconds, reading, key=lambda time: self._reading(time - self._origin))
            early = seconds[jump]
        yield early - self._origin
        if twice and late > early:
            yield late - self._origin


def zone_named(name: str) -> ZoneInfo:
    for known in available_timezones():
        if known.casefold() == name.strip().casefold():
            return ZoneInfo(known)
    raise StreamsceneError(f"no time zone is named {name!r}: write it like Europe/Berlin or UTC")


def interval_s(text: str) -> int:
    if match := re.fullmatch(r"\s*([1-9]\d{0,3})?\s*([a-z]+)\s*", text.lower()):
        for words, unit_s in _UNITS_S.items():
            if match[2] in words.split() and (seconds := int(match[1] or 1) * unit_s) <= 366 * DAY_S:
                return seconds
    raise StreamsceneError(f"{text!r} is no interval of up to a year: write it like 30s, 15m, 1h, 1d or 1w")


def _check_count(start: float, end: float, step_s: int) -> None:
    if (end - start) / step_s > MAX_INTERVALS:
        raise StreamsceneError(
            f"that makes more than {MAX_INTERVALS:,} intervals: take longer ones, or a shorter period"
        )
