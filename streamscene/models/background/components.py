"""Connected components of a foreground mask, by union-find on its runs."""

import numpy as np

from streamscene.models.background.scan import next_above, scan_of
from streamscene.models.jit import Byte2, Float1, Float2, Int1, Int2, inlined, kernel, subkernel

# The columns of a table of runs, and of a table of blobs.
ROW, START, STOP, LABEL, GROUP = range(5)
LEFT, TOP, RIGHT, BOTTOM, AREA = range(5)

# A blob needs a few runs of this length.
MIN_THICKNESS = 4


@kernel
def connected_components(mask: Byte2, min_area: int) -> tuple[Int2, Int2]:
    """The runs and the blobs of a mask, 8-connected. Small or thin blobs, such as rain, are left out."""
    return connect(_runs(mask), min_area, MIN_THICKNESS - 1)


@kernel
def as_detections(blobs: Int2, across: float, down: float) -> tuple[Float2, Float1]:
    """Their boxes, enlarged by these factors, and a full score for each."""
    boxes = np.empty((len(blobs), 4))
    for blob in range(len(blobs)):
        for edge in range(4):
            boxes[blob, edge] = blobs[blob, edge] * (down if edge % 2 else across)
    return boxes, np.ones(len(blobs))


@subkernel
def connect(runs: Int2, min_area: int, min_thick_runs: int) -> tuple[Int2, Int2]:
    """Gather runs of the same GROUP, given in reading order, into blobs. It rewrites the runs in place."""
    parent = np.empty(len(runs), np.int64)
    for run in range(len(runs)):
        parent[run] = run
    above = 0
    for run in range(len(runs)):
        row = runs[run, ROW]
        while runs[above, ROW] < row - 1 or (runs[above, ROW] < row and runs[above, STOP] < runs[run, START]):
            above += 1
        other = above
        while runs[other, ROW] < row and runs[other, START] <= runs[run, STOP]:
            if runs[other, GROUP] == runs[run, GROUP]:
                a, b = _root(parent, run), _root(parent, other)
                parent[max(a, b)] = min(a, b)
            other += 1

    area, thick = np.zeros(len(runs), np.int64), np.zeros(len(runs), np.int64)
    for run in range(len(runs)):
        root, length = _root(parent, run), runs[run, STOP] - runs[run, START]
        area[root] += length
        thick[root] += length >= MIN_THICKNESS
    blobs, number = np.empty((len(runs), 5), np.int64), np.empty(len(runs), np.int64)
    count = kept = 0
    for run in range(len(runs)):
        root, row, start, stop = _root(parent, run), runs[run, ROW], runs[run, START], runs[run, STOP]
        if area[root] < min_area or thick[root] < min_thick_runs:
            continue
        if root == run:
            number[root] = count
            blobs[count, LEFT], blobs[count, TOP], blobs[count, RIGHT] = start, row, stop
            blobs[count, AREA] = area[root]
            count += 1
        blob = number[root]
        blobs[blob, LEFT], blobs[blob, RIGHT] = min(blobs[blob, LEFT], start), max(blobs[blob, RIGHT], stop)
        blobs[blob, BOTTOM] = row + 1
        runs[kept, ROW], runs[kept, START], runs[kept, STOP], runs[kept, LABEL] = row, start, stop, blob
        runs[kept, GROUP] = runs[run, GROUP]
        kept += 1
    return runs[:kept], blobs[:count]


@subkernel
def _runs(mask: Byte2) -> Int2:
    height, width = mask.shape
    scan = scan_of(mask)
    starts, total = np.empty(height, np.int64), 0
    for y in range(height):
        row, count = mask[y], np.int32(mask[y, 0])
        for x in range(width - 1 if next_above(scan, y * width, (y + 1) * width, 0) < (y + 1) * width else 0):
            count = np.int32(count + (row[x + 1] > row[x]))
        starts[y], total = count, total + int(count)
    runs, run = np.zeros((total, 5), np.int64), 0
    for y in range(height):
        row, x = mask[y], 0
        for _ in range(starts[y]):
            x = next_above(scan, y * width + x, (y + 1) * width, 0) - y * width
            runs[run, ROW], runs[run, START] = y, x
            while x < width and row[np.uint64(x)]:
                x += 1
            runs[run, STOP] = x
            run += 1
    return runs


@inlined
def _root(parent: Int1, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run
