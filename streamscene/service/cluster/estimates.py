"""Resource estimates: each camera's peak cost with exponential decay, stored for its next scheduling."""

import json
import logging
import math
import time
from contextlib import suppress
from pathlib import Path

from streamscene.service.workers.scheduler import Cost
from streamscene.system.atomic_file import write_private

FORMAT = 1
DEFAULT_COST = Cost(cores=0.1, megabytes=400)
HEADROOM = 1.25
ACTOR_COST = Cost(cores=0.02, megabytes=60)
HALF_LIFE_S = 86_400
"""A peak decays this slowly, so that a camera that is scheduled at night has room for the rush hour."""
SAVE_PERIOD_S = 60.0

log = logging.getLogger(__name__)


def reservation(peak: Cost | None, cores: float | None) -> Cost:
    """What to ask of Ray. It is in coarse steps, since Ray queues each distinct size apart."""
    cost = DEFAULT_COST
    if peak:
        cost = Cost(
            math.ceil(100 * (HEADROOM * peak.cores + ACTOR_COST.cores)) / 100,
            50 * math.ceil((peak.megabytes + ACTOR_COST.megabytes) / 50),
        )
    cores = cores or cost.cores
    return Cost(cores if cores < 1 else math.ceil(cores), cost.megabytes)  # Ray splits only one core.


class CostEstimates:
    def __init__(self, path: Path | None) -> None:
        self._path, self._save_at = path, 0.0
        self._peaks: dict[str, tuple[Cost, float]] = {}
        if path and path.exists():
            try:
                saved = json.loads(path.read_bytes())
                cameras = saved["cameras"] if saved["v"] == FORMAT else {}
                for name, (cores, megabytes, wall) in cameras.items():
                    self._peaks[name] = Cost(float(cores), float(megabytes)), float(wall)
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                log.error("%s is damaged: the cameras' costs are measured again.", path)

    def record(self, camera: str, cost: Cost) -> None:
        now = time.time()
        peak, recorded = self._peaks.get(camera, (cost, now))
        decay = 0.5 ** (max(0, now - recorded) / HALF_LIFE_S)
        self._peaks[camera] = Cost(*(max(new, decay * old) for new, old in zip(cost, peak, strict=True))), now
        if time.monotonic() >= self._save_at:
            self.save()

    def reservation(self, camera: str, cores: float | None) -> Cost:
        return reservation(self._peaks[camera][0] if camera in self._peaks else None, cores)

    def forget(self, camera: str) -> None:
        self._peaks.pop(camera, None)

    def save(self) -> None:
        self._save_at = time.monotonic() + SAVE_PERIOD_S
        if self._path and self._peaks:
            cameras = {name: [*cost, wall] for name, (cost, wall) in self._peaks.items()}
            with suppress(OSError):  # The journal reports a full disk.
                write_private(self._path, json.dumps({"v": FORMAT, "cameras": cameras}).encode())
