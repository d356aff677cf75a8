"""Scoring the mirror images of a plane at the price of one.

A patch has four parts, each even or odd from top to bottom and from left to right. Mirroring only changes
their signs, so a plane's quadratic form is a signed sum of the same ten terms for all its mirror images.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from streamscene_restore.patches import Floats, Indices

MAX_SIDE = 8
"""Larger patches have so many pairs of pixels that nothing is gained."""
MIRRORINGS, UNMIRRORED = [0, 2, 5, 7], [0, 4]
"""Among the orientations: those that swap no axes, and the two that they turn into all eight."""
PAIRS = list(combinations_with_replacement(range(4), 2))


def power_of(filters: Floats, orders: Indices) -> Callable[[Floats], Floats]:
    """For (8 K, q, size) filters, a function from n patches to the (n, 8 K) sums of squared responses."""
    count, rank, size = filters.shape
    parts = _parts(round(size**0.5))
    parities = np.einsum("pis,pims->mp", parts, parts[..., orders[MIRRORINGS]]) / (size // 4)
    signs = np.array([parities[:, a] * parities[:, b] * (1 + (a != b)) for a, b in PAIRS]).T.round()
    made = orders[UNMIRRORED][:, orders[MIRRORINGS]]
    which, mirroring = np.nonzero((orders[:, None, None] == made).all(3))[1:]
    rows = (mirroring * (count // 4) + 2 * np.arange(count // 8)[:, None] + which).ravel()
    own = filters.reshape(-1, 8, rank, size)[:, UNMIRRORED].reshape(-1, 1, rank, size) @ parts.swapaxes(1, 2)
    forms = [(own[:, a].swapaxes(1, 2) @ own[:, b]).reshape(len(own), -1) for a, b in PAIRS]

    def power(patches: Floats) -> Floats:
        split = (parts.reshape(size, size) @ patches.T).reshape(4, -1, len(patches))
        terms = np.empty((len(PAIRS), len(own), len(patches)), split.dtype)
        for term, form, (a, b) in zip(terms, forms, PAIRS, strict=True):
            np.matmul(form, (split[a, :, None] * split[b]).reshape(-1, len(patches)), out=term)
        return np.asarray((signs @ terms.reshape(len(PAIRS), -1)).reshape(count, -1)[rows].T)

    return power


def _parts(side: int) -> Floats:
    """(4, side² / 4, side²): an orthonormal basis of each part."""
    half = np.eye(side)[: side // 2]
    halves = half + half[:, ::-1], half - half[:, ::-1]
    return np.array([np.kron(down, across) / 2 for down in halves for across in halves], np.float32)
