"""Drawing in the world's coordinates, for what is drawn only once."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streamscene.sources.synthetic.sprites import SHIFT, Sprite, fixed
from streamscene.sources.synthetic.view import Floats, Projection

_FINE_PIXELS = 4_000_000


class Sketch:
    """A transparent canvas over a box of the picture, finer than the picture where that is small."""

    def __init__(self, view: Projection, box: tuple[int, int, int, int] | None = None) -> None:
        left, top, right, bottom = box or (0, 0, view.width, view.height)
        self.view, self._origin = view, (left, top)
        self.factor = int(np.clip(np.sqrt(_FINE_PIXELS / (view.width * view.height)), 1, 3))
        self.canvas = np.zeros(((bottom - top) * self.factor, (right - left) * self.factor, 4), np.uint8)

    def polygon(self, points: ArrayLike, colour: Floats) -> None:
        cv2.fillPoly(self.canvas, [fixed(self._place(points))], (*colour, 255), cv2.LINE_8, SHIFT)

    def line(self, points: ArrayLike, colour: Floats, width_m: float) -> None:
        width = max(1, round(width_m * self.factor * self.view.px_per_m(np.mean(np.asarray(points), axis=0))))
        corners = fixed(self._place(points))
        cv2.polylines(self.canvas, [corners], False, (*colour, 255), width, cv2.LINE_8, SHIFT)

    def ball(self, point: ArrayLike, colour: Floats, radius_m: float) -> None:
        radius = round(radius_m * self.factor * self.view.px_per_m(point) * (1 << SHIFT))
        cv2.circle(self.canvas, fixed(self._place(point)).tolist(), radius, (*colour, 255), -1, 8, SHIFT)

    def sprite(self) -> Sprite:
        return Sprite.shrunk(*self._origin, self.canvas, self.factor)

    def _place(self, points: ArrayLike) -> Floats:
        return (self.view.project(points) - self._origin) * self.factor


def slab(x1: float, y1: float, x2: float, y2: float, z: float = 0.0) -> Floats:
    """A level rectangle."""
    return np.array([(x1, y1, z), (x2, y1, z), (x2, y2, z), (x1, y2, z)], np.float64)


def disc(x: float, y: float, radius: float, z: float = 0.0) -> Floats:
    """A level circle."""
    turn = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return np.column_stack((x + radius * np.cos(turn), y + radius * np.sin(turn), np.full(32, z)))
