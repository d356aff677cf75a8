"""A worker process as the supervisor holds it, wherever it runs."""

from typing import NamedTuple, Protocol


class Exit(NamedTuple):
    reason: str
    """How the process went, for when it did not say so itself."""
    stage: int = 0
    """The place of the stage that had the frame, counted from 1, or 0 for none."""
    lost: bool = False
    """Whether its machine went, so that its silence was no fault of its own."""


class Link(Protocol):
    """One life of one worker. It carries the channel's bytes, whatever they say."""

    node: str | None
    """The machine that it is on, if that is another."""

    async def open(self) -> None:
        """Start the process. `close` follows, even if this raises."""

    def write(self, data: bytes) -> None:
        """Never blocks. What is written to a process that is gone is dropped."""

    async def read(self) -> bytes:
        """Some bytes, or none once the process is gone."""

    def kill(self) -> None:
        """End the process, and whatever its stages started. `read` then comes to its end."""

    async def close(self) -> Exit:
        """Kill what is left, and let go of everything."""
