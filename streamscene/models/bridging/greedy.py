"""Greedy search for the most probable state: the thesis's D-PORD (6.4.2), for any space."""

import numpy as np

from streamscene.models.bridging.space import FREE, Space, allows, commit, root
from streamscene.models.jit import Int1, kernel


def greedy(space: Space) -> Int1 | None:
    """The surest variable first, each taking its best allowed value. None at a dead end: orders have none."""
    runners_up = np.sort(space.logs, axis=1)[:, -2:][:, 0]
    state = _assign_greedily(space, np.argsort(runners_up, kind="stable"))
    return None if FREE in state else state


@kernel
def _assign_greedily(space: Space, sequence: Int1) -> Int1:
    partial = root(len(sequence))
    for k in sequence:
        best, weight = FREE, -np.inf
        for value in range(space.weights.shape[1]):
            if space.logs[k, value] > weight and allows(space, partial, k, value):
                best, weight = value, space.logs[k, value]
        if best == FREE:
            break
        commit(space, partial, k, best)
    return partial.values
