"""Drawing the shapes of `overlay.*` messages."""

from typing import Any

import numpy as np

from streamscene.monitor.draw.colours import BLACK, WHITE, from_hex
from streamscene.monitor.draw.painter import LABEL_HEIGHT, Floats, Painter
from streamscene.values.shapes import Shape

TINT = 0.25
LUMA, DARK = (0.11, 0.59, 0.3), 110


def read_shapes(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of an overlay message. One that was not made by `Stage.draw` may hold anything."""
    try:
        return [Shape(**shape).data() for shape in data["shapes"]]
    except (KeyError, TypeError, ValueError):
        return []


def draw_shapes(painter: Painter, shapes: list[dict[str, Any]], scale: Floats) -> None:
    placed = [(shape, _points(shape) * scale, from_hex(shape["colour"])) for shape in shapes]
    if filled := [each for each in placed if each[0]["filled"] and each[0]["kind"] in ("box", "polygon")]:
        with painter.translucent(TINT):
            for _, points, colour in filled:
                painter.polygon(points, colour)
    for shape, points, colour in placed:
        if shape["kind"] == "point":
            painter.dot(points[0], colour, 4)
        else:
            painter.lines([points], colour, 2)
        if shape["kind"] == "arrow":
            painter.arrowhead(points[-2], points[-1], colour, 12)
        if text := shape["text"]:
            left, top = points[0, 0], points[0, 1] - (LABEL_HEIGHT + 4) * painter.unit
            if shape["kind"] == "box":  # A box is often a track's, whose own label stands above it.
                top = points[2, 1] + 2 * painter.unit
            text_colour = WHITE if np.dot(colour, LUMA) < DARK else BLACK
            painter.label(text, painter.label_box(text, left, top), colour, text_colour)


def _points(shape: dict[str, Any]) -> Floats:
    """Boxes and polygons come back to where they began."""
    points = shape["points"]
    if shape["kind"] == "box":
        (left, top), (right, bottom) = np.sort(points, axis=0)
        points = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return np.array([*points, points[0]] if shape["kind"] in ("box", "polygon") else points)
