"""Segmentation metrics: the Rand index, variation of information and segmentation covering."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from streamscene_regions.arrays import Floats, Ints


class Agreement(NamedTuple):
    rand: float
    """The share of pairs of pixels on which the two agree."""
    variation: float
    """The variation of information, in bits."""
    covering: float
    """The mean over true regions, by area, of the best intersection over union."""

    @classmethod
    def of(cls, table: Floats) -> "Agreement":
        """From `overlaps`, with the truth's regions as rows."""
        joint = table[table.any(axis=1)] / table.sum()
        true, found = joint.sum(axis=1), joint.sum(axis=0)
        return cls(
            float(1 - true @ true - found @ found + 2 * (joint**2).sum()),
            float((2 * entr(joint).sum() - entr(true).sum() - entr(found).sum()) / np.log(2)),
            float(true @ (joint / (np.add.outer(true, found) - joint)).max(axis=1)),
        )


def overlaps(first: Ints, second: Ints, weights: Floats | None = None) -> Floats:
    """For each label in the first and each in the second, how many pixels have both, or their weight."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    pairs = first.astype(np.int64) * columns + second
    return np.bincount(pairs.ravel(), weights, rows * columns).reshape(rows, columns).astype(float)
