"""A geometric flow: its estimate by Bayesian linear regression, and its trajectories by Runge-Kutta."""

from typing import NamedTuple

import numpy as np

from streamscene.models.flows.entries import Entries
from streamscene.models.flows.spaces import Space
from streamscene.models.jit import Float1, Float2, Float3


class Field(NamedTuple):
    space: Space
    coefficients: Float1

    @classmethod
    def estimate(cls, space: Space, entries: Entries) -> "Field":
        design = entries.gains @ space(entries.places)
        return cls(space, regress(design, entries.changes, np.ones(len(design))))

    def velocity(self, points: Float2) -> Float2:
        return self.space(points) @ self.coefficients

    def trace(self, points: Float2, duration: float, steps: int) -> Float3:
        """(steps + 1, n, 2): F(x, t) of (4.15) by the Runge-Kutta rule. A negative duration goes back."""
        trajectories, dt = [np.asarray(points, np.float64)], duration / steps
        for _ in range(steps):
            x = trajectories[-1]
            a = self.velocity(x)
            b = self.velocity(x + a * dt / 2)
            c = self.velocity(x + b * dt / 2)
            trajectories.append(x + (a + 2 * b + 2 * c + self.velocity(x + c * dt)) * dt / 6)
        return np.array(trajectories)


def regress(design: Float3, changes: Float2, weights: Float1) -> Float1:
    """(4.40): the posterior mean of the coefficients, from each entry's (2, L) base changes."""
    rows = design.reshape(-1, design.shape[2])
    weighted = rows.T * weights.repeat(2)
    precision = weighted @ rows + np.eye(rows.shape[1])
    return np.asarray(np.linalg.solve(precision, weighted @ changes.ravel()), np.float64)
