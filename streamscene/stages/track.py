"""The `track` stage."""

import logging
import math
from collections.abc import Sequence
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import BeforeValidator, Field

from streamscene.models import tracking
from streamscene.models.jit import compile_kernels
from streamscene.models.tracking.occlusion import NO_LAYERS, LayerShapes
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.pose_history import MAX_LATE_S
from streamscene.models.tracking.propagation import NO_ROUTES
from streamscene.models.tracking.segmentation import Blobs
from streamscene.models.tracking.tamper import Change, TamperDetector
from streamscene.models.tracking.tracker import NO_PICTURE, Tracker
from streamscene.pipeline import stage
from streamscene.pipeline.stage import Previous
from streamscene.stages.track_doubt import DoubtLog
from streamscene.stages.track_labels import Labels
from streamscene.values.detections import Detections, Foreground
from streamscene.values.flows import Flows
from streamscene.values.frame import ANALYSIS_PIXELS, Frame, Pixels
from streamscene.values.layers import Layers
from streamscene.values.messages import Message, is_new_view
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

Words = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda given: [word.strip() for word in given.split(",")] if isinstance(given, str) else given
    ),
]
CHANGES: dict[Change, dict[str, Any]] = {
    Change.MOVED: {"reason": "moved", "home": False},
    Change.RETURNED: {"reason": "moved", "home": True},
    Change.ADOPTED: {"reason": "new_view"},
}
MAX_SILENT_S = 30.0
"""With objects in view and no result from the detector, it is taken to have stopped."""

log = logging.getLogger(__name__)


class TrackStage(stage.Stage):
    """Keeps each object's identity from frame to frame, through occlusion."""

    validate_values = False

    class Config(stage.Config):
        labels: Words = ()
        """Publish only the tracks with these labels. By default all, and those with none."""
        max_gap_s: float = Field(Params.max_gap_s, gt=0)
        """How long a lost object is looked for before its track ends."""
        max_still_s: float = Field(Params.max_still_s, gt=0)
        """How long an object that no detector sees may stand still before it counts as scenery."""
        start_score: float = Field(Params.start_score, ge=0, le=1)
        """The least score that starts a track, as a share of the detector's usual score."""
        new_view_s: float = Field(300.0, ge=0)
        """How long a turned camera must stay on another view before that one is learned and counted."""
        use_order: bool = True
        """Whether the depth order says which layers are hidden. Otherwise lower feet are nearer."""

    config: Config

    def start(self) -> None:
        compile_kernels(tracking)
        self._tracker: Tracker | None = None
        self._home_state: dict[str, Any] | None = None
        """What was learned of the home view, while no tracker is at work on it."""
        self._tamper = TamperDetector(self.config.new_view_s, adopt_first=not self.live)
        self._labels, self._doubt = Labels(self.config.labels), DoubtLog(self)
        self._next_id = 1
        self._open: dict[int, float] = {}
        """When each open track started."""
        self._unlabelled: set[int] = set()
        self._cut_off: list[int] = []
        """Tracks that ended with their tracker, and have yet to be in `Tracks.ended`."""
        self._time = self._silent_s = 0.0

    def process(
        self,
        moment: Moment,
        detections: Detections | None,
        frame: Frame | None,
        foreground: Foreground | None,
        layers: Previous[Layers],
        order: Previous[Order],
        flows: Previous[Flows],
    ) -> Tracks:
        picture, time = self._picture(frame, foreground), float(moment.time)
        if picture.size and time >= self._tamper.due:
            self._check_view(picture, time)
        tracker, labels = self._tracker or self._begin(moment, picture, detections), self._labels
        self._silent_s += (time - self._time) * bool(tracker.count)
        self._time = time
        boxes = blobs = None
        if detections is not None and self._is_in_time(detections, moment):
            boxes = None if detections.blobs else labels.encode(detections, tracker.scale, time)
            self._silent_s = 0.0
        if fg := foreground:
            blobs = Blobs(fg.mask, fg.runs, len(fg.blobs), fg.min_area, fg.background, fg.age_s, fg.night)
        shapes, routes = NO_LAYERS, NO_ROUTES
        if layers:
            pairs = order.pairs if order and self.config.use_order else NO_LAYERS.pairs
            shapes = LayerShapes(layers.ids, layers.mask, layers.template, layers.variance, pairs)
        if flows:
            routes = flows.track_ids, np.ascontiguousarray(flows.track_velocity, np.float64)

        ids, corners, velocity, codes, measured, ended, ended_codes = tracker.update(
            time, picture, blobs, boxes, shapes, routes, labels.wanted
        )

        silent = ("detector",) if self._silent_s > MAX_SILENT_S else ()
        doubt = ("moved",) if self._tamper.away else tracker.doubt + silent
        self._doubt.note(time, doubt)
        for track, code in zip(ended.tolist(), ended_codes.tolist(), strict=True):
            self._end(track, code, "gone")
        if self._cut_off:
            ended, self._cut_off = np.r_[self._cut_off, ended], []
        names = [labels.names[code] for code in codes.tolist()]
        tracks = Tracks(ids, corners, velocity, names, measured, ended, doubt)
        if tracker.next_id > self._next_id or (boxes and self._unlabelled):
            self._announce(tracks)
        self._next_id = tracker.next_id
        return tracks

    def reset(self) -> None:
        self._stop("interrupted", self._tamper.away)
        self._cut_off.clear()  # Every stage is reset, and ends them by itself.
        self._doubt.close()

    def close(self) -> None:
        self._stop("closed", self._tamper.away)
        self._doubt.close()

    def save(self) -> dict[str, Any]:
        learned = self._tracker.state_dict() if self._tracker and not self._tamper.away else self._home_state
        return {
            "next_id": self._next_id,
            "open": list(self._open),
            "lessons": learned,
            "view": self._tamper.home,
            "left_home": self._tamper.left_home,
        }

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        left_open: set[int] = set()
        if saved:
            self._next_id = saved["next_id"]
            self._home_state = saved["lessons"]
            left_open = set(saved["open"])
            self._tamper.home = saved["view"]  # so that a turn while nobody watched is noticed too
            self._tamper.left_home = saved.get("left_home", False)
        for event in since:
            if event["kind"] == "track.started":
                left_open.add(event["data"]["track"])
                self._next_id = max(self._next_id, event["data"]["track"] + 1)
            elif event["kind"] == "track.ended":
                left_open.discard(event["data"]["track"])
            elif event["kind"] == "journal.gap":
                self._next_id += event["data"]["lost"]
            elif is_new_view(event):
                self._home_state = self._tamper.home = None
                self._tamper.left_home = False
            elif event["kind"] == "camera.changed" and "home" in event["data"]:
                self._tamper.left_home = not event["data"]["home"]
        self._tamper.away = self._tamper.left_home
        for track in sorted(left_open):
            self.emit("track.ended", track=track, reason="restart", duration_s=None, label=None)

    def _announce(self, tracks: Tracks) -> None:
        for row, (track, label) in enumerate(zip(tracks.ids.tolist(), tracks.labels, strict=True)):
            if track >= self._next_id:
                self._open[track] = self._time
                self.emit("track.started", track=track, box=tracks.boxes[row], label=label)
                if label is None:
                    self._unlabelled.add(track)
            elif label is not None and track in self._unlabelled:
                self._unlabelled.remove(track)
                self.emit("track.labelled", track=track, label=label)

    def _picture(self, frame: Frame | None, foreground: Foreground | None) -> Pixels:
        """`detect` chooses the size of analysis, which must hold in the frames on which it fails."""
        picture = foreground.picture if foreground else frame.scaled() if frame else NO_PICTURE
        if self._tracker and picture.size and picture.shape[1:] != self._tracker.shape:
            if not foreground:
                return np.array([cv2.resize(plane, self._tracker.shape[::-1]) for plane in picture])
            self._stop("interrupted", self._tamper.away)
        return picture

    def _is_in_time(self, detections: Detections, moment: Moment) -> bool:
        then = detections.moment
        earliest = max(self._began, moment.time - MAX_LATE_S)
        return not then or (then[2:] == moment[2:] and then.time >= earliest)

    def _check_view(self, picture: Pixels, time: float) -> None:
        """Each track is wholly of the home view, or wholly of others."""
        was_away = self._tamper.away
        changes = self._tamper.check(picture[0], time, self._tracker.covered() if self._tracker else 0.0)
        for change in changes:
            self.emit("camera.changed", **CHANGES[change])
        if Change.ADOPTED in changes:
            self._home_state = None
        elif self._tamper.away != was_away:
            self._stop("moved", was_away)

    def _begin(self, moment: Moment, picture: Pixels, detections: Detections | None) -> Tracker:
        shrink = max(1.0, math.sqrt(moment.width * moment.height / ANALYSIS_PIXELS))
        height = picture.shape[1] or math.ceil(moment.height / shrink)
        width = picture.shape[2] or math.ceil(moment.width / shrink)
        config, params = self.config, Params()
        has_detector = detections is None or not detections.blobs
        self._began = self._time = float(moment.time)
        if config.labels and not has_detector:
            log.warning(
                "%s: no track is published: track.labels is set, and there is no detector", self.camera
            )
        params.max_gap_s = config.max_gap_s
        params.max_still_s = config.max_still_s
        params.start_score = config.start_score
        scale = moment.width / width, moment.height / height
        self._tracker = Tracker((height, width), scale, params, self._next_id, has_detector)
        if self._home_state and not self._tamper.away:
            self._tracker.load_state(self._home_state)
        return self._tracker

    def _stop(self, reason: str, away: bool) -> None:
        """End every track."""
        tracker, self._tracker, ended = self._tracker, None, list(self._open)
        if tracker:
            codes = tracker.labels()
            for track in ended:
                self._end(track, codes.get(track, 0), reason)
            self._home_state = self._home_state if away else tracker.state_dict()
        self._cut_off += ended

    def _end(self, track: int, code: int, reason: str) -> None:
        self._unlabelled.discard(track)
        reason = reason if self._labels.wanted[code] else "filtered"
        duration_s, label = round(self._time - self._open.pop(track), 3), self._labels.names[code]
        self.emit("track.ended", track=track, reason=reason, duration_s=duration_s, label=label)
