"""Evenly spaced lines along a flow, from its `flow.field` entry."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene.monitor.draw.painter import Floats

_FINE = 4
"""Samples per side of a grid cell."""
_MIN_WEIGHT = 0.12
_SPACING = 3
_STEPS = range(5, 12)
"""A line's least and greatest length to each side of its seed. This and the spacing are in samples."""


def streamlines(flow: dict[str, Any], grid: tuple[int, int], size: tuple[int, int]) -> list[Floats]:
    """Each line is (k, 2), downstream, in pixels of the source.

    Seeds are tried in a fixed order, so the lines stay where they are while the flow changes a little.
    """
    columns, rows = grid
    coarse = np.zeros((rows * columns, 3))
    weight = np.array(flow["weight"], np.float64)[:, None]
    sample_px = np.divide(size, grid) / _FINE
    coarse[flow["cells"]] = np.hstack((np.reshape(flow["velocity"], (-1, 2)) / sample_px * weight, weight))
    field = np.asarray(cv2.resize(coarse.reshape(rows, columns, 3), None, fx=_FINE, fy=_FINE), np.float64)
    free = field[..., 2] >= _MIN_WEIGHT
    seeds = np.random.default_rng(0).permutation(free.size)
    lines = []
    for seed in seeds[field[..., 2].ravel()[seeds] >= 2 * _MIN_WEIGHT].tolist():
        row, column = divmod(seed, columns * _FINE)
        if free[row, column]:
            back, forth = (_follow(field, free, column + 0.5, row + 0.5, way) for way in (-1, 1))
            if len(line := back[:0:-1] + forth) > _STEPS.start:
                for x, y in line:
                    cv2.circle(free.view(np.uint8), (int(x), int(y)), _SPACING - 1, 0, -1)
                lines.append(np.array(line) * sample_px)
    return lines


def _follow(
    field: Floats, free: NDArray[np.bool_], x: float, y: float, way: int
) -> list[tuple[float, float]]:
    line: list[tuple[float, float]] = []
    while (
        len(line) < _STEPS.stop and 0 <= x < free.shape[1] and 0 <= y < free.shape[0] and free[int(y), int(x)]
    ):
        line.append((x, y))
        dx, dy, _ = field[int(y), int(x)].tolist()
        if not (speed := math.hypot(dx, dy)):
            break
        x, y = x + way * dx / speed, y + way * dy / speed
    return line
