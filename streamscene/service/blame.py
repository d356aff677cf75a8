"""Which stage is at fault when a camera's process hangs or crashes."""

import time
from collections.abc import Sequence

from streamscene.pipeline import wiring
from streamscene.pipeline.wiring import Wired

STRIKES, STRIKES_WITHIN_S = 3, 600.0


class Blame:
    def __init__(self, stages: Sequence[Wired]) -> None:
        self.left_out: list[str] = []
        """The stages that keep ending the process, and that the others can do without."""
        self._stages = stages
        self._strikes: list[tuple[str, float]] = []

    def culprit(self, place: int) -> tuple[str, int] | None:
        """The name of the stage that a process ended in, and how often that has happened of late."""
        now = time.monotonic()
        if not 0 < place <= len(self._stages):
            return None
        name = self._stages[place - 1].name
        self._strikes = [each for each in self._strikes if now - each[1] < STRIKES_WITHIN_S] + [(name, now)]
        count = sum(each == name for each, _ in self._strikes)
        if count >= STRIKES and wiring.can_spare(self._stages, {name, *self.left_out}):
            self.left_out.append(name)
        return name, count
