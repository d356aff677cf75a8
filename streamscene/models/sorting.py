"""Shell sort, for kernels. Numba's own `argsort` would add its compiler's import to every camera's start."""

import numpy as np

from streamscene.models.jit import Float1, Int1, subkernel


@subkernel
def argsort(keys: Float1) -> Int1:
    """Stable: equal keys keep their order."""
    order, step = np.empty(len(keys), np.int64), 1
    for place in range(len(keys)):
        order[place] = place
    while 9 * step < len(keys):
        step = 3 * step + 1
    while step:
        for start in range(step, len(keys)):
            item, place = order[start], start
            while place >= step and (keys[order[place - step]], order[place - step]) > (keys[item], item):
                order[place], place = order[place - step], place - step
            order[place] = item
        step //= 3
    return order
