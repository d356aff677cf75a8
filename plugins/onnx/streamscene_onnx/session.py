"""An ONNX Runtime inference session for a model that takes one picture."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort  # type: ignore[import-untyped]
from numpy.typing import NDArray

import streamscene as ss

Tensors = dict[str, NDArray[Any]]

FLOATS = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
TYPES = FLOATS | {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(bool)": np.bool_}
MASK, SIZES = "pixel_mask", "orig_target_sizes"
FATAL = 4


class Session:
    def __init__(self, path: Path, threads: int, providers: tuple[str, ...]) -> None:
        self._session = _open(path, threads, providers)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        inputs = self._session.get_inputs()
        self._extras = {each.name: each for each in inputs if each.name in (MASK, SIZES)}
        pictures = [each for each in inputs if each.name not in self._extras]
        shape = _fixed(pictures[0].shape) if len(pictures) == 1 and pictures[0].type in FLOATS else []
        if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (3, None):
            given = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise ss.StreamsceneError(f"it takes {given}, and not one float picture of [1, 3, height, width]")
        self._picture = pictures[0]
        self.size = (shape[3], shape[2]) if shape[2] and shape[3] else None
        """The width and height that it insists on, if any."""

    def run(self, picture: NDArray[np.float32]) -> Tensors:
        height, width = picture.shape[2:]
        feed = {self._picture.name: picture.astype(FLOATS[self._picture.type], copy=False)}
        if mask := self._extras.get(MASK):
            shape = [own or ours for own, ours in zip(_fixed(mask.shape), (1, height, width), strict=True)]
            feed[MASK] = np.ones(shape, TYPES[mask.type])
        if sizes := self._extras.get(SIZES):
            feed[SIZES] = np.array([[width, height]], TYPES[sizes.type])
        try:
            return dict(zip(self.outputs, self._session.run(None, feed), strict=True))
        except Exception as error:  # ONNX Runtime's errors have no base of their own
            raise ss.StreamsceneError(f"it fails on a {width}x{height} picture: {error}") from error


def _open(path: Path, threads: int, providers: tuple[str, ...]) -> Any:
    available = ort.get_available_providers()
    if missing := [name for name in providers if name not in available]:
        raise ss.StreamsceneError(f"this ONNX Runtime has no {missing[0]}, only {', '.join(available)}")
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL  # whatever else matters is raised
    # Idle threads would otherwise spin on the cores of the other cameras.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return ort.InferenceSession(path, options, list(providers))
    except Exception as error:
        raise ss.StreamsceneError(f"ONNX Runtime cannot load it: {error}") from error


def _fixed(shape: list[object]) -> list[int | None]:
    return [side if isinstance(side, int) and side > 0 else None for side in shape]
