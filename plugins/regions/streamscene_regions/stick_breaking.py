"""The Pitman-Yor prior on the sizes of regions, as thresholds on Gaussian surfaces."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaln, log_ndtr, ndtr, owens_t

from streamscene_regions.arrays import Floats

THRESHOLDS = np.linspace(-8, 8, 161)
DEPTH = 300
"""Layers behind this many hold next to nothing."""


@dataclass(frozen=True)
class StickBreaking:
    """Layer k, from 1, takes a share v ~ Beta(1 - a, b + k a) of what is left: its threshold is Φ⁻¹(v)."""

    discount: float
    """a"""
    concentration: float
    """b"""

    def log_density(self, depth: int, thresholds: Floats) -> Floats:
        """Of the threshold of the layer that has `depth` others in front of it."""
        alpha, beta = 1 - self.discount, self.concentration + (depth + 1) * self.discount
        share = (alpha - 1) * log_ndtr(thresholds) + (beta - 1) * log_ndtr(-thresholds) - betaln(alpha, beta)
        return np.asarray(share - (thresholds**2 + np.log(2 * np.pi)) / 2)

    def together(self, correlations: Floats) -> Floats:
        """The probability that two superpixels are in one region, if their surfaces are correlated so."""
        slopes = np.sqrt((1 - correlations) / (1 + correlations))
        parted = 2 * owens_t(THRESHOLDS[:, None], slopes)
        weights = np.exp([self.log_density(depth, THRESHOLDS) for depth in range(DEPTH)])
        weights /= weights.sum(axis=1, keepdims=True)
        both_in = weights @ (ndtr(THRESHOLDS)[:, None] - parted)
        both_behind = weights @ (ndtr(-THRESHOLDS)[:, None] - parted)
        reached = np.cumprod(np.vstack([np.ones_like(slopes), both_behind]), axis=0)
        rest = reached[-1] * both_in[-1] / (1 - both_behind[-1])
        return np.asarray((both_in * reached[:-1]).sum(axis=0) + rest)

    def correlation(self, together: Floats) -> Floats:
        """The inverse of `together`. Pairs that are together less than by chance are uncorrelated."""
        return np.asarray(np.interp(together, *_table(self)), np.float32)


@lru_cache(maxsize=4)
def _table(sticks: StickBreaking) -> tuple[Floats, Floats]:
    correlations = 1 - np.linspace(1, 0, 65) ** 2
    return sticks.together(correlations), correlations
