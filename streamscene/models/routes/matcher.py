"""The route matcher: open tracks against known routes, for forecasts, alerts and the finished paths."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamscene.geometry.routes import NO_ROUTES, Passage, Passages, Routes
from streamscene.models.flows.dense import DenseFlowEstimator
from streamscene.models.jit import Bool1, Byte2, Float1, Float2, Int1
from streamscene.models.records import new_table
from streamscene.models.routes import matching
from streamscene.models.routes.anomaly import AdaptiveThresholds
from streamscene.models.routes.clustering import MIN_PATHS
from streamscene.models.routes.forecast import new_blends
from streamscene.models.routes.paths import cut_at_reversal
from streamscene.models.routes.predictors import Hypothesis
from streamscene.models.routes.state import REASONS, WRONG_WAY, TrackState
from streamscene.models.routes.table import MAX_ROUTES, RouteTable

MIN_TRAVEL = 0.04
"""A track that has come so far explains the motion in its box."""
NO_ALERTS = np.full(len(REASONS), np.inf)
MAX_QUEUED = 1000


class Alert(NamedTuple):
    track: int
    reason: str
    score: float
    route_id: int
    """0 for none."""
    route_name: str | None
    position: list[float] | None


class Matches(NamedTuple):
    """One row for each track, in pixels and seconds, and the alerts that are new."""

    velocity: Float2
    route_ids: Int1
    surprise: Float1
    forecast: Float2
    alerts: list[Alert]


class RouteMatcher:
    """Call `set_routes` and `update` each frame, and `finish` as a track ends."""

    def __init__(self, horizon_s: float = 2.0, false_alert_share: float = 0.01) -> None:
        self._horizon_s, self._false_alert_share = float(horizon_s), false_alert_share
        self._states, self._hypotheses = new_table(TrackState, 0), new_table(Hypothesis, MAX_ROUTES + 1)
        self._slots: dict[int, int] = {}
        self._free: list[int] = []
        self._size = 1.0, 1.0
        self.passages = Passages(open=self._slots.keys())
        """The queue for a `RouteLearner`."""
        self._begin_epoch(0)
        self._use(NO_ROUTES)

    def set_routes(self, routes: Routes | None, away: bool = False) -> None:
        """`away` says that the camera is turned away from the view of these routes."""
        self.passages.away = away
        if routes is None:  # Perhaps there is no learner to empty the queue.
            del self.passages.finished[:-MAX_QUEUED]
        elif away:
            if self._routes is not NO_ROUTES:
                self.drop_routes()
        elif routes is not self._routes:
            if routes.epoch != self._epoch:
                self._begin_epoch(routes.epoch)
            if routes.trusted != self._routes.trusted:
                np.asarray(self._states)["cusum"] = 0
            self._use(routes)

    def drop_routes(self) -> None:
        self._dense = DenseFlowEstimator()
        self._use(NO_ROUTES)

    def change_view(self) -> None:
        """The camera has a new view, in which the evidence and forecasts so far mean nothing."""
        states = np.asarray(self._states)
        states["cusum"] = states["peak_cusum"] = states["forecasts"]["due"] = 0
        self.drop_routes()

    def update(
        self, time: float, size: tuple[int, int], ids: Int1, boxes: Float2, measured: Bool1
    ) -> Matches:
        """`size` is the picture's, and `boxes` are (n, 4) corners in pixels."""
        self._size = float(size[0]), float(size[1])
        slots = np.array(
            [self._slots[i] if i in self._slots else self._open(i) for i in ids.tolist()], np.int64
        )
        boxes, measured = np.ascontiguousarray(boxes, np.float64), np.ascontiguousarray(measured)
        frame = matching.FrameTracks(float(time), *self._size, slots, boxes, measured)
        rows, results = np.empty(len(slots), np.int64), np.empty((len(slots), matching.RESULT_COLUMNS))
        thresholds = self._thresholds.values if self._routes.trusted else NO_ALERTS
        state = self._states, self._blends, self._hypotheses, thresholds, self._horizon_s
        surprise, alerts = results[:, matching.SURPRISE], []
        if matching.match_tracks(self._table, frame, *state, rows, results):
            new = np.flatnonzero(results[:, matching.NEW_ALERT])
            alerts = [self._alert(int(ids[i]), rows[i], surprise[i]) for i in new]
        velocity = results[:, matching.VELOCITY_X : matching.VELOCITY_Y + 1]
        forecast = results[:, matching.FORECAST_X : matching.FORECAST_Y + 1]
        return Matches(velocity, self._living_ids[rows], surprise, forecast, alerts)

    def wants_pixels(self, time: float) -> bool:
        return time >= self._dense.due and not self.passages.away

    def observe_pixels(self, time: float, luma: Byte2, ids: Int1, boxes: Float2) -> None:
        """After `update`: look for steady motion that none of these tracks explains."""
        states, slots = np.asarray(self._states), [self._slots[track] for track in ids.tolist()]
        entry = states["entry"][slots]
        travel = np.hypot(states["x"][slots] - entry[:, 0], states["y"][slots] - entry[:, 1])
        strokes = self._dense.update(time, luma, boxes[travel > MIN_TRAVEL] / (self._size * 2))
        if strokes is not None:
            # It sums many frames, so it stands for as many paths as make a route.
            self.passages.finished += [Passage(None, strokes)] * MIN_PATHS

    def finish(self, track: int, label: str | None = None, filtered: bool = False) -> None:
        """Queue an open track's `Passage`."""
        slot = self._slots.pop(track)
        state = self._states[slot]
        path = cut_at_reversal(state.path[: state.samples].copy())
        times = round(float(state.start), 3), round(float(state.time), 3)
        ends = self._pixels(*state.entry), self._pixels(state.x, state.y)
        anomaly = REASONS[state.alert - 1] if state.alert else None
        against, trusted = int(state.opposed_id), self._routes.trusted
        if not trusted and state.peak_cusum[WRONG_WAY] >= self._thresholds.values[WRONG_WAY]:
            against = int(self._route_ids[state.opposed_row])
        passage = Passage(track, path, *times, *ends, anomaly, against, label, self.passages.away, filtered)
        self.passages.finished.append(passage)
        if len(path) > 2 and len(self._routes.ids) and trusted:
            self._thresholds.record(state.peak_cusum)
        np.asarray(self._states)[slot : slot + 1].view(np.uint8)[:] = 0
        self._free.append(slot)

    def state_dict(self) -> dict[str, Any]:
        return {
            "epoch": self._epoch,
            "tracks": self._thresholds.tracks,
            "peaks": self._thresholds.peaks.copy(),
            "horizon_s": self._horizon_s,
            "blends": np.asarray(self._blends).view(np.float64).copy(),
        }

    def load_state(self, saved: dict[str, Any]) -> None:
        self._epoch, self._thresholds.tracks = saved["epoch"], saved["tracks"]
        self._thresholds.peaks[:] = saved["peaks"]
        self._thresholds.refit()
        if saved["horizon_s"] == self._horizon_s:
            np.asarray(self._blends).view(np.float64)[:] = saved["blends"]

    def _begin_epoch(self, epoch: int) -> None:
        self._epoch, self._blends, self._dense = epoch, new_blends(), DenseFlowEstimator()
        self._thresholds = AdaptiveThresholds(self._false_alert_share)

    def _use(self, routes: Routes) -> None:
        self._routes, self._table = routes, RouteTable.of(routes)
        self._route_ids = np.concatenate(([0], routes.ids))
        self._living_ids = np.where(np.r_[True, routes.closed], 0, self._route_ids)
        matching.rescore(self._table, self._states, np.array(list(self._slots.values()), np.int64))

    def _open(self, track: int) -> int:
        if not self._free:
            old, self._states = self._states, new_table(TrackState, 2 * len(self._states) + 8)
            self._states[: len(old)], self._free = old, list(range(len(old), len(self._states)))
        self._slots[track] = self._free.pop()
        return self._slots[track]

    def _alert(self, track: int, row: int, score: float) -> Alert:
        state = self._states[self._slots[track]]
        if state.alert - 1 == WRONG_WAY:
            row = state.opposed_row
            state.opposed_id = self._route_ids[row]
        route = int(self._route_ids[row]), self._routes.names[row - 1] if row else None
        return Alert(track, REASONS[state.alert - 1], score, *route, self._pixels(state.x, state.y))

    def _pixels(self, x: float, y: float) -> list[float]:
        scale = math.hypot(*self._size)
        return [round(float(x) * scale, 1), round(float(y) * scale, 1)]
