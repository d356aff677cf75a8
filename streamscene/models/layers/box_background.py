"""Running-average background subtraction, learned outside the boxes, for a detector that gives no mask."""

import numpy as np

from streamscene.models.jit import Byte2, Byte3, Float2, kernel, subkernel

BACKGROUND, FOREGROUND, STILL, CHANGED = range(4)
"""The last two are for a pixel that has always been under a box, against its recent colour."""

REFRESH_PERIOD_S = 0.25
MARGIN = 0.15
"""Of a box's size, on each side: limbs and bags reach beyond a detector's box."""
CONTRAST = 20
"""The luma difference plus twice the chroma differences, above which a pixel is foreground."""


class BoxBackground:
    """The recent colour of each pixel while no box was on it."""

    def __init__(self, picture: Byte3) -> None:
        self.colour = picture.copy()
        self.known = np.zeros(picture.shape[1:], np.uint8)
        self._refreshed = -np.inf

    def due(self, time_s: float) -> bool:
        return time_s - self._refreshed >= REFRESH_PERIOD_S

    def foreground(self, picture: Byte3, boxes: Float2, time_s: float) -> Byte2:
        """Learn from the picture, and classify its pixels inside the boxes, which are in its own pixels."""
        mask = np.zeros_like(self.known)
        _classify(self.colour, self.known, picture, boxes, mask)
        if self.due(time_s):
            self._refreshed = time_s
            _refresh(self.colour, self.known, picture, boxes)
        return mask


@subkernel
def _span(low: float, high: float, margin: float, size: int) -> tuple[int, int]:
    extra = margin * (high - low) + 1.0
    return int(min(max(low - extra, 0.0), size)), int(min(max(high + extra + 1.0, 0.0), size))


@kernel
def _refresh(colour: Byte3, known: Byte2, picture: Byte3, boxes: Float2) -> None:
    height, width = known.shape
    covered = np.zeros((height, width), np.uint8)
    for i in range(len(boxes)):
        left, right = _span(boxes[i, 0], boxes[i, 2], MARGIN, width)
        top, bottom = _span(boxes[i, 1], boxes[i, 3], MARGIN, height)
        for y in range(top, bottom):
            for x in range(left, right):
                covered[y, x] = 1
    for y in range(height):
        for plane in range(3):
            for x in range(width):
                old, new = colour[plane, y, x], picture[plane, y, x]
                blend = old if covered[y, x] else np.uint8((old + new + 1) >> 1)
                colour[plane, y, x] = blend if known[y, x] else new
        for x in range(width):
            known[y, x] |= 1 - covered[y, x]


@kernel
def _classify(colour: Byte3, known: Byte2, picture: Byte3, boxes: Float2, mask: Byte2) -> None:
    height, width = known.shape
    for i in range(len(boxes)):
        left, right = _span(boxes[i, 0], boxes[i, 2], 0.0, width)
        top, bottom = _span(boxes[i, 1], boxes[i, 3], 0.0, height)
        # Unsigned indices need no test for counting from the end.
        for y in range(np.uint64(top), np.uint64(bottom)):
            for x in range(np.uint64(left), np.uint64(right)):
                contrast = (
                    abs(np.int32(picture[0, y, x]) - np.int32(colour[0, y, x]))
                    + 2 * abs(np.int32(picture[1, y, x]) - np.int32(colour[1, y, x]))
                    + 2 * abs(np.int32(picture[2, y, x]) - np.int32(colour[2, y, x]))
                )
                mask[y, x] = (BACKGROUND if known[y, x] else STILL) + (contrast > CONTRAST)
