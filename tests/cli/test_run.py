import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import av
import pytest

from streamscene import State, StreamsceneError
from streamscene.cli.app import app
from testbed.clips import numbered, write_clip
from testbed.running import COMMAND, PLUGIN, TIMEOUT_S, free_endpoint, parsed, streamscene

TALLY = "--plugin", PLUGIN, "--stages", "tally"
CROWDING = """
import streamscene as ss

class Crowding(ss.Stage):
    class Config(ss.Config):
        limit: int = 5

    def process(self, tracks: ss.Tracks) -> None:
        if len(tracks) > self.config.limit:
            self.emit("crowded", count=len(tracks))

@ss.hookimpl
def streamscene_stages():
    return {"crowding": Crowding}
"""


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    """Ten minutes, if played in real time."""
    return write_clip(tmp_path_factory.mktemp("long") / "long.mp4", numbered(600, (96, 32)), fps=1)


def test_a_file_runs_with_the_example_plugin_and_stores_only_what_is_asked(camera_clip, tmp_path):
    (tmp_path / "crowding.py").write_text(CROWDING)
    flags = [
        "--plugin",
        "crowding.py",
        "--stage",
        "crowding",
        "--set",
        "crowding.limit=0",
        "--jsonl",
        "-",
        "--render",
        "out.mp4",
    ]
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    done = streamscene("run", camera_clip, *flags, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    kinds = [each["kind"] for each in parsed(done.stdout)]
    assert kinds.count("tracks") == kinds.count("order") == 100
    assert "crowded" in kinds
    assert kinds.count("track.started") == kinds.count("track.ended") > 0
    assert done.stderr.splitlines()[-1].startswith("clip: 100 frames in ")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["crowding.py", "out.mp4"]
    with av.open(str(tmp_path / "out.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == 100


def test_several_files_share_one_numbering_and_a_waiting_subscriber_gets_it_all(
    short_clip, start, subscribe, tmp_path
):
    endpoint, out = free_endpoint(), tmp_path / "out.jsonl"
    subscriber = subscribe(endpoint, "tally/b/", until=42)
    process = start(
        "run",
        short_clip,
        short_clip,
        "--name",
        "a",
        "--name",
        "b",
        *TALLY,
        "--publish",
        endpoint,
        "--jsonl",
        out,
    )
    heard = list(iter(lambda: subscriber.receive(TIMEOUT_S), None))
    assert process.wait(TIMEOUT_S) == 0
    events = [each for each in parsed(out.read_text()) if "seq" in each]
    assert [each["seq"] for each in events] == list(range(1, 43))
    assert heard == events[21:41]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "give a source"),
        ("gone.mp4", "No such file"),
        ("clip.mp4 clip.mp4", "two sources are called clip"),
        ("clip.mp4 --name a --name b", "once for each source"),
        ("clip.mp4 --name a/b", "cannot name a camera"),
        ("clip.mp4 --stage nope", "no stage named 'nope'"),
        ("clip.mp4 --stages order,track,detect", "change their order"),
        ("clip.mp4 --set track", "STAGE.KEY=VALUE"),
        ("clip.mp4 --set track.nope=1", "track.nope: no such setting"),
        ("clip.mp4 --plugin gone.py", "no such Python file"),
        ("clip.mp4 --plugin plugin.py --stages stillborn --render old.mp4", "stillborn did not start"),
        ("clip.mp4 --fps nan", "fps: "),
        ("clip.mp4 --size big", "size must be"),
        ("clip.mp4 --config site.toml", "belong in that file"),
        ("--config gone.toml", "No such file"),
        ("clip.mp4 --jsonl gone/out.jsonl", "there is no folder"),
        ("clip.mp4 --jsonl .", "it is a folder"),
        ("clip.mp4 --jsonl old.mp4", "names a video"),
        ("clip.mp4 --jsonl link", "is also an input"),
        ("clip.mp4 --plugin plugin.py --jsonl plugin.py", "is also an input"),
        ("clip.mp4 --render ./clip.mp4", "is also an input"),
        ("clip.mp4 --render out.gif", "must end in .mp4"),
        ("clip.mp4 --state old.jsonl", "it is not a folder"),
        ("clip.mp4 --publish tcp://127.0.0.1:{taken}", "the port is in use"),
        ("clip.mp4 --publish tcp://0.0.0.0:{taken}", "needs a key"),
    ],
)
def test_bad_input_is_named_and_no_file_is_touched(short_clip, tmp_path, monkeypatch, flags, complaint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for path in (short_clip, PLUGIN):
        shutil.copy(path, tmp_path)
    (tmp_path / "link").symlink_to("clip.mp4")
    for name in ("old.jsonl", "old.mp4"):
        (tmp_path / name).write_text("earlier results")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(StreamsceneError, match=complaint):
        words = flags.format(taken=server.getsockname()[1]).split()
        app(["run", "--jsonl", "old.jsonl", *words], standalone_mode=False)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "words",
    ["run gone.mp4", "run --fps fast", "demo rtsp://me:hunter2@127.0.0.1:1/a", "listen nowhere", "nope"],
)
def test_an_error_is_one_line_with_no_password(words):
    done = streamscene(*words.split())
    assert done.returncode and done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert line.startswith("streamscene: ") and "hunter2" not in line


def test_a_file_that_breaks_off_keeps_its_results_and_the_next_file_still_runs(short_clip, tmp_path):
    whole = write_clip(tmp_path / "whole.mp4", numbered(100), container_options={"movflags": "faststart"})
    (cut := tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    done = streamscene("run", cut, short_clip, *TALLY, "--jsonl", "-")
    assert done.returncode == 1 and "cut.mp4" in done.stderr
    events = [(each["camera"], each["kind"]) for each in parsed(done.stdout) if "seq" in each]
    assert 30 < events.count(("cut", "tally")) < 70 and ("cut", "closed") in events
    assert events.count(("clip", "tally")) == 20


def test_a_stage_that_failed_makes_the_exit_non_zero_and_its_prints_stay_out_of_the_output(
    short_clip, tmp_path
):
    (orders := tmp_path / "orders").write_text("oops")
    done = streamscene(
        "run", short_clip, *TALLY, "--stage", "trouble", "--set", f"trouble.orders={orders}", "--jsonl", "-"
    )
    assert done.returncode == 1
    assert "streamscene: clip: stage trouble failed 1 time" in done.stderr.splitlines()
    assert [each["kind"] for each in parsed(done.stdout)].count("tally") == 20


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_file_between_frames_with_its_stages_closed(long_clip, start, tmp_path, number):
    process = start("run", long_clip, *TALLY, "--realtime", "--jsonl", "-", stdout=subprocess.PIPE)
    assert json.loads(process.stdout.readline())["kind"] == "tally"
    process.send_signal(number)
    assert parsed(process.stdout.read())[-1]["kind"] == "closed"
    assert process.wait(TIMEOUT_S) == 128 + number
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_a_closed_pipe_ends_it_cleanly(long_clip, start, tmp_path):
    flags = "--realtime", "--jsonl", "-", "--state", tmp_path / "state"
    process = start("run", long_clip, *TALLY, *flags, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(TIMEOUT_S) == 0
    assert len((tmp_path / "log").read_text().splitlines()) == 1
    assert list(State(tmp_path / "state").events())[-1]["kind"] == "closed"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_output_that_fills_up_is_an_error(short_clip):
    done = streamscene("run", short_clip, *TALLY, "--jsonl", "/dev/full")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == "streamscene: cannot write /dev/full: No space left on device"


def test_a_terminal_shows_progress(short_clip):
    ours, theirs = pty.openpty()
    command, shown = [*COMMAND, "run", short_clip, *TALLY], b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert b"1/20" in shown and b"clip: 20 frames in" in shown
