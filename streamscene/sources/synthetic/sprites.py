"""Small anti-aliased pictures of single things, and how they go onto a frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene.sources.synthetic.mesh import Polyhedron
from streamscene.sources.synthetic.view import EYE, SUN, Floats, Projection, cast
from streamscene.values.frame import Pixels

SHIFT = 4
"""Bits of sub-pixel precision in OpenCV's drawing."""

_SKY_LIGHT = np.array([0.66, 0.6, 0.56])
_SUN_LIGHT = np.array([0.38, 0.47, 0.53])
_SHADOW_DEPTH = 88
_SHADOW_BLUR_M = 0.1
_SHADOW_SPREAD = np.array([1.08, 1.3, 1, 1, 1])
"""A thing also keeps the sky's light off the ground around it."""
_SMALL_PX = 60
_CAST = np.vstack((np.column_stack((cast(np.eye(3)).T, np.zeros(3))), [0, 0, 0, 1]))

Region = tuple[slice, slice]


class Solid(NamedTuple):
    mesh: Polyhedron
    placement: Floats
    """(4, 5): from the mesh's points to the world."""
    palette: Floats


class Sprite(NamedTuple):
    left: int
    top: int
    colour: Pixels
    """(h, w, 3) BGR, already multiplied by alpha."""
    alpha: Pixels
    """(h, w)"""

    @classmethod
    def shrunk(cls, left: int, top: int, canvas: Pixels, factor: int) -> "Sprite":
        """From a BGRA canvas that is `factor` times as fine as the picture."""
        small = cv2.resize(canvas, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        colour = np.asarray(cv2.cvtColor(small, cv2.COLOR_BGRA2BGR), np.uint8)
        return cls(left, top, colour, np.asarray(cv2.extractChannel(small, 3), np.uint8))

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.alpha.shape[1], self.top + self.alpha.shape[0]

    def trimmed(self) -> "Sprite":
        x, y, width, height = cv2.boundingRect(self.alpha)
        kept = slice(y, y + height), slice(x, x + width)
        return Sprite(self.left + x, self.top + y, self.colour[kept], self.alpha[kept])

    def within(self, left: int, top: int, right: int, bottom: int) -> tuple[Region, Region] | None:
        """What it shares with a box: as a region of the box, and of itself."""
        x1, y1, x2, y2 = self.box
        x1, y1, x2, y2 = max(x1, left), max(y1, top), min(x2, right), min(y2, bottom)
        if x1 >= x2 or y1 >= y2:
            return None
        theirs = slice(y1 - top, y2 - top), slice(x1 - left, x2 - left)
        return theirs, (slice(y1 - self.top, y2 - self.top), slice(x1 - self.left, x2 - self.left))

    def hide_behind(self, other: "Sprite") -> None:
        if shared := other.within(*self.box):
            own, theirs = shared
            darken(self.colour[own], other.alpha[theirs])
            darken(self.alpha[own], other.alpha[theirs])

    def paste(self, picture: Pixels) -> None:
        if shared := self.within(0, 0, picture.shape[1], picture.shape[0]):
            target, own = picture[shared[0]], shared[1]
            darken(target, self.alpha[own])
            cv2.add(target, self.colour[own], target)


def darken(image: Pixels, amount: Pixels) -> None:
    """Scale an image in place, down to black where the amount is 255."""
    keep = cv2.bitwise_not(amount)
    cv2.multiply(image, cv2.cvtColor(keep, cv2.COLOR_GRAY2BGR) if image.ndim == 3 else keep, image, 1 / 255)


def fixed(points: Floats) -> NDArray[np.int32]:
    """Pixel coordinates as OpenCV draws them: in fixed point, with whole numbers at pixels' middles."""
    return ((points - 0.5) * (1 << SHIFT)).astype(np.int32, order="C")


def light(normals: Floats) -> Floats:
    """(..., 3): how much of each colour channel a surface shows."""
    return np.asarray(_SKY_LIGHT + np.maximum(normals @ SUN, 0)[..., None] * _SUN_LIGHT)


def shaded(view: Projection, solids: Sequence[Solid], *, cropped: bool = False) -> Sprite:
    """One picture of solids that come from back to front. Cropped, it ends just outside the view."""
    pixels = [_project(view.matrix @ solid.placement, solid.mesh.points) for solid in solids]
    left, top, width, height = _bounds(np.vstack(pixels), 1, view if cropped else None)
    factor = 3 if max(width, height) < _SMALL_PX else 2
    canvas = np.zeros((height * factor, width * factor, 4), np.uint8)
    for solid, points in zip(solids, pixels, strict=True):
        _fill(canvas, solid, fixed((points - (left, top)) * factor))
    return Sprite.shrunk(left, top, canvas, factor)


def _fill(canvas: Pixels, solid: Solid, corners: NDArray[np.int32]) -> None:
    mesh, placement, palette = solid
    turn = placement[:3, :3] / placement[2, 2]
    eye = (EYE - placement[:3, 3]) @ turn / placement[2, 2]
    order = np.lexsort((mesh.anchors[:, :2] @ eye[:2], mesh.anchors[:, 2]))
    order = order[(mesh.normals @ eye > mesh.offsets)[order]]
    colours = palette[mesh.paints[order]] * light(mesh.normals[order] @ turn.T)
    for face, (blue, green, red) in zip(order.tolist(), colours.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, corners[mesh.spans[face]], (blue, green, red, 255), cv2.LINE_8, SHIFT)


def shadow(view: Projection, solid: Solid, *, cropped: bool = False) -> Sprite:
    mesh, placement, _ = solid
    pixels = _project(view.matrix @ _CAST @ (placement * _SHADOW_SPREAD), mesh.outline)
    blur = 1 + round(_SHADOW_BLUR_M * view.px_per_m(placement[:3, 3]))
    left, top, width, height = _bounds(pixels, blur + 1, view if cropped else None)
    alpha = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(alpha, cv2.convexHull(fixed(pixels - (left, top))), _SHADOW_DEPTH, cv2.LINE_AA, SHIFT)
    cv2.blur(alpha, (2 * blur - 1, 2 * blur - 1), alpha)
    return Sprite(left, top, np.zeros((height, width, 3), np.uint8), alpha)


def _project(matrix: Floats, points: Floats) -> Floats:
    image: Floats = matrix @ points.T
    pixels: Floats = image[:2] / image[2]
    return pixels.T


def _bounds(pixels: Floats, margin: int, crop: Projection | None) -> tuple[int, int, int, int]:
    if crop:
        pixels = pixels.clip(0, (crop.width, crop.height))
    left, top = (math.floor(value) - margin for value in pixels.min(axis=0).tolist())
    right, bottom = (math.ceil(value) + margin for value in pixels.max(axis=0).tolist())
    return left, top, right - left, bottom - top
