"""The `onnx` stage: asynchronous inference, scheduled by a motion gate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import streamscene as ss
from streamscene_onnx.motion_gate import Cells, MotionGate
from streamscene_onnx.settings import OnnxSettings


class Inference(NamedTuple):
    found: ss.Detections
    cells: Cells


class OnnxStage(ss.Stage):
    """Finds and labels objects, moving or still, with a YOLO or DETR model on ONNX Runtime."""

    Config = OnnxSettings
    config: OnnxSettings

    def start(self) -> None:
        from streamscene_onnx.detector import Detector  # only those who use ONNX Runtime wait for its import

        self._detector = Detector(self.config)
        self._work = self.beside(self._run, lag=self.config.lag)
        labels = self.config.labels
        only = () if "all" in map(str.lower, labels) else labels
        self._no_boxes = ss.Detections(np.empty((0, 4)), np.empty(0), None, None, only, self.config.ignore)
        self.reset()

    def reset(self) -> None:
        self._gate: MotionGate | None = None
        self._last: ss.Done[Inference] | None = None
        self._due_frame = self._repeat_frame = self._interval_frames = 0

    def process(self, moment: ss.Moment, frame: ss.Frame) -> ss.Detections | None:
        found = self._take(moment)
        if not self._work.busy and moment.frame >= self._due_frame:
            now = self._decide(moment, frame)
            found = now if found is None else found
        if found is None and not self._last and (self._no_boxes.only_labels or self.config.ignore):
            return self._no_boxes  # What the user asked for must be known before motion starts a track.
        return found

    def _decide(self, moment: ss.Moment, frame: ss.Frame) -> ss.Detections | None:
        """Start a run if the picture has changed. Returns this frame's boxes, if they are ready."""
        gate = self._gate = self._gate or MotionGate(frame, self.config.ignore)
        cells, last = gate.cells(frame), self._last
        # The comparison is with the picture that the model last saw, so that slow motion adds up.
        stale = last and moment.time - last.moment.time >= self.config.refresh_s
        if not last or stale or gate.changed(last.value.cells, cells):
            self._work.submit(moment, frame, gate, cells)
            self._due_frame = moment.frame + self.config.every
            return self._take(moment)
        if moment.frame < self._repeat_frame:
            return None
        # The same picture has the same boxes. They come at the model's pace, which the tracker has learned.
        self._due_frame = moment.frame + self.config.every
        self._repeat_frame = moment.frame + self._interval_frames
        return last.value.found

    def _run(self, frame: ss.Frame, gate: MotionGate, cells: Cells) -> Inference:
        found = gate.within(self._detector(frame.bgr))
        found = replace(self._no_boxes, boxes=found.boxes, scores=found.scores, labels=found.labels)
        return Inference(found, cells)

    def _take(self, moment: ss.Moment) -> ss.Detections | None:
        if (done := self._work.take(moment)) is None:
            return None
        self._last, self._interval_frames = done, max(self.config.every, moment.frame - done.moment.frame)
        self._repeat_frame = moment.frame + self._interval_frames
        return replace(done.value.found, moment=done.moment)
