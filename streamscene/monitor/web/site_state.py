"""The site's state for the page, shared between the hub's thread and the server's."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from streamscene.bus.journal import Journal
from streamscene.monitor.preview import Preview, Quality
from streamscene.monitor.web.health import CameraHealth
from streamscene.monitor.web.observer import CameraInfo, HubObserver
from streamscene.values.attachments import Attachment
from streamscene.values.messages import Message

STUCK_S = 15.0
MAX_PENDING = 100_000


class CheckpointSummary(NamedTuple):
    """What a camera's last checkpoint has for the page."""

    field: dict[str, Any] | None = None
    progress: dict[str, int] | None = None
    """The tracks behind its alerts' thresholds and how many each needs, or None if it learns no flows."""
    doubted: bool = False
    background: bytes | None = None


class SiteStore(Protocol):
    """What the page needs of the state directory. Its methods may block."""

    folder: Path
    journal_path: Path

    def snapshot(self, seq: int) -> Path: ...

    def saved(self, camera: str) -> CheckpointSummary: ...

    def request(self, camera: str, stage: str, action: str, /, **arguments: Any) -> None: ...


class SiteState(HubObserver):
    def __init__(self, journal: Journal, store: SiteStore) -> None:
        self.journal, self.store = journal, store
        self.cameras: dict[str, CameraHealth] = {}
        self.qualities: dict[str, Quality] = {}
        """The pictures that viewers want."""
        self.preview_callback: Callable[[str, Preview], None] = lambda *_: None
        self.pending_alerts: deque[Message] = deque(maxlen=MAX_PENDING)
        """Alerts, and events that refer to others, until the page takes them."""
        self.posted: deque[Message] = deque()
        """Operators' events, until the hub takes them."""
        self._polled_at: float | None = None

    @property
    def problem(self) -> str | None:
        """Why the service is not healthy."""
        if self.journal.problem:
            return "the journal cannot be written"
        if self._polled_at is not None and time.monotonic() - self._polled_at > STUCK_S:
            return "the service's loop is stuck"
        return None

    @property
    def attachments(self) -> dict[str, Attachment]:
        cameras = self.cameras.values()
        return {kind: each for camera in cameras for kind, each in camera.info.attachments.items()}

    def is_alert(self, event: Message) -> bool:
        camera = self.cameras.get(event["camera"])
        return camera is not None and event["kind"] in camera.info.alerts

    def set_cameras(self, cameras: Iterable[CameraInfo]) -> None:
        kept = {}
        for info in cameras:
            health = kept[info.name] = self.cameras.get(info.name) or CameraHealth(info)
            health.info = info
        self.cameras = kept

    def on_messages(self, messages: list[Message]) -> None:
        cameras, now = self.cameras, time.monotonic()
        for message in messages:
            kind, camera = message["kind"], cameras.get(message["camera"])
            if "seq" in message:
                if camera:
                    camera.on_event(message)
                if "covers" in message["data"] or self.is_alert(message):
                    self.pending_alerts.append(message)
            elif camera:
                camera.state[kind], camera.last_message_at = message, now
                if kind == "camera.stats":
                    camera.on_stats(message)

    def on_source_ended(self, camera: str, error: str | None) -> None:
        if (health := self.cameras.get(camera)) and not health.info.live:
            health.set_status("down" if error else "ended", error or "")
            self._polled_at = None  # The next file's stages may be long in starting.

    def preview_quality(self, camera: str) -> Quality | None:
        return self.qualities.get(camera)

    def on_preview(self, camera: str, picture: Preview) -> None:
        self.preview_callback(camera, picture)

    def poll_events(self) -> list[Message]:
        self._polled_at = time.monotonic()
        return [self.posted.popleft() for _ in range(len(self.posted))]
