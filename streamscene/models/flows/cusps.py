"""Paths that turn back on the spot. Mostly the track has jumped to an oncoming object: that is no route."""

import numpy as np

from streamscene.models.jit import Float2

SPAN_S = 1.0
"""Before a point and after it. No vehicle turns round in this time."""
OPPOSED = -0.7
"""The cosine between the two headings."""
LEAST_TRAVEL = 0.4
"""In the object's size, over each span."""


def one_way_part(path: Float2) -> Float2:
    """The path up to its first cusp or, if the track had hardly begun by then, from there to the next.

    Rows are x, y, speed and size. Without sizes, as in a table of tracks, the ids are believed.
    """
    if len(path) < 4 or not path[:, 3].all():
        return path
    places = path[:, 0] + 1j * path[:, 1]
    way = np.r_[0, np.abs(np.diff(places))]
    times = np.cumsum(way / np.maximum(path[:, 2], 1e-9))
    before = places - np.interp(times - SPAN_S, times, places)
    after = np.interp(times + SPAN_S, times, places) - places
    travel = np.minimum(np.abs(before), np.abs(after))
    turned = (after * before.conj()).real < OPPOSED * np.abs(before) * np.abs(after)
    cusps = np.flatnonzero(turned & (travel > LEAST_TRAVEL * path[:, 3]))
    if not len(cusps):
        return path
    if 3 * way[: cusps[0] + 1].sum() >= way[cusps[0] + 1 :].sum():
        return path[: cusps[0] + 1]
    rest = path[cusps[0] :].copy()
    rest[0, 2] = 0
    return one_way_part(rest)
