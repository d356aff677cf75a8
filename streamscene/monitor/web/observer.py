"""What the hub tells the page, and asks of it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from streamscene.values.messages import Message

if TYPE_CHECKING:
    from pathlib import Path

    from streamscene.monitor.preview import Preview, Quality


class CameraInfo(NamedTuple):
    """A camera that is to run."""

    name: str
    live: bool
    alerts: frozenset[str]
    """The kinds of event that are its alerts."""
    clip_folder: "Path | None" = None
    """Where its clips go, if not into the state directory."""


class HubObserver:
    """This one stands for no page. No method may wait, and all but `on_preview` run on the hub's thread."""

    def set_cameras(self, cameras: Iterable[CameraInfo]) -> None:
        """These are the cameras from now on."""

    def on_messages(self, messages: list[Message]) -> None: ...

    def on_source_ended(self, camera: str, error: str | None) -> None:
        """Its source has no more to give."""

    def preview_quality(self, camera: str) -> "Quality | None":
        return None

    def on_preview(self, camera: str, picture: "Preview") -> None: ...

    def poll_events(self) -> list[Message]:
        """The hub's loop is alive. Gives the events that operators have made, for the hub to send."""
        return []
