"""The intersecting pairs of boxes, and binary search among them."""

import numpy as np

from streamscene.models.jit import Float2, Int1, Int2, kernel, subkernel
from streamscene.models.spatial_grid import candidate_pairs, intersect


@kernel
def intersecting(boxes: Float2) -> Int2:
    """(m, 2): the rows i < j of every two boxes that share some area, in lexical order."""
    first, items = candidate_pairs(boxes, boxes)
    pairs, count = np.empty((len(items) // 2, 2), np.int64), 0
    for i in range(len(boxes)):
        for index in range(first[i], first[i + 1]):
            if i < items[index] and intersect(boxes, i, boxes, items[index]):
                pairs[count, 0], pairs[count, 1] = i, items[index]
                count += 1
    return pairs[:count]


@subkernel
def find_pair(pairs: Int2, ids: Int1, low: int, high: int) -> int:
    """The row of `pairs` whose layers have the ids `low` < `high`, or -1."""
    start, end = 0, len(pairs)
    while start < end:
        row = (start + end) // 2
        first, second = ids[pairs[row, 0]], ids[pairs[row, 1]]
        if first == low and second == high:
            return row
        if first < low or (first == low and second < high):
            start = row + 1
        else:
            end = row
    return -1
