"""A picture as the decoder left it."""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

ANALYSIS_PIXELS = 135_000

# Gain and offset from the full range of 0 to 255 to video range: 16 to 235 for Y, 16 to 240 for U and V.
LUMA_TO_VIDEO_RANGE = 219 / 255, 16.0
CHROMA_TO_VIDEO_RANGE = 224 / 255, 128 * (1 - 224 / 255)


class Frame:
    """An upright picture, held as YUV planes. Nothing is copied or converted until it is asked for."""

    def __init__(
        self,
        luma: Pixels,
        chroma: tuple[Pixels, Pixels] | None,
        to_bgr: Callable[[], Pixels],
        full_range: bool = False,
    ) -> None:
        """The chroma planes may be of any size, and are None for a grey picture."""
        self.luma = luma.view()
        """(height, width), read-only."""
        self.luma.setflags(write=False)
        self.full_range = full_range
        """Whether `luma` runs from 0 to 255, and not from 16 to 235 as in most video."""
        self._chroma = chroma
        self._to_bgr = to_bgr
        self._scaled: dict[int, Pixels] = {}

    @classmethod
    def from_bgr(cls, image: Pixels) -> "Frame":
        """From (height, width, 3)."""
        planes = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
        luma, v, u = (np.asarray(plane, np.uint8) for plane in planes)
        return cls(luma, (u, v), lambda: image, full_range=True)

    @classmethod
    def from_grey(cls, image: Pixels) -> "Frame":
        """From (height, width)."""
        return cls(image, None, lambda: np.dstack((image, image, image)), full_range=True)

    @cached_property
    def bgr(self) -> Pixels:
        """(height, width, 3), read-only because all stages share it."""
        image = self._to_bgr().view()
        image.setflags(write=False)
        return image

    def scaled(self, max_pixels: int = ANALYSIS_PIXELS) -> Pixels:
        """(3, h, w) YUV in video range, shrunk by the least whole factor that fits.

        Stages share it: do not write to it.
        """
        height, width = self.luma.shape
        factor = math.ceil(math.sqrt(height * width / max_pixels))
        if factor not in self._scaled:
            self._scaled[factor] = self._shrink(max(1, width // factor), max(1, height // factor))
        return self._scaled[factor]

    def masked(self, mask: Pixels) -> "Frame":
        """A copy that is black wherever the (height, width) mask is not zero."""
        luma = _blank(self.luma, mask, 0 if self.full_range else 16)
        chroma = None
        if self._chroma:
            u, v = self._chroma
            # A colour sample goes if it touches the mask at all.
            solid = cv2.threshold(mask, 0, 255, cv2.THRESH_BINARY)[1]
            small = np.asarray(cv2.resize(solid, u.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
            chroma = _blank(u, small, 128), _blank(v, small, 128)
        return Frame(luma, chroma, lambda: _blank(self.bgr, mask, 0), self.full_range)

    def _shrink(self, width: int, height: int) -> Pixels:
        picture = np.empty((3, height, width), np.uint8)
        for index, plane in enumerate((self.luma, *(self._chroma or ()))):
            small = _resize(plane, picture[index])
            if self.full_range:
                cv2.convertScaleAbs(small, small, *(CHROMA_TO_VIDEO_RANGE if index else LUMA_TO_VIDEO_RANGE))
        if self._chroma is None:
            picture[1:] = 128
        return picture


def _resize(plane: Pixels, small: Pixels) -> Pixels:
    """OpenCV halves quickly. For other shrinks, picking pixels is twice as fast as blending a few of them."""
    (height, width), step = small.shape, len(plane) // len(small)
    if step != 2 and plane.shape == (step * height, step * width):
        small[:] = plane[step // 2 :: step, step // 2 :: step]
    else:
        picks = len(plane) > height and len(plane) // 2 != height
        interpolation = cv2.INTER_NEAREST_EXACT if picks else cv2.INTER_LINEAR
        cv2.resize(plane, (width, height), small, interpolation=interpolation)
    return small


def bgr_of_scaled(picture: Pixels) -> Pixels:
    """(h, w, 3) BGR from (3, h, w) YUV in video range, as `Frame.scaled` and `Background` hold it."""
    gain, offset = np.transpose([LUMA_TO_VIDEO_RANGE, CHROMA_TO_VIDEO_RANGE, CHROMA_TO_VIDEO_RANGE])
    full = (np.dstack((picture[0], picture[2], picture[1])) - offset) / gain
    return np.asarray(cv2.cvtColor(full.round().clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2BGR), np.uint8)


def _blank(image: Pixels, mask: Pixels, value: int) -> Pixels:
    return np.asarray(cv2.copyTo(np.full(image.shape, value, np.uint8), mask, image.copy()), np.uint8)
