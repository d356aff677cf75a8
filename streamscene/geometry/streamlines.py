"""Streamline tracing: integrate a direction field upstream and downstream from a seed."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, ...]
"""x and y, then any state of the integrator."""


def trace(seed: Point, step: Callable[[Point, int], Point | None], max_points: int) -> NDArray[np.float64]:
    """(n, 2), downstream. `step` gives the next point in direction -1 or 1, or None where the line ends."""
    upstream, downstream = [seed], [seed]
    for direction, half in (-1, upstream), (1, downstream):
        while len(half) < max_points and (point := step(half[-1], direction)):
            half.append(point)
    return np.array(upstream[:0:-1] + downstream)[:, :2]


def trace_grid(
    velocity: NDArray[np.float64], inside: NDArray[Any], row: int, column: int, max_points: int
) -> NDArray[np.float64]:
    """Euler steps of one cell from a cell's centre, through (rows, columns, 2) velocities, within a mask."""
    rows, columns = inside.shape

    def step(point: Point, direction: int) -> Point | None:
        x, y = point
        dx, dy = velocity[int(y), int(x)].tolist()
        if not (dx or dy):
            return None
        speed = math.hypot(dx, dy) + 1e-9  # Just under a cell, so that rounding a length up has no ties.
        x, y = x + direction * dx / speed, y + direction * dy / speed
        return (x, y) if 0 <= x < columns and 0 <= y < rows and inside[int(y), int(x)] else None

    return trace((column + 0.5, row + 0.5), step, max_points)
