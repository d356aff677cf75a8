"""The base image (thesis 3.2.1): a Gaussian process for what varies slowly."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene_restore.patches import Floats

BLUR_PX, PAIRS, PAIR_REACH_PX = 25, 2000, 100


class BaseImage(NamedTuple):
    variance: float
    length_px: float
    """Of the covariance (3.11)."""
    texture_variance: float
    """Of all that is not base."""

    @classmethod
    def fit(cls, pictures: Sequence[Floats], rng: np.random.Generator) -> "BaseImage":
        """By the likelihood of pairs of pixels (3.32)."""
        firsts, seconds, squares, textures = [], [], [], []
        for picture in pictures:
            base = np.asarray(cv2.GaussianBlur(picture, (0, 0), BLUR_PX))
            here = rng.integers(0, base.shape, (PAIRS, 2))
            steps = rng.integers(-PAIR_REACH_PX, PAIR_REACH_PX, here.shape)
            there = (here + steps).clip(0, np.subtract(base.shape, 1))
            firsts.append(base[*here.T] - base.mean())
            seconds.append(base[*there.T] - base.mean())
            squares.append(np.square(here - there).sum(1) + 1)
            textures.append(np.var(picture - base))
        u, v, square = map(np.concatenate, (firsts, seconds, squares))
        variance = float(np.mean(u * u + v * v) / 2) + 1

        def cost(length: float) -> float:
            rho = np.exp(-square / (2 * length**2))
            misfit = (u * u + v * v - 2 * rho * u * v) / (variance * (1 - rho**2))
            return float(np.mean(np.log1p(-(rho**2)) + misfit))

        length_px = float(min(np.geomspace(BLUR_PX, 20 * BLUR_PX, 40), key=cost))
        return cls(variance, length_px, float(np.mean(textures)) + 1)

    def fill(self, planes: Floats, hole: NDArray[np.bool_], pixel_px: int) -> Floats:
        """Small planes, whose pixels are `pixel_px` wide, with the posterior mean in the hole (3.58)."""
        known, missing = np.argwhere(~hole) * pixel_px, np.argwhere(hole) * pixel_px

        def covariance(points: NDArray[np.intp]) -> NDArray[np.float64]:
            squares = np.square(points[:, None] - known).sum(2)
            return np.asarray(self.variance * np.exp(-squares / (2 * self.length_px**2)))

        given = planes[:, ~hole]
        mean = given.mean(1, keepdims=True)
        noisy = covariance(known) + self.texture_variance / pixel_px * np.eye(len(known))
        weights = np.linalg.solve(noisy, (given - mean).T)
        filled = planes.copy()
        filled[:, hole] = mean + (covariance(missing) @ weights).T
        return filled
