"""Object detection: preprocessing, inference, decoding and non-maximum suppression."""

import re
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

import streamscene as ss
from streamscene_onnx import class_names, layout_detection, model_files
from streamscene_onnx.layouts import LAYOUTS, Floats, query_names
from streamscene_onnx.preprocessing import Preprocessing
from streamscene_onnx.session import Session
from streamscene_onnx.settings import LayoutName, OnnxSettings

# Two boxes are one object from this IoU on: with the same label, and with any two (car and truck).
SAME_LABEL_IOU, ANY_LABEL_IOU = 0.7, 0.9
MAX_CANDIDATES, MAX_BOXES = 3000, 300
BLANK = np.full((480, 640, 3), 128, np.uint8)


class Detector:
    """Making one loads the model and tries it on a blank picture. It needs no pipeline."""

    def __init__(self, settings: OnnxSettings) -> None:
        self._settings = settings
        try:
            self._load()
        except (ss.StreamsceneError, OSError) as error:
            reason = " ".join(str(error).split())
            raise ss.StreamsceneError(f"model {settings.model or settings.hub}: {reason}") from error

    def __call__(self, bgr: NDArray[np.uint8]) -> ss.Detections:
        tensor, offset, scale = self._preprocessing.prepare(bgr)
        found = self._layout.read(self._session.run(tensor), self._class_count)
        keep = found.scores >= self._settings.min_score
        if self._wanted is not None:
            keep &= np.isin(found.classes, self._wanted)
        boxes, scores, classes = found.boxes[keep].astype(np.float64), found.scores[keep], found.classes[keep]
        if not self._layout.in_pixels:
            boxes *= tensor.shape[:1:-1] * 2
        boxes = np.clip((boxes - offset * 2) / (scale * 2), 0, bgr.shape[1::-1] * 2)
        rows = _nms(boxes, scores, classes)
        labels = [self._names.get(number, str(number)) for number in classes[rows].tolist()]
        return ss.Detections(boxes[rows], np.minimum(scores[rows], 1.0, dtype=np.float64), labels)

    def _load(self) -> None:
        settings = self._settings
        files = model_files.on_disk(settings.model) if settings.model else model_files.on_hub(settings.hub)
        path, config, preprocessor = files
        session = self._session = Session(path, settings.threads, settings.providers)
        model_names = class_names.model_names(session.metadata, config)
        self._class_count = len(model_names) if "names" in session.metadata else None

        name = settings.layout or layout_detection.by_names(session, config)
        self._preprocessing = self._preprocessing_for(name or "yolov8", preprocessor)
        outputs = session.run(self._preprocessing.prepare(BLANK).tensor)
        self.layout: LayoutName = name or layout_detection.by_shape(session, outputs, self._class_count)
        self._layout = LAYOUTS[self.layout]
        self._preprocessing = self._preprocessing_for(self.layout, preprocessor)
        try:
            found = self._layout.read(outputs, self._class_count)
            layout_detection.check(self.layout, found, self._layout.in_pixels)
        except (ValueError, LookupError) as error:
            given = layout_detection.describe(outputs)
            raise ss.StreamsceneError(f"it gives {given}, which cannot be read as {self.layout}") from error
        self._names = class_names.choose_names(settings.names, model_names, found.class_count)
        self._wanted = class_names.wanted_classes(settings.labels, self._names)

    def _preprocessing_for(self, layout: LayoutName, preprocessor: dict[str, object]) -> Preprocessing:
        """The layout's defaults, overridden by the model's metadata and then by the settings."""
        preprocessing, session, size = LAYOUTS[layout].preprocessing, self._session, self._settings.size
        if query_names(session.outputs):
            preprocessing = preprocessing.with_config(preprocessor)
        if sides := [int(side) for side in re.findall(r"\d+", session.metadata.get("imgsz", ""))]:
            preprocessing = preprocessing.at(max(sides))
        if session.metadata.get("stride", "").isdecimal():
            stride = max(preprocessing.stride, int(session.metadata["stride"]))
            preprocessing = replace(preprocessing, stride=stride)
        if session.size is None:
            return preprocessing.at(size) if size else preprocessing
        if size and size != max(session.size):
            raise ss.StreamsceneError("it takes only {}x{}, so leave out onnx.size".format(*session.size))
        return replace(preprocessing, size=session.size)


def _nms(boxes: NDArray[np.float64], scores: Floats, classes: NDArray[np.int64]) -> list[int]:
    """The rows that non-maximum suppression leaves, best first. Boxes with no area, or NaN, go too."""
    rectangles = np.hstack((boxes[:, :2], boxes[:, 2:] - boxes[:, :2]))
    rows = np.flatnonzero((rectangles[:, 2:] > 0).all(axis=1))
    rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_CANDIDATES]]
    for groups, iou in (classes, SAME_LABEL_IOU), (np.zeros_like(classes), ANY_LABEL_IOU):
        kept = cv2.dnn.NMSBoxesBatched(
            rectangles[rows].tolist(), scores[rows].tolist(), groups[rows].tolist(), 0, iou
        )
        rows = rows[np.asarray(kept, int)]
    return list(rows[:MAX_BOXES])
