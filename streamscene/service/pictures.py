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


class PrivacyMask:
    """Blanks areas before any stage sees them, so that no picture or saved state can hold them."""

    def __init__(self, polygons: Sequence[Sequence[tuple[float, float]]]) -> None:
        """Corners are fractions of the picture, and so stay in place when its size changes."""
        self._polygons = [np.array(polygon) for polygon in polygons]
        self._drawn: Pixels = np.zeros((0, 0), np.uint8)

    def apply(self, sample: Sample) -> Sample:
        kept = (value for value in sample.values if not isinstance(value, Packets))
        return Sample(sample.moment, tuple(map(self._blank, kept)))

    def draw(self, height: int, width: int) -> Pixels:
        mask = np.zeros((height, width), np.uint8)
        for polygon in self._polygons:  # One at a time, or their overlaps would cancel.
            cv2.fillPoly(mask, [np.rint(polygon * (width, height)).astype(np.int32)], (255,))
        return mask

    def _blank(self, value: object) -> object:
        if not isinstance(value, Frame):
            return value
        if self._drawn.shape != value.luma.shape:
            self._drawn = self.draw(*value.luma.shape)
        return value.masked(self._drawn)


class MaskedSource(SourceWrapper):
    """A source behind a privacy mask. It gives no packets, since they hold the whole picture."""

    def __init__(self, source: Source, mask: PrivacyMask) -> None:
        super().__init__(source)
        self.gives -= {Packets}
        self._mask = mask

    def read(self) -> Generator[Item, None, None]:
        with closing(self._items()) as items:
            for item in items:
                yield self._mask.apply(item) if isinstance(item, Sample) else item


def background(learned: Background, mask: PrivacyMask | None) -> Pixels:
    """It may have been learned before the mask was set."""
    picture = bgr_of_scaled(learned.picture)
    if mask:
        picture[mask.draw(*picture.shape[:2]) > 0] = 0
    return picture


def to_jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def from_jpeg(content: bytes, size: tuple[int, int]) -> Pixels:
    picture = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), np.uint8)
