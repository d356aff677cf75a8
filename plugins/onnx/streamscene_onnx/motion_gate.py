"""A motion gate by frame differencing, over the watched part of the picture."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import streamscene as ss

Cells = NDArray[Any]
"""(3, rows, columns): the mean Y, U and V of each cell."""

# Cells of the analysis picture. Their means calm the noise, and are still finer than what a model can find.
CELL_PX = 4
CHANGE_LEVELS = 8


class MotionGate:
    def __init__(self, frame: ss.Frame, ignore: Sequence[Sequence[tuple[float, float]]]) -> None:
        _, height, width = frame.scaled().shape
        self._grid = max(1, width // CELL_PX), max(1, height // CELL_PX)
        self._extent = frame.luma.shape[::-1]
        self._ignored = [np.array(polygon, np.float32) for polygon in ignore]
        self._watched = np.ones(self._grid[::-1], np.uint8)
        for polygon in self._ignored:
            cv2.fillPoly(self._watched, [(polygon * self._grid).astype(np.int32)], (0,))

    def cells(self, frame: ss.Frame) -> Cells:
        planes = [cv2.resize(each, self._grid, interpolation=cv2.INTER_AREA) for each in frame.scaled()]
        return np.stack(planes)

    def changed(self, before: Cells, after: Cells) -> bool:
        return any(
            cv2.norm(old, new, cv2.NORM_INF, self._watched) > CHANGE_LEVELS
            for old, new in zip(before, after, strict=True)
        )

    def within(self, found: ss.Detections) -> ss.Detections:
        """Without the boxes whose centres lie in an ignored area."""
        centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2 / self._extent
        watched = [
            all(cv2.pointPolygonTest(polygon, centre, False) < 0 for polygon in self._ignored)
            for centre in centres.tolist()
        ]
        keep, labels = np.array(watched, bool), found.labels and list(compress(found.labels, watched))
        return ss.Detections(found.boxes[keep], found.scores[keep], labels)
