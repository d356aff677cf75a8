"""The true depth order, by separating planes between footprints on the ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene.sources.synthetic.view import EYE, Floats

_EYE_X, _EYE_Y = EYE[:2].tolist()


class Footprint(NamedTuple):
    x: float
    y: float
    heading: float
    half_length: float
    half_width: float

    def reach(self, angle: float) -> float:
        """How far it extends from its middle in a direction."""
        turn = angle - self.heading
        return self.half_length * abs(math.cos(turn)) + self.half_width * abs(math.sin(turn))

    def range_m(self) -> float:
        return math.hypot(self.x - _EYE_X, self.y - _EYE_Y)


def in_front(a: Footprint, b: Footprint) -> bool:
    """Of two things with a wall between them, only the one on the camera's side can hide the other.

    The distances of their middles would not do: a walker beside a bus's far end is still in front of it.
    """
    sides = set()
    for angle in (a.heading, a.heading + math.pi / 2, b.heading, b.heading + math.pi / 2):
        cos, sin = math.cos(angle), math.sin(angle)
        to_b, to_eye = (b.x - a.x) * cos + (b.y - a.y) * sin, (_EYE_X - a.x) * cos + (_EYE_Y - a.y) * sin
        if abs(to_b) > a.reach(angle) + b.reach(angle):
            sides.add(to_eye * math.copysign(1, to_b) < a.reach(angle))
    # Where two walls disagree neither thing hides the other, and the nearer counts as in front.
    return sides.pop() if len(sides) == 1 else a.range_m() < b.range_m()


def intersecting(boxes: Floats, others: Floats) -> NDArray[np.bool_]:
    """(n, m): which of the boxes meet which of the others."""
    low, high = np.maximum(boxes[:, None, :2], others[:, :2]), np.minimum(boxes[:, None, 2:], others[:, 2:])
    return np.asarray((low < high).all(axis=2))


def back_to_front(footprints: Sequence[Footprint], boxes: Floats) -> list[int]:
    """An order in which to paint them."""
    hides: list[set[int]] = [set() for _ in footprints]
    for a, b in np.argwhere(intersecting(boxes, boxes)).tolist():
        if a < b:
            front, back = (a, b) if in_front(footprints[a], footprints[b]) else (b, a)
            hides[front].add(back)
    left = sorted(range(len(footprints)), key=lambda index: -footprints[index].range_m())
    order = []
    while left:
        order.append(next((index for index in left if hides[index].isdisjoint(left)), left[0]))
        left.remove(order[-1])
    return order
