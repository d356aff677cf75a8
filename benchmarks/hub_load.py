"""Load test of the real hub, with simulated cameras.

One process plays every relay: each camera has its own encrypted connection, and sends what a real pipeline
said of a busy junction, with a checkpoint every 30 s. Another subscribes to everything. The hub is the
supervisor with its journal, checkpoints, publisher and monitor. Ray carries no message, and is left out.
"""

import asyncio
import itertools
import multiprocessing
import signal
import time
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zmq

import streamscene as ss
from benchmarks.cache import cached
from benchmarks.processes import free_endpoint
from streamscene.bus import wire
from streamscene.monitor.web.settings import Web
from streamscene.service.cluster.actor import DATA, EXIT, HELLO
from streamscene.service.cluster.connect import raise_descriptor_limit
from streamscene.service.cluster.transport import RemoteTransport, Router, batch_delay_s
from streamscene.service.config.site import read_config
from streamscene.service.hub import Hub
from streamscene.service.process import freeze_gc
from streamscene.service.specs import Retention
from streamscene.service.web import serving_page
from streamscene.service.workers import protocol
from streamscene.service.workers.scheduler import Scheduler
from streamscene.service.workers.supervisor import Supervisor

FPS, CHECKPOINT_S, WARM_S = 25, 30, 2.0
RETENTION = Retention(megabytes=1)
"""So small that events are pruned as fast as they come, as on a site that has run for long."""


def record(path: Path, quick: bool) -> None:
    """The last 20 s of messages once flows are learned, and a checkpoint with both flows and pictures."""
    seconds, kept_s = (10, 5) if quick else (240, 20)
    frames, checkpoint = [[] for _ in range(kept_s * FPS)], {"stages": {}}
    for gives, duration_s in ((ss.Frame, 2), (ss.Detections, seconds)):
        with TemporaryDirectory() as folder:
            scene = ss.Junction(size=(768, 576), duration_s=duration_s, per_minute=60, gives=[gives])
            for message in ss.run(scene, state=folder):
                if 0 <= (at := message["frame"] - (seconds - kept_s) * FPS) < len(frames) - 1:
                    frames[at].append(message)
            saved = ss.State(folder).checkpoint_file(scene.name).read()
        checkpoint |= saved | {"stages": checkpoint["stages"] | saved["stages"]}
    path.write_bytes(wire.pack([frames[:-1], checkpoint]))


def play(
    recording: Path, endpoint: str, hub_key: bytes, keys: list[tuple[bytes, bytes]], hub: Connection
) -> None:
    """Cameras take turns, each at its own place in the tape. It gives the number of events that it sent."""
    frames, checkpoint = wire.unpack(recording.read_bytes())
    states = [protocol.Batch(protocol.seal([m for m in frame if "seq" not in m])).pack() for frame in frames]
    events = [[message for message in frame if "seq" in message] for frame in frames]
    keep, alive = protocol.SaveCheckpoint(checkpoint, False).pack(), protocol.Heartbeat().pack()
    context, relays = zmq.Context(), []
    context.max_sockets = len(keys) + 1
    hub.recv()
    for public, secret in keys:
        relays.append(relay := context.socket(zmq.DEALER))
        relay.curve_serverkey, relay.curve_publickey, relay.curve_secretkey = hub_key, public, secret
        relay.routing_id, relay.sndhwm = public, 0
        relay.connect(endpoint)
        relay.send(HELLO)
    for relay in relays:
        relay.recv()
    hub.send("playing")
    period_s, began, done = max(batch_delay_s(len(keys)), 1 / FPS), time.time(), [0] * len(keys)
    sent = 0
    for turn in itertools.count():
        camera, due = turn % len(keys), began + turn * period_s / len(keys)
        if camera == 0 and hub.poll():
            break
        if (early_s := due - time.time()) > 0.002:
            time.sleep(early_s)
        parts, shift = [DATA, alive], camera * CHECKPOINT_S * FPS // len(keys)
        for frame in range(done[camera], last := int((due - began) * FPS)):
            parts.append(states[at := (frame + shift) % len(frames)])
            if events[at]:
                own = {"camera": f"camera{camera}", "wall": began + (frame + 1) / FPS}
                parts.append(protocol.Batch([each | own for each in events[at]]).pack())
                sent += len(events[at])
            if (frame + shift) % (CHECKPOINT_S * FPS) == 0:
                parts.append(keep)
        done[camera] = last
        relays[camera].send(b"".join(parts))
        while camera == turn // len(keys) % len(keys) and relays[camera].poll(0):
            relays[camera].recv()
    for relay in relays:
        relay.send(DATA + protocol.Ended(None, True).pack())
        relay.send(EXIT + wire.pack(["stopped"]))
    hub.send((sent, len(keep)))
    signal.pause()  # What is queued has yet to go out.


def listen(endpoint: str, hub: Connection) -> None:
    """A plain socket that takes everything. It gives each event's delay."""
    feed, delays = zmq.Context().socket(zmq.SUB), []
    feed.rcvhwm = 100_000
    feed.subscribe(b"")
    feed.connect(endpoint)
    while not hub.poll():
        time.sleep(0.01)
        try:
            for _ in range(10_000):
                topic, body = feed.recv(zmq.NOBLOCK), feed.recv()
                if topic.startswith((b"track.", b"flow.passed", b"order.")):
                    delays.append(time.time() - wire.unpack(body)["wall"])
        except zmq.Again:
            pass
    hub.send(delays)


class SimulatedScheduler(Scheduler):
    def __init__(self, router: Router, keys: list[tuple[bytes, bytes]]) -> None:
        self._router, self._keys = router, keys

    async def schedule(self, camera, waiting):
        key = self._keys[int(camera.name.removeprefix("camera"))][0]
        return RemoteTransport(
            self._router, key, "simulated", asyncio.Event().wait, lambda: None
        ), camera.spec


def carry(cameras: int, seconds: float, quick: bool) -> dict[str, object]:
    raise_descriptor_limit()
    recording = cached(f"junction-messages{'-quick' * quick}.msgpack", lambda path: record(path, quick))
    keys, endpoint = [zmq.curve_keypair() for _ in range(cameras)], free_endpoint()
    spawn, figures, count = multiprocessing.get_context("spawn"), {"cameras": cameras}, 0
    ended = []
    (player, to_player), (listener, to_listener) = spawn.Pipe(), spawn.Pipe()

    def output(messages: list[ss.Message]) -> None:
        nonlocal count
        count += len(messages)
        if messages[0]["kind"] == "camera.down":
            ended.append(messages[0]["camera"])

    async def measure(hub: Hub, router: Router) -> None:
        while len(router.transports) < cameras:
            await asyncio.sleep(0.05)
        player.send("connect")
        await asyncio.to_thread(player.recv)
        await asyncio.sleep(WARM_S)

        clocks = time.monotonic, time.process_time, time.thread_time

        def totals() -> np.ndarray:
            return np.array([*(clock() for clock in clocks), count, hub.journal.last_seq])

        before = totals()
        await asyncio.sleep(seconds)
        wall_s, cpu_s, loop_s, messages, events = (totals() - before).tolist()
        player.send("stop")
        sent, checkpoint_bytes = await asyncio.to_thread(player.recv)
        while len(ended) < cameras:
            await asyncio.sleep(0.05)
        kept = hub.journal.last_seq - len(ended)
        event_bytes = np.mean(
            [row.size for row in hub.journal.read(0, 2_000, 1 << 20) if row.kind != "camera.down"]
        )
        figures.update({"messages/s": round(messages / wall_s), "events/s": round(events / wall_s)})
        figures.update({"hub, cores": cpu_s / wall_s, "its loop, cores": loop_s / wall_s})
        figures["CPU a message, us"] = 1e6 * cpu_s / messages
        figures.update(
            {
                "events lost": sent - kept,
                "journal, MB a camera and day": 0.0864 * event_bytes * events / wall_s / cameras,
            }
        )
        figures["checkpoint, kB"] = checkpoint_bytes / 1e3

    async def run(hub: Hub, router: Router) -> None:
        measuring = asyncio.create_task(measure(hub, router))
        await Supervisor(site, hub, output, SimulatedScheduler(router, keys)).run(
            measuring.done, lambda: False
        )
        measuring.result()

    with TemporaryDirectory(dir=recording.parent) as folder, closing(Router("127.0.0.1")) as router:
        text = "".join(f"cameras.camera{n}.source = 'rtsp://127.0.0.1/unused'\n" for n in range(cameras))
        (path := Path(folder, "site.toml")).write_text(text)
        site = read_config(path)
        jobs = (
            (play, (recording, router.endpoint, router.key, keys, to_player)),
            (listen, (endpoint, to_listener)),
        )
        others = [spawn.Process(target=target, args=arguments, daemon=True) for target, arguments in jobs]
        try:
            for each in others:
                each.start()
            with (
                Hub(ss.State(Path(folder, "state")), ss.Bus.at(endpoint), RETENTION) as hub,
                serving_page(hub, Web.at(":0"), site.cameras),
            ):
                freeze_gc()
                asyncio.run(run(hub, router))
            listener.send("stop")
            figures["event delay, p99, s"] = float(np.percentile(listener.recv() or [np.nan], 99))
        finally:
            for each in others:
                each.kill()
    return figures
