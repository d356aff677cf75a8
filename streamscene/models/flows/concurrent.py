"""Variational EM for several flows in one scene (thesis 4.4.5), with a mean-field MRF on the labels."""

import numpy as np

from streamscene.models.flows.entries import Entries
from streamscene.models.flows.field import Field, regress
from streamscene.models.flows.spaces import Space
from streamscene.models.jit import Float1, Float2, Int1, Int2

BACKGROUND = 0
MEAN_FIELD_ROUNDS = 4


class ConcurrentFlows:
    """Flow 0 is the background, which stands still. Call `step` until the labels settle."""

    def __init__(
        self,
        space: Space,
        entries: Entries,
        seeds: Int1,
        neighbours: Int2 | None = None,
        affinity: float = 1.0,
        confidence: float = 0.9,
        outlier_nats: float = 4.0,
    ) -> None:
        """`seeds` gives each entry's first label, or -1 for none.

        `neighbours` lists the pairs of entries that the MRF (4.52) ties with weight `affinity`. `confidence`
        is the prior probability of an inlier. An outlier's likelihood Q (4.54) is `outlier_nats` below a
        perfect fit's.
        """
        self._space, self._changes = space, entries.changes
        self._design = entries.gains @ space(entries.places)
        pairs = np.zeros((0, 2), np.int64) if neighbours is None else neighbours
        self._edges, self._affinity = np.concatenate((pairs, pairs[:, ::-1])), affinity
        self._log_inlier, self._log_outlier = np.log(confidence), np.log1p(-confidence) - outlier_nats
        self.beliefs: Float2 = 1.0 * (seeds[:, None] == np.arange(seeds.max() + 1))
        """(n, flows): q(z)."""
        self._inliers = np.ones_like(self.beliefs)
        self._coefficients = np.zeros((self.beliefs.shape[1], self._design.shape[2]))

    @property
    def fields(self) -> list[Field]:
        return [Field(self._space, coefficients) for coefficients in self._coefficients]

    @property
    def labels(self) -> Int1:
        return np.asarray(self.beliefs.argmax(axis=1))

    @property
    def inliers(self) -> Float1:
        """(n,): q(g = 1)."""
        return np.asarray((self.beliefs * self._inliers).sum(axis=1))

    def step(self) -> None:
        for flow, weights in enumerate((self.beliefs * self._inliers).T):
            if flow != BACKGROUND:
                used = weights > 1e-3
                self._coefficients[flow] = regress(self._design[used], self._changes[used], weights[used])
        errors = self._design @ self._coefficients.T - self._changes[..., None]
        inlying = self._log_inlier - np.square(errors).sum(axis=1) / 2
        fits = np.logaddexp(inlying, self._log_outlier)
        self._inliers = np.exp(inlying - fits)
        for _ in range(MEAN_FIELD_ROUNDS if len(self._edges) else 1):
            votes = [
                np.bincount(self._edges[:, 0], each[self._edges[:, 1]], len(each)) for each in self.beliefs.T
            ]
            scores = fits + self._affinity * np.transpose(votes)
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            self.beliefs = odds / odds.sum(axis=1, keepdims=True)


def grid_neighbours(rows: int, columns: int) -> Int2:
    """The pairs of cells that share a side, as flat indices."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    sides = (cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])
    return np.concatenate([np.column_stack((one.ravel(), other.ravel())) for one, other in sides])
