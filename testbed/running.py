"""Running the command as a user does, and hearing what it says."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from streamscene.bus import wire
from streamscene.bus.subscriber import Subscriber
from testbed.clips import numbered, write_clip
from testbed.ports import free_port

COMMAND = [sys.executable, "-m", "streamscene"]
PLUGIN = Path(__file__).with_name("plugin.py")
TIMEOUT_S = int(os.environ.get("TEST_TIMEOUT_S", 180))
"""Enough for a first compile on a busy machine. Nothing waits this long when all is well."""


def streamscene(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, **options)


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def event(kind="ping", camera="door", **data):
    return wire.notice(kind, data, camera) | {"seq": 0}


def eventually(check):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def hear(subscriber, kind, camera=None, heard=None):
    """The next message of a kind. All that come on the way are added to `heard`."""
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline and (message := subscriber.receive(TIMEOUT_S)):
        if heard is not None:
            heard.append(message)
        if message["kind"] == kind and camera in (None, message["camera"]):
            return message
    pytest.fail(f"no {kind} was heard")


def is_alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(status.strip()) and not status.strip().startswith("Z")


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    """clip.mp4: 20 numbered frames at 25 fps."""
    return write_clip(tmp_path_factory.mktemp("short") / "clip.mp4", numbered(20))


@pytest.fixture
def start(tmp_path):
    """Starts the command in the background, with its stderr added to tmp_path/log."""
    processes = []

    def start(*arguments, env=None, **options):
        environment = os.environ | {"XDG_STATE_HOME": str(tmp_path / "user")} | (env or {})
        with (tmp_path / "log").open("a") as log:
            command = [*COMMAND, *map(str, arguments)]
            processes.append(subprocess.Popen(command, stderr=log, env=environment, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def subscribe():
    subscribers = []

    def subscribe(*arguments, **options):
        subscribers.append(Subscriber(*arguments, **options))
        return subscribers[-1]

    yield subscribe
    for subscriber in subscribers:
        subscriber.close()
