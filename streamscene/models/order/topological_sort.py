"""Depth-first topological sort, which breaks each cycle at its least certain pair."""

import numpy as np

from streamscene.models.jit import Float1, Int1, Int2, subkernel


@subkernel
def depths(pairs: Int2, first_in_front: Float1, count: int) -> Int1:
    """Each layer's rank from the front, with every pair the likelier way round where that closes no cycle.

    The likelier sides of consistent orders can still form a cycle. Its least certain pair is then reversed.
    """
    # Per layer, a linked list of its pairs with the layers in front of it.
    over, next_over, front = np.full(count, -1), np.full(len(pairs), -1), np.full(len(pairs), -1)
    depth, visit = np.full(count, -1), np.full(count, -1)
    for pair in range(len(pairs)):
        side = int(first_in_front[pair] < 0.5)
        front[pair], back = pairs[pair, side], pairs[pair, 1 - side]
        next_over[pair], over[back] = over[back], pair
    # Depth first towards the front: `path` is a stack of layers, each behind the next by its `over` pair.
    path, placed = np.full(count, -1), 0
    for start in range(count):
        top = 0 if depth[start] < 0 else -1
        path[0], visit[start] = start, 0
        while top >= 0:
            layer = path[top]
            pair = over[layer]
            if pair < 0:
                depth[layer], placed, top = placed, placed + 1, top - 1
            elif depth[front[pair]] >= 0:
                over[layer] = next_over[pair]
            elif not (0 <= visit[front[pair]] <= top and path[visit[front[pair]]] == front[pair]):
                top += 1
                path[top], visit[front[pair]] = front[pair], top
            else:
                weakest = top
                for step in range(visit[front[pair]], top):
                    certainty = abs(first_in_front[over[path[step]]] - 0.5)
                    if certainty < abs(first_in_front[over[path[weakest]]] - 0.5):
                        weakest = step
                top = weakest
                over[path[top]] = next_over[over[path[top]]]
    return depth
