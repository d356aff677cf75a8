"""The `track` stage."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from streamscene.models import tracking
from streamscene.models.jit import compile_kernels
from streamscene.models.tracking.assign import Boxes
from streamscene.models.tracking.search import Templates
from streamscene.models.tracking.tracker import NO_PICTURE, Tracker
from streamscene.models.tracking.view import View
from streamscene.pipeline import stage
from streamscene.pipeline.stage import Previous
from streamscene.values.detections import Detections
from streamscene.values.errors import StreamsceneError
from streamscene.values.flows import Flows
from streamscene.values.frame import ANALYSIS_PIXELS, Frame, Pixels
from streamscene.values.layers import Layers
from streamscene.values.messages import Message, says_moved
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

MAX_DETECTIONS = 5_000
MAX_LABELS = 10_000

NO_IDS, NO_VELOCITY, NO_PAIRS = np.empty(0, np.int64), np.empty((0, 2)), np.empty((0, 2), np.int64)
NO_DETECTIONS = Detections(np.empty((0, 4)), np.empty(0))


class TrackStage(stage.Stage):
    """Keeps each object's identity from frame to frame, through occlusion."""

    class Config(stage.Config):
        max_gap_s: float = Field(4.0, gt=0)
        """How long a lost object is looked for before its track ends."""
        max_still_s: float = Field(3600.0, gt=0)
        """How long an object found by `detect` may stand still before it counts as scenery."""
        start_score: float = Field(0.7, ge=0, le=1)
        """The least score that starts a track, as a share of an outside detector's usual score."""
        use_order: bool = True
        """Whether the depth order hides the layers behind from the template search."""

    config: Config

    def start(self) -> None:
        compile_kernels(tracking)
        self._tracker: Tracker | None = None
        self._lessons: dict[str, Any] | None = None
        self._view = View()
        self._next_id = 1
        self._open: dict[int, float] = {}
        """When each open track started."""
        self._labels: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: 0}
        self._time = 0.0

    def process(
        self,
        moment: Moment,
        detections: Detections | None,
        frame: Frame | None,
        layers: Previous[Layers],
        order: Previous[Order],
        flows: Previous[Flows],
    ) -> Tracks:
        foreground = detections.foreground if detections is not None else None
        picture = foreground.picture if foreground else frame.scaled() if frame else NO_PICTURE
        cut_off = []
        if picture.size and self._view.moved(picture[0], moment.time):
            self.emit("camera.changed", reason="moved")
            cut_off, self._tracker, self._lessons = self._end_all("moved"), None, None
        tracker = self._tracker or self._begin(moment, picture)
        dt, self._time = moment.time - self._time, moment.time

        if flows is None:
            tracker.advance(dt, NO_IDS, NO_VELOCITY)
        else:
            tracker.advance(dt, flows.track_ids, np.ascontiguousarray(flows.track_velocity, np.float64))
        pairs = order.pairs if order and self.config.use_order else NO_PAIRS
        templates = (
            Templates(layers.ids, layers.mask, layers.template, layers.variance, pairs) if layers else None
        )
        if foreground:
            tracker.see_blobs(
                picture, templates, foreground.mask, foreground.runs, foreground.blobs, foreground.min_area
            )
        else:
            tracker.see_boxes(
                picture,
                templates,
                self._boxes(detections or NO_DETECTIONS, tracker.scale),
                self.config.start_score,
            )

        ids, boxes, velocity, codes, measured, ended = tracker.report()
        tracks = Tracks(
            ids, boxes, velocity, [self._labels[code] for code in codes.tolist()], measured, ended
        )
        self._announce(tracks, tracker.next_id)
        if cut_off:
            tracks.ended = np.r_[cut_off, ended]
        return tracks

    def reset(self) -> None:
        self._end_all("interrupted")
        self._lessons, self._tracker = self._tracker.lessons() if self._tracker else self._lessons, None

    def close(self) -> None:
        self._end_all("closed")

    def save(self) -> dict[str, Any]:
        lessons = self._tracker.lessons() if self._tracker else self._lessons
        return {
            "next_id": self._next_id,
            "open": list(self._open),
            "lessons": lessons,
            "view": self._view.known,
        }

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        left_open: set[int] = set()
        if saved:
            self._next_id, self._lessons, left_open = saved["next_id"], saved["lessons"], set(saved["open"])
            self._view.known = saved["view"]  # so that a turn while nobody watched is noticed too
        for event in since:
            if event["kind"] == "track.started":
                left_open.add(event["data"]["track"])
                self._next_id = max(self._next_id, event["data"]["track"] + 1)
            elif event["kind"] == "track.ended":
                left_open.discard(event["data"]["track"])
            elif event["kind"] == "journal.gap":
                self._next_id += event["data"]["lost"]
            elif says_moved(event):
                self._lessons = self._view.known = None
        for track in sorted(left_open):
            self.emit("track.ended", track=track, reason="restart", duration_s=None)

    def _begin(self, moment: Moment, picture: Pixels) -> Tracker:
        shrink = max(1.0, math.sqrt(moment.width * moment.height / ANALYSIS_PIXELS))
        height = picture.shape[1] or math.ceil(moment.height / shrink)
        width = picture.shape[2] or math.ceil(moment.width / shrink)
        scale, self._time = (moment.width / width, moment.height / height), moment.time
        self._tracker = Tracker(
            (height, width), scale, self._next_id, self.config.max_gap_s, self.config.max_still_s
        )
        if self._lessons:
            self._tracker.recall(self._lessons)
        return self._tracker

    def _boxes(self, detections: Detections, scale: tuple[float, float]) -> Boxes:
        if len(detections) > MAX_DETECTIONS:
            raise StreamsceneError(
                f"{len(detections)} detections in one frame; the limit is {MAX_DETECTIONS}"
            )
        codes = np.zeros(len(detections), np.int64)
        if detections.labels is not None:
            codes[:] = [self._code(label) for label in detections.labels]
        # Plugins bring all sorts of arrays, and the kernels check no bounds.
        corners = np.divide(np.reshape(detections.boxes, (len(codes), 4)), scale * 2, order="C")
        return Boxes(corners, np.asarray(detections.scores, np.float64).reshape(len(codes)), codes)

    def _code(self, label: str | None) -> int:
        if label not in self._codes:
            if len(self._labels) > MAX_LABELS:
                raise StreamsceneError(f"the detector has given more than {MAX_LABELS} different labels")
            self._codes[label] = len(self._labels)
            self._labels.append(str(label))
        return self._codes[label]

    def _announce(self, tracks: Tracks, next_id: int) -> None:
        for track in tracks.ended.tolist():
            self._end(track, "gone")
        for track in range(self._next_id, next_id):
            row = int(np.searchsorted(tracks.ids, track))
            self._open[track] = self._time
            self.emit("track.started", track=track, box=tracks.boxes[row], label=tracks.labels[row])
        self._next_id = next_id

    def _end(self, track: int, reason: str) -> None:
        duration_s = round(self._time - self._open.pop(track), 3)
        self.emit("track.ended", track=track, reason=reason, duration_s=duration_s)

    def _end_all(self, reason: str) -> list[int]:
        tracks = list(self._open)
        for track in tracks:
            self._end(track, reason)
        return tracks
