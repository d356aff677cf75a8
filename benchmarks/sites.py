"""The real service, with cameras from MediaMTX on loopback."""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import msgpack
import zmq

import streamscene as ss
from benchmarks import probes
from benchmarks.footage import FPS
from benchmarks.processes import free_endpoint, running
from testbed.clips import write_clip
from testbed.rtsp import RtspCamera

START_S = 600
RECOVER_S = 90


class RunningSite(ExitStack):
    """The service with its default stages and a probe, and a subscriber that notes what is published."""

    def __init__(self, cameras, topics):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="site-")))
        self.names, self.endpoint = [f"cam{number}" for number in range(cameras)], free_endpoint()
        self.state = ss.State(self.folder / "state")
        self.latest = defaultdict(dict)
        """The last message, by kind and camera."""
        self.counts = Counter()
        self.watch = lambda message: None
        self._socket = self.enter_context(zmq.Context.instance().socket(zmq.SUB))
        self._socket.linger = self._socket.rcvhwm = 0
        for topic in topics:
            self._socket.subscribe(topic)
        self._socket.connect(self.endpoint)

    def camera(self, images, fps=FPS, key_gap=50, kind=RtspCamera):
        options = {"preset": "veryfast", "tune": "zerolatency", "g": str(key_gap)}
        options |= {"crf": "20", "maxrate": f"{48 * fps}k", "bufsize": f"{48 * fps}k"}
        return self.broadcast(write_clip(self.folder / "clip.mp4", images, fps, options=options), kind)

    def broadcast(self, clip, kind=RtspCamera):
        camera = kind(self.folder, clip)
        self.callback(camera.stop)
        return camera.start()

    def configure(self, url, *settings, probe="pulse"):
        lines = ["state = 'state'", f"bus.publish = '{self.endpoint}'", "[defaults]"]
        lines += [f"plugins = ['{probes.__file__}']", f"add = ['{probe}']", *settings]
        lines += [f"[cameras.{name}]\nsource = '{url}'" for name in self.names]
        (self.folder / "site.toml").write_text("\n".join(lines))

    def spawn(self, *arguments, **options):
        with (self.folder / "log").open("a") as log:
            return self.enter_context(running(*arguments, stderr=log, **options))

    def serve(self):
        self.service = self.spawn("run", "--config", self.folder / "site.toml")

    def stop(self):
        self.service.terminate()
        self.expect("exit", lambda: self.service.poll() is not None)

    def listen(self, seconds, until=lambda: False):
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            if self._socket.poll(min(50, 1e3 * left)):
                message = msgpack.unpackb(self._socket.recv_multipart()[1])
                self.latest[message["kind"]][message["camera"]] = message
                self.counts[message["kind"]] += 1
                self.watch(message)
        return until()

    def expect(self, what, until, seconds=RECOVER_S):
        if not self.listen(seconds, until):
            sys.exit(f"FAILED: no {what} in {seconds} s\n{(self.folder / 'log').read_text()[-2000:]}")

    def await_pulses(self, seconds=RECOVER_S):
        """Until every camera has processed a frame from after this call."""
        now, pulses = time.time() + 0.05, self.latest["pulse"]
        self.expect(
            "pulse", lambda: sum(m["wall"] > now for m in pulses.values()) == len(self.names), seconds
        )

    def workers(self):
        return [self.latest["pulse"][name]["data"]["pid"] for name in self.names]

    def total(self, kind, key):
        return sum(message["data"][key] for message in self.latest[kind].values())
