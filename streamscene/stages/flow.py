"""The `flow` stage: each track against the learned flows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from streamscene.models import flows as flow_models
from streamscene.models.flows import follow as found
from streamscene.models.flows.alarm import Alarm
from streamscene.models.flows.atlas import MAX_FLOWS, Atlas
from streamscene.models.flows.cusps import one_way_part
from streamscene.models.flows.follow import View, follow, refit
from streamscene.models.flows.forecast import first_blends
from streamscene.models.flows.learner import MIN_PATHS
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.shimmer import Shimmer
from streamscene.models.flows.trail import REASONS, TRAIL, WRONG_WAY
from streamscene.models.jit import compile_kernels
from streamscene.pipeline.stage import Config, Previous, Stage
from streamscene.stages.flow_events import Reporter
from streamscene.values.flows import Flows, Passage, Passages, Routes
from streamscene.values.frame import Frame
from streamscene.values.messages import Events, Message, is_new_view
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

STATE_VERSION = 1
TRAVELLING = 0.04
"""In diagonals: a track that has come so far explains the motion in its box."""
NEVER = np.full(len(REASONS), np.inf)
MAX_UNTAKEN = 1000
NO_ROUTES = Routes(
    epoch=0,
    size=(1.0, 1.0),
    ids=np.zeros(0, np.int64),
    names=(),
    forbidden=np.zeros(0, bool),
    one_way=np.zeros(0, bool),
    paths=np.zeros(0),
    cover=np.zeros((0, 2, 2), np.float32),
    field=np.zeros((0, 2, 2, 3), np.float32),
    closed=np.zeros(0, bool),
)
NO_FLOWS = Flows(
    np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 2))
)


class FlowStage(Stage):
    """Says which flow each track follows and where it will be, and reports odd movement."""

    validate_values = False

    class Config(Config):
        horizon_s: float = Field(2.0, gt=0, le=600)
        """How far ahead the forecasts look."""
        false_alert_share: float = Field(0.01, gt=0, le=0.2)
        """The share of ordinary tracks that may raise an alert. A smaller one misses more."""
        pixels: bool = True
        """Also learn from image differences, where things move steadily and nothing can be tracked."""

    def start(self) -> None:
        compile_kernels(flow_models)
        self._report = Reporter(self.emit)
        self._trails = np.zeros(0, TRAIL)
        self._slots: dict[int, int] = {}
        self._free: list[int] = []
        self._labels: dict[int, str | None] = {}
        self._passages = Passages(open=self._slots.keys())
        self._view = View(1.0, 1.0, self.config.horizon_s)
        self._forget(epoch=0)
        self._adopt(NO_ROUTES)

    def process(
        self, moment: Moment, tracks: Tracks, routes: Previous[Routes], events: Events, frame: Frame | None
    ) -> tuple[Flows, Passages]:
        if len(tracks.ended):
            # A track's last box may have changed its label.
            ends = {
                each["data"].get("track"): each["data"] for each in events if each["kind"] == "track.ended"
            }
            for track in tracks.ended.tolist():
                if track in self._slots:
                    end = ends.get(track, {})
                    self._labels[track] = end.get("label", self._labels.get(track))
                    self._finish(track, filtered=end.get("reason") == "filtered")
        away = self._passages.away = "moved" in tracks.doubt
        if routes is None:  # Perhaps nothing takes them.
            del self._passages.finished[:-MAX_UNTAKEN]
        elif away:
            if self._routes is not NO_ROUTES:
                self._shimmer = Shimmer()
                self._adopt(NO_ROUTES)
        elif routes is not self._routes:
            if routes.epoch != self._epoch:
                self._forget(routes.epoch)
            if routes.trusted != self._routes.trusted:
                self._trails["evidence"] = 0
            self._adopt(routes)
        if events and any(map(is_new_view, events)):
            self._trails["due"] = self._trails["peak"] = 0
            self._trails["evidence"] = 0
            self._shimmer = Shimmer()
            self._adopt(NO_ROUTES)
        if (moment.width, moment.height) != self._view[:2]:
            self._view = View(float(moment.width), float(moment.height), self.config.horizon_s)
        flows = self._follow(moment.time, tracks) if len(tracks) else NO_FLOWS
        if frame and moment.time >= self._shimmer.due and self.config.pixels and not away:
            self._watch(moment.time, frame, tracks)
        return flows, self._passages

    def reset(self) -> None:
        for track in list(self._slots):
            self._finish(track)
        self._shimmer = Shimmer()
        self._adopt(NO_ROUTES)

    def close(self) -> None:
        self.reset()

    def save(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "epoch": self._epoch,
            "tracks": self._alarm.tracks,
            "peaks": self._alarm.peaks.copy(),
            "horizon_s": self.config.horizon_s,
            "blends": self._blends.view(np.float64).copy(),
        }

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        if saved is None:
            return
        if saved["version"] != STATE_VERSION:
            raise ValueError(f"it is of version {saved['version']}, not {STATE_VERSION}")
        self._epoch = saved["epoch"]
        self._alarm.tracks = saved["tracks"]
        self._alarm.peaks[:] = saved["peaks"]
        self._alarm.review()
        if saved["horizon_s"] == self.config.horizon_s:
            self._blends.view(np.float64)[:] = saved["blends"]

    def _forget(self, epoch: int) -> None:
        self._epoch, self._alarm, self._blends = epoch, Alarm(self.config.false_alert_share), first_blends()

        self._shimmer = Shimmer()

    def _adopt(self, routes: Routes) -> None:
        count, rows, columns, _ = routes.field.shape
        if count > MAX_FLOWS:
            raise ValueError(f"it can follow {MAX_FLOWS} flows, and was given {count}")
        mesh = Mesh(*routes.size, columns - 1, rows - 1)
        field = routes.field.reshape(count, rows * columns, 3)
        self._routes = routes
        self._atlas = Atlas(mesh, routes.paths, routes.forbidden, routes.one_way, routes.cover, field)
        self._flow_ids = np.concatenate(([0], routes.ids))
        self._living_ids = np.where(np.r_[True, routes.closed], 0, self._flow_ids)
        refit(self._atlas, self._trails, np.array(list(self._slots.values()), np.int64))

    def _follow(self, time: float, tracks: Tracks) -> Flows:
        slots = np.array([self._slots[i] if i in self._slots else self._open(i) for i in tracks.ids.tolist()])
        if any(tracks.labels):
            self._labels.update(zip(tracks.ids.tolist(), tracks.labels, strict=True))
        places, findings = np.empty(len(slots), np.int64), np.empty((len(slots), found.FINDINGS))
        boxes = np.ascontiguousarray(tracks.boxes, np.float64)
        measured = np.ascontiguousarray(tracks.measured)
        thresholds = self._alarm.thresholds if self._routes.trusted else NEVER
        state = self._atlas, self._view, self._trails, self._blends, thresholds
        if follow(*state, float(time), slots, boxes, measured, places, findings):
            for i in np.flatnonzero(findings[:, found.NEW_ALERT]):
                self._alert(int(tracks.ids[i]), places[i], findings[i, found.SURPRISE])
        return Flows(
            tracks.ids,
            findings[:, found.EAST : found.SOUTH + 1],
            self._living_ids[places],
            findings[:, found.SURPRISE],
            findings[:, found.FORECAST_X : found.FORECAST_Y + 1],
        )

    def _watch(self, time: float, frame: Frame, tracks: Tracks) -> None:
        slots, trails = [self._slots[track] for track in tracks.ids.tolist()], self._trails
        entry = trails["entry"][slots]
        travelling = np.hypot(trails["x"][slots] - entry[:, 0], trails["y"][slots] - entry[:, 1]) > TRAVELLING
        boxes = tracks.boxes[travelling] / (self._view[:2] * 2)
        if (strokes := self._shimmer.see(time, frame.scaled()[0], boxes)) is not None:
            self._passages.finished += [Passage(None, strokes)] * MIN_PATHS

    def _open(self, track: int) -> int:
        if not self._free:
            self._free = list(range(len(self._trails), 2 * len(self._trails) + 8))
            self._trails = np.concatenate((self._trails, np.zeros(len(self._free), TRAIL)))
        self._slots[track] = self._free.pop()
        return self._slots[track]

    def _alert(self, track: int, place: int, score: float) -> None:
        trail = self._trails[self._slots[track]]
        reason = trail["alert"] - 1
        if reason == WRONG_WAY:
            place = trail["opposed"]
            trail["against"] = self._flow_ids[place]
        flow, name = int(self._flow_ids[place]), self._routes.names[place - 1] if place else None
        self._report.anomaly(track, REASONS[reason], score, flow, name, self._pixels(trail["x"], trail["y"]))

    def _finish(self, track: int, filtered: bool = False) -> None:
        slot = self._slots.pop(track)
        trail = self._trails[slot]
        path = one_way_part(trail["path"][: trail["samples"]].copy())
        times = round(float(trail["start"]), 3), round(float(trail["time"]), 3)
        ends = self._pixels(*trail["entry"]), self._pixels(trail["x"], trail["y"])
        anomaly = REASONS[trail["alert"] - 1] if trail["alert"] else None
        against, trusted = int(trail["against"]), self._routes.trusted
        if not trusted and trail["peak"][WRONG_WAY] >= self._alarm.thresholds[WRONG_WAY]:
            against = int(self._flow_ids[trail["opposed"]])
        label, away = self._labels.pop(track, None), self._passages.away
        passage = Passage(track, path, *times, *ends, anomaly, against, label, away, filtered)
        self._passages.finished.append(passage)
        if len(path) > 2 and len(self._routes.ids) and trusted:
            self._alarm.record(trail["peak"])
        self._trails[slot : slot + 1].view(np.uint8)[:] = 0
        self._free.append(slot)

    def _pixels(self, x: float, y: float) -> list[float]:
        scale = math.hypot(self._view.width, self._view.height)
        return [round(float(x) * scale, 1), round(float(y) * scale, 1)]
