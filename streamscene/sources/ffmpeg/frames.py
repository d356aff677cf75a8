"""From a decoder's picture to a Frame, zero-copy where it is upright 8-bit planar YUV."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from streamscene.values.frame import Frame, Pixels
from streamscene.values.source import Moment, Sample

PLANAR = frozenset(f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (410, 411, 420, 422, 440, 444))
FULL_RANGE = int(ColorRange.JPEG)
UINT8 = np.dtype(np.uint8)
OPENCV_FLIPS = {(False, False): None, (True, False): 1, (False, True): 0, (True, True): -1}


class Orientation(NamedTuple):
    """What makes a picture upright: quarter turns and mirrorings."""

    transpose: bool
    flip: int | None

    @classmethod
    def of(cls, picture: VideoFrame) -> "Orientation | None":
        """The display matrix takes (x, y) to (a x + c y, b x + d y)."""
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return None
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32, 5).tolist()
        transpose = abs(b) > abs(a)
        flip = OPENCV_FLIPS[(c < 0, b < 0) if transpose else (a < 0, d < 0)]
        return cls(transpose, flip) if transpose or flip is not None else None

    def apply(self, image: Pixels) -> Pixels:
        turned = cv2.transpose(image) if self.transpose else image
        return np.asarray(turned if self.flip is None else cv2.flip(turned, self.flip), np.uint8)


class SampleMaker:
    """Makes the samples of one stream. Its first picture says which way is up."""

    def __init__(self) -> None:
        self._started = False
        self._turn: Orientation | None = None

    def sample(self, picture: VideoFrame, number: int, time: float) -> Sample:
        if not self._started:
            self._started, self._turn = True, Orientation.of(picture)
        layout, turn = picture.format.name, self._turn
        if layout in PLANAR:
            planes, full_range = picture.planes, picture.color_range == FULL_RANGE or layout[3] == "j"
        else:
            converted = picture.reformat(
                format="yuv420p", dst_colorspace="ITU601", dst_color_range=ColorRange.MPEG, threads=1
            )
            planes, full_range = converted.planes, False
        views = map(plane_view, planes)
        luma, u, v = map(turn.apply, views) if turn else views
        height, width = luma.shape
        frame = Frame(luma, (u, v), partial(_bgr, picture, turn), full_range)
        return Sample(Moment(number, time, width, height), (frame,))


def plane_view(plane: VideoPlane) -> Pixels:
    """Rows are padded, and run from the bottom up where their step is negative."""
    step, height = plane.line_size, plane.height
    start = (1 - height) * step if step < 0 else 0
    return np.ndarray((height, plane.width), UINT8, plane, start, (step, 1))  # type: ignore[arg-type]


def _bgr(picture: VideoFrame, turn: Orientation | None) -> Pixels:
    image = np.ascontiguousarray(picture.reformat(format="bgr24", threads=1).to_ndarray(), np.uint8)
    return turn.apply(image) if turn else image
