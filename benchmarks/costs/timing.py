"""Timing: CPU time for each frame, as the best of several interleaved rounds."""

import gc
import os
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from time import monotonic, process_time
from typing import NamedTuple
from unittest.mock import patch

import msgspec
import numpy as np

import streamscene as ss
from benchmarks import probes
from benchmarks.processes import running

WARM_UP_FRAMES = 50
ROUNDS = 3
ROUNDS_S = 12
"""No further round starts once a case has taken this long."""


class FrameCost(NamedTuple):
    """Milliseconds a frame."""

    mean: float
    median: float
    p99: float
    worst: float

    @classmethod
    def of(cls, seconds: Sequence[float], warm_up: int = WARM_UP_FRAMES) -> "FrameCost":
        """The first frames are left out, but no more than a third."""
        ms = 1e3 * np.array(seconds[min(warm_up, len(seconds) // 3) :])
        return cls(float(ms.mean()), *np.percentile(ms, [50, 99, 100]).tolist())


Figures = dict[str, FrameCost]


def time_per_item(frames: Iterable[object], most: int | None = None, clock=process_time) -> FrameCost:
    """What it takes to get from one item to the next."""
    return FrameCost.of(np.diff([clock() for _ in islice(frames, most)]))


def best_of(runs: Mapping[str, Callable[[], FrameCost | Figures]], quick: bool) -> Figures:
    """Take turns, so that a slow spell of the machine meets all alike, and keep each figure's least.

    A run's figure goes under its name. Where it gives several, they go under their own.
    """
    rounds, began = defaultdict(list), monotonic()
    for _ in range(1 if quick else ROUNDS):
        for name, run in runs.items():
            gc.collect()
            gc.freeze()  # As the service does: the collector would otherwise walk every library's objects.
            result = run()
            for key, cost in ({name: result} if isinstance(result, FrameCost) else result).items():
                rounds[key].append(cost)
        if monotonic() - began > ROUNDS_S:
            break
    return {key: FrameCost(*np.min(costs, axis=0).tolist()) for key, costs in rounds.items()}


def profile(source: ss.Source, most: int | None = None, skip: int = 0, **options) -> Figures:
    """A pipeline that writes its messages as JSON, in parts.

    `whole` is `reading` and `analysis`, which is each stage, by its name, and `messages`. `tracks` is no
    time but their number. The first `skip` frames do not count.
    """
    pipeline = ss.Pipeline(source, **options)
    spent = {wired.name: defaultdict(float) for wired in pipeline.wiring}
    marks, tracks = [], []

    def timed(process, own):
        def timed_process(*arguments):
            began = process_time()
            result = process(*arguments)
            own[len(tracks)] += process_time() - began
            return result

        return timed_process

    with ExitStack() as stack:
        for wired in pipeline.wiring:
            stack.enter_context(
                patch.object(wired.stage, "process", timed(wired.stage.process, spent[wired.name]))
            )
        pipeline.start()
        stack.callback(pipeline.close)
        samples = stack.enter_context(closing(source.read()))
        marks.append(process_time())
        for sample in islice(samples, most):
            marks.append(process_time())
            for message in pipeline.step(sample):
                msgspec.json.encode(message)
            tracks.append(len(pipeline.value(ss.Tracks) or ()))
            marks.append(process_time())
    if pipeline.failures:
        raise ss.StreamsceneError(f"stages failed: {', '.join(pipeline.failures)}")

    reading, analysis = np.diff(marks).reshape(-1, 2).T
    stages = {name: [own[frame] for frame in range(len(tracks))] for name, own in spent.items()}
    parts = {"whole": reading + analysis, "analysis": analysis, "reading": reading, **stages}
    parts["messages"] = analysis - np.sum(list(stages.values()), axis=0)
    parts["tracks"] = np.divide(tracks, 1e3)
    return {name: FrameCost.of(seconds[skip:]) for name, seconds in parts.items()}


def through_api(source: Path, **options) -> FrameCost:
    return time_per_item(each for each in ss.run(source, **options) if each["kind"] == "tracks")


def through_command(source: Path, *flags: object, limit_s: float | None = None) -> probes.Timings:
    """`streamscene run`, with its JSON lines thrown away. After `limit_s` it is asked to end."""
    with tempfile.TemporaryDirectory() as scratch:
        probe = "--plugin", probes.__file__, "--stage", "stopwatch", "--set", f"stopwatch.folder={scratch}"
        arguments = "run", source, "--name", "timed", "--jsonl", os.devnull, *probe, *flags
        with running(*arguments, stderr=subprocess.PIPE, text=True) as process:
            try:
                log = process.communicate(timeout=limit_s)[1]
            except subprocess.TimeoutExpired:
                process.terminate()
                log = process.communicate()[1]
        if process.returncode not in (0, 128 + signal.SIGTERM):
            raise ss.StreamsceneError(log)
        return probes.Timings.load(Path(scratch), "timed")
