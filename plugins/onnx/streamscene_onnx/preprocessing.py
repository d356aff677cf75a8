"""Preprocessing: resize or letterbox a picture, and normalise it into the model's input tensor."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

PADDING = 114
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ModelInput(NamedTuple):
    tensor: NDArray[np.float32]
    """(1, 3, height, width), RGB."""
    offset: tuple[int, int]
    """Where the picture's corner lies in it."""
    scale: tuple[float, float]
    """Its pixels per pixel of the source, across and down."""


@dataclass(frozen=True)
class Preprocessing:
    size: tuple[int, int] | None = None
    """The input's width and height. None follows the picture's shape, as far as the two limits allow."""
    longest: int = 640
    shortest: float = math.inf
    letterbox: bool = False
    """Whether the picture keeps its shape and is padded, or is stretched."""
    stride: int = 1
    gain: float = 1 / 255
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    std: tuple[float, ...] = (1.0, 1.0, 1.0)

    def with_config(self, preprocessor: dict[str, Any]) -> Self:
        """Changed by whatever a transformers preprocessor_config.json states."""
        changes: dict[str, Any] = {"gain": preprocessor.get("rescale_factor", self.gain)}
        if not preprocessor.get("do_rescale", True):
            changes["gain"] = 1.0
        if preprocessor.get("do_normalize"):
            changes["mean"] = tuple(preprocessor.get("image_mean", IMAGENET_MEAN))
            changes["std"] = tuple(preprocessor.get("image_std", IMAGENET_STD))
        elif "do_normalize" in preprocessor:
            changes |= {"mean": Preprocessing.mean, "std": Preprocessing.std}
        match preprocessor.get("size"):
            case {"width": int(width), "height": int(height)}:
                changes["size"] = width, height
            case {"shortest_edge": int(shortest), "longest_edge": int(longest)}:
                changes |= {"size": None, "shortest": shortest, "longest": longest}
            case int(shortest) if "max_size" in preprocessor:
                changes |= {"size": None, "shortest": shortest, "longest": preprocessor["max_size"]}
        return replace(self, **changes)

    def at(self, longest: int) -> Self:
        """With another length of the longer side."""
        if self.size is None:
            return replace(self, longest=longest, shortest=math.inf)
        width, height = (round(side * longest / max(self.size)) for side in self.size)
        return replace(self, size=(width, height))

    def prepare(self, bgr: NDArray[np.uint8]) -> ModelInput:
        source = np.array(bgr.shape[1::-1])
        if self.size is None:
            inner = source * min(self.longest / source.max(), self.shortest / source.min())
        else:
            inner = source * np.min(self.size / source) if self.letterbox else np.array(self.size)
        inner = np.maximum(inner.round(), 1).astype(int)
        outer = np.array(self.size or -(-inner // self.stride) * self.stride)
        # YOLO is trained on plain bilinear samples, and the DETRs on Pillow's, which average as they shrink.
        average = not self.letterbox and (inner <= source).all()
        method = cv2.INTER_AREA if average else cv2.INTER_LINEAR
        picture = cv2.resize(bgr, inner.tolist(), interpolation=method)
        (left, top), (width, height) = ((outer - inner) // 2).tolist(), inner.tolist()
        tensor = np.full((3, outer[1], outer[0]), PADDING, np.float32)
        tensor[:, top : top + height, left : left + width] = picture.transpose(2, 0, 1)[::-1]
        for plane, mean, std in zip(tensor, self.mean, self.std, strict=True):
            plane *= self.gain / std
            plane -= mean / std
        return ModelInput(tensor[None], (left, top), (width / source[0], height / source[1]))
