"""The privacy mask, and the JPEG coding of stored pictures."""

from collections.abc import Generator, Sequence
from contextlib import closing

import cv2
import numpy as np

from streamscene.values.detections import Background
from streamscene.values.frame import Frame, Pixels, bgr_of_scaled
from streamscene.values.packets import Packets
from streamscene.values.source import Item, Sample, Source, SourceWrapper

JPEG_QUALITY = 85

Polygons = Sequence[Sequence[tuple[float, float]]]
"""Corners are fractions of the picture, and so stay in place when its size changes."""


class MaskedSource(SourceWrapper):
    """Blanks areas before any stage sees them, so that no picture or saved state can hold them.

    It gives no packets, since they hold the whole picture.
    """

    def __init__(self, source: Source, polygons: Polygons) -> None:
        super().__init__(source)
        self.gives -= {Packets}
        self._polygons = polygons
        self._mask: Pixels = np.zeros((0, 0), np.uint8)

    def read(self) -> Generator[Item, None, None]:
        with closing(self._items()) as items:
            for item in items:
                if isinstance(item, Sample):
                    kept = (value for value in item.values if not isinstance(value, Packets))
                    item = Sample(item.moment, tuple(map(self._blank, kept)))
                yield item

    def _blank(self, value: object) -> object:
        if not isinstance(value, Frame):
            return value
        if self._mask.shape != value.luma.shape:
            self._mask = _draw_mask(self._polygons, *value.luma.shape)
        return value.masked(self._mask)


def _draw_mask(polygons: Polygons, height: int, width: int) -> Pixels:
    mask = np.zeros((height, width), np.uint8)
    for polygon in polygons:  # One at a time, or their overlaps would cancel.
        cv2.fillPoly(mask, [np.rint(np.array(polygon) * (width, height)).astype(np.int32)], (255,))
    return mask


def background(learned: Background, privacy: Polygons) -> Pixels:
    """It may have been learned before the mask was set."""
    picture = bgr_of_scaled(learned.picture)
    picture[_draw_mask(privacy, *picture.shape[:2]) > 0] = 0
    return picture


def to_jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def from_jpeg(content: bytes, size: tuple[int, int]) -> Pixels:
    picture = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), np.uint8)
