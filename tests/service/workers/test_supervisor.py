import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

import msgpack
import pytest
import zmq

import streamscene as ss
from testbed.running import PLUGIN, TIMEOUT_S, eventually, free_endpoint, hear, is_alive, parsed, streamscene

PASSWORD = "s3cr@t#Zq9/%41kWv"
SECRET_PART = "Zq9"
STILLBORN = "stages = ['stillborn']"


class Site:
    """A configuration whose cameras all watch one stream."""

    def __init__(self, folder, url):
        self.folder, self.url, self.endpoint = folder, url, free_endpoint()
        self.path, self.state = folder / "site.toml", ss.State(folder / "state")

    def write(self, **cameras):
        text = f"state = 'state'\nbus.publish = '{self.endpoint}'\n"
        text += f"[defaults]\nplugins = ['{PLUGIN}']\nstages = ['tally', 'trouble']\n"
        for name, more in cameras.items():
            orders = "" if more == STILLBORN else f"trouble.orders = '{name}'"
            text += f"[cameras.{name}]\nsource = '{self.url}'\n{orders}\n{more}\n"
        self.path.write_text(text)
        return self.path

    def order(self, camera, trouble):
        (self.folder / camera).write_text(trouble)

    def tallies(self, camera, key):
        return [each["data"][key] for each in self.state.events(camera, "tally")]


@pytest.fixture
def site(tmp_path, rtsp_camera):
    return Site(tmp_path, rtsp_camera().url)


def counts_up(numbers):
    return numbers == list(range(1, len(numbers) + 1))


def test_a_stream_reaches_a_plain_zeromq_subscriber_and_tracks_keep_their_ids_across_a_kill(
    rtsp_camera, start, tmp_path
):
    endpoint = free_endpoint()
    command = "run", rtsp_camera().url, "--name", "door", "--publish", endpoint
    with zmq.Context.instance().socket(zmq.SUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * TIMEOUT_S
        socket.subscribe(b"track.started/door/")
        socket.connect(endpoint)
        first = start(*command)
        topic, body = socket.recv_multipart()
        first.kill()
        first.wait()
        message = msgpack.unpackb(body)
        assert (topic, message["v"], message["camera"]) == (b"track.started/door/", 1, "door")
        killed, second = time.time(), start(*command)
        while msgpack.unpackb(socket.recv_multipart()[1])["wall"] < killed:
            pass  # The first run may have started more tracks.
    second.terminate()
    assert second.wait(TIMEOUT_S) == 0
    (folder,) = tmp_path.glob("user/*")
    started, ended = (
        [each["data"]["track"] for each in ss.State(folder).events("door", kind)]
        for kind in ("track.started", "track.ended")
    )
    assert len(set(started)) == len(started) >= 2
    assert sorted(ended) == sorted(started)


def test_an_outage_is_reported_and_the_password_is_written_nowhere(rtsp_camera, start, subscribe, tmp_path):
    camera, heard = rtsp_camera(password=PASSWORD, started=False), []
    site = Site(tmp_path, f"rtsp://viewer:${{PASSWORD}}@127.0.0.1:{camera.port}/cam")
    subscriber = subscribe(site.endpoint)
    process = start("run", "--config", site.write(door=""), env={"PASSWORD": PASSWORD})
    for _ in range(2):
        hear(subscriber, "camera.down", heard=heard)
        camera.start()
        hear(subscriber, "camera.up", heard=heard)
        hear(subscriber, "tally", heard=heard)
        camera.stop()
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_S) == 0
    last = [(each["kind"], each["data"]) for each in site.state.events()][-2:]
    assert last == [("closed", {}), ("camera.down", {"reason": "stopped"})]
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(SECRET_PART.encode() in each for each in (*written, json.dumps(heard).encode()))


def test_a_crash_or_a_hang_costs_only_that_camera_a_restart(site, start, subscribe):
    subscriber = subscribe(site.endpoint)
    start("run", "--config", site.write(door="hang_s = 3", gate=""))
    hear(subscriber, "tally", "gate")
    for trouble, reason in (("crash", "died of Killed"), ("hang", "hung for 3 s")):
        hear(subscriber, "tally", "door")
        site.order("door", trouble)
        assert hear(subscriber, "stage.failed", "door")["data"]["stage"] == "trouble"
        assert reason in hear(subscriber, "camera.down", "door")["data"]["reason"]
    hear(subscriber, "tally", "door")
    site.order("door", "an exception")
    assert hear(subscriber, "stage.failed", "door")["data"]["stage"] == "trouble"
    hear(subscriber, "tally", "door")
    assert [len(set(site.tallies(camera, "pid"))) for camera in ("door", "gate")] == [3, 1]
    assert counts_up(site.tallies("door", "total"))


def test_stages_that_do_not_start_or_keep_crashing_are_named_and_left_out(site, start, subscribe):
    subscriber = subscribe(site.endpoint)
    start("run", "--config", site.write(door="add = ['stillborn']"))
    for count in range(1, 4):
        assert "no such model" in hear(subscriber, "stage.failed")["data"]["reason"]
        site.order("door", "crash")
        failed = hear(subscriber, "stage.failed")["data"]
        assert (failed["stage"], failed["count"]) == ("trouble", count)
    assert "left out" in failed["reason"]
    site.order("door", "crash")
    assert len({hear(subscriber, "tally")["data"]["pid"] for _ in range(5)}) == 1
    assert (site.folder / "door").exists()


def test_a_sink_loses_nothing_through_an_outage_and_a_kill(site, start, subscribe):
    subscriber, diary = subscribe(site.endpoint), site.folder / "far" / "diary"
    site.write(door="add = ['witness']\n[sinks.diary]\npath = 'far/diary'")
    process = start("run", "--config", site.path)
    first, second = (hear(subscriber, "witness") for _ in range(2))
    assert second["data"] == {
        "last": first["seq"],
        "live": True,
        "folder": str(site.state.folder / "cameras/door"),
    }
    process.kill()
    process.wait()
    diary.parent.mkdir()
    process = start("run", "--config", site.path)
    eventually(lambda: len(set(site.tallies("door", "pid"))) == 2)
    process.terminate()
    assert process.wait(TIMEOUT_S) == 0
    assert list(map(int, diary.read_text().split())) == [each["seq"] for each in site.state.events()]


def test_after_a_kill_the_workers_die_even_if_hung_and_a_restart_leaves_no_gap(site, start, subscribe):
    subscriber, heard = subscribe(site.endpoint), []
    process = start("run", "--config", site.write(door=""))
    worker = [hear(subscriber, "tally", heard=heard) for _ in range(5)][-1]["data"]["pid"]
    site.order("door", "hang")
    eventually(lambda: not (site.folder / "door").exists())
    process.kill()
    eventually(lambda: not is_alive(worker))
    start("run", "--config", site.path)
    while hear(subscriber, "tally", heard=heard)["data"]["pid"] == worker:
        pass
    events = [each for each in heard if "seq" in each]
    assert counts_up([each["seq"] for each in events])
    assert counts_up(site.tallies("door", "total"))
    replay = streamscene("listen", site.endpoint, "--since", 0, "--until", len(events))
    assert [each for each in map(json.loads, replay.stdout.splitlines()) if "seq" in each] == events


def test_a_reload_adds_removes_and_changes_cameras_and_leaves_the_rest_alone(site, start, subscribe):
    subscriber = subscribe(site.endpoint)
    process = start("run", "--config", site.write(same="", gone="", changed=""))
    pids = {
        camera: hear(subscriber, "tally", camera)["data"]["pid"] for camera in ("same", "gone", "changed")
    }

    site.write(same="tally.step = 'x'")
    refused = streamscene("reload", "--config", site.path)
    assert refused.returncode == 1 and "cameras.same.tally.step" in refused.stderr
    assert all(map(is_alive, pids.values()))

    site.write(same="", changed="tally.step = 1000", new="")
    process.send_signal(signal.SIGHUP)
    hear(subscriber, "tally", "new")
    eventually(lambda: site.tallies("changed", "total")[-1] > 1000)
    assert {camera: is_alive(pid) for camera, pid in pids.items()} == {
        "same": True,
        "gone": False,
        "changed": False,
    }
    assert site.state.checkpoint("gone").stages["tally"]["total"] == site.tallies("gone", "total")[-1]
    assert streamscene("reload", "--state", site.state.folder).returncode == 0
    assert set(site.tallies("same", "pid")) == {pids["same"]}


def test_an_action_reaches_a_worker_whose_camera_is_absent_and_outlasts_its_death(
    rtsp_camera, start, subscribe, tmp_path
):
    camera = rtsp_camera(started=False)
    site = Site(tmp_path, camera.url)
    subscriber = subscribe(site.endpoint)
    start("run", "--config", site.write(door=""))
    hear(subscriber, "camera.down")
    with pytest.raises(ss.StreamsceneError, match="no action named 'dance'"):
        site.state.request("door", "tally", "dance")
    site.state.request("door", "tally", "label", text="front")
    camera.start()
    os.kill(hear(subscriber, "tally")["data"]["pid"], signal.SIGKILL)
    hear(subscriber, "camera.down")
    assert hear(subscriber, "tally")["data"]["label"] == "front"


def test_a_camera_that_cannot_start_is_retried_beside_others_and_is_an_error_alone(site, start, subscribe):
    alone = streamscene("run", "--config", site.write(bad=STILLBORN))
    assert alone.returncode == 1
    assert alone.stderr.splitlines()[-1].startswith("streamscene: bad: stage stillborn did not start")
    subscriber = subscribe(site.endpoint)
    start("run", "--config", site.write(bad=STILLBORN, good=""))
    for _ in range(2):
        assert "no such model" in hear(subscriber, "camera.down", "bad")["data"]["reason"]
    hear(subscriber, "tally", "good")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")
def test_the_feed_goes_on_while_nothing_can_be_written_and_the_journal_catches_up(site, start, subscribe):
    subscriber, heard = subscribe(site.endpoint), []
    process = start("run", "--config", site.write(door="checkpoint_s = 0.2"))
    hear(subscriber, "tally", heard=heard)
    open_files = Path(f"/proc/{process.pid}/fd")
    descriptors = len(list(open_files.iterdir()))

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    eventually(lambda: hear(subscriber, "heartbeat", heard=heard)["data"]["journal_error"])
    for _ in range(2):  # Even a worker that restarts now goes on from the right place.
        site.order("door", "crash")
        hear(subscriber, "camera.down", heard=heard)
        last = hear(subscriber, "tally", heard=heard)
    assert site.tallies("door", "total")[-1] < last["data"]["total"]

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    eventually(lambda: last["data"]["total"] in site.tallies("door", "total"))
    events = [each for each in heard if "seq" in each]
    assert list(site.state.events())[: len(events)] == events
    assert counts_up(site.tallies("door", "total"))
    eventually(lambda: len(list(open_files.iterdir())) <= descriptors + 1)


def test_files_in_real_time_run_side_by_side_and_only_once(short_clip):
    flags = (
        "--name",
        "a",
        "--name",
        "b",
        "--plugin",
        PLUGIN,
        "--stages",
        "tally",
        "--realtime",
        "--jsonl",
        "-",
    )
    done = streamscene("run", short_clip, short_clip, *flags)
    tallies = [each for each in parsed(done.stdout) if each["kind"] == "tally"]
    assert (done.returncode, len(tallies)) == (0, 40)
    assert len({each["data"]["pid"] for each in tallies}) == 2
