import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from streamscene.bus import wire
from streamscene.bus.keys import make_keys
from testbed.rtsp import program
from testbed.running import TIMEOUT_S, event

FOLDER = Path(__file__).with_name("node")


@pytest.mark.programs
@pytest.mark.parametrize("guarded", [False, True])
def test_a_node_client_that_follows_the_docs_loses_nothing(station, tmp_path, guarded):
    node = program("node")
    if not (FOLDER / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `npm install --prefix tests/bus/node`")
    server, own = make_keys(tmp_path, ["server", "own"])
    security = {"key": f"{server}_secret", "allow": [own]} if guarded else {}

    def send(count):
        station.hub.send(events := [event(kind, "Tür", at=[0.5]) for _ in range(count) for kind in "ab"])
        return events[::2]

    station.on(**security)
    send(2)
    station.hub.journal.prune(0, 0)
    old = send(1200)
    station.hub.send([state := wire.notice("a.level", {"at": 1}, "door")])

    keys = [server, f"{own}_secret"] if guarded else []
    command = [node, FOLDER / "client.mjs", "127.0.0.1", station.endpoint.rpartition(":")[2], "a", *keys]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
        (watchdog := threading.Timer(TIMEOUT_S, client.kill)).start()

        def printed(count):
            return [json.loads(client.stdout.readline()) for _ in range(count)]

        try:
            assert printed(1202) == [{"lost": 4}, *old[:500], state, *old[500:]]
            assert send(3) == printed(3)
            station.on(**security)
            assert send(3) == printed(3)
        finally:
            watchdog.cancel()
            client.kill()
