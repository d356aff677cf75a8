"""A table of tracks ten times as long as Grand Central's, through the command line."""

from pathlib import Path
from time import process_time

import numpy as np

import streamscene as ss
from benchmarks import track_sets
from benchmarks.cache import cached
from benchmarks.costs.timing import FrameCost, through_command
from benchmarks.crowds import concourse
from benchmarks.tables import records, table

PEOPLE = 12_684
TIMES = 10
LIMIT_S = 45


def repeated(tracks: track_sets.TrackSet, times: int) -> Path:
    """The same day over again, with new ids."""

    def write(path: Path) -> None:
        rows = tracks.rows[np.argsort(tracks.rows[:, 0], kind="stable")]
        shift = np.array([*rows[:, :2].max(axis=0) + 1, 0, 0])
        every = np.concatenate([rows + day * shift for day in range(times)])
        np.savetxt(path, every, "%.10g", ",", header="frame,id,x,y", comments="")

    return cached(f"{tracks.name}-{len(tracks.rows)}x{times}.csv", write)


def load(data: Path | None, quick: bool) -> track_sets.TrackSet:
    tables = list(data.glob("tracks/*/tracks.csv")) if data and not quick else []
    if largest := max(tables, key=lambda each: each.stat().st_size, default=None):
        return track_sets.load(largest.parent)
    return concourse(10 if quick else PEOPLE)


def section(data: Path | None, quick: bool, limit_s: float | None = LIMIT_S) -> None:
    tracks = load(data, quick)
    path, size = repeated(tracks, TIMES), "{}x{}".format(*tracks.size)
    began = process_time()
    frames = sum(1 for _ in ss.open_source(path, fps=tracks.fps, size=size).read())
    reading_s = process_time() - began
    run = through_command(path, "--fps", tracks.fps, "--size", size, limit_s=limit_s)
    figures = {
        "People": TIMES * len(tracks.tracks),
        "Rows": TIMES * len(tracks.rows),
        "Reading alone, CPU s": reading_s,
        "Frames": frames,
        "Frames run": len(run.cpu_s),
        "The run, CPU s": run.end_cpu_s,
        "Peak resident MB": run.peak_mb,
    }
    records([{"Table": f"{tracks.name} x {TIMES}"} | figures])

    each = frames // TIMES
    days = np.split(np.diff(run.cpu_s), range(each, len(run.cpu_s) - 1, each))
    print("CPU ms a frame in each repeat:\n")
    table(
        ["Repeat", "Frames", "Mean", "Median", "p99", "Worst"],
        ([number, len(day), *FrameCost.of(day, warm_up=0)] for number, day in enumerate(days, 1)),
    )
