"""What a camera takes of its machine."""

import resource
import sys
import time
from typing import NamedTuple

SHORTEST_S = 5.0
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cores: float
    megabytes: float


class Meter:
    """Measures the process that it is in."""

    def __init__(self) -> None:
        self._since: tuple[float, float] | None = None

    def read(self) -> Cost | None:
        """The cost since the last reading. The first call only starts the clock, so starting is left out."""
        now, spent_s = time.monotonic(), time.process_time()
        since = self._since = self._since or (now, spent_s)
        if now - since[0] < SHORTEST_S:
            return None
        self._since = now, spent_s
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_BYTES
        return Cost((spent_s - since[1]) / (now - since[0]), peak / 1e6)
