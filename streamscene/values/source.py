"""The contract between a source and a pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple


class Moment(NamedTuple):
    """A frame's number, time and size. Every source gives one, with or without pixels."""

    frame: int
    time: float
    """Stream time in seconds. It always rises."""
    width: int
    height: int


class Sample(NamedTuple):
    """One frame's worth of a source."""

    moment: Moment
    values: tuple[object, ...]
    """At most one value of each type that the source gives."""


class Link(NamedTuple):
    """A live source has connected, or has lost its camera."""

    up: bool
    reason: str


class Idle(NamedTuple):
    """Nothing has come for a moment. It gives the caller a turn to stop, checkpoint or serve requests."""


Item = Sample | Link | Idle

IDLE_PERIOD_S = 0.2
DEFAULT_FPS = 25.0


class Source(ABC):
    """A stream of samples. Making one opens no camera: `read` does."""

    name: str
    """The camera's default name: stable, and free of secrets."""
    gives: frozenset[type]
    live: bool = False
    length: int | None = None
    """The number of frames, where it is known beforehand."""
    dropped: int = 0
    """Frames skipped so far to keep up with a live camera."""
    wanted: frozenset[type] = frozenset()
    """The types that some stage asks for. A source may spare itself the making of the others."""

    def want(self, kinds: frozenset[type]) -> None:
        """Called before `read`."""
        self.wanted = kinds

    @abstractmethod
    def read(self) -> Generator[Item, None, None]:
        """Yield the stream. Closing the generator releases whatever it opened."""


class SourceWrapper(Source):
    """A source that passes on another's stream, with changes."""

    def __init__(self, source: Source) -> None:
        self.name, self.live, self.length = source.name, source.live, source.length
        self.gives = frozenset(source.gives)
        self._source = source

    def want(self, kinds: frozenset[type]) -> None:
        self._source.want(kinds & self.gives)

    def _items(self) -> Generator[Item, None, None]:
        with closing(self._source.read()) as items:
            for item in items:
                self.dropped = self._source.dropped
                yield item
