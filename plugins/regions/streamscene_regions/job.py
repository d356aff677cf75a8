"""The segmentation job that the stage runs in a subprocess: its arguments and its result."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene_regions.arrays import Floats
from streamscene_regions.calibration import Calibration
from streamscene_regions.state import RegionsState


class SegmentationJob(NamedTuple):
    bgr: NDArray[np.uint8]
    size: tuple[int, int]
    """Of the source."""
    state: RegionsState
    superpixels: int
    min_share: float
    calibration: Calibration | None


class JobResult(NamedTuple):
    found: dict[str, Any]
    """The data of `regions.found`."""
    landmarks: Floats
