"""What the hub tells the page, and asks of it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from streamscene.values.messages import Message

if TYPE_CHECKING:
    from pathlib import Path

    from streamscene.monitor.viewfinder import Picture, Quality


class Listing(NamedTuple):
    """A camera that is to run."""

    name: str
    live: bool
    alerts: frozenset[str]
    """The kinds of event that are its alerts."""
    clip_folder: "Path | None" = None
    """Where its clips go, if not into the state directory."""


class Watcher:
    """This one stands for no page. No method may wait, and all but `show` run on the hub's thread."""

    def expect(self, cameras: Iterable[Listing]) -> None:
        """These are the cameras from now on."""

    def hear(self, messages: list[Message]) -> None: ...

    def ended(self, camera: str, error: str | None) -> None:
        """Its source has no more to give."""

    def wanted(self, camera: str) -> "Quality | None":
        return None

    def show(self, camera: str, picture: "Picture") -> None: ...

    def turn(self) -> list[Message]:
        """The hub's loop is alive. Gives the events that operators have made, for the hub to send."""
        return []
