"""The default pipeline beside bare decoding and the peers, and the tables that show it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import streamscene as ss
from benchmarks import peer
from benchmarks.costs.timing import Figures, laps, least, profile
from benchmarks.footage import decoded
from benchmarks.tables import cell, records

NO_STAGES = {"whole", "analysis", "tracks", "decoding", *peer.TRACKERS}


def on_pixels(video: Path, quick: bool, most: int | None = None, peers=peer.INSTALLED) -> Figures:
    runs = {
        "ours": lambda: profile(ss.open_source(video), most),
        "decoding": lambda: laps(decoded(video), most),
    }
    runs |= {name: lambda name=name: laps(peer.from_pixels(video, name), most) for name in peers}
    return least(runs, quick)


def on_boxes(source: ss.Source, fps: float, quick: bool, peer_frames: int | None = None) -> Figures:
    def peer_run(name: str):
        frames = [sample.values[0].to_supervision() for sample in source.read()]
        return laps(peer.from_boxes(frames, fps, name), peer_frames)

    peers = {name: partial(peer_run, name) for name in peer.INSTALLED}
    return least({"ours": lambda: profile(source)} | peers, quick)


def show(title: str, cases: Mapping[str, Figures]) -> None:
    print("Mean CPU ms a frame:\n")
    records([{title: name} | _means(figures) for name, figures in cases.items()])
    print("streamscene's median and 99th percentile, in ms:\n")
    records([{title: name} | _spread(figures) for name, figures in cases.items()])
    print("Its parts, as mean / median / p99 in ms:\n")
    records([{title: name} | _parts(figures) for name, figures in cases.items()])


def _means(figures: Figures) -> dict[str, float]:
    ours, peers = figures["whole"].mean, [name for name in peer.TRACKERS if name in figures]
    row = {"Tracks": round(figures["tracks"].mean, 1)}
    if "decoding" in figures:
        row["Decoding alone"] = figures["decoding"].mean
    row |= {name: figures[name].mean for name in peers} | {"streamscene": ours}
    if "decoding" in figures:
        row["streamscene / decoding"] = ours / figures["decoding"].mean
    return row | {f"{name} / streamscene": figures[name].mean / ours for name in peers}


def _spread(figures: Figures) -> dict[str, float]:
    whole, analysis = figures["whole"], figures["analysis"]
    row = {"Median": whole.median, "p99": whole.p99, "p99 / median": whole.p99 / whole.median}
    if "decoding" in figures:
        row |= {
            "Median without decoding": analysis.median,
            "p99 without decoding": analysis.p99,
            "Their ratio": analysis.p99 / analysis.median,
        }
    return row


def _parts(figures: Figures) -> dict[str, str]:
    return {name: " / ".join(map(cell, cost)) for name, cost in figures.items() if name not in NO_STAGES}
