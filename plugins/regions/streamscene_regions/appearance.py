"""The likelihood: a region's words are multinomial, under a Dirichlet prior that is integrated out."""

import numpy as np
from scipy.special import digamma, gammaln

from streamscene_regions.arrays import Floats
from streamscene_regions.features import Features


class Appearance:
    def __init__(self, features: Features, draws: float, pseudo_draws: float) -> None:
        areas = features.superpixels.areas
        weights = draws * areas / areas.mean()
        self.counts = np.hstack([features.colours, features.textures]) * weights[:, None]
        """(n, words): colours, then textures."""
        self._prior = pseudo_draws * self.counts.mean(axis=0) / draws + 1e-3
        self._kinds = [0, features.colours.shape[1]]
        self._empty = self._log_beta(self._prior)

    def log_likelihood(self, sums: Floats) -> Floats:
        """Of each region with these counts."""
        return self._log_beta(sums + self._prior) - self._empty

    def log_fit(self, sums: Floats) -> Floats:
        """(n, k): the expected log likelihood of each superpixel in each region."""
        posterior = sums + self._prior
        totals = np.add.reduceat(posterior, self._kinds, axis=1)
        drawn = np.add.reduceat(self.counts, self._kinds, axis=1)
        return np.asarray(self.counts @ digamma(posterior).T - drawn @ digamma(totals).T)

    def _log_beta(self, counts: Floats) -> Floats:
        totals = np.add.reduceat(counts, self._kinds, axis=-1)
        return np.asarray(gammaln(counts).sum(axis=-1) - gammaln(totals).sum(axis=-1))
