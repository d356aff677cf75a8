"""Paths as polylines: their length, and the detection of reversals on the spot."""

import numpy as np

from streamscene.models.jit import Float2

X, Y, SPEED, SIZE, PATH_COLUMNS = range(5)
"""A path's columns. The object's size may be missing. A speed of zero starts a new stroke."""
MIN_EXTENT = 0.08
"""A path whose bounding box has a shorter diagonal says nothing about routes."""
REVERSAL_S = 1.0
"""Before a point and after it. No vehicle turns round in this time."""
MAX_COSINE = -0.7
"""The cosine between the two headings."""
MIN_TRAVEL = 0.4
"""In the object's size, over each span."""


def path_length(path: Float2) -> float:
    return float(np.hypot(*(path[1:, :SPEED] - path[:-1, :SPEED]).T).sum())


def is_informative(path: Float2) -> bool:
    return len(path) > 2 and float(np.hypot(*np.ptp(path[:, :SPEED], axis=0))) >= MIN_EXTENT


def cut_at_reversal(path: Float2) -> Float2:
    """The path up to its first reversal or, if the track had hardly begun by then, from there to the next.

    A reversal is mostly an identity switch to an oncoming object. Without sizes, as in a table of tracks,
    the ids are trusted.
    """
    if len(path) < 4 or not path[:, SIZE].all():
        return path
    places = path[:, X] + 1j * path[:, Y]
    steps = np.r_[0, np.abs(np.diff(places))]
    times = np.cumsum(steps / np.maximum(path[:, SPEED], 1e-9))
    before = places - np.interp(times - REVERSAL_S, times, places)
    after = np.interp(times + REVERSAL_S, times, places) - places
    travel = np.minimum(np.abs(before), np.abs(after))
    turned = (after * before.conj()).real < MAX_COSINE * np.abs(before) * np.abs(after)
    reversals = np.flatnonzero(turned & (travel > MIN_TRAVEL * path[:, SIZE]))
    if not len(reversals):
        return path
    if 3 * steps[: reversals[0] + 1].sum() >= steps[reversals[0] + 1 :].sum():
        return path[: reversals[0] + 1]
    rest = path[reversals[0] :].copy()
    rest[0, SPEED] = 0
    return cut_at_reversal(rest)
