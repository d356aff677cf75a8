"""Inpainting (thesis 3.4.2), from coarse to fine."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import streamscene as ss
from streamscene_restore import planes
from streamscene_restore.manifold import Manifold
from streamscene_restore.mrf import ConditionalMrf
from streamscene_restore.patches import Floats, gather, grid
from streamscene_restore.prior import Prior

Mask = NDArray[np.bool_]

NOISE_SCHEDULE = (20, 14, 10, 7, 5, 3)
"""Round by round, the noise that a patch is taken to have when its plane is chosen."""
SLACK, STEPS = 0.1, 12
DEPTH_PX, MARGIN = 12, 32
"""Deeper in a hole, the coarser level's answer stands."""
MIN_PIXELS = 1024


def inpaint(image: planes.Image, mask: NDArray[Any], *, prior: Prior | None = None) -> planes.Image:
    """A copy that is filled in where the (h, w) mask is not zero. What was there is never looked at."""
    planes.check(image)
    if mask.shape != image.shape[:2]:
        sizes = ("x".join(map(str, shape[::-1])) for shape in (mask.shape, image.shape[:2]))
        raise ss.StreamsceneError("the mask is {}, and the picture {}: they must be alike".format(*sizes))
    hole, result = mask != 0, image.copy()
    if hole.all():
        raise ss.StreamsceneError("the mask covers the whole picture, so there is nothing to fill it from")
    if hole.any():
        result[hole] = 0
        planes.check_values(result)
        filled = _fill(planes.split(planes.levels_of(result)), hole, prior or Prior.shipped(), 1)
        result[hole] = planes.like(image, planes.join(filled[:, None, hole]))[0]
    return result


def _fill(given: Floats, hole: Mask, prior: Prior, pixel_px: int) -> Floats:
    """`given` is zero in the hole, and is overwritten."""
    if not hole.any():
        return given
    height, width = hole.shape
    if hole.size <= MIN_PIXELS:
        given = prior.base.fill(given, hole, pixel_px)
    else:
        seen = planes.halve((~hole).astype(np.float32))
        smaller = np.array([planes.halve(plane) / np.maximum(seen, 0.25) for plane in given], np.float32)
        for plane, small in zip(given, _fill(smaller, seen == 0, prior, 2 * pixel_px), strict=True):
            np.copyto(plane, cv2.resize(small, None, fx=2, fy=2)[:height, :width], where=hole)
    if min(height, width) >= prior.coarse.side:
        rim = hole & (cv2.dilate((~hole).view(np.uint8), np.ones((2 * DEPTH_PX + 1,) * 2, np.uint8)) > 0)
        for tile in planes.tiles(hole.shape, MARGIN):
            if rim[tile.core].any():
                part = given[:, *tile.wide].copy()
                _sharpen(part, rim[tile.wide], prior.coarse)
                given[:, *tile.core] = part[:, *tile.inner]
    return given


def _sharpen(part: Floats, free: Mask, manifold: Manifold) -> None:
    """Alternate between the patches' planes, which brightness decides, and the pixels given those (3.56)."""
    side, places = manifold.side, np.flatnonzero(free)
    touched = cv2.dilate(free.astype(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0)).ravel() > 0
    for turn, sigma in enumerate(NOISE_SCHEDULE):
        corners = grid(free.shape, side, side // 4, turn)
        corners = corners[touched[corners]]
        patches = gather(part[0], corners, side)
        choices = manifold.choose(patches - patches.mean(1, keepdims=True), sigma**2)
        field = ConditionalMrf(manifold, free.shape[1], corners, choices, SLACK * sigma**2)
        for index, plane in enumerate(part):
            field.solve(plane, places, STEPS // 2 if index else STEPS)
