"""The conditional MRF (thesis 3.2.3): a Gaussian over a picture, given each patch's plane and orientation."""

import numpy as np

from streamscene_restore.manifold import ORIENTATIONS, Manifold, members
from streamscene_restore.patches import Floats, Indices, pixels_of, scatter


class ConditionalMrf:
    def __init__(
        self, manifold: Manifold, width: int, corners: Indices, choices: Indices, slack: float
    ) -> None:
        """`slack` is a variance that is added to every patch's."""
        order = np.argsort(choices, kind="stable")
        self._pixels = pixels_of(corners[order], manifold.side, width)
        across = 1 / (manifold.residues + slack)
        along = across[:, None] - 1 / (manifold.variances + slack)
        self._across = across[choices[order] // ORIENTATIONS, None]
        self._planes = [
            (slice(places[0], places[-1] + 1), manifold.turned[choice], along[choice // ORIENTATIONS])
            for choice, places in members(choices[order])
        ]

    def gradient(self, plane: Floats) -> Floats:
        """Of the energy (3.21), with each patch's mean and place on its plane integrated out."""
        patches = plane.take(self._pixels)
        patches -= patches.mean(1, keepdims=True)
        pulls = patches * self._across
        for rows, axes, along in self._planes:
            pulls[rows] -= (patches[rows] @ axes.T * along) @ axes
        total = np.zeros_like(plane)
        scatter(total, self._pixels, pulls)
        return total

    def solve(self, plane: Floats, free: Indices, steps: int) -> None:
        """Move the free pixels towards their mean given the others, by conjugate gradients."""
        stiffness, trial = np.zeros_like(plane), np.zeros_like(plane)
        scatter(stiffness, self._pixels, np.broadcast_to(self._across, self._pixels.shape))
        diagonal, residual = stiffness.take(free), -self.gradient(plane).take(free)
        direction, last = np.zeros_like(residual), 1.0
        for _ in range(steps):
            size = float(residual @ (residual / diagonal))
            direction = residual / diagonal + size / last * direction
            trial.put(free, direction)
            pull = self.gradient(trial).take(free)
            if size < 1e-6 or (curvature := direction @ pull) <= 0:
                break
            plane.flat[free] += size / curvature * direction
            residual -= size / curvature * pull
            last = size
