"""From starting the command to its first line."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import streamscene as ss
from benchmarks import peer
from benchmarks.footage import base, street
from benchmarks.processes import running
from benchmarks.tables import table

ROUNDS = 5
PEER = "import sys; from benchmarks import peer; print(next(peer.from_pixels(sys.argv[1])))"


def first_line_s(start: Callable[..., AbstractContextManager[subprocess.Popen]]) -> float:
    began = time.perf_counter()
    with start(stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        line, spent_s = process.stdout.readline(), time.perf_counter() - began
        if not line:
            raise ss.StreamsceneError(process.stderr.read().decode())
        process.kill()
    return spent_s


def python(*arguments: object):
    return partial(subprocess.Popen, [sys.executable, "-c", *arguments], cwd=Path(__file__).parents[2])


def section(data: Path | None, quick: bool) -> None:
    clip = street(data, base(quick))
    run = partial(running, "run", clip, "--jsonl", "-")
    starts = {"Python alone": python("print()"), "`--help`": partial(running, "--help"), "`run`, warm": run}
    if peer.INSTALLED and not quick:
        starts["MOG2 and ByteTrack"] = python(PEER, clip)
    rounds = [list(map(first_line_s, starts.values())) for _ in range(1 if quick else ROUNDS)]
    times = dict(zip(starts, map(min, zip(*rounds, strict=True)), strict=True))
    if not quick:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            times["`run`, cold"] = first_line_s(partial(run, env=os.environ | {"NUMBA_CACHE_DIR": empty}))
    table(["To the first line of", "Wall time, s"], times.items())
