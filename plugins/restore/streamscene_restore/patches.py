"""Square patches of a picture, addressed by the flat index of their top left pixel."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


def starts(length: int, side: int, step: int, offset: int = 0) -> Indices:
    """Where patches begin along one axis, so that they reach both ends."""
    last = length - side
    return np.unique(np.r_[0, np.arange(offset % step, last, step), last])


def grid(shape: tuple[int, ...], side: int, step: int, turn: int = 0) -> Indices:
    """Patches that cover a picture. Each `turn` has others, and rows are staggered to break up seams."""
    height, width = shape
    rows = [starts(width, side, step, offset) for offset in range(step)]
    tops = starts(height, side, step, turn)
    corners = [top * width + rows[(turn // 2 + row * (step // 2 | 1)) % step] for row, top in enumerate(tops)]
    return np.concatenate(corners)


def gather(plane: Floats, corners: Indices, side: int) -> Floats:
    """(*corners.shape, side²)."""
    windows = sliding_window_view(plane, (side, side))
    return windows[np.divmod(corners, plane.shape[1])].reshape(*corners.shape, side * side)


def pixels_of(corners: Indices, side: int, width: int) -> Indices:
    """(*corners.shape, side²): the flat index of each pixel."""
    return corners[..., None] + (np.arange(side)[:, None] * width + np.arange(side)).ravel()


def scatter(total: Floats, pixels: Indices, values: Floats) -> None:
    """Add values to the pixels that they belong to."""
    np.add.at(total.reshape(-1), pixels.ravel(), values.ravel())
