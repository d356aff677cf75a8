"""Broad-phase collision detection on a uniform grid: which boxes may intersect, in linear time."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Float2, Int1, inlined, subkernel

MAX_BRUTE_FORCE_PAIRS = 400
"""Up to here, trying every pair is quicker than sorting the boxes into cells."""


class AdjacencyLists(NamedTuple):
    """Adjacency lists in compressed sparse row form: list k is items[first[k]:first[k + 1]], ascending."""

    first: Int1
    items: Int1


class _Grid(NamedTuple):
    left: float
    top: float
    columns_per_px: float
    rows_per_px: float
    side: int


@subkernel
def candidate_pairs(these: Float2, those: Float2) -> AdjacencyLists:
    """For each of these boxes, all those that it shares area with. Among few, it lists the rest too."""
    if len(these) * len(those) > MAX_BRUTE_FORCE_PAIRS:
        return _pairs_by_grid(these, those)
    first, items = np.zeros(len(these) + 1, np.int64), np.zeros(len(these) * len(those), np.int64)
    for a in range(len(these)):
        first[a + 1] = first[a] + len(those)
        for b in range(len(those)):
            items[first[a] + b] = b
    return AdjacencyLists(first, items)


@subkernel
def list_of(lists: AdjacencyLists, owner: int) -> Int1:
    return lists.items[lists.first[owner] : lists.first[owner + 1]]


@inlined
def intersect(these: Float2, a: int, those: Float2, b: int) -> bool:
    """Whether two boxes share area. One with no area, or with NaN in it, intersects none."""
    across = these[a, 0] < those[b, 2] and those[b, 0] < these[a, 2] and these[a, 0] < these[a, 2]
    down = these[a, 1] < those[b, 3] and those[b, 1] < these[a, 3] and these[a, 1] < these[a, 3]
    return bool(across and down and those[b, 0] < those[b, 2] and those[b, 1] < those[b, 3])


@subkernel
def _pairs_by_grid(these: Float2, those: Float2) -> AdjacencyLists:
    """A counting sort, in two passes over each table: to count each list's items, then to store them."""
    grid = _grid_over(these)
    cells = AdjacencyLists(np.zeros(grid.side**2 + 2, np.int64), np.zeros(0, np.int64))
    for storing in range(2):
        for a in range(len(these)):
            left, top, right, bottom = _span(grid, these, a)
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    _add(cells, row * grid.side + column, a, storing)
        cells = cells if storing else _allocate(cells)
    found = AdjacencyLists(np.zeros(len(these) + 2, np.int64), np.zeros(0, np.int64))
    last_visit = np.zeros(len(these), np.int64)
    for storing in range(2):
        for b in range(len(those)):
            left, top, right, bottom = _span(grid, those, b)
            visit = storing * len(those) + b + 1
            for row in range(top, bottom + 1):
                start = row * grid.side
                for index in range(cells.first[start + left], cells.first[start + right + 1]):
                    a = cells.items[index]
                    if last_visit[a] != visit and intersect(these, a, those, b):
                        last_visit[a] = visit
                        _add(found, a, b, storing)
        found = found if storing else _allocate(found)
    return AdjacencyLists(found.first[:-1], found.items)


@inlined
def _add(lists: AdjacencyLists, owner: int, item: int, storing: int) -> None:
    if storing:
        lists.items[lists.first[owner + 1]] = item
    lists.first[owner + 2 - storing] += 1


@subkernel
def _allocate(counted: AdjacencyLists) -> AdjacencyLists:
    for owner in range(1, len(counted.first)):
        counted.first[owner] += counted.first[owner - 1]
    return AdjacencyLists(counted.first, np.zeros(counted.first[-1], np.int64))


@subkernel
def _grid_over(boxes: Float2) -> _Grid:
    """A cell is no smaller than the average box, and there are no more cells than boxes."""
    left = top = np.inf
    right = bottom = -np.inf
    width = height = 0.0
    for row in range(len(boxes)):
        bounded = boxes[row, 2] + boxes[row, 3] - boxes[row, 0] - boxes[row, 1] < 1e9
        if intersect(boxes, row, boxes, row) and bounded:
            left, top = min(left, boxes[row, 0]), min(top, boxes[row, 1])
            right, bottom = max(right, boxes[row, 2]), max(bottom, boxes[row, 3])
            width, height = width + boxes[row, 2] - boxes[row, 0], height + boxes[row, 3] - boxes[row, 1]
    side = int(np.sqrt(len(boxes)))
    across = max((right - left) / side, width / len(boxes))
    down = max((bottom - top) / side, height / len(boxes))
    return _Grid(left, top, 1 / across, 1 / down, side)


@inlined
def _span(grid: _Grid, boxes: Float2, row: int) -> tuple[int, int, int, int]:
    """The first and last columns and rows of the cells that a box touches."""
    return (
        _cell((boxes[row, 0] - grid.left) * grid.columns_per_px, grid.side),
        _cell((boxes[row, 1] - grid.top) * grid.rows_per_px, grid.side),
        _cell((boxes[row, 2] - grid.left) * grid.columns_per_px, grid.side),
        _cell((boxes[row, 3] - grid.top) * grid.rows_per_px, grid.side),
    )


@inlined
def _cell(position: float, side: int) -> int:
    return int(min(position, side - 1.0)) if position > 0 else 0
