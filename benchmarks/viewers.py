"""The monitor page: what 0, 1 and 10 viewers cost a live camera, and how quick its history is.

python -m benchmarks viewers
"""

import asyncio
import json
import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks.footage import FPS, base, street
from benchmarks.processes import cpu_seconds
from benchmarks.sites import START_S, RunningSite
from benchmarks.tables import table
from streamscene.bus.journal import Journal
from streamscene.service.control.client import State
from testbed.pages import Served, page_url
from testbed.running import event

VIEWERS = 0, 1, 10
SETTLE_S, WATCH_S, ROUNDS = 1, 5, 3
POLL_S = 2
JOURNAL_BYTES, CAMERAS, DAYS, ALERT_EVERY = 1e9, 8, 30, 300
BATCH = 30_000


async def view(url: str, camera: str, pictures: list[int]) -> None:
    """Asks what the page of one camera asks."""

    async def ask(*paths: str) -> None:
        for path in paths:
            async with session.get(f"{url}api/{path}", params={"camera": camera}) as answer:
                await answer.read()

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        socket, field, polled = await session.ws_connect(f"{url}api/live"), None, 0.0
        await socket.send_json({"watch": {camera: "large"}})
        async for said in socket:
            if said.type is aiohttp.WSMsgType.BINARY:
                pictures.append(len(said.data))
                await socket.send_json({"received": camera})
                continue
            if field != (field := json.loads(said.data)["cameras"][0]["field"]):
                await ask("field")
            if time.monotonic() - polled > 0.9 * POLL_S:
                polled = time.monotonic()
                await ask("flows", "cameras")


async def watched(site: RunningSite, url: str, viewers: int, watch_s: float) -> np.ndarray:
    """Seconds, CPU seconds of all processes and of the main one, pictures and their bytes."""
    pid, pictures = site.service.pid, []

    def counters() -> np.ndarray:
        spent = cpu_seconds(pid), cpu_seconds(pid, children=False)
        return np.array([time.monotonic(), *spent, len(pictures), sum(pictures)])

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(view(url, site.names[0], pictures)) for _ in range(viewers)]
        await asyncio.sleep(SETTLE_S)
        before = counters()
        await asyncio.sleep(watch_s)
        after = counters()
        for task in tasks:
            task.cancel()
    return after - before


def viewing(data: Path | None, quick: bool) -> None:
    with RunningSite(1, ["camera.stats"]) as site:
        site.configure(site.broadcast(street(data, base(quick))).url)
        site.service = site.spawn("run", "--config", site.folder / "site.toml", "--web", ":0")
        site.expect("frames", lambda: site.latest["camera.stats"], START_S)
        url, totals = page_url(site.folder / "log"), dict.fromkeys(VIEWERS, 0)
        # In turns, since the traffic in the picture comes and goes.
        for viewers in VIEWERS * (1 if quick else ROUNDS):
            totals[viewers] += asyncio.run(watched(site, url, viewers, 1 if quick else WATCH_S))
        site.stop()
    print(f"One camera, {base(quick)} at {FPS} fps over RTSP, shown large. CPU is in % of a core:\n")
    rows = []
    for viewers, (seconds, *counted) in totals.items():
        whole, main, pictures, sent = (float(each / seconds) for each in counted)
        each = (pictures / viewers, sent / viewers / 1e3) if viewers else (None, None)
        rows.append([viewers, 100 * whole, 100 * (whole - main), 100 * main, *each])
    table(["Viewers", "CPU", "Camera's process", "Main process", "Pictures a second each", "kB/s each"], rows)


def fill_journal(path: Path, size: float) -> int:
    facts = {
        "track": 123_456,
        "flow": 3,
        "name": "to town",
        "end": 1.5,
        "entry": [1.5, 2.5],
        "exit": [3.5, 4.5],
    }
    kinds, began = ["track.started", "track.ended", "flow.passed"], time.time() - DAYS * 86_400
    with closing(Journal(path)) as journal:
        while (share := path.stat().st_size / size) < 1:
            journal.append(
                [
                    event(
                        kinds[n % 3] if n % ALERT_EVERY else "flow.anomaly", f"cam{n // 7 % CAMERAS}", **facts
                    )
                    | {"wall": began + share * DAYS * 86_400}
                    for n in range(BATCH)
                ]
            )
        return journal.last_seq


def history(quick: bool) -> None:
    def timed(work):
        began = time.perf_counter()
        return work(), 1e3 * (time.perf_counter() - began)

    with tempfile.TemporaryDirectory() as folder:
        path = State(folder).journal_path
        events = fill_journal(path, JOURNAL_BYTES / (100 if quick else 1))
        megabytes, long_ago = path.stat().st_size / 1e6, time.time() - (DAYS - 1) * 86_400
        served, start_ms = timed(lambda: Served(folder, [f"cam{number}" for number in range(CAMERAS)]))
        queries = {
            "the first list after a start": "",
            "alerts": "",
            "one camera's alerts, a month ago": f"camera=cam3&end={long_ago}",
            "all events": "kind=*",
            "all of one camera's events, a month ago": f"kind=*&camera=cam3&end={long_ago}",
        }
        with closing(served):
            rows = [[name, timed(lambda q=query: served.events(q))[1]] for name, query in queries.items()]
        print(f"A journal of {events:,} events in {megabytes:,.0f} MB:\n")
    table(["History", "ms"], [["the start", start_ms], *rows])


def section(data: Path | None, quick: bool) -> None:
    if shutil.which(os.environ.get("MEDIAMTX", "mediamtx")):
        viewing(data, quick)
    else:
        print("Viewers are not measured: that needs `mediamtx` on PATH, or its path in `MEDIAMTX`.\n")
    history(quick)
