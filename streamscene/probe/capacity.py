"""The capacity estimate: how many such cameras this machine's CPU and memory can run."""

from dataclasses import dataclass
from time import monotonic, process_time

import psutil

from streamscene.bus import wire
from streamscene.pipeline.loop import Pipeline
from streamscene.probe import machine
from streamscene.probe.capture import Capture
from streamscene.probe.measurements import MAX_PASS_S, Measurements
from streamscene.service.process import freeze_gc
from streamscene.sources.arrays import Arrays
from streamscene.sources.ffmpeg.frames import SampleMaker
from streamscene.sources.live.buffering import MAX_QUEUE_ITEMS

# Live, each frame finds the caches cold, wakes two threads and passes through the main process.
LIVE_FACTOR = 2.0
# The rest is for busier hours, the web page and the system.
USABLE_SHARE = 0.7
WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Capacity:
    cameras: int
    limited_by: str
    cpu_s_per_frame: float
    """As measured: receiving, decoding, the default stages and packing their messages."""
    cores_per_camera: float
    bytes_per_camera: int
    cores: float
    free_bytes: int
    most_objects: int
    """Tracked at once in the probed frames."""


def estimate(taken: Capture, stream: Measurements) -> Capacity:
    cpu_s, most_objects = _run(taken, stream.fps)
    memory = psutil.Process().memory_info()
    # Libraries are in memory once for all processes.
    private = memory.rss - getattr(memory, "shared", 0)
    captured = sum(each.packet.size for each in taken.arrivals)
    waiting_frames = MAX_QUEUE_ITEMS * stream.width * stream.height * 3 // 2
    each_bytes, free = private - captured + waiting_frames, machine.free_memory() + private
    return plan(cpu_s + taken.receiving_cpu_s, stream.fps, each_bytes, machine.cores(), free, most_objects)


def plan(cpu_s: float, fps: float, each_bytes: int, cores: float, free: int, most_objects: int) -> Capacity:
    each_cores = LIVE_FACTOR * cpu_s * fps
    room = {
        "CPU": USABLE_SHARE * cores / each_cores if each_cores <= 1 else 0,  # A camera has one core at most.
        "memory": USABLE_SHARE * free / each_bytes - 1,  # The main process is about as large as a camera's.
    }
    limit = min(room, key=room.__getitem__)
    return Capacity(max(int(room[limit]), 0), limit, cpu_s, each_cores, each_bytes, cores, free, most_objects)


def _run(taken: Capture, fps: float) -> tuple[float, int]:
    """The CPU time of a frame, and the most objects in one."""
    pipeline, pictures = Pipeline(Arrays((), fps), camera="probe"), SampleMaker()
    pipeline.start()
    freeze_gc()
    clocks, number, most_objects, deadline = [process_time()], 0, 0, monotonic() + MAX_PASS_S
    for _, decoded in taken.decode(exact=False):
        for picture in decoded or ():
            for message in pipeline.step(pictures.sample(picture, number, number / fps)):
                wire.pack(message)
                if message["kind"] == "tracks":
                    most_objects = max(most_objects, len(message["data"]["id"]))
            number += 1
        clocks.append(process_time())
        if monotonic() > deadline:
            break
    pipeline.close()
    counted = clocks[int(WARM_UP_SHARE * len(clocks)) :]
    return (counted[-1] - counted[0]) / (len(counted) - 1), most_objects
