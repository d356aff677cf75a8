"""Detecting a model's output layout. A wrong guess gives plausible nonsense, so ambiguity is an error."""

from typing import Any

import numpy as np

import streamscene as ss
from streamscene_onnx.layouts import Candidates, query_names
from streamscene_onnx.session import Session, Tensors
from streamscene_onnx.settings import LayoutName

MODEL_TYPES: dict[str, LayoutName] = {
    **dict.fromkeys(("detr", "yolos", "table-transformer"), "detr"),
    **dict.fromkeys(("rt_detr", "rt_detr_v2", "d_fine"), "rt-detr"),
    **dict.fromkeys(("rf_detr", "lw_detr", "conditional_detr", "deformable_detr", "dab-detr"), "rf-detr"),
}
TASKS_WITH_BOXES = "detect", "segment", "pose"
# A graph that has picked its boxes gives a few hundred, and one with a row per anchor gives thousands.
MAX_PICKED_ROWS = 1000
# Shares, and undecoded offsets from a grid cell, stay below this.
MIN_REACH_PX = 16


def by_names(session: Session, config: dict[str, Any]) -> LayoutName | None:
    """The DETRs name their outputs."""
    if {"labels", "boxes", "scores"} <= set(session.outputs):
        return "rt-detr-deploy"
    names = query_names(session.outputs)
    if names is None:
        return None
    if "dets" in names:
        return "rf-detr"
    if (model_type := config.get("model_type")) in MODEL_TYPES:
        return MODEL_TYPES[model_type]
    cause = f"its model_type {model_type!r} is not known" if model_type else "it has no config.json"
    raise ss.StreamsceneError(f"{cause}, so set onnx.layout to detr, rt-detr or rf-detr")


def by_shape(session: Session, outputs: Tensors, class_count: int | None) -> LayoutName:
    """The YOLOs give one table, which Ultralytics describes in the metadata."""
    if (task := session.metadata.get("task", "detect")) not in TASKS_WITH_BOXES:
        raise ss.StreamsceneError(f"its task is {task}, which gives no upright boxes")
    shape = np.shape(outputs[session.outputs[0]])
    if len(shape) == 3 and (len(outputs) == 1 or class_count):
        _, rows, columns = shape
        metadata = session.metadata
        description = metadata.get("description", "").lower().replace("-", "")
        picked = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
        if class_count and columns == 4 + class_count and "rtdetr" in description:
            return "rt-detr-ultralytics"
        if picked or (columns == 6 and rows <= MAX_PICKED_ROWS):
            return "end-to-end"
        if 4 < rows < columns:
            return "yolov8"
        if 5 < columns < rows:
            return "yolov5"
    raise ss.StreamsceneError(f"it gives {describe(outputs)}, which is no YOLO or DETR layout")


def check(name: LayoutName, found: Candidates, in_pixels: bool) -> None:
    """Refuse an export that has a known shape and other contents, by its answer to a blank picture."""
    if found.boxes.shape != (*found.scores.shape, 4) or found.classes.shape != found.scores.shape:
        raise ValueError("boxes, scores and classes do not pair up")
    if ((found.scores < -0.01) | (found.scores > 1.01)).any():
        raise ss.StreamsceneError(f"read as {name}, its scores are not between 0 and 1")
    reach = np.nanmax(np.abs(found.boxes), initial=0)
    if reach and in_pixels != (reach > MIN_REACH_PX):
        unit = "pixels" if in_pixels else "shares of the picture"
        raise ss.StreamsceneError(f"read as {name}, its boxes are not in {unit}")


def describe(outputs: Tensors) -> str:
    return ", ".join(f"{name} {list(np.shape(value))}" for name, value in outputs.items())
