"""A wrapper that holds a plugin's source to the contract of the built-in ones."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from time import monotonic, sleep

from streamscene.system.backoff import Backoff
from streamscene.values.errors import FAULTS, StreamsceneError, describe
from streamscene.values.source import (
    DEFAULT_FPS,
    IDLE_PERIOD_S,
    Idle,
    Item,
    Link,
    Moment,
    Sample,
    Source,
    SourceWrapper,
)

MIN_BACKOFF_S, MAX_BACKOFF_S = 0.25, 30.0


class PluginSource(SourceWrapper):
    """Its faults name it and not its URL. A live one that raises is retried with backoff."""

    def __init__(self, scheme: str, make: Callable[[str], Source], url: str) -> None:
        self._scheme, self._url = scheme, url
        self._backoff, self._down = Backoff(MIN_BACKOFF_S, MAX_BACKOFF_S), False
        self._last: tuple[Moment, float] | None = None
        try:
            super().__init__(make(url))
        except FAULTS as error:
            raise StreamsceneError(self._explain(error)) from None

    def read(self) -> Generator[Item, None, None]:
        while True:
            try:
                yield from self._attempt()
                return
            except FAULTS as error:
                reason = self._explain(error)
            if not self.live:
                raise StreamsceneError(reason)
            if not self._down:
                yield Link(False, reason)
            yield from _idle(self._backoff.next())
            self._down = True

    def _attempt(self) -> Generator[Item, None, None]:
        shift = None
        with closing(self._items()) as items:
            for item in items:
                if isinstance(item, Link):
                    self._down = not item.up
                elif isinstance(item, Sample):
                    if self._down:
                        yield Link(True, "connected")
                    frame, time, width, height = item.moment
                    shift = shift or self._shift(frame, time)
                    item = Sample(Moment(frame + shift[0], time + shift[1], width, height), item.values)
                    self._last = item.moment, monotonic()
                    self._down = False
                    self._backoff.reset()
                yield item

    def _shift(self, frame: int, time: float) -> tuple[int, float]:
        """What to add so that numbers and times go on from those before an outage."""
        if not (self.live and self._last):
            return 0, 0.0
        last, seen = self._last
        return last.frame + 1 - frame, last.time + max(monotonic() - seen, 1 / DEFAULT_FPS) - time

    def _explain(self, error: BaseException) -> str:
        return f"source {self._scheme}: {describe(error).replace(self._url, '(its URL)')}"


def _idle(seconds: float) -> Iterator[Idle]:
    until = monotonic() + seconds
    while (left_s := until - monotonic()) > 0:
        sleep(min(left_s, IDLE_PERIOD_S))
        yield Idle()
