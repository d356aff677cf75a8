"""The Kalman filters of each layer's domain D and template A, one per cell (thesis 1.1, 6.4.3)."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import (
    Bool1,
    Byte2,
    Byte3,
    Float1,
    Float2,
    Int1,
    Int2,
    Single3,
    Single4,
    kernel,
    subkernel,
)
from streamscene.models.layers.box_background import BACKGROUND, CHANGED, CONTRAST, FOREGROUND, STILL
from streamscene.models.layers.grid import centre, colour_at, on_grid
from streamscene.models.layers.overlaps import find_pair

ROWS = COLUMNS = 16
UNKNOWN = CHANGED + 1

# The process noise Q and the prior covariance P0. Like P, they are in units of the measurement noise R.
TEMPLATE_Q_PER_S = 0.4
MASK_Q_PER_S = 0.15
TEMPLATE_P0 = 1000.0
MASK_P0 = 1.0

# In squared grey levels.
PRIOR_VARIANCE = 60.0**2
FIRST_VARIANCE = 15.0**2
MIN_VARIANCE = 3.0**2
HIDDEN_VARIANCE_PER_S = 10.0**2

VARIANCE_MEMORY_S = 0.7
BACKGROUND_WEIGHT = 0.1
"""Of a pixel that looks like the background, in a template: the object may have that colour."""
MOTION_WEIGHT = 0.25
"""In a mask, of what motion suggests, beside what a known background shows."""
MIN_VISIBILITY = 0.25
"""Below this a cell counts as hidden: one that was never seen would take on any colour it is offered."""
MIN_FOREGROUND = 0.1
"""A box with a smaller share of foreground holds an object that the background has absorbed."""


class Cells(NamedTuple):
    """The state of n layers."""

    mask: Single3
    """(n, rows, columns)"""
    template: Single4
    """(n, 3, rows, columns)"""
    variance: Single3
    """(n, rows, columns): of the luma's innovation."""
    covariance: Single4
    """(n, 2, rows, columns): P / R of the template, then of the mask."""


def prior_cells(count: int) -> Cells:
    """The prior (1.2): a rounded shape that fills most of the box, of any colour."""
    y, x = (np.linspace(-1, 1, 2 * size + 1)[1::2] for size in (ROWS, COLUMNS))
    shape = (count, ROWS, COLUMNS)
    cells = Cells(
        np.empty(shape, np.float32),
        np.full((count, 3, ROWS, COLUMNS), 128, np.float32),
        np.full(shape, PRIOR_VARIANCE, np.float32),
        np.empty((count, 2, ROWS, COLUMNS), np.float32),
    )
    cells.mask[:] = 0.1 + 0.75 * np.exp(-2 * (x**4 + y[:, None] ** 6))
    cells.covariance[:, 0], cells.covariance[:, 1] = TEMPLATE_P0, MASK_P0
    return cells


@kernel
def visibility(
    mask: Single3, ids: Int1, boxes: Float2, pairs: Int2, known_pairs: Int2, known_probability: Float1
) -> tuple[Single3, Single3]:
    """Per cell, how sure it is that no other layer shows there (1.3), and the sum of the others' masks.

    `pairs` are the rows of the boxes that intersect, and `known_pairs` the front and back ids of an order.
    """
    _, rows, columns = mask.shape
    # A corrupted template costs more than a stale one, so an even chance counts as being behind.
    lead = np.zeros(len(pairs))
    for known in range(len(known_pairs)):
        front, back = known_pairs[known, 0], known_pairs[known, 1]
        pair = find_pair(pairs, ids, min(front, back), max(front, back))
        if pair >= 0:
            lead[pair] = (2 * known_probability[known] - 1) * (1 if front < back else -1)
    visible, others = np.ones(mask.shape, np.float32), np.zeros(mask.shape, np.float32)
    for turn in range(2 * len(pairs)):
        pair, side = turn // 2, turn % 2
        i, j = pairs[pair, side], pairs[pair, 1 - side]
        trust = max(0.0, -lead[pair] if side else lead[pair])
        for row in range(rows):
            for column in range(columns):
                x, y = centre(boxes, i, row, column, rows, columns)
                x, y = on_grid(boxes, j, x, y, rows, columns)
                if not 0 <= y < rows:
                    break
                if 0 <= x < columns:
                    other = mask[j, int(y), int(x)]
                    visible[i, row, column] *= 1 - cover(other) * (1 - trust * mask[i, row, column])
                    others[i, row, column] += other
    return visible, others


@subkernel
def cover(mask: float) -> float:
    """How far a mask counts as occluding. It errs high, since limbs move and boxes wobble."""
    return min(1.0, 2.0 * mask)


@kernel
def update(
    cells: Cells,
    boxes: Float2,
    measured: Bool1,
    visible: Single3,
    others: Single3,
    picture: Byte3,
    foreground: Byte2,
    dt_s: float,
) -> None:
    """Predict over `dt_s`, then correct each cell as far as it is visible. Boxes are in picture pixels."""
    mask, template, variance, covariance = cells
    count, rows, columns = mask.shape
    height, width = foreground.shape
    forgetting = dt_s / (dt_s + VARIANCE_MEMORY_S)
    for i in range(count):
        has_foreground = measured[i] and _has_foreground(foreground, boxes, i)
        for row in range(rows):
            for column in range(columns):
                p = min(covariance[i, 0, row, column] + TEMPLATE_Q_PER_S * dt_s, TEMPLATE_P0)
                p_mask = min(covariance[i, 1, row, column] + MASK_Q_PER_S * dt_s, MASK_P0)
                spread, weight = variance[i, row, column], 0.0
                x, y = centre(boxes, i, row, column, rows, columns)
                if measured[i] and 0 <= x < width and 0 <= y < height:
                    kind = int(foreground[int(y), int(x)]) if has_foreground else UNKNOWN
                    confidence = 1.0 if kind <= FOREGROUND else MOTION_WEIGHT
                    weight = visible[i, row, column] if visible[i, row, column] > MIN_VISIBILITY else 0.0
                    if weight:
                        seen = colour_at(picture, x, y)
                        squared_error = (seen[0] - template[i, 0, row, column]) ** 2 + MIN_VARIANCE
                        gain = _kalman_gain(p, weight * (BACKGROUND_WEIGHT if kind == BACKGROUND else 1.0))
                        for plane in range(3):
                            template[i, plane, row, column] += gain * (
                                seen[plane] - template[i, plane, row, column]
                            )
                        if p == TEMPLATE_P0:
                            spread += weight * (FIRST_VARIANCE - spread)
                        else:
                            spread += weight * max(forgetting, gain / 2) * (squared_error - spread)
                            kind = _by_motion(kind, squared_error)
                        p *= 1 - gain
                    if kind <= FOREGROUND:
                        # Foreground is no evidence for this layer where any other layer explains it.
                        gain = _kalman_gain(p_mask, confidence * (1 - kind * cover(others[i, row, column])))
                        mask[i, row, column] += gain * (kind - mask[i, row, column])
                        p_mask *= 1 - gain
                spread += (1 - weight) * HIDDEN_VARIANCE_PER_S * dt_s
                variance[i, row, column] = min(spread, PRIOR_VARIANCE)
                covariance[i, 0, row, column], covariance[i, 1, row, column] = p, p_mask


@subkernel
def _by_motion(kind: int, squared_error: float) -> int:
    """Where the background was never seen, the object is what moves with the box."""
    if kind == CHANGED and squared_error < (CONTRAST / 2) ** 2:
        return FOREGROUND
    return BACKGROUND if kind == STILL and squared_error > CONTRAST**2 else kind


@subkernel
def _kalman_gain(p: float, weight: float) -> float:
    """K = P / (P + R / weight): a low weight inflates the measurement noise."""
    return weight * p / (weight * p + 1)


@subkernel
def _has_foreground(foreground: Byte2, boxes: Float2, i: int) -> bool:
    height, width = foreground.shape
    known = differing = 0
    for cell in range(64):
        x, y = centre(boxes, i, cell // 8, cell % 8, 8, 8)
        if 0 <= y < height and 0 <= x < width:
            known += foreground[int(y), int(x)] <= FOREGROUND
            differing += foreground[int(y), int(x)] == FOREGROUND
    return differing >= MIN_FOREGROUND * known
