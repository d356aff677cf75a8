"""The figures of `camera.stats`."""

from collections import deque
from collections.abc import Iterable
from time import perf_counter
from typing import Any

PERIOD_S = 1.0
SLOW_PERIODS = 3


class StageTimings:
    """Sums over about a second of stream time."""

    def __init__(self, stages: Iterable[str]) -> None:
        self.spent_s = dict.fromkeys(stages, 0.0)
        self.slow: str | None = None
        """The stage that took most of the last few periods, in each of which frames were dropped."""
        self._slowest: deque[str | None] = deque([None], SLOW_PERIODS)
        self._frames = self._dropped = 0
        self._since: float | None = None
        self._clock = perf_counter()

    def count(self, time: float, dropped: int) -> dict[str, Any] | None:
        """Count a frame, and give the message's data when one is due."""
        report = None
        self._frames += 1
        if self._since is not None:
            if time - self._since < PERIOD_S:
                return None
            self._find_slow(dropped)
            stage_ms = {name: round(1e3 * spent / self._frames, 3) for name, spent in self.spent_s.items()}
            report = {
                "fps": round(self._frames / (time - self._since), 2),
                "processed_fps": round(self._frames / (perf_counter() - self._clock), 2),
                "dropped": dropped,
                "stage_ms": stage_ms,
            }
        self._frames, self._since, self._clock = 0, time, perf_counter()
        self.spent_s.update(dict.fromkeys(self.spent_s, 0.0))
        return report

    def _find_slow(self, dropped: int) -> None:
        half_s = (perf_counter() - self._clock) / 2
        slowest = next((name for name, spent_s in self.spent_s.items() if spent_s > half_s), None)
        self._slowest.append(slowest if dropped > self._dropped else None)
        self._dropped, self.slow = dropped, self._slowest[0] if len(set(self._slowest)) == 1 else None
