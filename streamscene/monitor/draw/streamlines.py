"""Evenly spaced streamlines of a flow, from its `flow.field` entry."""

from typing import Any

import cv2
import numpy as np

from streamscene.geometry.streamlines import trace_grid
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
            line = trace_grid(field[..., :2], free, row, column, _STEPS.stop)
            if len(line) > _STEPS.start:
                for x, y in line.tolist():
                    cv2.circle(free.view(np.uint8), (int(x), int(y)), _SPACING - 1, 0, -1)
                lines.append(line * sample_px)
    return lines
