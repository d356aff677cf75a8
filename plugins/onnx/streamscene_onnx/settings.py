"""The stage's settings."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

import streamscene as ss

DEFAULT_REPO = "onnx-community/dfine_s_coco-ONNX"
PINNED = {DEFAULT_REPO: "a3cf03147a9b86c78475139115c8ac142577352d"}


def _split(value: object) -> object:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], BeforeValidator(_split)]
Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[Share, Share]], Field(min_length=3)]
LayoutName = Literal[
    "yolov5", "yolov8", "end-to-end", "detr", "rt-detr", "rf-detr", "rt-detr-deploy", "rt-detr-ultralytics"
]


class OnnxSettings(ss.Config):
    model: Path | None = None
    """An .onnx file, or a folder that holds one. Without it, the model comes from the hub."""
    hub: str = DEFAULT_REPO
    """A model on the Hugging Face hub: OWNER/NAME[@REVISION][/FILE.onnx]."""
    labels: Words = ()
    """The labels to report, or "all". By default all, but of COCO's only people, vehicles and animals."""
    min_score: float = Field(0.1, gt=0, le=1)
    """The least score that is passed on. Keep it low: weak boxes continue tracks, and start none."""
    every: int = Field(1, ge=1)
    """Run on at most every Nth frame. A live camera also waits for the last run to finish."""
    lag: int = Field(0, ge=0)
    """For a file: how many frames late the boxes come, to replay what a live camera would get."""
    refresh_s: float = Field(10.0, ge=0)
    """How long a picture in which nothing moves goes without a run. 0 skips no frame."""
    ignore: tuple[Polygon, ...] = ()
    """Areas whose motion and boxes do not count: polygons of [x, y] as shares of the width and height."""
    size: int | None = Field(None, ge=32, le=4096)
    """The longer side of the model's input, where the graph leaves it open. By default, the model's own."""
    threads: int = Field(1, ge=1, le=256)
    """Threads for one run of the model."""
    providers: Words = Field(("CPUExecutionProvider",), min_length=1)
    """ONNX Runtime's execution providers, in order of preference."""
    layout: LayoutName | None = None
    """The kind of export, where the model does not show it."""
    names: Words = ()
    """The name of each class in order, or "coco80" or "coco91", in place of the model's own."""

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.model and self.hub != DEFAULT_REPO:
            raise ValueError("set model or hub, and not both")
        return self
