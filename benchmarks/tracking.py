"""What the layers and the depth order are worth to the tracker, beside MOG2 with ByteTrack.

Usage: python -m benchmarks.tracking [FOLDER...]

Each folder holds video.*, gt.txt and perhaps det.txt in MOTChallenge's format. With none, it runs on the
synthetic junction in heavy traffic.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import streamscene as ss
from benchmarks import peer
from benchmarks.scoring import score, true_rows
from streamscene.monitor.video import record

VARIANTS = {
    "default": {},
    "order feedback off": {"settings": {"track.use_order": False}},
    "no layers": {"stages": ["track", "flow", "phases"]},
}


def junction(folder: Path) -> Path:
    scene = ss.Junction(fps=12.5, duration_s=120, per_minute=90, seed=7)
    record(scene, folder / "video.mp4")
    np.savetxt(folder / "gt.txt", true_rows(scene), "%g", ",")
    return folder


def compare(folder: Path, name: str, scratch: Path) -> None:
    video, truth = next(folder.glob("video.*")), np.loadtxt(folder / "gt.txt", delimiter=",")

    def row(method: str, messages) -> None:
        scores = score(truth, messages)
        print(f"| {name} | {method} | {scores['HOTA']:.1f} | {scores['IDF1']:.1f} | {scores['switches']} |")

    row("pixels, MOG2 and ByteTrack", peer.from_pixels(video))
    for variant, options in VARIANTS.items():
        stages = {"stages": ["detect", *options["stages"]]} if "stages" in options else {}
        row(f"pixels, {variant}", ss.run(video, **options | stages))
    if (folder / "det.txt").exists():
        boxes = np.loadtxt(folder / "det.txt", delimiter=",")
        for every in 1, 5:
            np.savetxt(scratch / "det.txt", boxes[(boxes[:, 0] - 1) % every == 0], "%g", ",")
            for variant, options in VARIANTS.items():
                row(
                    f"boxes every {every}, {variant}",
                    ss.run(video, detections=scratch / "det.txt", **options),
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    folders = parser.parse_args().folders
    print("| Clip | Method | HOTA | IDF1 | Switches |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in folders or [junction(Path(scratch))]:
            compare(folder, folder.name if folders else "junction", Path(scratch))
