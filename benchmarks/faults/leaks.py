"""Leak test: memory and file descriptors over many reconnects and frames."""

import math
import socket
import threading
import time
from collections import defaultdict
from contextlib import suppress

import av

from benchmarks.footage import FPS, junction
from benchmarks.processes import cpu_seconds, footprint
from benchmarks.sites import START_S, RunningSite
from testbed.rtsp import RtspCamera

MAX_GROWTH_MB = 5
LEAD_FRAMES = 300


class FastCamera(RtspCamera):
    """Sends a clip of a high frame rate with the stamps of 25 fps. Past `allowed` frames it slows to that."""

    sent, allowed = 0, math.inf

    def _packets(self):
        with av.open(str(self.clip)) as source:
            step_s = 1 / FPS - 1 / float(source.streams.video[0].guessed_rate)
        for packet in super()._packets():
            if self.sent >= self.allowed:
                time.sleep(1 / FPS)
            self.sent, self.stamp_shift_s = self.sent + 1, self.stamp_shift_s + step_s
            yield packet


class TcpProxy:
    """A TCP relay whose connections can be cut."""

    def __init__(self, port):
        self.server, self._port, self._ends = socket.create_server(("127.0.0.1", 0)), port, []
        self.url = f"rtsp://127.0.0.1:{self.server.getsockname()[1]}/cam"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._ends:
            with suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.server.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                self._ends += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    @staticmethod
    def _relay(source, sink):
        with source, suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)


def has_no_leak(site, what, goal, progress, advance, seconds):
    """Compare the last fifth of the way with the second. The first is warm-up."""
    pids, fifths, deadline = (
        [site.service.pid, *site.workers()],
        defaultdict(list),
        time.monotonic() + seconds,
    )
    before = cpu_seconds(site.service.pid)
    while progress() < goal and time.monotonic() < deadline:
        advance()
        fifths[min(4, 5 * progress() // goal)].append(footprint(pids))
    spent_s = cpu_seconds(site.service.pid) - before
    print(f"{progress():,} {what} of {goal:,}, for which the service used {spent_s:.0f} s of CPU")
    if progress() < goal or not fifths[1]:
        return False
    flat = pids[1:] == site.workers()
    for index, name in enumerate(["main", *site.names]):
        # The least in each fifth: a leak lifts the floor, and passing use does not.
        memory, descriptors = (
            [min(sample[part][index] for sample in samples) for samples in fifths.values()] for part in (0, 1)
        )
        print(f"  {name}, by fifths: {' '.join(f'{mb:.1f}' for mb in memory)} MB; descriptors {descriptors}")
        flat &= memory[-1] - memory[-4] <= MAX_GROWTH_MB and descriptors[-1] <= descriptors[-4]
    return flat


def leaks(options):
    """Memory and descriptors stay flat over many reconnects, and over many frames."""
    with RunningSite(1, ["pulse", "camera.up"]) as site:
        proxy = TcpProxy(site.camera(junction((160, 120), 10), fps=250, key_gap=2, kind=FastCamera).port)
        site.enter_context(proxy.server)
        site.configure(proxy.url, "pulse.fast = true", "checkpoint_s = 1")
        site.serve()
        site.await_pulses(START_S)

        def reconnect():
            ups, pulses = site.counts["camera.up"], site.latest["pulse"]
            proxy.cut()
            site.expect("reconnect", lambda: site.counts["camera.up"] > ups)
            site.expect("frame", lambda: pulses["cam0"]["seq"] > site.latest["camera.up"]["cam0"]["seq"])

        def reconnects():
            return site.counts["camera.up"] - 1

        flat = has_no_leak(site, "reconnects", options.reconnects, reconnects, reconnect, options.seconds)
    with RunningSite(options.cameras, ["pulse"]) as site:
        camera = site.camera(junction((96, 72), 60, 20), fps=5000, kind=FastCamera)
        camera.allowed = 0
        site.configure(camera.url, "pulse.fast = true", "pulse.every = 50", "checkpoint_s = 5")
        site.serve()
        site.await_pulses(START_S)
        pulses = site.latest["pulse"]
        origin, first = camera.sent, {name: pulses[name]["frame"] for name in site.names}

        def feed():
            """As fast as the slowest camera takes the frames."""
            taken = min(pulses[name]["frame"] - first[name] for name in site.names)
            camera.allowed = origin + taken + LEAD_FRAMES
            site.listen(0.03)

        def frames():
            return site.total("pulse", "frames")

        return has_no_leak(site, "frames", options.frames, frames, feed, options.seconds) and flat
