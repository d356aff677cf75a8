"""Dividing a background in a process of its own.

On a thread the search would contend with the frame loop for Python's lock, and its memory would stay with the
camera for good. A process runs at a low priority, and leaves nothing behind.
"""

import os
import pickle
import subprocess
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import streamscene as ss
from streamscene_regions.arrays import Floats
from streamscene_regions.calibration import Calibration
from streamscene_regions.chart import Chart

PATIENCE_S = 1800.0
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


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


class Errand:
    """One order, which any thread may call off."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._process: subprocess.Popen[bytes] | None = None
        self._called_off = False

    def run(self) -> Outcome:
        command, pipe = [sys.executable, "-P", "-m", "streamscene_regions.division"], subprocess.PIPE
        # In a group of its own, Ctrl-C does not reach it and look like a failure.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | ONE_THREAD, process_group=0
        ) as self._process:
            if self._called_off:
                self._process.kill()
            try:
                answer, complaint = self._process.communicate(pickle.dumps(self._order), PATIENCE_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
                raise ss.StreamsceneError(f"dividing the background took over {PATIENCE_S:g} s") from None
        if code := self._process.returncode:
            lines = complaint.decode(errors="replace").splitlines() or [f"its process ended with {code}"]
            raise ss.StreamsceneError(f"dividing the background failed: {lines[-1]}")
        outcome: Outcome = pickle.loads(answer)
        return outcome

    def call_off(self) -> None:
        self._called_off = True
        if self._process:
            self._process.kill()
