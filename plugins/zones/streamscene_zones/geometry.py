"""Segment intersection, point-in-polygon and distance tests, in pixels with y pointing down."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]

FEW_SEGMENTS = 12
"""Up to this many, a loop is quicker than NumPy."""


def side(start: Point, end: Point, point: Point) -> float:
    """Positive where the point is to the right of someone who walks from start to end on the screen."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


class Polyline:
    def __init__(self, points: Sequence[Point]) -> None:
        self.segments = [(a, b) for a, b in pairwise(points) if a != b]

    def distance(self, point: Point) -> float:
        if len(self.segments) <= FEW_SEGMENTS:
            return min([_distance(a, b, point) for a, b in self.segments])
        starts, steps = self._vectors
        offsets = complex(*point) - starts
        return float(np.abs(offsets - np.minimum(np.maximum((offsets / steps).real, 0), 1) * steps).min())

    @cached_property
    def _vectors(self) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """Where each segment starts and where it leads, as x + iy."""
        starts, ends = (np.array(self.segments) @ [1, 1j]).T
        return starts, ends - starts

    def has_on_right(self, point: Point) -> bool:
        """Judged by the nearest segment, or at a corner by the one whose line is further from the point."""
        reach = self.distance(point) + 1e-9
        nearest = [(a, b) for a, b in self.segments if _distance(a, b, point) <= reach]
        return max((side(a, b, point) / math.dist(a, b) for a, b in nearest), key=abs) > 0

    def crossings(self, start: Point, end: Point) -> int:
        """How often a step crosses from left to right, less how often the other way.

        A point exactly on a line is to its left, so a step onto it and one off it cross once between them,
        and so does a step through a corner.
        """
        net = 0
        for a, b in self.segments:
            before, after = side(a, b, start) > 0, side(a, b, end) > 0
            if before != after and (side(start, end, a) > 0) != (side(start, end, b) > 0):
                net += after - before
        return net


class Polygon(Polyline):
    def __init__(self, *rings: Sequence[Point]) -> None:
        """A ring inside another is a hole, and runs the other way round."""
        self.segments = [segment for ring in rings for segment in Polyline([*ring, ring[0]]).segments]
        self.area = abs(sum(side((0, 0), a, b) for a, b in self.segments)) / 2
        self.thickness = 2 * self.area / (sum(math.dist(a, b) for a, b in self.segments) or 1)
        """A long strip's width, or a circle's radius."""

    @property
    def crosses_itself(self) -> bool:
        return any(
            side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0
            for index, (a, b) in enumerate(self.segments)
            for c, d in self.segments[:index]
        )

    def contains(self, point: Point) -> bool:
        y, inside = point[1], False
        for a, b in self.segments:
            if (a[1] > y) != (b[1] > y) and (side(a, b, point) > 0) == (b[1] > y):
                inside = not inside
        return inside


def _distance(a: Point, b: Point, point: Point) -> float:
    dx, dy, x, y = b[0] - a[0], b[1] - a[1], point[0] - a[0], point[1] - a[1]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    return math.hypot(x - along * dx, y - along * dy)
