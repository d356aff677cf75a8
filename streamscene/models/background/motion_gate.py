"""A motion gate by frame differencing, which spares the work on a scene in which nothing happens."""

import cv2
import numpy as np

from streamscene.models.jit import Byte2

STEP = 3
"""In analysed pixels. The smallest blob is wider than this and as high, so it covers a sample."""
CHANGE_LEVELS = 15
"""The change of luma that a new background tolerates."""
MAX_SKIP_S = 0.25


class MotionGate:
    """Holds a sparse sample of each picture against that of an empty one."""

    def __init__(self, luma: Byte2, analysed: tuple[int, int], time: float) -> None:
        self._size = max(1, analysed[1] // STEP), max(1, analysed[0] // STEP)
        self._empty, self._until = self._sample(luma), time + MAX_SKIP_S

    def is_static(self, luma: Byte2, time: float) -> bool:
        """Never for long: the light changes, and an object may differ only in hue."""
        return time < self._until and cv2.norm(self._sample(luma), self._empty, cv2.NORM_INF) <= CHANGE_LEVELS

    def _sample(self, luma: Byte2) -> Byte2:
        return np.asarray(cv2.resize(luma, self._size, interpolation=cv2.INTER_NEAREST), np.uint8)
