"""Live cameras with a subscriber: CPU, cameras per core, and memory."""

import os
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import peer
from benchmarks.costs.comparison import baselines, side_by_side
from benchmarks.costs.timing import FrameCost
from benchmarks.footage import FPS, base, street
from benchmarks.probes import Timings
from benchmarks.processes import Memory, cpu_seconds, memory
from benchmarks.sites import START_S, RunningSite
from benchmarks.tables import records, table

MANY = 8
SETTLE_S, WATCH_S = 2, 8


class Service(NamedTuple):
    cost: FrameCost
    """The mean is of all processes, and the percentiles are the workers'."""
    main_ms: float
    dropped: int
    memory: Memory
    first_tracks_s: float


def serve(url: str, cameras: int, settle_s: float, watch_s: float) -> Service:
    with RunningSite(cameras, [""]) as site:
        site.configure(url, "stopwatch.folder = '.'", probe="stopwatch")
        launched = time.monotonic()
        site.serve()
        site.expect("tracks", lambda: len(site.latest["tracks"]) == cameras, START_S)
        first_tracks_s = time.monotonic() - launched
        site.listen(settle_s)

        def counters():
            pid, dropped = site.service.pid, site.total("camera.stats", "dropped")
            return np.array([time.time(), cpu_seconds(pid), cpu_seconds(pid, children=False), dropped])

        before = counters()
        site.listen(watch_s)
        after, used = counters(), memory(site.service.pid)
        site.stop()
        time_per_item = []
        for name in site.names:
            wall, cpu_s, *_ = Timings.load(site.folder, name)
            time_per_item.extend(np.diff(cpu_s)[slice(*np.searchsorted(wall[1:], (before[0], after[0])))])
    _, whole_s, main_s, dropped = (after - before).tolist()
    cost = FrameCost.of(time_per_item, warm_up=0)._replace(mean=1e3 * whole_s / len(time_per_item))
    return Service(cost, 1e3 * main_s / len(time_per_item), round(dropped), used, first_tracks_s)


def section(data: Path | None, quick: bool) -> None:
    if not shutil.which(os.environ.get("MEDIAMTX", "mediamtx")):
        print("Not measured: it needs `mediamtx` on PATH, or its path in `MEDIAMTX`.\n")
        return
    many, settle_s, watch_s = (2, 0, 0.5) if quick else (MANY, SETTLE_S, WATCH_S)
    with RunningSite(0, []) as studio:
        url = studio.broadcast(street(data, base(quick))).url
        services = {cameras: serve(url, cameras, settle_s, watch_s) for cameras in (1, many)}
        # By the thread's clock, since another thread of this process feeds the camera.
        frames, peers = round(FPS * (settle_s + watch_s)), [] if quick else peer.INSTALLED
        costs = {name: run() for name, run in baselines(url, frames, peers, clock=time.thread_time).items()}

    costs |= {f"streamscene, {count} at once": each.cost for count, each in services.items()}
    print(f"{base(quick)} at {FPS} fps over RTSP, in CPU ms a frame:\n")
    records([row | {"Cameras per core": 1e3 / FPS / row["Mean"]} for row in side_by_side(costs)])
    table(
        ["Cameras", "Main process, ms a frame", "Dropped frames", "Start to all cameras' tracks, s"],
        ([count, each.main_ms, each.dropped, each.first_tracks_s] for count, each in services.items()),
    )
    one, every = services[1].memory, services[many].memory
    further = (np.subtract(every, one) / (many - 1)).tolist()
    table(
        ["Memory of all processes", "PSS, MB", "USS, MB"],
        [["first camera", *one], [f"{many} cameras", *every], ["each further camera", *further]],
    )
