"""The camera. The world is in metres: x east, y north, z up, with the junction's middle at the origin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

EYE = np.array([17.0, -27.0, 17.0])
TARGET = np.array([0.0, 0.2, 0.0])
FULL_SIZE = (768, 576)
FOCAL_PX = 880.0
SUN = np.array([-0.42, -0.25, 0.872])
"""The unit vector towards the sun."""


class Projection(NamedTuple):
    width: int
    height: int
    matrix: Floats
    """(3, 4): from the world to homogeneous pixels, whose last coordinate is depth in metres."""
    focal_px: float

    @classmethod
    def of(cls, width: int, height: int) -> "Projection":
        """A picture of another shape than `FULL_SIZE` shows a part of the same view, never more."""
        focal = FOCAL_PX * max(width / FULL_SIZE[0], height / FULL_SIZE[1])
        ahead = (TARGET - EYE) / np.linalg.norm(TARGET - EYE)
        right = np.array([ahead[1], -ahead[0], 0]) / np.hypot(ahead[0], ahead[1])
        turn = np.array([right, np.cross(ahead, right), ahead])
        lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        return cls(width, height, lens @ np.column_stack((turn, -turn @ EYE)), focal)

    def scaled(self, factor: float) -> "Projection":
        matrix = self.matrix * [[factor], [factor], [1]]
        width, height = round(self.width * factor), round(self.height * factor)
        return Projection(width, height, matrix, self.focal_px * factor)

    def project(self, points: ArrayLike) -> Floats:
        """From (..., 3) metres to (..., 2) pixels."""
        image: Floats = np.asarray(points) @ self.matrix[:, :3].T + self.matrix[:, 3]
        return image[..., :2] / image[..., 2:]

    def px_per_m(self, point: ArrayLike) -> float:
        return float(self.focal_px / (self.matrix[2, :3] @ np.asarray(point) + self.matrix[2, 3]))


def cast(points: Floats) -> Floats:
    """Where the shadows of (..., 3) points fall on the ground."""
    return np.asarray(points - points[..., 2:] * (SUN / SUN[2]))
