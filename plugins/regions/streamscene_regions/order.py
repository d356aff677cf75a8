"""What the stage asks of the process that divides a background, and what it gets."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene_regions.arrays import Floats
from streamscene_regions.calibration import Calibration
from streamscene_regions.chart import Chart


class Order(NamedTuple):
    bgr: NDArray[np.uint8]
    size: tuple[int, int]
    """Of the source."""
    chart: Chart
    superpixels: int
    min_share: float
    calibration: Calibration | None


class Outcome(NamedTuple):
    found: dict[str, Any]
    """The data of `regions.found`."""
    landmarks: Floats


def carry_out(order: Order) -> Outcome:
    from streamscene_regions.division import divide  # Slow to import, so only in that process.

    return divide(order)
