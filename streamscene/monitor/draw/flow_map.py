"""Drawing the flows of a `flow.field` message: streamlines, main paths and a legend."""

from typing import Any

import numpy as np

from streamscene.monitor.draw.colours import BLACK, MUTED, WARNING, WHITE, flow_colour
from streamscene.monitor.draw.painter import LABEL_HEIGHT, Floats, Painter
from streamscene.monitor.draw.streamlines import streamlines

MAX_FLOWS = 20

_MARK_PLACES = [33, 7, 30, 10, 36, 4, 23, 17, 20]
"""Fortieths of a flow's length, in the order of preference."""
_CLEAR_FLOWS = 9
_NAME_WIDTH = 130
_LEGEND_SHARE = 0.4


def flow_title(flow: dict[str, Any]) -> str:
    return ("forbidden: " if flow["forbidden"] else "") + str(flow["name"] or f"flow {flow['id']}")


def flow_count(flow: dict[str, Any]) -> str:
    """Blank for a flow of pixels that no track has taken: there is nothing to count on it."""
    return f"{flow['count']:,}" if flow["count"] or flow["source"] == "tracks" else ""


def busiest(flows: list[dict[str, Any]], most: int = MAX_FLOWS) -> list[dict[str, Any]]:
    """The forbidden and the most used flows, in rising order of id."""
    ranked = sorted(flows, key=lambda flow: (not flow["forbidden"], -flow["count"], -flow["share"]))
    return sorted(ranked[:most], key=lambda flow: flow["id"])


def draw_badge(painter: Painter, flow: int, x: float, y: float) -> None:
    painter.dot((x, y), BLACK, LABEL_HEIGHT / 2)
    painter.dot((x, y), flow_colour(flow), LABEL_HEIGHT / 2 - 1.2)
    painter.text(str(flow), x, y, BLACK, min(11, 22 / len(str(flow))), align=0.5)


class FlowMap:
    """Works out the lines once, to be drawn on any number of pictures."""

    def __init__(self, field: dict[str, Any], flows: list[dict[str, Any]]) -> None:
        """`flows` are those of the field's flows that are to be drawn."""
        self._size = field["size"]
        self._flows = [
            (flow, streamlines(flow, field["grid"], self._size), np.reshape(flow["path"], (-1, 2)))
            for flow in flows
        ]

    def draw(self, painter: Painter, opacity: float) -> None:
        """Fine streamlines over each flow's domain, and a bold arrow along its main path."""
        scale = self._scale(painter)
        # Many flows would bury the picture under their streamlines.
        with painter.translucent(0.6 * opacity * _CLEAR_FLOWS / max(_CLEAR_FLOWS, len(self._flows))):
            for flow, lines, _ in self._flows:
                colour = flow_colour(flow["id"])
                painter.lines([line * scale for line in lines], colour)
                for line in lines:
                    painter.arrowhead(line[-2] * scale, line[-1] * scale, colour, 5)
        with painter.translucent(opacity):
            for flow, _, path in self._flows:
                if len(path) > 1:
                    points = _along(path * scale, np.linspace(0, 1, 40))
                    for colour, extra in ((BLACK, 2), (flow_colour(flow["id"]), 0)):
                        painter.lines([points[:-1]], colour, 2 + extra)
                        for index in (13, 26, 38):
                            painter.arrowhead(points[index - 1], points[index], colour, 11 + 2 * extra)

    def mark(self, painter: Painter) -> None:
        """Each flow's id, on its path where it is clearest of the other flows."""
        scale, shares = self._scale(painter), np.linspace(0, 1, 41)
        paths = {
            flow["id"]: _along((path if len(path) else lines[0]) * scale, shares)
            for flow, lines, path in self._flows
            if len(path) or lines
        }
        marks: list[Floats] = []
        for id, path in paths.items():
            places, clear = path[_MARK_PLACES], 2 * LABEL_HEIGHT * painter.unit
            others = [points for other, points in paths.items() if other != id]
            clearance = _clearance(places, others, clear / 2) + 3 * _clearance(places, marks, clear)
            marks.append(places[None, clearance.argmax()])
            draw_badge(painter, id, *marks[-1][0])

    def legend(self, painter: Painter) -> None:
        """The flows' names and counts, in the upper left corner."""
        pad, step = 6 * painter.unit, (LABEL_HEIGHT + 1) * painter.unit
        flows = [flow for flow, _, _ in self._flows]
        flows = busiest(flows, max(1, int(_LEGEND_SHARE * painter.height / step)))
        titles = [painter.shortened(flow_title(flow), _NAME_WIDTH * painter.unit) for flow in flows]
        counts = [flow_count(flow) for flow in flows]
        left = top = 2 * pad
        text_width = sum(max(map(painter.text_width, column)) for column in (titles, counts))
        right = left + step + text_width + 3 * pad
        painter.fill((pad, pad, right + pad, top + step * len(flows) + pad), BLACK, 0.8)
        for row, (flow, title, count) in enumerate(zip(flows, titles, counts, strict=True)):
            y = top + step * (row + 0.5)
            draw_badge(painter, flow["id"], left + step / 2, y)
            painter.text(title, left + step + pad, y, WARNING if flow["forbidden"] else WHITE)
            painter.text(count, right, y, MUTED, align=1)

    def _scale(self, painter: Painter) -> Floats:
        return np.array([painter.width / self._size[0], painter.height / self._size[1]])


def _along(path: Floats, shares: Floats) -> Floats:
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in path.T])


def _clearance(places: Floats, others: list[Floats], enough: float) -> Floats:
    """How far each place is from the nearest of the other points, up to `enough`."""
    points = np.vstack([np.empty((0, 2)), *others])
    clearance: Floats = np.linalg.norm(places[:, None] - points, axis=2).min(axis=1, initial=enough)
    return clearance
