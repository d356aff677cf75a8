"""Counts per flow and interval, as CSV."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from streamscene.monitor.draw.painter import Floats
from streamscene.monitor.reports.period import Period

COLUMNS = ("camera", "start", "end", "watched_s", "flow", "name", "count")

Row = tuple[str, str, str, int, int | None, str, int]

_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+@-])")
_VALUE = re.compile(
    r"true|false|(?=.*\d)([\d\W]|e|[ap]m|jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)+", re.IGNORECASE
)


def rows(period: Period, step_s: int) -> Iterator[Row]:
    """A living flow has a row in every interval, and one that has ended in those of its life."""
    # Not a generator itself, so that a bad interval is refused before anything is written.
    return iter(()) if period.empty else _rows(period, period.edges(step_s))


def write_csv(out: TextIO, rows: Iterable[Row]) -> None:
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    writer.writerows(rows)


def as_text(name: str) -> str:
    """With an apostrophe wherever a spreadsheet would see a formula, a number or a date."""
    guarded = _FORMULA.sub(r"\1'", name)
    return f"'{guarded}" if _VALUE.fullmatch(name.strip()) and not guarded.startswith("'") else guarded


def _rows(period: Period, edges: Floats) -> Iterator[Row]:
    camera, watched = as_text(period.camera), period.history.watched_s(edges)
    columns = []
    for record in period.records():
        if record.source == "tracks" or record.passed:
            counts = record.counts(edges)
            alive = (record.died == math.inf) | ((edges[1:] > record.born) & (edges[:-1] <= record.died))
            listed = (alive | (counts > 0)).nonzero()[0]
            if len(listed):
                name = "no flow" if record.id is None else as_text(record.name or f"flow {record.id}")
                columns.append((record.id, name, int(listed[0]), counts[listed[0] : listed[-1] + 1].copy()))
    for index, seconds in enumerate(watched.tolist()):
        start, end = map(period.clock.stamp, edges[index : index + 2].tolist())
        for flow, name, first, counts in columns:
            if 0 <= index - first < len(counts):
                yield camera, start, end, round(seconds), flow, name, int(counts[index - first])
