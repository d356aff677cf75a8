"""The canvas: a resized copy of a frame, or a plain background."""

import math

import cv2
import numpy as np

from streamscene.monitor.draw.colours import PANEL
from streamscene.values.frame import Pixels

_MIN_SIDE_PX = 640
_MAX_SIDE_PX = 4096


def legible_size(width: int, height: int) -> tuple[int, int]:
    """The source's size, multiplied where it is too small for text and shrunk where too large to play."""
    side = max(width, height)
    scale = min(math.ceil(_MIN_SIDE_PX / side), _MAX_SIDE_PX / side)
    return max(1, round(width * scale)), max(1, round(height * scale))


def canvas(picture: Pixels | None, width: int, height: int) -> Pixels:
    """A copy of a BGR picture at the given size, or a plain ground where there is none."""
    if picture is None:
        return np.tile(np.array(PANEL, np.uint8), (height, width, 1))
    method = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method), np.uint8)
