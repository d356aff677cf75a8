"""The ground-plane prior on the order: lower feet and larger boxes are nearer."""

import math

from streamscene.models.jit import Float2, subkernel

FEET_LOG_ODDS = 7.0
FEET_SCALE = 0.16
"""The difference in feet, over the boxes' mean height, that gives three quarters of `FEET_LOG_ODDS`."""
SIZE_LOG_ODDS = 1.0
SIZE_SCALE = 0.4
EDGE = 0.005
"""A side this close to the picture's edge, over the picture's size, has probably been cut by it."""


@subkernel
def ground_log_odds(boxes: Float2, i: int, j: int, width: float, height: float) -> float:
    """That box i is in front of box j, in a picture of this size."""
    i_tall, j_tall = boxes[i, 3] - boxes[i, 1], boxes[j, 3] - boxes[j, 1]
    i_wide, j_wide = boxes[i, 2] - boxes[i, 0], boxes[j, 2] - boxes[j, 0]
    i_cut_below, j_cut_below = _at(boxes[i, 3], height, height), _at(boxes[j, 3], height, height)
    lower = _censored(2 * (boxes[i, 3] - boxes[j, 3]) / (i_tall + j_tall), i_cut_below, j_cut_below)
    i_cut, j_cut = i_cut_below or _at(boxes[i, 1], 0.0, height), j_cut_below or _at(boxes[j, 1], 0.0, height)
    taller = _censored(math.log(i_tall / j_tall), i_cut, j_cut)
    i_cut_aside = _at(boxes[i, 0], 0.0, width) or _at(boxes[i, 2], width, width)
    j_cut_aside = _at(boxes[j, 0], 0.0, width) or _at(boxes[j, 2], width, width)
    wider = _censored(math.log(i_wide / j_wide), i_cut_aside, j_cut_aside)
    larger = (taller + wider) / 2
    return FEET_LOG_ODDS * math.tanh(lower / FEET_SCALE) + SIZE_LOG_ODDS * math.tanh(larger / SIZE_SCALE)


@subkernel
def _at(side: float, edge: float, size: float) -> bool:
    return abs(side - edge) <= EDGE * size


@subkernel
def _censored(difference: float, first_cut: bool, second_cut: bool) -> float:
    """A cut box's measure is only a lower bound, so it counts for that box but not against it."""
    return 0.0 if (first_cut and difference < 0) or (second_cut and difference > 0) else difference
