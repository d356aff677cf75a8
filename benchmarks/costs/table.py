"""A table of tracks as large as Grand Central's, and one ten times as long, through the command line."""

from collections import deque
from pathlib import Path
from time import process_time

import numpy as np

import streamscene as ss
from benchmarks import track_sets
from benchmarks.cache import cached
from benchmarks.costs.timing import Cost, through_command
from benchmarks.crowds import concourse
from benchmarks.tables import records

PEOPLE = 12_684
TIMES = 10


def repeated(tracks: track_sets.TrackSet, times: int) -> Path:
    """The same day over again, with new ids."""

    def write(path: Path) -> None:
        rows = tracks.rows[np.argsort(tracks.rows[:, 0], kind="stable")]
        shift = np.array([*rows[:, :2].max(axis=0) + 1, 0, 0])
        every = np.concatenate([rows + day * shift for day in range(times)])
        np.savetxt(path, every, "%.10g", ",", header="frame,id,x,y", comments="")

    return cached(f"{tracks.name}-{len(tracks.rows)}x{times}.csv", write)


def measure(tracks: track_sets.TrackSet, times: int) -> dict:
    path, rows, size = repeated(tracks, times), times * len(tracks.rows), "{}x{}".format(*tracks.size)
    began = process_time()
    deque(ss.open_source(path, fps=tracks.fps, size=size).read(), 0)
    reading_s = process_time() - began
    run = through_command(path, "--fps", tracks.fps, "--size", size)
    frame = Cost.of(np.diff(run.cpu_s))
    return {
        "Table": f"{tracks.name} x {times}",
        "People": times * len(tracks.tracks),
        "Rows": rows,
        "Reading alone, CPU s": reading_s,
        "Whole run, CPU s": run.end_cpu_s,
        "µs a row, after starting": 1e6 * (run.end_cpu_s - run.cpu_s[0]) / rows,
        "Median frame, ms": frame.median,
        "p99 frame, ms": frame.p99,
        "Peak resident MB": run.peak_mb,
    }


def load(data: Path | None, quick: bool) -> track_sets.TrackSet:
    tables = list(data.glob("tracks/*/tracks.csv")) if data and not quick else []
    if largest := max(tables, key=lambda each: each.stat().st_size, default=None):
        return track_sets.load(largest.parent)
    return concourse(10 if quick else PEOPLE)


def section(data: Path | None, quick: bool) -> None:
    tracks = load(data, quick)
    records([measure(tracks, times) for times in ((TIMES,) if quick else (1, TIMES))])
