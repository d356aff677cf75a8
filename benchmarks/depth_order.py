"""How often the `order` stage is right given the true tracks, how honest it is, and how steady.

Usage: python -m benchmarks.depth_order [FOLDER]

The junction knows its true order. In FOLDER's clips (subfolders with video.* and a MOTChallenge gt.txt), the
lower feet count as nearer, so only the figures by appearance alone are independent of the prior there.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import streamscene as ss
from streamscene.models.layers.overlaps import intersecting
from streamscene.sources.synthetic import Truth
from streamscene.values.source import Sample

MIN_SHARE = 0.25
"""Of the smaller box, for a pair to be judged."""
MIN_FEET_GAP_PX = 8
FLICKER_S = 1.5
WOBBLE = 0.04
BINS = [0.5, 0.7, 0.9, 0.98, 1]
MODES = {
    "default": (["layers", "order"], 1),
    "appearance alone": (["layers", "order"], 0),
    "boxes alone": (["order"], 1),
}

Shot = tuple[ss.Moment, ss.Frame, ss.Tracks, np.ndarray]
"""The last is each track's depth, in units of which a whole one tells two apart."""


def junction(seconds: float) -> Iterator[Shot]:
    scene = ss.Junction(size=(384, 288), fps=12.5, duration_s=seconds, per_minute=90, gives=(ss.Frame, Truth))
    for moment, values in scene.read():
        given = {type(value): value for value in values}
        yield moment, given[ss.Frame], given[Truth].tracks(), given[Truth].depth


def clip(folder: Path) -> Iterator[Shot]:
    table = np.loadtxt(folder / "gt.txt", delimiter=",")
    table = table[table[:, 1].argsort(kind="stable")]
    for moment, (frame,) in ss.open_source(next(folder.glob("video.*"))).read():
        rows = table[table[:, 0] == moment.frame + 1]
        ids, boxes = rows[:, 1].astype(np.int64), np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]].copy()
        tracks = ss.Tracks(ids, boxes, np.zeros((len(ids), 2)), [None] * len(ids), ids == ids, ids[:0])
        yield moment, frame, tracks, -boxes[:, 3] / MIN_FEET_GAP_PX


def judged(tracks: ss.Tracks, depth: np.ndarray) -> list[tuple[int, int]]:
    """Front and back ids."""
    pairs = intersecting(tracks.boxes)
    boxes = tracks.boxes[pairs]
    shared = (boxes[..., 2:].min(axis=1) - boxes[..., :2].max(axis=1)).prod(axis=1)
    smaller = (boxes[..., 2:] - boxes[..., :2]).prod(axis=2).min(axis=1)
    gap = depth[pairs[:, 1]] - depth[pairs[:, 0]]
    ordered = np.where(gap[:, None] > 0, pairs, pairs[:, ::-1])
    return list(map(tuple, tracks.ids[ordered[(shared >= MIN_SHARE * smaller) & (abs(gap) >= 1)]].tolist()))


class Run:
    """One setting, on true or wobbling boxes."""

    def __init__(self, stages: list[str], ground_prior: float) -> None:
        source = ss.Junction(gives=(ss.Frame, ss.Tracks))
        self.pipeline = ss.Pipeline(source, stages=stages, settings={"order.ground_prior": ground_prior})
        self.pipeline.start()
        self.said: list[float] = []
        """The probability given to each true pair."""
        self.changes = defaultdict(list)

    def step(self, sample: Sample, truth: list[tuple[int, int]]) -> None:
        said = {}
        for message in self.pipeline.step(sample):
            data = message["data"]
            if message["kind"] == "order.changed":
                self.changes[frozenset((data["front"], data["back"]))].append(message["time"])
            for front, back, p in data["pairs"] if message["kind"] == "order" else ():
                said[front, back], said[back, front] = p, 1 - p
        self.said += [said.get(pair, 0.5) for pair in truth]

    def __str__(self) -> str:
        said = np.array(self.said)
        sure, events = np.maximum(said, 1 - said), sum(map(len, self.changes.values()))
        flickers = sum((np.diff(times) < FLICKER_S).sum() for times in self.changes.values())
        bins = np.digitize(sure, BINS, right=True)
        honesty = ", ".join(
            f"{sure[bins == each].mean():.1%} -> {(said[bins == each] > 0.5).mean():.1%} of {size}"
            for each, size in enumerate(np.bincount(bins))
            if each and size
        )
        return f"{(said > 0.5).mean():6.1%} right, {events} events, {flickers} undone soon; said {honesty}"


def measure(name: str, shots: Iterator[Shot]) -> None:
    rng = np.random.default_rng(0)
    runs = {(kind, mode): Run(*MODES[mode]) for kind in ("true", "wobbling") for mode in MODES}
    for moment, frame, tracks, depth in shots:
        sizes = np.tile(tracks.boxes[:, 2:] - tracks.boxes[:, :2], 2)
        wobbling = replace(tracks, boxes=tracks.boxes + rng.normal(0, WOBBLE, sizes.shape) * sizes)
        truth = judged(tracks, depth)
        for (kind, _), run in runs.items():
            run.step(Sample(moment, (frame, tracks if kind == "true" else wobbling)), truth)
    print(f"{name}: {len(run.said)} pairs")
    for (kind, mode), run in runs.items():
        print(f"  {kind + ' boxes, ' + mode:33}{run}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=240, help="of the junction")
    options = parser.parse_args()
    measure("junction", junction(options.seconds))
    for path in sorted(options.folder.glob("*/gt.txt")) if options.folder else ():
        measure(path.parent.name, clip(path.parent))


if __name__ == "__main__":
    main()
