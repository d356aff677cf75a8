"""Ablation of the tracker: mean HOTA without its layers, depth order or foreground, and beside the peers.

Usage: python -m benchmarks.tracking [FOLDER...]

A folder holds video.* and MOTChallenge truth in truth.txt or gt.txt. It may have a detector's boxes for every
frame in boxes.csv or det.txt, and the labels to keep in scene.json: {"labels": ["car"]}. With no folder it
runs on the synthetic junction in heavy traffic.
"""

import argparse
import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from supervision import Detections

import streamscene as ss
from benchmarks import peer
from benchmarks.scoring import score, true_rows
from streamscene.models.order import groups
from streamscene.monitor.video import record

RATES = {"none": 0, "1 a second": 1, "2 a second": 2, "every frame": np.inf}
VARIANTS = {
    "Default": {},
    "No depth order": {"settings": {"track.use_order": False}},
    "No layers or order": {"stages": ["detect", "track", "flow", "phases"]},
    "No foreground": {"stages": ["track", "layers", "flow", "phases", "order"]},
}


class Clip:
    def __init__(self, folder: Path) -> None:
        self.video = next(folder.glob("video.*"))
        self.truth = np.loadtxt(_first(folder, "truth.txt", "gt.txt"), delimiter=",")
        capture = cv2.VideoCapture(str(self.video))
        self.fps, self.size = capture.get(cv2.CAP_PROP_FPS), capture.read()[1].shape[1::-1]
        self.boxes: list[ss.Detections] = []
        if path := _first(folder, "boxes.csv", "det.txt"):
            info = _first(folder, "scene.json")
            wanted = json.loads(info.read_text())["labels"] if info else None
            samples = ss.open_source(self.video, detections=path).read()
            self.boxes = [_only(sample.values[-1], wanted) for sample in samples]
        self.labelled = np.zeros(self.size, bool)
        for x, y, w, h in self.truth[:, 2:6].round().astype(int):
            self.labelled[max(x, 0) : x + w, max(y, 0) : y + h] = True

    def ours(self, rate: float, **options) -> tuple[float, float]:
        """HOTA, and the share of frames on which the bridging chain runs."""
        step, boxes = max(1, round(self.fps / (rate or 1))), self.boxes

        class Detector(ss.Stage):
            def process(self, moment: ss.Moment) -> ss.Detections | None:
                return boxes[moment.frame] if moment.frame % step == 0 else None

        frames, sampled = [], 0
        with mock.patch.object(groups, "walk", wraps=groups.walk) as walk:
            if rate and "stages" in options:
                options = options | {"stages": [Detector, *options["stages"]]}
            elif rate:
                options = options | {"add": [Detector]}
            for message in ss.run(self.video, **options):
                if message["kind"] == "tracks":
                    frames.append(message)
                    sampled += walk.called
                    walk.reset_mock()
        return self.hota(frames), sampled / len(frames)

    def peer(self, tracker: str, with_boxes: bool) -> float:
        if not with_boxes:
            return self.hota(peer.from_pixels(self.video, tracker))
        given = (Detections(each.boxes, confidence=each.scores) for each in self.boxes)
        return self.hota(peer.from_boxes(given, self.fps, tracker))

    def hota(self, frames: Iterable[dict]) -> float:
        return score(self.truth, self._in_labelled_area(frames))["HOTA"]

    def _in_labelled_area(self, frames: Iterable[dict]) -> Iterator[dict]:
        """Far traffic has no truth, so boxes that are centred where no true box ever was are left out."""
        for frame in frames:
            ids, boxes = np.array(frame["data"]["id"]), np.reshape(frame["data"]["box"], (-1, 4))
            x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(int).clip(0, np.subtract(self.size, 1)).T
            yield frame | {"data": {"id": ids[self.labelled[x, y]], "box": boxes[self.labelled[x, y]]}}


def _first(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


def _only(found: ss.Detections, labels: list[str] | None) -> ss.Detections:
    if labels is None:
        return found
    keep = np.isin(found.labels, labels)
    return ss.Detections(found.boxes[keep], found.scores[keep], np.array(found.labels)[keep].tolist())


def junction(folder: Path) -> Path:
    scene = ss.Junction(fps=12.5, duration_s=120, per_minute=90, seed=7)
    record(scene, folder / "video.mp4")
    np.savetxt(folder / "gt.txt", true_rows(scene), "%g", ",")
    return folder


def compare(clips: list[Clip]) -> None:
    print("| Boxes |", " | ".join(VARIANTS), "| Best peer | Frames with the chain |")
    print("|---" * (len(VARIANTS) + 3) + "|")
    for name, rate in RATES.items():
        if rate and not all(clip.boxes for clip in clips):
            continue
        results = [
            np.mean([clip.ours(rate, **options) for clip in clips], axis=0)
            for variant, options in VARIANTS.items()
            if rate or variant != "No foreground"
        ]
        cells = [f"{hota:.1f}" for hota, _ in results] + [""] * (len(VARIANTS) - len(results))
        trackers = peer.INSTALLED if rate in (0, np.inf) else []
        peers = [(np.mean([clip.peer(each, bool(rate)) for clip in clips]), each) for each in trackers]
        best = "{:.1f} ({})".format(*max(peers)) if peers else ""
        print(f"| {name} |", " | ".join(cells), f"| {best} | {results[0][1]:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    folders = parser.parse_args().folders
    with tempfile.TemporaryDirectory() as scratch:
        compare([Clip(folder) for folder in folders or [junction(Path(scratch))]])
