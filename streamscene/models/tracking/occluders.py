"""Static occluder detection: poles and signs are the pixels where passing objects never show."""

from typing import NamedTuple

import numpy as np

from streamscene.models.background.components import ROW, START, STOP
from streamscene.models.boxes import Box
from streamscene.models.jit import Byte2, Int2, Single2, inlined, subkernel
from streamscene.models.tracking.state import Track, box_of, speed_of

MIN_PASSES, MEMORY_PASSES = 1.5, 8.0
MISSED_SHARE = 0.8
INSET_X, INSET_Y = 0.25, 0.15
"""The shares of a box, on each side, that its object may not fill."""


class Occluders(NamedTuple):
    passed: Single2
    """(h, w): how often an object's middle went over the pixel."""
    missed: Single2
    """(h, w): and how often it did not show there."""
    mask: Byte2


def known_occluders(mask: Byte2) -> Occluders:
    passes = mask * np.float32(2 * MIN_PASSES)
    return Occluders(passes, passes.copy(), mask.copy())


@subkernel
def learn_occluders(occluders: Occluders, track: Track, foreground: Byte2, dt: float) -> None:
    left, top, right, bottom = box_of(track)
    inset_x, inset_y = INSET_X * (right - left), INSET_Y * (bottom - top)
    passes = np.float32(min(speed_of(track) * dt / (0.5 * min(right - left, bottom - top)), 1.0))
    keep, passed, missed = np.float32(1 - passes / MEMORY_PASSES), occluders.passed, occluders.missed
    first, last = max(0, int(left + inset_x)), min(max(0, int(right - inset_x + 1)), foreground.shape[1])
    for y in range(max(0, int(top + inset_y)), min(len(foreground), int(bottom - inset_y))):
        for x in range(np.uint64(first), np.uint64(last)):
            passed[y, x] = keep * passed[y, x] + passes
            missed[y, x] = keep * missed[y, x] + (passes if foreground[y, x] == 0 else np.float32(0))
            occluders.mask[y, x] = (passed[y, x] > MIN_PASSES) & (missed[y, x] > MISSED_SHARE * passed[y, x])


@inlined
def forget_occluders(occluders: Occluders, runs: Int2) -> None:
    """Where anything shows, nothing stands in front."""
    missed = occluders.missed
    for run in range(len(runs)):
        y = np.uint64(runs[run, ROW])
        for x in range(np.uint64(runs[run, START]), np.uint64(runs[run, STOP])):
            missed[y, x] = missed[y, x] * np.float32(MISSED_SHARE) if missed[y, x] > 0.01 else np.float32(0)
            occluders.mask[y, x] = 0


@inlined
def occluded_share(mask: Byte2, box: Box) -> float:
    height, width = mask.shape
    count = 0
    for i in range(5):
        y = box[1] + (box[3] - box[1]) * (i + 0.5) / 5
        for j in range(4):
            x = box[0] + (box[2] - box[0]) * (j + 0.5) / 4
            count += 0 <= x < width and 0 <= y < height and mask[int(y), int(x)] > 0
    return count / 20
