"""The running site as the page knows it: the meeting point of the hub's thread and the page's."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from streamscene.bus.journal import Journal
from streamscene.monitor.preview import Preview, Quality
from streamscene.monitor.web.health import Health
from streamscene.monitor.web.observer import CameraInfo, HubObserver
from streamscene.values.messages import Message

STUCK_S = 15.0
MOST_NEWS = 100_000


class CheckpointSummary(NamedTuple):
    """What a camera's last checkpoint has for the page."""

    field: dict[str, Any] | None = None
    tracks: int | None = None
    """How many its alerts are judged by, or None if it learns no flows."""
    doubted: bool = False
    background: bytes | None = None


class StateDirectory(Protocol):
    """The state directory. Its methods may wait."""

    folder: Path
    journal_path: Path

    def snapshot(self, seq: int) -> Path: ...

    def saved(self, camera: str) -> CheckpointSummary: ...

    def request(self, camera: str, stage: str, action: str, /, **arguments: Any) -> None: ...


class SiteState(HubObserver):
    def __init__(self, journal: Journal, store: StateDirectory) -> None:
        self.journal, self.store = journal, store
        self.cameras: dict[str, Health] = {}
        self.qualities: dict[str, Quality] = {}
        """The pictures that viewers want."""
        self.on_picture: Callable[[str, Preview], None] = lambda *_: None
        self.news: deque[Message] = deque(maxlen=MOST_NEWS)
        """Alerts, and events that refer to others, until the page takes them."""
        self.posted: deque[Message] = deque()
        """Operators' events, until the hub takes them."""
        self._turned: float | None = None

    @property
    def problem(self) -> str | None:
        """Why the service is not healthy."""
        if self.journal.problem:
            return "the journal cannot be written"
        if self._turned is not None and time.monotonic() - self._turned > STUCK_S:
            return "the service's loop is stuck"
        return None

    def is_alert(self, event: Message) -> bool:
        camera = self.cameras.get(event["camera"])
        return camera is not None and event["kind"] in camera.listing.alerts

    def set_cameras(self, cameras: Iterable[CameraInfo]) -> None:
        kept = {}
        for listing in cameras:
            health = kept[listing.name] = self.cameras.get(listing.name) or Health(listing)
            health.listing = listing
        self.cameras = kept

    def on_messages(self, messages: list[Message]) -> None:
        cameras, now = self.cameras, time.monotonic()
        for message in messages:
            kind, camera = message["kind"], cameras.get(message["camera"])
            if "seq" in message:
                if camera:
                    camera.note(message)
                if "covers" in message["data"] or self.is_alert(message):
                    self.news.append(message)
            elif camera:
                camera.state[kind], camera.heard = message, now
                if kind == "camera.stats":
                    camera.count(message)

    def on_source_ended(self, camera: str, error: str | None) -> None:
        if (health := self.cameras.get(camera)) and not health.listing.live:
            health.become("down" if error else "ended", error or "")
            self._turned = None  # The next file's stages may be long in starting.

    def preview_quality(self, camera: str) -> Quality | None:
        return self.qualities.get(camera)

    def on_preview(self, camera: str, picture: Preview) -> None:
        self.on_picture(camera, picture)

    def poll_events(self) -> list[Message]:
        self._turned = time.monotonic()
        return [self.posted.popleft() for _ in range(len(self.posted))]
