"""Tracking with the `onnx` plugin's detector on every frame and on every fifth.

    python -m benchmarks.neural [FOLDER] [--model MODEL] [--frames N]

FOLDER holds video.mp4 and MOTChallenge truth in gt.txt, and only people are looked for. With no folder it is
the synthetic junction, whose drawings show what a model costs but not how well it sees.
"""

import argparse
import time
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

import streamscene as ss
from benchmarks.scoring import score, true_rows

RHYTHMS = {
    "every frame": {"onnx.every": 1},
    "every fifth": {"onnx.every": 5},
    "every fifth, five frames late": {"onnx.every": 5, "onnx.lag": 5},
}


def measure(source, truth, settings, frames):
    """CPU time is that of all threads, from decoding to the last stage, without loading the model."""
    pipeline = ss.Pipeline(source, add=["onnx"], settings=settings)
    pipeline.start()
    messages, start = [], time.process_time()
    for sample in takewhile(lambda sample: sample.moment.frame < frames, source.read()):
        messages += pipeline.step(sample)
    pipeline.close()  # which waits for a run that is under way
    cpu_s = time.process_time() - start
    if pipeline.failures:
        raise ss.StreamsceneError(f"stages failed: {', '.join(pipeline.failures)}")
    count = sum(message["kind"] == "tracks" for message in messages)
    return score(truth, messages) | {"cpu_ms": 1000 * cpu_s / count}


def junction():
    scene = ss.Junction(size=(640, 480), duration_s=4)
    return scene, true_rows(scene)


def footage(folder):
    return ss.open_source(folder / "video.mp4"), np.loadtxt(folder / "gt.txt", delimiter=",", ndmin=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--model", help="a file or folder, in place of the plugin's default model")
    parser.add_argument("--frames", type=int, default=np.inf, help="stop after so many, for a quick timing")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    common = {"onnx.model": arguments.model, "onnx.labels": ["person"] if arguments.folder else []}

    print("| detector runs on | HOTA | IDF1 | switches | CPU ms a frame |\n|---|---|---|---|---|")
    for name, rhythm in RHYTHMS.items():
        source, truth = footage(arguments.folder) if arguments.folder else junction()
        result = measure(source, truth, common | rhythm, arguments.frames)
        print(
            f"| {name} |",
            "{HOTA:.1f} | {IDF1:.1f} | {switches} | {cpu_ms:.0f} |".format(**result),
            flush=True,
        )


if __name__ == "__main__":
    try:
        main()
    except ss.StreamsceneError as error:
        raise SystemExit(str(error)) from None
