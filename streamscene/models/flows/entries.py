"""Observation entries (thesis 4.4.3): point pairs and image differences in one form."""

from typing import NamedTuple

import cv2
import numpy as np

from streamscene.models.jit import Float2, Float3

DERIVATIVE = np.array([[1, -8, 0, 8, -1]]) / 12
"""Three points would understate slopes, and so overstate speeds, by a few percent."""
INNER = np.s_[..., 2:-2, 2:-2]


class Entries(NamedTuple):
    """change = gain @ velocity at the place + N(0, I). The noise of each has been divided out."""

    places: Float2
    """(n, 2)"""
    gains: Float3
    """(n, 2, 2)"""
    changes: Float2
    """(n, 2)"""

    @classmethod
    def of_pairs(cls, before: Float2, after: Float2, dt: float, sigma: float) -> "Entries":
        """(4.49): points that moved in time dt, with Brownian noise of variance sigma² dt."""
        noise = sigma * np.sqrt(dt)
        gains = np.broadcast_to(np.eye(2) * dt / noise, (len(before), 2, 2))
        return cls((before + after) / 2, gains, (after - before) / noise)

    @classmethod
    def of_images(
        cls, before: Float2, after: Float2, dt: float, sigma: float, pixel_noise: float
    ) -> "Entries":
        """(4.47), but for the border. A pixel shows only the motion across its edge, so one row is zero."""
        before, after = np.asarray(before, np.float64), np.asarray(after, np.float64)
        mean = (before + after) / 2
        slopes = [cv2.filter2D(mean, -1, along)[INNER] for along in (DERIVATIVE, DERIVATIVE.T)]
        slope = np.array(slopes, np.float64).reshape(2, -1).T
        noise = np.sqrt(sigma**2 * dt * np.square(slope).sum(axis=1) + pixel_noise**2)
        gains, changes = np.zeros((len(slope), 2, 2)), np.zeros((len(slope), 2))
        gains[:, 0], changes[:, 0] = -slope * (dt / noise)[:, None], (after - before)[INNER].ravel() / noise
        return cls(np.indices(before.shape, np.float64)[::-1][INNER].reshape(2, -1).T + 0.5, gains, changes)

    @classmethod
    def of_sums(cls, places: Float2, precisions: Float3, information: Float2) -> "Entries":
        """One entry for many at a place, from their sums of gainᵀ gain and of gainᵀ change."""
        lower = np.asarray(np.linalg.cholesky(precisions + 1e-9 * np.eye(2)), np.float64)
        changes = np.linalg.solve(lower, information[..., None])[..., 0].astype(float)
        return cls(places, lower.swapaxes(1, 2), changes)

    @classmethod
    def join(cls, *parts: "Entries") -> "Entries":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def pooled(self, cell: float) -> "Entries":
        """Summed over square cells, for flows that change little within one."""
        cells, which = np.unique(self.places // cell, axis=0, return_inverse=True)
        sums = np.zeros((len(cells), 2, 3))
        rows = np.concatenate((self.gains, self.changes[..., None]), axis=2)
        np.add.at(sums, which, self.gains.swapaxes(1, 2) @ rows)
        return self.of_sums((cells + 0.5) * cell, sums[..., :2], sums[..., 2])
