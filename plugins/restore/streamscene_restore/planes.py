"""Conversion between pictures and opponent colour planes of 0 to 255, and tiling."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

import streamscene as ss
from streamscene_restore.patches import Floats

Image = NDArray[Any]
"""(h, w) or (h, w, 3), BGR or RGB: uint8, uint16, or floats from 0 to 1."""
Window = tuple[slice, slice]

MAX_PIXELS = 25_000_000
TILE = 512
# Brightness and two colour differences. White noise stays white, at 1/√3 of its level in each.
OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[9], [6], [18]])).astype(np.float32)


def check(image: Image) -> None:
    if image.shape[2:] not in ((), (3,)) or image.ndim < 2 or not image.size:
        raise ss.StreamsceneError(f"a picture must have the shape (h, w) or (h, w, 3), not {image.shape}")
    if image.dtype not in (np.uint8, np.uint16, np.float32, np.float64):
        raise ss.StreamsceneError(
            f"a picture must be of uint8, uint16 or floats from 0 to 1, not {image.dtype}"
        )
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise ss.StreamsceneError(f"the picture is too large: the limit is {MAX_PIXELS / 1e6:g} megapixels")


def check_values(values: Image) -> None:
    if values.dtype.kind == "f" and not (np.abs(values) < 16).all():  # Noise may reach beyond 0 and 1.
        raise ss.StreamsceneError("a picture of floats must be on a scale of 0 to 1, and hold no NaN")


def is_grey_in_colour(image: Image) -> bool:
    return image.ndim == 3 and all(np.array_equal(image[..., 0], image[..., each]) for each in (1, 2))


def levels_of(image: Image) -> Floats:
    """(h, w, channels), from 0 to 255."""
    return np.asarray(np.multiply(np.atleast_3d(image), 255 / _white(image), dtype=np.float32))


def like(image: Image, levels: Floats) -> Image:
    """Levels in the depth and channels of `image`."""
    scaled = levels.clip(0, 255).reshape(levels.shape[: image.ndim]) * (_white(image) / 255)
    return np.asarray(scaled if image.dtype.kind == "f" else scaled.round(), image.dtype)


def split(levels: Floats) -> Floats:
    """(channels, h, w), brightness first."""
    return np.ascontiguousarray(np.moveaxis(levels @ OPPONENTS.T if levels.shape[2] == 3 else levels, 2, 0))


def join(planes: Floats) -> Floats:
    levels = np.moveaxis(planes, 0, 2)
    return np.asarray(levels @ (3 * OPPONENTS) if len(planes) == 3 else levels, np.float32)


def halve(plane: Floats) -> Floats:
    even = np.pad(plane, [(0, length % 2) for length in plane.shape], "edge")
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _white(image: Image) -> int:
    return 1 if image.dtype.kind == "f" else int(np.iinfo(image.dtype).max)


class Tile(NamedTuple):
    wide: Window
    """In the picture, with its margin."""
    core: Window
    """In the picture."""
    inner: Window
    """The core's place in the wide window."""


def tiles(shape: tuple[int, ...], margin: int) -> Iterator[Tile]:
    def cuts(length: int) -> Iterator[tuple[slice, slice, slice]]:
        for start, stop in pairwise(np.linspace(0, length, -(-length // TILE) + 1).astype(int).tolist()):
            first = max(0, start - margin)
            yield slice(first, stop + margin), slice(start, stop), slice(start - first, stop - first)

    for rows, columns in product(cuts(shape[0]), cuts(shape[1])):
        yield Tile(*zip(rows, columns, strict=True))
