"""Bilinear interpolation, and the mapping between a box's cells and the picture."""

import numpy as np

from streamscene.models.jit import Byte3, Float2, subkernel


def in_picture(boxes: Float2, width: int, height: int, picture: Byte3) -> Float2:
    """Boxes in a source of this size, in the pixels of its scaled picture."""
    across, down = picture.shape[2] / width, picture.shape[1] / height
    return np.multiply(boxes, (across, down, across, down), order="C")


@subkernel
def _neighbours(position: float, size: int) -> tuple[int, int, float]:
    """The two samples around a position, and the second's share. Sample k lies at k + 0.5."""
    position = min(max(position - 0.5, 0.0), size - 1.0)
    first = int(position)
    return first, min(first + 1, size - 1), position - first


@subkernel
def bilinear(
    upper_left: float, upper_right: float, lower_left: float, lower_right: float, u: float, v: float
) -> float:
    return (upper_left * (1 - u) + upper_right * u) * (1 - v) + (lower_left * (1 - u) + lower_right * u) * v


@subkernel
def colour_at(planes: Byte3, x: float, y: float) -> tuple[float, float, float]:
    """Y, U and V of a picture or a template."""
    x0, x1, u = _neighbours(x, planes.shape[2])
    y0, y1, v = _neighbours(y, planes.shape[1])
    return (
        bilinear(planes[0, y0, x0], planes[0, y0, x1], planes[0, y1, x0], planes[0, y1, x1], u, v),
        bilinear(planes[1, y0, x0], planes[1, y0, x1], planes[1, y1, x0], planes[1, y1, x1], u, v),
        bilinear(planes[2, y0, x0], planes[2, y0, x1], planes[2, y1, x0], planes[2, y1, x1], u, v),
    )


@subkernel
def centre(boxes: Float2, i: int, row: int, column: int, rows: int, columns: int) -> tuple[float, float]:
    """x and y of a cell of box i."""
    return (
        boxes[i, 0] + (column + 0.5) / columns * (boxes[i, 2] - boxes[i, 0]),
        boxes[i, 1] + (row + 0.5) / rows * (boxes[i, 3] - boxes[i, 1]),
    )


@subkernel
def on_grid(boxes: Float2, i: int, x: float, y: float, rows: int, columns: int) -> tuple[float, float]:
    """A point's column and row in box i, with fractions."""
    return (
        (x - boxes[i, 0]) * (columns / (boxes[i, 2] - boxes[i, 0])),
        (y - boxes[i, 1]) * (rows / (boxes[i, 3] - boxes[i, 1])),
    )
