"""The observer interface through which the hub informs the page."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from streamscene.values.attachments import Attachment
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
    attachments: Mapping[str, Attachment] = {}
    """By kind of event, as the stages declare them."""
    folders: Mapping[str, "Path"] = {}
    """By kind of event: where its files go, if not into the state directory."""


class HubObserver:
    """The default does nothing. No method may block, and all but `on_preview` run on the hub's thread."""

    def set_cameras(self, cameras: Iterable[CameraInfo]) -> None:
        """These are the cameras from now on."""

    def on_messages(self, messages: list[Message]) -> None: ...

    def on_source_ended(self, camera: str, error: str | None) -> None:
        """The camera's source has ended."""

    def preview_quality(self, camera: str) -> "Quality | None":
        return None

    def on_preview(self, camera: str, picture: "Preview") -> None: ...

    def poll_events(self) -> list[Message]:
        """Return the operators' events for the hub to send. Each call also shows that the hub is alive."""
        return []
