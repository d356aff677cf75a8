"""Output decoders and default preprocessing for each kind of YOLO and DETR export."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene_onnx.preprocessing import IMAGENET_MEAN, IMAGENET_STD, Preprocessing
from streamscene_onnx.session import Tensors
from streamscene_onnx.settings import LayoutName

Floats = NDArray[np.floating[Any]]

# Output names of class logits and boxes: transformers', the DETR repository's, others', and RF-DETR's.
QUERY_NAMES = ("logits", "pred_boxes"), ("pred_logits", "pred_boxes"), ("logits", "boxes"), ("labels", "dets")


class Candidates(NamedTuple):
    boxes: Floats
    """(n, 4): corners."""
    scores: Floats
    classes: NDArray[np.int64]
    class_count: int | None = None
    """Where the outputs show it."""


class OutputLayout(NamedTuple):
    preprocessing: Preprocessing
    read: Callable[[Tensors, int | None], Candidates]
    """From the outputs and the number of classes, past which columns hold masks or key points."""
    in_pixels: bool
    """Whether boxes are in the input's pixels, or in shares of its width and height."""


def query_names(outputs: list[str]) -> tuple[str, str] | None:
    return next((pair for pair in QUERY_NAMES if set(pair) <= set(outputs)), None)


def _yolov5(outputs: Tensors, count: int | None) -> Candidates:
    """Rows of centre, size, objectness and a probability per class."""
    rows = _first(outputs)
    return _best(rows[:, :4], rows[:, 5:][:, :count] * rows[:, 4:5])


def _yolov8(outputs: Tensors, count: int | None) -> Candidates:
    """Columns of centre, size and a score per class."""
    rows = _first(outputs).T
    return _best(rows[:, :4], rows[:, 4:][:, :count])


def _scored_rows(outputs: Tensors, count: int | None) -> Candidates:
    """Rows of centre, size and a score per class."""
    rows = _first(outputs)
    return _best(rows[:, :4], rows[:, 4:])


def _end_to_end(outputs: Tensors, count: int | None) -> Candidates:
    """Rows of corners, score and class."""
    rows = _first(outputs)
    return Candidates(rows[:, :4], rows[:, 4], np.nan_to_num(rows[:, 5]).astype(np.int64))


def _softmax(outputs: Tensors, count: int | None) -> Candidates:
    """The last logit stands for no object."""
    logits, boxes = _queries(outputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _best(boxes, odds[:, :-1] / odds.sum(axis=1, keepdims=True))


def _sigmoid(outputs: Tensors, count: int | None) -> Candidates:
    logits, boxes = _queries(outputs)
    return _best(boxes, 0.5 + 0.5 * np.tanh(logits / 2))


def _deployed(outputs: Tensors, count: int | None) -> Candidates:
    """The graph has done the post-processing."""
    boxes, scores = (_floats(outputs[name]) for name in ("boxes", "scores"))
    return Candidates(boxes, scores, outputs["labels"][0].astype(np.int64))


def _floats(batch: NDArray[Any]) -> Floats:
    return np.asarray(batch[0], np.float32)


def _first(outputs: Tensors) -> Floats:
    return _floats(next(iter(outputs.values())))


def _queries(outputs: Tensors) -> tuple[Floats, Floats]:
    logits, boxes = query_names(list(outputs)) or list(outputs)[:2]
    return _floats(outputs[logits]), _floats(outputs[boxes])


def _best(centred: Floats, scores: Floats) -> Candidates:
    """Each box with its likeliest class alone, since one object is one track."""
    centre, half = centred[:, :2], centred[:, 2:] / 2
    corners = np.hstack((centre - half, centre + half))
    return Candidates(corners, scores.max(axis=1), scores.argmax(axis=1), scores.shape[1])


LETTERBOX = Preprocessing(letterbox=True, stride=32)
SQUARE = Preprocessing(size=(640, 640))
STANDARDISED = Preprocessing(longest=1333, shortest=800, mean=IMAGENET_MEAN, std=IMAGENET_STD)

LAYOUTS: dict[LayoutName, OutputLayout] = {
    "yolov5": OutputLayout(LETTERBOX, _yolov5, in_pixels=True),
    "yolov8": OutputLayout(LETTERBOX, _yolov8, in_pixels=True),
    "end-to-end": OutputLayout(LETTERBOX, _end_to_end, in_pixels=True),
    "detr": OutputLayout(STANDARDISED, _softmax, in_pixels=False),
    "rt-detr": OutputLayout(SQUARE, _sigmoid, in_pixels=False),
    "rf-detr": OutputLayout(replace(STANDARDISED, size=(576, 576)), _sigmoid, in_pixels=False),
    "rt-detr-deploy": OutputLayout(SQUARE, _deployed, in_pixels=True),
    "rt-detr-ultralytics": OutputLayout(SQUARE, _scored_rows, in_pixels=False),
}
