"""A plugin whose stages measure the real command from inside."""

import json
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

import streamscene as ss


class Pulse(ss.Stage):
    """Emits an event every few frames."""

    class Config(ss.Config):
        every: int = 5
        fast: bool = False

    def start(self):
        self.frames = 0
        if self.config.fast:
            # No pause before a reconnect, and a queue that suits a stream at many times its speed.
            from streamscene.sources.live import buffering, reconnect

            reconnect.BACKOFF_S = (0.0,)
            buffering.MAX_QUEUE_ITEMS, buffering.MAX_QUEUE_DELAY_S, buffering.STALL_S = 1000, 1e9, 1e9

    def process(self, moment: ss.Moment) -> None:
        self.frames += 1
        if self.frames % self.config.every == 0:
            self.emit("pulse", frames=self.frames, pid=os.getpid())


class Timings(NamedTuple):
    """What a stopwatch left."""

    wall: list[float]
    cpu_s: list[float]
    """Of the whole process, at each frame."""
    end_cpu_s: float
    peak_mb: float

    @classmethod
    def load(cls, folder: Path, camera: str) -> "Timings":
        return cls(*json.loads((folder / f"{camera}.json").read_text()))


class Stopwatch(ss.Stage):
    """Notes the clocks at each frame, and writes them to a folder at the end."""

    class Config(ss.Config):
        folder: Path

    def start(self):
        self.wall, self.cpu_s = [], []

    def process(self, moment: ss.Moment) -> None:
        self.wall.append(time.time())
        self.cpu_s.append(time.process_time())

    def close(self):
        # Not getrusage's peak, which a process inherits from the one that started it.
        peak_mb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
        reading = Timings(self.wall, self.cpu_s, time.process_time(), peak_mb)
        (self.config.folder / f"{self.camera}.json").write_text(json.dumps(reading))


@ss.hookimpl
def streamscene_stages():
    return {"pulse": Pulse, "stopwatch": Stopwatch}
