"""The log-likelihood ratio of an overlap's pixels for which layer is on top: the potentials phi_k of (6.3).

Two cues are added. The pixels may look like one layer's template, and they may have moved with one layer.
The second needs no clear view of either, and is independent of the order believed so far.
"""

import math
from typing import NamedTuple

import numpy as np

from streamscene.models.boxes import area, row_box
from streamscene.models.jit import (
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
from streamscene.models.layers.box_background import BACKGROUND
from streamscene.models.layers.filter import PRIOR_VARIANCE, cover
from streamscene.models.layers.grid import centre, colour_at, on_grid

# Neighbouring pixels and frames are far from independent. A whole box counts as this many a second:
TEMPLATE_SAMPLES_PER_S = 150.0
MOTION_SAMPLES_PER_S = 300.0
# The density of a pixel that neither layer explains, where an unseen template's peak is 1:
TEMPLATE_OUTLIER = 0.05
MOTION_OUTLIER = 0.5
UNCOVERED = 0.5

MOTION_VARIANCE = 5.0**2
CHROMA_WEIGHT = 4.0
BACKGROUND_WEIGHT = 0.1
MIN_TEMPLATE_DISTANCE = 3.0**2
"""Templates whose squared difference is this small cannot be told apart, whatever their variances."""

RADIUS = 2
"""Of the search for a layer's motion, in steps to each side of its box's."""
STEPS_PER_BOX = 80
STEP_COST = 5.0
MAX_PIXEL_ERROR = 30
OVERLAP_DISCOUNT = 0.7
"""Of cells that another layer may cover. Not 1, or a layer that is overlapped all over has none left."""


class Observation(NamedTuple):
    """A picture and the tracks in it."""

    picture: Byte3
    ids: Int1
    boxes: Float2
    """In the picture's pixels."""


class Prediction(NamedTuple):
    """The layers before their update with the picture."""

    mask: Single3
    template: Single4
    variance: Single3
    others: Single3


@kernel
def log_odds_per_s(
    pairs: Int2,
    first: int,
    stride: int,
    layers: Prediction,
    now: Observation,
    earlier: Observation,
    foreground: Byte2,
) -> Float1:
    """For each pair's first being in front. Only every `stride`th is examined, and counts for more."""
    rates, motion = np.zeros(len(pairs)), np.zeros((len(now.ids), 3))
    costs = np.zeros((2 * RADIUS + 1, 2 * RADIUS + 1))
    boxes = now.boxes
    for pair in range(first, len(pairs), stride):
        for side in range(2):
            if motion[pairs[pair, side], 2] == 0:
                _block_match(layers, now, earlier, foreground, pairs[pair, side], costs, motion)
        i, j = pairs[pair, 0], pairs[pair, 1]
        sign = 1
        if area(row_box(boxes, j)) < area(row_box(boxes, i)):
            i, j, sign = j, i, -1
        rates[pair] = sign * stride * _compare(layers, now, earlier.picture, foreground, motion, i, j)
    return rates


@subkernel
def _compare(
    layers: Prediction, now: Observation, earlier: Byte3, foreground: Byte2, motion: Float2, i: int, j: int
) -> float:
    """Sum over the cells of layer i that lie in box j."""
    mask, template, variance, others = layers
    _, rows, columns = mask.shape
    height, width = foreground.shape
    picture, _, boxes = now
    template_j = template[j]
    total = 0.0
    for row in range(rows):
        for column in range(columns):
            x, y = centre(boxes, i, row, column, rows, columns)
            u, v = on_grid(boxes, j, x, y, rows, columns)
            if not (0 <= u < columns and 0 <= v < rows and 0 <= x < width and 0 <= y < height):
                continue
            # Squared, a mask keeps to the core: its rim is as often wrong as right.
            mask_j = mask[j, int(v), int(u)]
            d_i, d_j = mask[i, row, column] ** 2, mask_j**2
            weight = 1 - (others[i, row, column] - mask_j)
            if weight * d_i * d_j < 0.02:
                continue
            if foreground[int(y), int(x)] == BACKGROUND:
                weight *= BACKGROUND_WEIGHT
            seen = colour_at(picture, x, y)
            a_i = (
                np.float64(template[i, 0, row, column]),
                np.float64(template[i, 1, row, column]),
                np.float64(template[i, 2, row, column]),
            )
            a_j = colour_at(template_j, u, v)
            s_i, s_j = np.float64(variance[i, row, column]), np.float64(variance[j, int(v), int(u)])
            # A template that was never seen loses to any other, and then stays hidden: so both must be known.
            separation = _distance(a_i, a_j)
            known = 1 - max(s_i, s_j) / PRIOR_VARIANCE
            distinctness = known * separation / (separation + MIN_TEMPLATE_DISTANCE)
            f_i, f_j = _density(_distance(seen, a_i), s_i), _density(_distance(seen, a_j), s_j)
            rate = TEMPLATE_SAMPLES_PER_S * distinctness * _log_ratio(d_i, f_i, d_j, f_j, TEMPLATE_OUTLIER)
            if motion[i, 2] > 0 and motion[j, 2] > 0:
                was_i = colour_at(earlier, x - motion[i, 0], y - motion[i, 1])
                f_i = _density(_distance(seen, was_i), MOTION_VARIANCE)
                was_j = colour_at(earlier, x - motion[j, 0], y - motion[j, 1])
                f_j = _density(_distance(seen, was_j), MOTION_VARIANCE)
                rate += MOTION_SAMPLES_PER_S * _log_ratio(d_i, f_i, d_j, f_j, MOTION_OUTLIER)
            total += weight * rate
    return float(total / (rows * columns))


@subkernel
def _distance(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    return (a[0] - b[0]) ** 2 + CHROMA_WEIGHT * ((a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@subkernel
def _density(distance: float, variance: float) -> float:
    """Student's t with 4 degrees of freedom, whose heavy tails tolerate a swinging arm."""
    base = 1 + distance / (4 * variance)
    return math.sqrt(PRIOR_VARIANCE / (variance * base)) / (base * base * base)


@subkernel
def _log_ratio(d_i: float, f_i: float, d_j: float, f_j: float, outlier: float) -> float:
    """A pixel's likelihood (1.3) with i over j, against j over i, for soft domains d and densities f."""
    rest = (1 - d_i) * (1 - d_j) * UNCOVERED + outlier
    return math.log((d_i * f_i + (1 - d_i) * d_j * f_j + rest) / (d_j * f_j + (1 - d_j) * d_i * f_i + rest))


@subkernel
def _block_match(
    layers: Prediction,
    now: Observation,
    earlier: Observation,
    foreground: Byte2,
    i: int,
    costs: Float2,
    motion: Float2,
) -> None:
    """Set motion[i] to layer i's shift since the earlier picture and 1, or its last to -1 if it is new.

    Boxes jitter too much for this cue, so block matching refines the shift, mostly on unoccluded cells.
    """
    before = _row_of(earlier.ids, now.ids[i])
    motion[i, 2] = 1 if before >= 0 else -1
    if before < 0:
        return
    _, rows, columns = layers.mask.shape
    height, width = foreground.shape
    boxes, old_boxes = now.boxes, earlier.boxes
    dx = (boxes[i, 0] + boxes[i, 2] - old_boxes[before, 0] - old_boxes[before, 2]) / 2
    dy = (boxes[i, 1] + boxes[i, 3] - old_boxes[before, 1] - old_boxes[before, 3]) / 2
    step = 1 + int(min(math.sqrt(area(row_box(boxes, i))), width) / STEPS_PER_BOX)
    radius, size = RADIUS * step, 2 * RADIUS + 1
    whole_x, whole_y = np.rint(dx), np.rint(dy)
    for b in range(size):
        for a in range(size):
            off_x, off_y = ((whole_x - dx) / step + a - RADIUS, (whole_y - dy) / step + b - RADIUS)
            costs[b, a] = STEP_COST * (off_x**2 + off_y**2)
    for row in range(rows):
        for column in range(row % 2, columns, 2):
            x, y = centre(boxes, i, row, column, rows, columns)
            own = layers.mask[i, row, column]
            weight = own * own * own * (1 - OVERLAP_DISCOUNT * cover(layers.others[i, row, column]))
            if not (weight > 0.1 and 0 <= x < width and 0 <= y < height):
                continue
            if not (radius <= x - whole_x < width - radius and radius <= y - whole_y < height - radius):
                continue
            if foreground[int(y), int(x)] == BACKGROUND:
                continue
            luma = np.int64(now.picture[0, int(y), int(x)])
            right, bottom = int(x - whole_x) + radius, int(y - whole_y) + radius
            for b in range(size):
                for a in range(size):
                    error = abs(luma - earlier.picture[0, bottom - b * step, right - a * step])
                    costs[b, a] += weight * min(error, MAX_PIXEL_ERROR)
    best_a = best_b = 0
    for b in range(size):
        for a in range(size):
            if costs[b, a] < costs[best_b, best_a]:
                best_a, best_b = a, b
    off_x, off_y, least = float(best_a - RADIUS), float(best_b - RADIUS), costs[best_b, best_a]
    if abs(off_x) < RADIUS:
        off_x += _parabola_minimum(costs[best_b, best_a - 1], least, costs[best_b, best_a + 1])
    if abs(off_y) < RADIUS:
        off_y += _parabola_minimum(costs[best_b - 1, best_a], least, costs[best_b + 1, best_a])
    motion[i, 0], motion[i, 1] = whole_x + step * off_x, whole_y + step * off_y


@subkernel
def _parabola_minimum(before: float, least: float, after: float) -> float:
    """Where the parabola through three costs is lowest."""
    return (before - after) / (2 * (before - 2 * least + after) + 1e-9)


@subkernel
def _row_of(ids: Int1, wanted: int) -> int:
    for row in range(len(ids)):
        if ids[row] == wanted:
            return row
    return -1
