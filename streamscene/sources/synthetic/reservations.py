"""Space-time reservations, checked against each other by the separating axis test."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene.sources.synthetic.view import Floats

WAIT_TICKS = 3
"""Between two attempts to book."""
MAX_WAIT_TICKS = 40
"""An ordinary road user who finds no gap in this time stays away, so there is never a backlog."""


class Reservation(NamedTuple):
    tick: int
    poses: Floats
    """(bodies, t, 4), one for each tick."""
    half_sizes: Floats
    """(bodies, t, 2), with room to spare."""

    @property
    def end_tick(self) -> int:
        return self.tick + int(self.poses.shape[1])


def collision(reservation: Reservation, others: Sequence[Reservation]) -> int | None:
    """A tick at which the reservation overlaps another, or None if it is clear of all."""
    for other in reversed(others):
        first, last = max(reservation.tick, other.tick), min(reservation.end_tick, other.end_tick)
        if first >= last:
            continue
        for a, b in product(_rectangles(reservation, first, last), _rectangles(other, first, last)):
            if len(rows := _overlaps(*a, *b)):
                return first + int(rows[0])
    return None


def _rectangles(reservation: Reservation, first: int, last: int) -> list[tuple[Floats, Floats]]:
    rows = slice(first - reservation.tick, last - reservation.tick)
    return list(zip(reservation.poses[:, rows], reservation.half_sizes[:, rows], strict=True))


def _overlaps(poses: Floats, half: Floats, others: Floats, other_half: Floats) -> NDArray[np.intp]:
    """The rows in which two moving rectangles overlap."""
    reach = half + other_half
    dx, dy = np.abs(poses[:, :2] - others[:, :2]).T
    near = np.flatnonzero(np.maximum(dx, dy) < reach[:, 0] + reach[:, 1])
    if not len(near):
        return near
    a, b = (poses[near], half[near].T), (others[near], other_half[near].T)
    return near[~(_beyond(*a, *b) | _beyond(*b, *a))]


def _beyond(poses: Floats, half: Floats, others: Floats, other_half: Floats) -> NDArray[np.bool_]:
    """Whether the other rectangle lies wholly beyond one of this rectangle's sides."""
    (dx, dy, turn), cos, sin = (others - poses).T[:3], np.cos(poses[:, 2]), np.sin(poses[:, 2])
    along, across = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    ahead = np.abs(dx * cos + dy * sin) > half[0] + other_half[0] * along + other_half[1] * across
    aside = np.abs(dy * cos - dx * sin) > half[1] + other_half[0] * across + other_half[1] * along
    return np.asarray(ahead | aside)
