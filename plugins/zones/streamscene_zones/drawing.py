"""The lines and areas on the overlay."""

import math
from collections.abc import Iterator
from typing import Any

import streamscene as ss
from streamscene_zones.geometry import Polyline

IDLE, OCCUPIED, ALERT = "#ffd166", "#06d6a0", "#ef476f"
ARROW = 0.05
"""Of the picture's height."""


def line_shapes(name: str, line: dict[str, Any], height: int) -> Iterator[ss.Shape]:
    """The line, and from its longest segment an arrow with the count for each direction."""
    yield ss.Shape("line", line["points"], name, IDLE)
    segments = Polyline(line["points"]).segments
    if not segments:  # It is shorter than a tenth of a pixel.
        return
    (x1, y1), (x2, y2) = a, b = max(segments, key=lambda ends: math.dist(*ends))
    scale = ARROW * height / math.dist(a, b)
    for (direction, count), sign, along in zip(line["counts"].items(), (1, -1), (0.35, 0.65), strict=True):
        x, y = x1 + along * (x2 - x1), y1 + along * (y2 - y1)
        tip = x - sign * scale * (y2 - y1), y + sign * scale * (x2 - x1)
        yield ss.Shape("arrow", [(x, y), tip], f"{direction} {count}", IDLE)


def area_shapes(name: str, area: dict[str, Any]) -> Iterator[ss.Shape]:
    colour = ALERT if area["loitering"] else OCCUPIED if area["occupancy"] else IDLE
    others = area.get("other_rings", [])
    if area["points"]:
        tinted = bool(area["occupancy"]) and not others  # A tint would cover the holes too.
        yield ss.Shape("polygon", area["points"], f"{name} {area['occupancy']}", colour, tinted)
    yield from (ss.Shape("polygon", ring, colour=colour) for ring in others)
