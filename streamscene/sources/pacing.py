"""Real-time playback: any source, paced by its own timestamps."""

import math
from collections.abc import Generator
from contextlib import closing
from time import monotonic, sleep

from streamscene.values.source import IDLE_PERIOD_S, Idle, Item, Sample, SourceWrapper

MAX_LAG_S = 0.5


class Schedule:
    """Ties stream time to the wall clock. After a long lag it starts anew, and does not catch up."""

    def __init__(self) -> None:
        self._origin = -math.inf

    def wait_s(self, time: float) -> float:
        now = monotonic()
        if now > self._origin + time + MAX_LAG_S:
            self._origin = now - time
        return max(0.0, self._origin + time - now)


class Paced(SourceWrapper):
    """Holds each sample until its time has come. It drops none, so the results are those of a fast run."""

    def read(self) -> Generator[Item, None, None]:
        schedule = Schedule()
        with closing(self._items()) as items:
            for item in items:
                if isinstance(item, Sample):
                    while (wait_s := schedule.wait_s(item.moment.time)) > IDLE_PERIOD_S:
                        sleep(IDLE_PERIOD_S)
                        yield Idle()
                    sleep(wait_s)
                yield item
