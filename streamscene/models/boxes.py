"""The geometry of axis-aligned boxes, inside kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamscene.models.jit import Float2, inlined

Box = tuple[float, float, float, float]
"""Its edges are numbered 0 to 3: left, top, right, bottom. An edge's axis is its number modulo 2."""
NO_BOX = np.inf, np.inf, -np.inf, -np.inf
"""The union of no boxes."""


@inlined
def row_box(boxes: NDArray[Any], row: int) -> Box:
    return float(boxes[row, 0]), float(boxes[row, 1]), float(boxes[row, 2]), float(boxes[row, 3])


@inlined
def put_box(boxes: Float2, row: int, box: Box) -> None:
    boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = box


@inlined
def side(box: Box, axis: int) -> float:
    return box[3] - box[1] if axis else box[2] - box[0]


@inlined
def middle(box: Box, axis: int) -> float:
    return (box[1] + box[3]) / 2 if axis else (box[0] + box[2]) / 2


@inlined
def area(box: Box) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


@inlined
def intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


@inlined
def intersection_area(a: Box, b: Box) -> float:
    return area(intersection(a, b))


@inlined
def iou(a: Box, b: Box) -> float:
    common = intersection_area(a, b)
    return common / (area(a) + area(b) - common + 1e-9)


@inlined
def containment(part: Box, whole: Box) -> float:
    """The share of the first box that lies in the second."""
    return intersection_area(part, whole) / (area(part) + 1e-9)


@inlined
def union_box(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@inlined
def padded(box: Box, x: float, y: float) -> Box:
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y


@inlined
def gap(a: Box, b: Box) -> float:
    """Negative where the boxes intersect."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


@inlined
def overhang(a: Box, b: Box, edge: int) -> float:
    """How far an edge of `a` lies outside the same edge of `b`."""
    return a[edge] - b[edge] if edge > 1 else b[edge] - a[edge]


@inlined
def inside(box: Box, view: Box, margin: float) -> bool:
    return min(box[0] - view[0], box[1] - view[1], view[2] - box[2], view[3] - box[3]) >= margin


@inlined
def holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[2] and box[1] <= y < box[3]


@inlined
def pixel_span(low: float, high: float, length: int) -> tuple[int, int]:
    """The first and the end index of the pixels whose centres lie between two coordinates."""
    return int(min(max(low + 0.5, 0.0), length)), int(min(max(high + 0.5, 0.0), length))
