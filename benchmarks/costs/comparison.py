"""The default pipeline beside bare decoding and the peers, and the tables that show it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import streamscene as ss
from benchmarks import peer
from benchmarks.costs.timing import Figures, best_of, profile, time_per_item
from benchmarks.footage import decoded
from benchmarks.tables import cell, records

NOT_PARTS = {"whole", "analysis", "tracks", "decoding", *peer.TRACKERS}


def baselines(
    video: Path | str, most: int | None = None, peers=peer.INSTALLED, **options
) -> dict[str, Callable]:
    """Runs of bare decoding and of the peers, for `best_of`."""
    frames = {"decoding": partial(decoded, video)} | {
        name: partial(peer.from_pixels, video, name) for name in peers
    }
    return {name: lambda read=read: time_per_item(read(), most, **options) for name, read in frames.items()}


def on_pixels(video: Path, quick: bool, most: int | None = None, peers=peer.INSTALLED) -> Figures:
    return best_of(
        {"ours": lambda: profile(ss.open_source(video), most)} | baselines(video, most, peers), quick
    )


def on_boxes(source: ss.Source, fps: float, quick: bool, peer_frames: int | None = None) -> Figures:
    def peer_run(name: str):
        frames = [sample.values[0].to_supervision() for sample in source.read()]
        return time_per_item(peer.from_boxes(frames, fps, name), peer_frames)

    peers = {name: partial(peer_run, name) for name in peer.INSTALLED}
    return best_of({"ours": lambda: profile(source)} | peers, quick)


def side_by_side(costs: Figures) -> list[dict]:
    """A row for each way to run one clip."""
    peers = {name: costs[name].mean for name in peer.TRACKERS if name in costs}
    return [
        {"Run": name, "Mean": cost.mean, "Median": cost.median, "p99": cost.p99}
        | {"This / decoding": cost.mean / costs["decoding"].mean}
        | {f"{other} / this": mean / cost.mean for other, mean in peers.items()}
        for name, cost in costs.items()
    ]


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
    return {name: " / ".join(map(cell, cost[:3])) for name, cost in figures.items() if name not in NOT_PARTS}
