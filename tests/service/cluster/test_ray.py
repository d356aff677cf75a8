"""A real head and real nodes. Nodes that a test ends are its own, so the tests can run in any order."""

import json
import os
import re
import signal
import sys
from contextlib import ExitStack

import psutil
import pytest

import streamscene as ss
from streamscene.service.cluster import node
from testbed.nodes import HEAD, LANES, Rack, can_isolate
from testbed.rtsp import library
from testbed.running import COMMAND, PLUGIN, TIMEOUT_S, eventually, is_alive, parsed

PASSWORD = "Zq9secretkWv"
READY = "is in the cluster"


@pytest.fixture(scope="module")
def rack():
    library("ray")
    if not can_isolate():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `unshare` and user namespaces")
    with Rack() as rack:
        rack.head()
        rack.steady = rack.node("steady").await_line(READY)
        yield rack


class Site:
    def __init__(self, rack, folder, stack):
        self.rack, self.path, self.state = rack, folder / "site.toml", ss.State(folder / "state")
        self._stack = stack

    def write(self, stages="['tally']", **cameras):
        text = f"state = 'state'\n[defaults]\nplugins = ['{PLUGIN}', '{LANES}']\nstages = {stages}\n"
        for name, more in cameras.items():
            text += f"[cameras.{name}]\nsource = 'lanes://viewer:${{PASSWORD}}@50'\n{more}\n"
        self.path.write_text(text)

    def start(self, *arguments, **options):
        self._stack.callback((machine := self.rack.start(*arguments, **options)).kill)
        return machine

    def run(self, **env):
        self.hub = self.start(
            "run", "--config", self.path, "--cluster", HEAD, env=env | {"PASSWORD": PASSWORD}
        )
        return self.hub.await_line("Publishing")

    def node(self, name, **options):
        node = self.rack.node(name, **options)
        self._stack.callback(self._retire, node)
        return node.await_line(READY)

    def _retire(self, node):
        node.family()
        node.process.terminate()
        node.process.wait(TIMEOUT_S)
        node.kill()

    def said(self, camera, kind, after=0):
        assert self.hub.process.poll() in (None, 0), self.hub.said()
        return list(self.state.events(camera, kind, after=after))

    def next(self, camera, kind, after=0):
        return eventually(lambda: self.said(camera, kind, after))[0]

    def values(self, camera, kind, key, after=0):
        return [each["data"][key] for each in self.said(camera, kind, after)]

    def stop(self):
        self.hub.process.terminate()
        assert self.hub.process.wait(TIMEOUT_S) == 0, self.hub.said()


@pytest.fixture
def site(rack, tmp_path):
    with ExitStack() as stack:
        yield Site(rack, tmp_path, stack)


def counts_up(numbers):
    return numbers == list(range(1, len(numbers) + 1))


def runs_on(node, pid):
    return pid in {each.pid for each in node.family()}


def test_a_dead_nodes_cameras_resume_on_another_with_their_flows_and_ids_and_no_gap(site):
    doomed = site.node("doomed")
    options = "cores = 0.3\ncheckpoint_s = 1"
    site.write("['track', 'flow', 'phases', 'order', 'tally']", door=options, gate=options)
    listener = site.start("listen", "tcp://127.0.0.1:5555", "--since", 0)
    site.run()
    pids = {camera: site.next(camera, "tally")["data"]["pid"] for camera in ("door", "gate")}
    (moved,) = (camera for camera, pid in pids.items() if runs_on(doomed, pid))
    (stayed,) = pids.keys() - {moved}
    born = eventually(lambda: len(events := site.said(moved, "flow.born")) >= 2 and events)
    eventually(lambda: site.state.checkpoint(moved).seq["phases"] >= born[-1]["seq"])

    doomed.kill()
    down = site.next(moved, "camera.down")
    assert "its node doomed" in down["data"]["reason"]
    flows = {each["data"]["flow"] for each in born}
    eventually(lambda: flows <= set(site.values(moved, "flow.passed", "flow", down["seq"])))
    assert runs_on(site.rack.steady, site.values(moved, "tally", "pid")[-1])
    site.stop()

    assert not site.said(moved, "flow.born", down["seq"])
    started = site.values(moved, "track.started", "track")
    assert len(set(started)) == len(started)
    assert sorted(site.values(moved, "track.ended", "track")) == sorted(started)
    assert counts_up(site.values(moved, "tally", "total"))
    assert set(site.values(stayed, "tally", "pid")) == {pids[stayed]}
    numbers = [each["seq"] for each in site.state.events()]
    assert counts_up(numbers)

    def heard():
        lines = (line for line in listener.said().splitlines(True) if line[0] + line[-1] == "{\n")
        return [each["seq"] for each in parsed("".join(lines)) if "seq" in each]

    eventually(lambda: numbers[-1] in heard())
    assert heard() == numbers

    costs = json.loads((site.state.folder / "costs.json").read_text())["cameras"]
    assert 0 < costs[stayed][0] < 2
    rays_files = (path for path in site.rack.folder.rglob("*") if path.is_file())
    assert not any(PASSWORD.encode() in path.read_bytes() for path in rays_files)


def test_a_camera_waits_for_room_and_a_frozen_owner_that_comes_back_is_not_heard(site):
    site.write(door="cores = 2\ncheckpoint_s = 0.1\nhang_s = 5")  # Sooner than Ray gives a node up.
    site.run()
    assert "waiting for a node with 2 cores" in site.next("door", "camera.down")["data"]["reason"]
    frozen = site.node("frozen", cores=2)
    first = site.next("door", "tally")
    stale = first["data"]["pid"]
    assert runs_on(frozen, stale)

    frozen.signal(signal.SIGSTOP)
    try:
        site.node("heir", cores=2)
        down = site.next("door", "camera.down", first["seq"])
        assert "its node frozen" in down["data"]["reason"]
        site.next("door", "tally", down["seq"])
    finally:
        frozen.signal(signal.SIGCONT)
    eventually(lambda: not is_alive(stale))
    site.next("door", "tally", site.said("door", "tally")[-1]["seq"])
    site.stop()
    assert stale not in site.values("door", "tally", "pid", down["seq"])
    totals = site.values("door", "tally", "total")
    assert counts_up(totals)
    assert site.state.checkpoint("door").stages["tally"]["total"] == totals[-1]


def test_crash_reports_actions_and_reloads_work_as_on_one_machine_and_workers_die_with_the_hub(site):
    door = "add = ['trouble', 'witness']\ntrouble.orders = 'orders'"
    site.write(door=door)
    site.run()
    assert site.next("door", "witness")["data"]["folder"] == str(site.state.camera_folder("door"))
    site.path.with_name("orders").write_text("crash")
    assert site.next("door", "stage.failed")["data"]["stage"] == "trouble"
    site.next("door", "tally", site.next("door", "camera.down")["seq"])
    site.state.request("door", "tally", "label", text="front")
    assert site.values("door", "labelled", "text") == ["front"]

    site.write(door=door, gate="")
    site.hub.process.send_signal(signal.SIGHUP)
    site.next("gate", "tally")
    assert len(set(site.values("door", "tally", "pid"))) == 2
    workers = [psutil.Process(site.values(camera, "tally", "pid")[-1]) for camera in ("door", "gate")]
    doomed = [*workers, *(each.parent() for each in workers)]
    site.hub.kill()
    eventually(lambda: not any(is_alive(each.pid) for each in doomed))


def test_an_oversized_measurement_is_dropped_and_an_ended_actor_leaves_no_files(site, monkeypatch):
    site.state.folder.mkdir()
    (site.state.folder / "costs.json").write_text(json.dumps({"v": 1, "cameras": {"door": [0.1, 1e6, 0]}}))
    site.write(door="")
    site.run()
    actor = psutil.Process(site.next("door", "tally")["data"]["pid"]).ppid()
    assert "which no node has" in site.hub.said()

    def left_after_cleanup():
        for logs in site.rack.folder.glob("ray/session_2*/logs"):
            node.delete_old_logs(logs)
        return {path for path in site.rack.folder.rglob("*") if re.search(rf"[-_]{actor}\.", path.name)}

    files = left_after_cleanup()
    monkeypatch.setattr(node, "MAX_LOG_AGE_S", -60)
    assert files and files <= left_after_cleanup()
    site.stop()
    eventually(lambda: not psutil.pid_exists(actor))
    assert not left_after_cleanup()


def test_a_stage_cannot_write_in_a_folder_that_its_node_does_not_share(site):
    (cameras := site.state.folder / "cameras").mkdir(parents=True)
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(cameras)]
    site.node("apart", cores=3, command=[*hide, *COMMAND])
    site.write(door="cores = 3\nadd = ['witness']")
    site.run()
    assert "this node does not share" in site.next("door", "stage.failed")["data"]["reason"]
    site.next("door", "tally")
    site.hub.await_line("stage witness failed")  # From the worker's own log.


def test_a_plugin_that_no_node_has_is_named_with_the_node(site, tmp_path):
    (tmp_path / "counting.py").write_text(PLUGIN.read_text())
    (info := tmp_path / "counting-1.2.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: counting\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text("[streamscene]\ncounting = counting\n")
    run = "run", "lanes://5", "--plugin", LANES, "--stages", "tally", "--state", site.state.folder
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    code, said = site.rack.finish(*run, "--cluster", HEAD, env={"PYTHONPATH": path})
    assert code == 1
    assert "node steady lacks counting 1.2" in said.splitlines()[-1]


def test_a_file_gives_the_same_messages_as_on_one_machine(rack, short_clip, tmp_path):
    heard = []
    for where in ((), ("--cluster", HEAD)):
        run = "run", short_clip, "--plugin", PLUGIN, "--stages", "tally", "--jsonl", tmp_path / "out.jsonl"
        assert rack.finish(*run, *where)[0] == 0
        lines = parsed((tmp_path / "out.jsonl").read_text())
        heard.append(
            [(each["kind"], each["frame"], each.get("seq"), each["data"].get("total")) for each in lines]
        )
    assert heard[0] == heard[1] != []


def test_neither_a_hub_nor_a_node_gets_in_with_another_token(site, short_clip):
    for command in (("run", short_clip, "--cluster", HEAD), ("node", HEAD)):
        code, said = site.rack.finish(*command, env={"RAY_AUTH_TOKEN": "0" * 64})
        assert code == 1
        assert "Traceback" not in said
        assert "does not take this token" in said.splitlines()[-1]


def test_a_cluster_that_admits_anyone_is_refused(site, short_clip):
    lax = (
        "from streamscene.service.cluster.connect import FORCED; FORCED['RAY_AUTH_MODE'] = 'disabled'\n"
        "from streamscene.cli import main; main()"
    )
    site.start("node", "127.0.0.1:6380", "--head", command=[sys.executable, "-c", lax]).await_line(
        "is the head"
    )
    code, said = site.rack.finish("run", short_clip, "--cluster", "127.0.0.1:6380")
    assert code == 1
    assert "no authentication" in said.splitlines()[-1]


@pytest.mark.parametrize(
    ("address", "env", "reason"),
    [
        ("127.0.0.1:1", {}, "no cluster answers at 127.0.0.1:1"),
        ("ray://127.0.0.1:10001", {}, "HOST:PORT"),
        (HEAD, {"RAY_AUTH_MODE": "disabled"}, "RAY_AUTH_MODE must be"),
        (HEAD, {"RAY_AUTH_TOKEN": "", "RAY_AUTH_TOKEN_PATH": "absent"}, "no cluster token"),
    ],
)
def test_a_cluster_that_cannot_be_used_gets_one_line(rack, address, env, reason):
    code, said = rack.finish("node", address, env=env)
    assert (code, said.count("\n")) == (1, 1)
    assert reason in said
