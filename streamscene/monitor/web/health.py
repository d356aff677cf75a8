"""How one camera is doing, as its messages tell."""

import math
import time
from collections import Counter
from typing import Any

from streamscene.monitor.web.watcher import Listing
from streamscene.values.messages import Message

SILENT_S, SILENT_FRAMES = 5.0, 3
"""A camera that gives no frame for longer than both has stalled."""
FAULT_S = 120.0
"""A failing stage reports once a minute, so after this long it has recovered."""
MOST_KINDS = 100


class Health:
    """The hub's thread writes it, and the page's reads it."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.state: dict[str, Message] = {}
        """The latest message of each kind of state."""
        self.heard = -math.inf
        """When the last came, on the monotonic clock."""
        self.frames = self.dropped = 0
        self.events = Counter(dict.fromkeys(("camera.down", "stage.failed", *listing.alerts), 0))
        self.faults: dict[str, tuple[float, str]] = {}
        self._link, self._reason, self._since = "starting", "", time.time()

    def count(self, report: Message) -> None:
        """Take a `camera.stats`, before it joins `state`. Its figures start again with the process."""
        before, data = self.state.get(report["kind"]), report["data"]
        if before and before["frame"] < report["frame"]:
            self.frames += round(data["fps"] * (report["time"] - before["time"]))
            self.dropped += max(0, data["dropped"] - before["data"]["dropped"])
        else:
            self.frames += round(data["fps"])
            self.dropped += data["dropped"]

    def note(self, event: Message) -> None:
        kind, data = event["kind"], event["data"]
        self.events[kind if kind in self.events or len(self.events) < MOST_KINDS else "other"] += 1
        if kind == "camera.up":
            self.heard = time.monotonic()
            self.become("up")
        elif kind == "camera.down":
            self.become("down", str(data.get("reason", "")))
        elif kind == "stage.failed":
            self.faults[str(data.get("stage"))] = time.monotonic(), str(data.get("reason"))

    def become(self, link: str, reason: str = "") -> None:
        if link != self._link:
            self._since = time.time()
        self._link, self._reason = link, reason

    @property
    def status(self) -> str:
        """One of starting, up, stalled, down and ended."""
        # A file never says that it is up, and a plugin's source need not.
        if self._link == "up" or (self._link == "starting" and "camera.stats" in self.state):
            patience_s = max(SILENT_S, SILENT_FRAMES / (self.data("camera.stats").get("fps") or math.inf))
            return "up" if time.monotonic() - self.heard < patience_s else "stalled"
        return self._link

    @property
    def seen(self) -> float:
        """The Unix time of its last frame by this machine's clock, or 0."""
        return max(0.0, time.time() - time.monotonic() + self.heard)

    @property
    def fps(self) -> float:
        return float(self.data("camera.stats").get("processed_fps", 0) if self.status == "up" else 0)

    @property
    def tracks(self) -> int:
        return len(self.data("tracks").get("id", ())) if self.status == "up" else 0

    @property
    def flows(self) -> int:
        return len(self.data("flow.field").get("flows", ()))

    @property
    def stage_ms(self) -> dict[str, float]:
        return dict(self.data("camera.stats").get("stage_ms", {})) if self.status == "up" else {}

    def data(self, kind: str) -> dict[str, Any]:
        return message["data"] if (message := self.state.get(kind)) else {}

    def summary(self) -> dict[str, Any]:
        status, field, now = self.status, self.state.get("flow.field"), time.monotonic()
        return {
            "name": self.listing.name,
            "live": self.listing.live,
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
