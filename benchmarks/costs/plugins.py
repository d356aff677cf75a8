"""What the stages of the zones, clips and onnx plugins add to a frame."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import streamscene as ss
from benchmarks.cache import cached
from benchmarks.costs.timing import Figures, best_of, profile
from benchmarks.footage import base, street
from benchmarks.tables import table
from streamscene.service.pictures import MaskedSource

FRAMES = 400
SLOW_FRAMES = 150
CORNER = [(0, 0), (0.1, 0), (0.1, 0.1)]


def zones(number: int) -> dict:
    places = np.linspace(0.1, 0.8, number).tolist()
    return {
        "lines": {f"line{at}": {"points": [(x, 0), (x, 1)]} for at, x in enumerate(places)},
        "areas": {
            f"area{at}": {"points": [(x, 0), (x + 0.1, 0), (x + 0.1, 1), (x, 1)], "loiter_s": 2}
            for at, x in enumerate(places)
        },
    }


def write_stand_in(path: Path) -> None:
    """A model with YOLOv8's input and output that computes next to nothing, and always sees ten people."""
    seen = np.zeros((1, 84, 8400), np.float32)
    seen[0, :5, :10] = np.transpose([(50 + 60 * at, 320, 30, 80, 0.9) for at in range(10)])
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]>
        idle (float[1, 3, 640, 640] images) => (float[1, 84, 8400] output0) { output0 = Identity(seen) }"""
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(seen, "seen"))
    onnx.save(model, path)


def run(name: str, clip: Path, frames: int, stage: str | None, settings: dict, masked=False) -> Figures:
    source = ss.open_source(clip)
    figures = profile(
        MaskedSource(source, [CORNER]) if masked else source,
        frames,
        add=[stage] if stage else [],
        settings={f"{stage}.{key}": value for key, value in settings.items()},
    )
    return {name: figures["whole"]} | ({f"{name} alone": figures[stage]} if stage else {})


def section(data: Path | None, quick: bool) -> None:
    clip = street(data, base(quick))
    model = {"model": str(cached("stand-in.onnx", write_stand_in))}
    with tempfile.TemporaryDirectory() as scratch:
        clips = {"folder": scratch, "kinds": ["track.*"], "before_s": 1, "after_s": 1, "longest_s": 4}
        cases = {
            "none": (FRAMES, None, {}),
            "zones, a line and an area": (FRAMES, "zones", zones(1)),
            "zones, 20 of each": (FRAMES, "zones", zones(20)),
            "clips, with no event": (FRAMES, "clips", {"folder": scratch}),
            "clips, of every track": (FRAMES, "clips", clips),
            "clips, under a privacy mask": (SLOW_FRAMES, "clips", clips, True),
            "onnx without a model's work, every frame": (SLOW_FRAMES, "onnx", model),
            "onnx without a model's work, every fifth": (FRAMES, "onnx", model | {"every": 5}),
        }
        figures = best_of({name: partial(run, name, clip, *case) for name, case in cases.items()}, quick)

    def row(name: str) -> list:
        whole, alone = figures[name], figures.get(f"{name} alone", [None] * 3)
        return [name, whole.mean, whole.mean / figures["none"].mean, whole.p99, *alone[:3]]

    print(f"{base(quick)}, in CPU ms a frame. The whole frame includes a plugin's own threads:\n")
    header = ["Plugin", "Whole frame", "Against none", "Whole frame, p99", "Its stage, mean", "Median", "p99"]
    table(header, map(row, cases))
