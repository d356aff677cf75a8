"""A real RTSP camera for tests: MediaMTX on loopback, fed a clip in an endless loop."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from urllib.parse import quote

import av
import numpy as np
import pytest

from testbed.clips import numbered, write_clip
from testbed.ports import free_port

TIMEOUT_S = 30


def program(name):
    """An outside program's path. Without it the test is skipped, but in CI it fails."""
    path = shutil.which(os.environ.get(name.upper().replace("-", "_"), name))
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return path


def library(name):
    """As `program`, for a library that some versions of Python lack."""
    if not find_spec(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")


class RtspCamera:
    """`stop` and `start` cut and restore its power: the port and `url` stay the same."""

    def __init__(self, folder, clip, password=None, sound=False):
        self.clip = clip
        """Read anew on each lap, so a test may swap it."""
        self.port = free_port()
        login = f"viewer:{quote(password, safe='')}@" if password else ""
        self.url = f"rtsp://{login}127.0.0.1:{self.port}/cam"
        self.frozen = False
        """While set, the connection stays and any sound goes on, but no video is sent."""
        self.stamp_shift_s = 0
        """Added to the timestamps of the frames sent from now on."""
        self._program, self._folder, self._sound = program("mediamtx"), folder, sound
        self._server = self._feeder = None
        self._config = folder / f"mediamtx-{self.port}.yml"
        self._config.write_text(json.dumps(_settings(self.port, password)))

    def start(self):
        """Returns once the stream can be read."""
        self._stopping, feeding = threading.Event(), threading.Event()
        self._server = subprocess.Popen([self._program, self._config], cwd=self._folder)
        self._feeder = threading.Thread(target=self._feed, args=(feeding,), daemon=True)
        self._feeder.start()
        assert feeding.wait(TIMEOUT_S), "MediaMTX did not start"
        return self

    def stop(self):
        if self._server:
            self._stopping.set()
            self._server.kill()
            self._server.wait()
            self._feeder.join()
            self._server = None

    def _feed(self, feeding):
        url, options = f"rtsp://127.0.0.1:{self.port}/cam", {"rtsp_transport": "tcp"}
        while not self._stopping.wait(0.02):
            with suppress(av.FFmpegError), av.open(url, "w", "rtsp", options=options) as out:
                self._send(out, feeding)

    def _send(self, out, feeding):
        with av.open(str(self.clip)) as source:
            video = out.add_stream_from_template(source.streams.video[0])
            fps = float(source.streams.video[0].guessed_rate)
        sound = out.add_stream("pcm_mulaw", rate=8000, layout="mono") if self._sound else None
        out.start_encoding()
        start = time.monotonic()
        for number, packet in enumerate(self._packets()):
            if self._stopping.wait(max(0, start + number / fps - time.monotonic())):
                return
            if not self.frozen:
                packet.pts = packet.dts = round((number / fps + self.stamp_shift_s) / packet.time_base)
                packet.stream = video
                out.mux(packet)
            if sound:
                silence = np.zeros((1, round(8000 / fps)), np.int16)
                chunk = av.AudioFrame.from_ndarray(silence, "s16", "mono")
                chunk.sample_rate, chunk.pts = 8000, number * silence.size
                out.mux(sound.encode(chunk))
            feeding.set()

    def _packets(self):
        for _ in count():
            with av.open(str(self.clip)) as source:
                yield from (packet for packet in source.demux(video=0) if packet.size)


def _settings(port, password):
    reader = {"user": "any"}
    if password:
        # As a digest, since MediaMTX allows only some characters in a plain password.
        digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        reader = {"user": "viewer", "pass": f"sha256:{digest}"}
    return {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "readTimeout": "60s",
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {**reader, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }


@pytest.fixture(scope="session")
def mediamtx():
    """Of the widest scope, so that a test skips before its slow fixtures are made."""
    return program("mediamtx")


@pytest.fixture(scope="session")
def camera_clip(tmp_path_factory):
    """100 numbered frames of 160x120 at 25 fps, in which a box crosses every 2 s."""
    return write_clip(tmp_path_factory.mktemp("camera") / "clip.mp4", numbered(100))


@pytest.fixture
def rtsp_camera(tmp_path_factory, camera_clip):
    """Makes cameras: `rtsp_camera(password=None, clip=None, sound=False, started=True)`."""
    cameras = []

    def make(password=None, clip=None, sound=False, started=True):
        cameras.append(RtspCamera(tmp_path_factory.mktemp("mediamtx"), clip or camera_clip, password, sound))
        return cameras[-1].start() if started else cameras[-1]

    yield make
    for camera in cameras:
        camera.stop()
