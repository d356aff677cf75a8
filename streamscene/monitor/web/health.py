"""One camera's health and counters, derived from its messages."""

import math
import time
from collections import Counter
from typing import Any

import msgspec

from streamscene.monitor.web.observer import CameraInfo
from streamscene.values.messages import Message
from streamscene.values.shapes import OVERLAY

STALL_TIMEOUT_S, STALL_FRAMES = 5.0, 3
"""A camera that gives no frame for longer than both has stalled."""
FAULT_S = 120.0
"""A failing stage reports once a minute, so after this long it has recovered."""
MAX_KINDS = 100


class CameraStats(msgspec.Struct):
    """The data of `camera.stats`."""

    fps: float
    dropped: int
    processed_fps: float = 0.0
    stage_ms: dict[str, float] = {}


class CameraHealth:
    """The hub's thread writes it, and the page's reads it."""

    def __init__(self, info: CameraInfo) -> None:
        self.info = info
        self.state: dict[str, Message] = {}
        """The latest message of each kind of state."""
        self.last_message_at = -math.inf
        """When the last came, on the monotonic clock."""
        self.frames = self.dropped = 0
        self.events = Counter(dict.fromkeys(("camera.down", "stage.failed", *info.alerts), 0))
        self.faults: dict[str, tuple[float, str]] = {}
        self._stats, self._stats_at = CameraStats(0, 0), (math.inf, 0.0)
        self._connection, self._reason, self._since = "starting", "", time.time()

    def on_stats(self, report: Message) -> None:
        """Take a `camera.stats`, whose counters restart with the worker."""
        try:
            stats = msgspec.convert(report["data"], CameraStats)
        except msgspec.ValidationError:  # A plugin may publish any kind.
            return
        before, (frame, stream_time) = self._stats, self._stats_at
        if frame < report["frame"]:
            self.frames += max(0, round(stats.fps * (report["time"] - stream_time)))
            self.dropped += max(0, stats.dropped - before.dropped)
        else:
            self.frames += round(stats.fps)
            self.dropped += stats.dropped
        for removed in before.stage_ms.keys() - stats.stage_ms.keys():
            self.state.pop(OVERLAY + removed, None)
        self._stats, self._stats_at = stats, (report["frame"], report["time"])
        self.set_status("up")  # A file never says that it is up, and a plugin's source need not.

    def on_event(self, event: Message) -> None:
        kind, data = event["kind"], event["data"]
        listed = kind in self.events or kind in self.info.alerts or len(self.events) < MAX_KINDS
        self.events[kind if listed else "other"] += 1
        if kind == "camera.up":
            self.last_message_at = time.monotonic()
            self.set_status("up")
        elif kind == "camera.down":
            self.set_status("down", str(data.get("reason", "")))
        elif kind == "stage.failed":
            self.faults[str(data.get("stage"))] = time.monotonic(), str(data.get("reason"))

    def set_status(self, connection: str, reason: str = "") -> None:
        if connection != self._connection:
            self._since = time.time()
        self._connection, self._reason = connection, reason

    @property
    def status(self) -> str:
        """One of starting, up, stalled, down and ended."""
        if self._connection == "up":
            timeout_s = max(STALL_TIMEOUT_S, STALL_FRAMES / (self._stats.fps or math.inf))
            return "up" if time.monotonic() - self.last_message_at < timeout_s else "stalled"
        return self._connection

    @property
    def seen(self) -> float:
        """The Unix time of its last frame by this machine's clock, or 0."""
        return max(0.0, time.time() - time.monotonic() + self.last_message_at)

    @property
    def fps(self) -> float:
        return self._stats.processed_fps if self.status == "up" else 0.0

    @property
    def tracks(self) -> int:
        return self._length("tracks", "id") if self.status == "up" else 0

    @property
    def flows(self) -> int:
        return self._length("flow.field", "flows")

    @property
    def stage_ms(self) -> dict[str, float]:
        return self._stats.stage_ms if self.status == "up" else {}

    def data(self, kind: str) -> dict[str, Any]:
        return message["data"] if (message := self.state.get(kind)) else {}

    def summary(self) -> dict[str, Any]:
        status, field, now = self.status, self.state.get("flow.field"), time.monotonic()
        return {
            "name": self.info.name,
            "live": self.info.live,
            "status": status,
            "reason": self._reason,
            "since": round(self.seen if status == "stalled" else self._since),
            "fps": self.fps,
            "dropped": self.dropped,
            "tracks": self.tracks,
            "flows": self.flows,
            "field": field["wall"] if field else 0,
            "faults": {stage: text for stage, (at, text) in dict(self.faults).items() if now - at < FAULT_S},
        }

    def _length(self, kind: str, key: str) -> int:
        return len(listed) if isinstance(listed := self.data(kind).get(key), list) else 0
