"""The flows over the camera's picture, beside their timelines (the thesis's figure 5-12)."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from streamscene.monitor.draw.colours import BLACK, MUTED, PANEL, RULE, WARNING, WHITE, flow_colour, mixed
from streamscene.monitor.draw.flow_map import MAX_FLOWS, FlowMap, draw_badge, flow_title
from streamscene.monitor.draw.painter import Box, Floats, Painter, canvas
from streamscene.monitor.reports.clocks import DAY_S, HOUR_S
from streamscene.monitor.reports.history import FlowRecord
from streamscene.monitor.reports.period import Period
from streamscene.values.frame import Pixels

_UNIT = 1.3
_MARGIN, _HEAD, _AXIS = 24, 92, 30
_PICTURE = (1000, 900)
_LABELS, _PLOT = 220, 520
_ROW = range(52, 111)
_MAX_BARS, _MAX_TICKS = 60, 6
_STEPS_S = [
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(HOUR_S * hours for hours in (1, 2, 3, 6, 12)),
    *(DAY_S * days for days in (1, 2, 7, 14, 28, 91, 364)),
]


def figure(period: Period, field: dict[str, Any], background: Pixels | None, only: set[int]) -> Pixels:
    """A BGR picture of the busiest flows, or of those in `only`. The period is not empty."""
    records = [each for each in period.records() if each.id is not None and (each.id in only or not only)]
    totals = {each.id: int(each.counts(np.array([period.since, period.until]))[0]) for each in records}
    shown = sorted(records, key=lambda each: (not each.forbidden, -totals[each.id]))[: len(only) or MAX_FLOWS]
    width, height = _fit(field["size"], *_PICTURE)
    row = int(np.clip((height - _AXIS) / max(1, len(shown)), _ROW[0], _ROW[-1]))
    small = _fit(field["size"], 2 * row, row - 6)
    left = width + 2 * _MARGIN
    plot_left, bottom = left + small[0] + _LABELS, _HEAD + row * len(shown)
    page_size = plot_left + _PLOT + _MARGIN, max(_HEAD + height, bottom + _AXIS) + _MARGIN
    page = Painter(canvas(None, *page_size), _UNIT)
    page.fill((0, 0, page.width, page.height), BLACK)

    living = {flow["id"]: flow for flow in field["flows"]}
    flows = [living.get(record.id) or _ended(record, field["size"]) for record in shown]
    overview = _dimmed_background(background, (width, height), None)
    flow_map = FlowMap(field, [flow for flow in flows if flow["id"] in living])
    flow_map.draw(overview, 1.0)
    flow_map.mark(overview)
    page.region((_MARGIN, _HEAD, _MARGIN + width, _HEAD + height))[:] = overview.picture
    timelines = _Timelines(period, page, (plot_left, _HEAD, plot_left + _PLOT, bottom))
    for index, (record, flow) in enumerate(zip(shown, flows, strict=True)):
        top = _HEAD + index * row
        enlarged = _dimmed_background(background, (3 * small[0], 3 * small[1]), 2.0)
        FlowMap(field, [flow]).draw(enlarged, 1.0)
        page.region((left, top, left + small[0], top + small[1]))[:] = canvas(enlarged.picture, *small)
        _caption(page, record, totals[record.id], left + small[0] + 12, top + small[1] / 2)
        timelines.draw(record, flow["id"], top, top + small[1])
    _heading(page, period, len(shown), len(records))
    return page.picture


def _heading(page: Painter, period: Period, shown: int, known: int) -> None:
    start, end = max(period.since, period.history.start), min(period.until, period.history.end)
    flows = f"the {shown} busiest of {known} flows" if shown < known else _counted(known, "flow")
    page.text(page.shortened(period.camera, _PICTURE[0], 22), _MARGIN, 36, WHITE, 22)
    page.text(f"{flows} · {period.clock.stamp(start)} to {period.clock.stamp(end)}", _MARGIN, 68, MUTED)


def _caption(page: Painter, record: FlowRecord, total: int, x: float, y: float) -> None:
    title = flow_title({"id": record.id, "name": record.name, "forbidden": record.forbidden})
    note = _counted(total, "track") if record.source == "tracks" or total else "motion without tracks"
    draw_badge(page, record.id or 0, x + 11, y - 10)
    page.text(page.shortened(title, _LABELS - 52), x + 29, y - 10, WARNING if record.forbidden else WHITE)
    page.text(note + (" · ended" if record.died < math.inf else ""), x + 29, y + 11, MUTED, 10.5)


def _dimmed_background(background: Pixels | None, size: tuple[int, int], unit: float | None) -> Painter:
    painter = Painter(canvas(background, *size), unit)
    painter.fill((0, 0, *size), PANEL, 0.42)
    return painter


def _ended(record: FlowRecord, size: list[int]) -> dict[str, Any]:
    """Of a flow that has ended only the path that it was born with is left."""
    return {"id": record.id, "path": record.path * size, "cells": [], "velocity": [], "weight": []}


def _fit(size: list[int], width: int, height: int) -> tuple[int, int]:
    scale = min(width / size[0], height / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Timelines:
    """Per flow, a line for as long as it lived, and on it bars of its traffic."""

    def __init__(self, period: Period, page: Painter, box: Box) -> None:
        self._page, self._box, self._period = page, box, period
        step_s = self._step(_MAX_BARS)
        self._edges = period.edges(step_s)
        self._off = period.history.watched_s(self._edges) == 0
        if box[3] > box[1]:
            self._axis(step_s)

    def draw(self, record: FlowRecord, flow: int, top: float, bottom: float) -> None:
        page, colour, counts = self._page, flow_colour(flow), record.counts(self._edges)
        for start, end in self._x(np.clip(record.spans, *self._period.span)).tolist():
            page.fill((start, top, end, bottom), mixed(BLACK, colour, 0.1))
            page.fill((start, bottom - 2, end, bottom), colour)
        heights = counts / max(1, counts.max()) * (bottom - top - 8)
        if counts.any():
            page.text(str(counts.max()), self._box[0] - 6, top + 9, MUTED, 9, align=1)
        for (x1, x2), height, off in zip(pairwise(self._x(self._edges)), heights, self._off, strict=True):
            if off:
                page.fill((x1, top, x2, bottom), RULE)
            if height:
                page.fill((x1 + 1, bottom - 3 - max(1, height), x2, bottom - 3), mixed(colour, BLACK, 0.15))

    def _axis(self, step_s: int) -> None:
        page, (_, top, right, bottom), clock = self._page, self._box, self._period.clock
        unit, size = next(u for u in (("d", DAY_S), ("h", HOUR_S), ("min", 60), ("s", 1)) if step_s >= u[1])
        note = f"tracks per {step_s // size} {unit}, each flow to its own scale"
        page.text(note + (" · grey: camera off" if self._off.any() else ""), right, 68, MUTED, 10.5, align=1)
        tick_s = self._step(_MAX_TICKS)
        for time in clock.edges(*self._period.span, tick_s).tolist():
            if self._edges[0] <= time <= self._edges[-1]:
                x = float(self._x(np.array(time)))
                page.fill((x, top, x + 1, bottom), RULE)
                page.text(clock.tick(time, tick_s), min(x, right - 10), bottom + _AXIS / 2, MUTED, 10.5, 0.5)

    def _step(self, most: int) -> int:
        start, end = self._period.span
        return next((step for step in _STEPS_S if (end - start) / step <= most), _STEPS_S[-1])

    def _x(self, times: Floats) -> Floats:
        return np.asarray(np.interp(times, self._edges[[0, -1]], self._box[::2]), np.float64)
