"""The empty scene, divided into regions."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_CORNERS = 200
MAX_RINGS = 25


@dataclass(frozen=True, eq=False)
class Regions:
    """A stage gives the same object until the regions change. Points are shares of the width and height."""

    labels: NDArray[np.int32] = field(default_factory=lambda: np.zeros((1, 1), np.int32))
    """(h, w) over the whole picture, at a size of its own: each pixel's region, or 0 for none."""

    @cached_property
    def numbers(self) -> list[int]:
        """There are none until the scene has been divided."""
        return [number for number in np.unique(self.labels).tolist() if number]

    def at(self, x: float, y: float) -> int:
        """The region that holds a point, or 0."""
        height, width = self.labels.shape
        row, column = min(max(int(y * height), 0), height - 1), min(max(int(x * width), 0), width - 1)
        return int(self.labels[row, column])

    def outlines(self, numbers: Collection[int]) -> list[NDArray[np.float64]]:
        """(k, 2) rings around these regions taken together and around their holes, the largest first.

        A point is inside if it is in an odd number of them. They have at most 200 corners in all.
        """
        inside = np.pad(np.isin(self.labels, list(numbers)), 1)
        # Through the corners of the pixels, so that neighbours meet and the picture's edge is reached.
        corners = inside[:-1, :-1] | inside[:-1, 1:] | inside[1:, :-1] | inside[1:, 1:]
        exact = cv2.findContours(corners.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        exact = sorted(exact, key=cv2.contourArea, reverse=True)[:MAX_RINGS]
        tolerance, size = 0.9, np.array(self.labels.shape[::-1], float)
        while True:
            rings = [cv2.approxPolyDP(ring, tolerance, True).reshape(-1, 2) for ring in exact]
            if sum(map(len, rings)) <= MAX_CORNERS:
                return [_onto_edges(ring, size, tolerance) for ring in rings if len(ring) >= 3]
            tolerance *= 1.3


def _onto_edges(ring: NDArray[Any], size: NDArray[np.float64], tolerance: float) -> NDArray[np.float64]:
    """Simplifying may cut a sliver off the picture's edge, which is just where objects come in."""
    reach = np.where(np.ptp(ring, axis=0) > 4 * tolerance, tolerance + 1, 0)
    return np.where(ring <= reach, 0.0, np.where(ring >= size - reach, 1.0, ring / size))
