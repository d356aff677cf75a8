"""Drawing primitives: anti-aliased lines, arrows and labels, scaled to the picture's size."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamscene.monitor.draw.colours import BLACK, PANEL, Colour
from streamscene.values.frame import Pixels

Floats = NDArray[np.float64]
Box = tuple[float, float, float, float]

TEXT = 12.0
"""The usual text size, in units."""
LABEL_HEIGHT = 17.0
"""The height of a label, in units."""

_SHIFT = 4
_MAX_COORDINATE_PX = 30_000
"""OpenCV's fixed point overflows on coordinates much beyond this."""
_USUAL_DIAGONAL_PX = 960
_MAX_CHARACTERS = 200


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")


class Painter:
    """Places are in pixels. Widths and sizes are in units, of which one is a pixel at 768x576."""

    def __init__(self, picture: Pixels, unit: float | None = None) -> None:
        self.picture = picture
        self.height, self.width = picture.shape[:2]
        self.unit = unit or (math.hypot(self.width, self.height) / _USUAL_DIAGONAL_PX) ** 0.7

    @contextmanager
    def translucent(self, opacity: float) -> Iterator[None]:
        below = self.picture.copy()
        yield
        cv2.addWeighted(self.picture, opacity, below, 1 - opacity, 0, self.picture)

    @contextmanager
    def behind(self, boxes: Iterable[Box]) -> Iterator[None]:
        """What is drawn meanwhile leaves these boxes untouched."""
        covered = [(pixels, pixels.copy()) for pixels in map(self.region, boxes)]
        yield
        for pixels, before in covered:
            pixels[:] = before

    def lines(self, lines: Sequence[ArrayLike], colour: Colour, width: float = 1.0) -> None:
        thickness = max(1, round(width * self.unit))
        cv2.polylines(self.picture, list(map(_fixed, lines)), False, colour, thickness, cv2.LINE_AA, _SHIFT)

    def dashes(self, line: ArrayLike, colour: Colour, width: float = 1.0) -> None:
        pieces = []
        for start, end in pairwise(np.clip(line, -_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)):
            count = 1 + int(math.dist(start, end) / (8 * self.unit))
            pieces += list(np.linspace(start, end, 2 * count).reshape(count, 2, 2))
        self.lines(pieces, colour, width)

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.picture, [_fixed(corners)], colour, cv2.LINE_AA, _SHIFT)

    def dot(self, centre: ArrayLike, colour: Colour, radius: float) -> None:
        size = round(radius * self.unit * (1 << _SHIFT))
        cv2.circle(self.picture, _fixed(centre).tolist(), size, colour, -1, cv2.LINE_AA, _SHIFT)

    def arrowhead(self, tail: Floats, tip: Floats, colour: Colour, size: float) -> None:
        """A head about `tip` that points away from `tail`."""
        if length := math.dist(tail, tip):
            dx, dy = (tip - tail) * size * self.unit / length
            shape = np.array([(0.6, 0), (-0.6, 0.5), (-0.3, 0), (-0.6, -0.5)])
            self.polygon(tip + shape @ np.array([[dx, dy], [-dy, dx]]), colour)

    def region(self, box: Box) -> Pixels:
        """The pixels in a box, as a view."""
        left, top, right, bottom = (max(0, round(side)) for side in box)
        return self.picture[top:bottom, left:right]

    def fill(self, box: Box, colour: Colour, opacity: float = 1.0) -> None:
        if (pixels := self.region(box)).size:
            tint = np.column_stack((np.eye(3) * (1 - opacity), np.multiply(colour, opacity)))
            cv2.transform(pixels, tint, pixels)

    def outline(self, box: Box, colour: Colour, width: float) -> None:
        left, top, right, bottom = box
        inset = max(1, round(width * self.unit))
        self.fill((left, top, right, round(top) + inset), colour)
        self.fill((left, round(bottom) - inset, right, bottom), colour)
        self.fill((left, top, round(left) + inset, bottom), colour)
        self.fill((round(right) - inset, top, right, bottom), colour)

    def text_width(self, text: str, size: float = TEXT) -> int:
        return cv2.getTextSize((0, 0), printable(text), (0, 0), _font(), round(size * self.unit), 500)[2]

    def shortened(self, text: str, width_px: float, size: float = TEXT) -> str:
        """The text, cut with an ellipsis where it is too wide."""
        kept = text = text[:_MAX_CHARACTERS]
        while kept and self.text_width(text, size) > width_px:
            kept = kept[:-1]
            text = kept + "…"
        return text

    def text(
        self, text: str, x: float, y: float, colour: Colour, size: float = TEXT, align: float = 0
    ) -> None:
        """`y` is the middle of the line. `x` is its left end at `align` 0, and its right end at 1."""
        left = x - align * self.text_width(text, size) if align else x
        origin = round(left), round(y + 0.36 * size * self.unit)
        cv2.putText(self.picture, printable(text), origin, colour, _font(), round(size * self.unit), 500)

    def label_box(self, text: str, left: float, top: float) -> Box:
        """Where a label goes: moved into the picture if need be."""
        width, height = self.text_width(text) + 9 * self.unit, LABEL_HEIGHT * self.unit
        left, top = max(0, min(left, self.width - width)), max(0, min(top, self.height - height))
        return left, top, left + width, top + height

    def label(self, text: str, box: Box, colour: Colour, text_colour: Colour = BLACK) -> None:
        left, top, right, bottom = box
        cut = 2 * self.unit
        xs = [left + cut, right - cut, right, right, right - cut, left + cut, left, left]
        ys = [top, top, top + cut, bottom - cut, bottom, bottom, bottom - cut, top + cut]
        self.polygon(np.column_stack((xs, ys)), colour)
        self.text(text, left + 4.5 * self.unit, (top + bottom) / 2, text_colour)


def canvas(picture: Pixels | None, width: int, height: int) -> Pixels:
    """A copy of a BGR picture at the given size, or a plain ground where there is none."""
    if picture is None:
        return np.tile(np.array(PANEL, np.uint8), (height, width, 1))
    method = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method), np.uint8)


def _fixed(points: ArrayLike) -> NDArray[np.int32]:
    inside: Floats = np.clip(np.asarray(points, np.float64) - 0.5, -_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
    return (inside * (1 << _SHIFT)).astype(np.int32, order="C")


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_MAX_CHARACTERS])
