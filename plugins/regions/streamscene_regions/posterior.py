"""The score of an ordered partition of the superpixels: its log marginal likelihood, and its utility."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamscene_regions.appearance import Appearance
from streamscene_regions.arrays import Flags, Floats, Ints
from streamscene_regions.expectation_propagation import GaussianProcess, LayerFit
from streamscene_regions.stick_breaking import StickBreaking

HALF_CREDIT_SIZE = 4
"""A speck has no near twins, and a full credit would make a layer of every one."""
SLACK = 3.0
"""How much the layers that keep their members may yet add to a proposal's score."""


class Partition(NamedTuple):
    labels: Ints
    """(n,): each superpixel's layer, from 0 in front."""
    layers: list[LayerFit]
    sums: Floats
    """(k, words)."""
    pulls: Floats
    """(k, n): the sum of each superpixel's ties to each layer."""
    score: float


class Posterior:
    def __init__(
        self, gp: GaussianProcess, sticks: StickBreaking, appearance: Appearance, ties: Floats, credit: float
    ) -> None:
        """The utility is the sum of (n, n) `ties` over the pairs that share a layer, and `credit` a layer."""
        self.ties, self._credit = ties, credit
        self.gp, self.sticks, self.appearance = gp, sticks, appearance
        self._fitted: dict[bytes, LayerFit] = {}
        self._pulls: dict[bytes, Floats] = {}

    def partition(
        self, depths: Floats | Ints, near: Partition | None = None, bar: float = -np.inf
    ) -> Partition | None:
        """The partition whose layers are the distinct `depths`, or None if it is plainly under the bar.

        Layers begin as the most similar of those in `near`. The ones with new members are fitted first, since
        they decide most proposals.
        """
        labels = np.unique(depths, return_inverse=True)[1]
        ranks = np.arange(labels.max() + 1)[:, None]
        members = labels == ranks
        sums, pulls = members @ self.appearance.counts, np.stack([self._pull(each) for each in members])
        total = float(self.appearance.log_likelihood(sums).sum()) + float(pulls[members].sum())
        total += float(self.credit(members.sum(axis=1)).sum())
        signs = members.astype(np.int8) - (labels > ranks)
        like: Sequence[LayerFit | None] = [None] * len(signs)
        if near is not None:
            like = sources = [near.layers[np.bincount(near.labels[each]).argmax()] for each in members]
            guesses = [
                self._fitted.get(own.tobytes(), old)
                if np.array_equal(own > 0, old.signs > 0)
                else self._fit(own, old)
                for own, old in zip(signs, sources, strict=True)
            ]
            if total + self._log_prior(guesses) + SLACK < bar:
                return None
        fitted = [self._fit(*pair) for pair in zip(signs, like, strict=True)]
        return Partition(labels, fitted, sums, pulls, total + self._log_prior(fitted))

    def credit(self, sizes: Ints) -> Floats:
        """For layers of these many superpixels."""
        return self._credit * sizes / (sizes + HALF_CREDIT_SIZE)

    def _pull(self, inside: Flags) -> Floats:
        if (key := inside.tobytes()) not in self._pulls:
            self._pulls[key] = inside.astype(self.ties.dtype) @ self.ties
        return self._pulls[key]

    def _fit(self, signs: Ints, like: LayerFit | None) -> LayerFit:
        if (key := signs.tobytes()) not in self._fitted:
            self._fitted[key] = self.gp.fit(signs, like)
        return self._fitted[key]

    def _log_prior(self, layers: list[LayerFit]) -> float:
        return sum(layer.log_probability(self.sticks, depth) for depth, layer in enumerate(layers))
