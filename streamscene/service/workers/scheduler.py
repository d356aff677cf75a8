"""Scheduling: which machine a camera's worker runs on, and what it costs there."""

import resource
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from streamscene.service.specs import CameraSpec
from streamscene.service.workers.transport import LocalTransport, Transport

if TYPE_CHECKING:  # It loads FFmpeg, of which a cluster's node process has no need.
    from streamscene.service.camera import Camera

MIN_MEASUREMENT_S = 5.0
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024

Assignment = tuple[Transport, CameraSpec]
"""The way to a worker, and the camera's spec as adapted to its machine."""


class Cost(NamedTuple):
    cores: float
    megabytes: float


class Scheduler:
    """This one runs every worker on this machine."""

    def check(self, camera: "Camera") -> None:
        """Raise for a camera that could never be scheduled."""

    async def schedule(self, camera: "Camera", on_wait: Callable[[str], None]) -> Assignment:
        """Reserve a machine for one run. `on_wait` gets the reason for a delay."""
        return LocalTransport(), camera.spec

    def record_cost(self, camera: str, cost: Cost) -> None: ...


class CostMeter:
    """Measures the CPU use and peak memory of this process."""

    def __init__(self) -> None:
        self._since: tuple[float, float] | None = None

    def read(self) -> Cost | None:
        """The cost since the last reading. The first call only starts the clock, so start-up is left out."""
        now, spent_s = time.monotonic(), time.process_time()
        since = self._since = self._since or (now, spent_s)
        if now - since[0] < MIN_MEASUREMENT_S:
            return None
        self._since = now, spent_s
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_BYTES
        return Cost((spent_s - since[1]) / (now - since[0]), peak / 1e6)
