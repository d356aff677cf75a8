import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice, repeat

import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.service.hub import Hub
from streamscene.service.specs import Retention
from streamscene.service.state import checkpoint
from streamscene.service.state.packing import pack_state, unpack_state
from streamscene.service.store import CameraStore
from testbed.running import PLUGIN, event

WHITE = np.full((48, 64, 3), 255, np.uint8)
LEFT_HALF = [[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]]


def run(state, frames=3, stages=("tally",), name="door", **options):
    source = repeat(WHITE, frames)
    return ss.run(source, fps=10, name=name, state=state, stages=stages, plugins=[PLUGIN], **options)


def totals(messages):
    return [each["data"]["total"] for each in messages if each["kind"] == "tally"]


@pytest.fixture
def installed(monkeypatch, tmp_path_factory):
    """The test plugin, as if pip had installed it."""
    site = tmp_path_factory.mktemp("site")
    (site / "helpers-1.dist-info").mkdir()
    (site / "helpers-1.dist-info/METADATA").write_text("Name: helpers\nVersion: 1\n")
    (site / "helpers-1.dist-info/entry_points.txt").write_text("[streamscene]\nhelpers = testbed.plugin\n")
    return lambda: monkeypatch.syspath_prepend(site)


class Looker(ss.Stage):
    def process(self, frame: ss.Frame) -> ss.Background:
        self.emit("flow.anomaly")
        self.emit("other")
        return ss.Background(frame.scaled)


def test_a_second_run_goes_on_from_the_first(tmp_path):
    assert totals(run(tmp_path)) == [1, 2, 3]
    assert totals(run(tmp_path)) == [4, 5, 6]
    assert totals(run(tmp_path, name="gate")) == [1, 2, 3]
    state = ss.State(tmp_path)
    assert state.cameras() == ["door", "gate"]
    assert [each["seq"] for each in state.events()] == list(range(1, 13))
    assert totals(state.events("door", "tally", after=2)) == [3, 4, 5, 6]
    assert state.checkpoint("door").stages["tally"]["total"] == 6


def test_leaving_the_loop_early_closes_the_stages_and_saves(tmp_path):
    messages = run(tmp_path, frames=100)
    assert totals(islice(messages, 4)) == [1, 2]
    messages.close()
    assert [each["kind"] for each in ss.State(tmp_path).events()] == ["tally", "tally", "closed"]
    assert totals(run(tmp_path, frames=1)) == [3]


def test_state_is_readable_by_its_owner_only(tmp_path):
    (folder := tmp_path / "state").mkdir(0o755)
    for _ in run(folder, stages=["tally", Looker]):
        assert [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_state_directory_has_one_writer(tmp_path):
    with Hub(ss.State(tmp_path), None), pytest.raises(ss.StreamsceneError, match="another streamscene"):
        list(run(tmp_path))


@pytest.mark.parametrize("name", ["..", ".", "Tür 1", "50%2F"])
def test_any_camera_name_stays_in_a_folder_of_its_own(tmp_path, name):
    list(run(tmp_path, name=name))
    assert ss.State(tmp_path).cameras() == [name]


@pytest.mark.parametrize("names", [["checkpoint"], ["checkpoint", "checkpoint.previous"]])
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:40] + b"?" + b[41:]]
)
def test_a_damaged_checkpoint_is_set_aside_and_the_journal_makes_up_for_it(tmp_path, names, damage):
    list(run(tmp_path))
    folder, damaged = tmp_path / "cameras/door", []
    for name in names:
        damaged.append(damage((folder / name).read_bytes()))
        (folder / name).write_bytes(damaged[-1])
    assert totals(run(tmp_path)) == [4, 5, 6]
    assert [path.read_bytes() for path in sorted(folder.glob("*.damaged-*"))] == damaged


def test_a_checkpoint_from_a_later_version_is_refused_and_left_alone(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", 2)
        list(run(tmp_path))
    before = (tmp_path / "cameras/door/checkpoint").read_bytes()
    with pytest.raises(ss.StreamsceneError, match="has format 2"):
        list(run(tmp_path))
    assert (tmp_path / "cameras/door/checkpoint").read_bytes() == before


def test_a_stage_that_refuses_its_state_starts_from_the_journal_and_a_copy_is_kept(tmp_path, caplog):
    list(run(tmp_path))
    assert totals(run(tmp_path, settings={"tally.picky": True})) == [4, 5, 6]
    assert "not mine" in caplog.text
    assert len(list(tmp_path.glob("cameras/door/*.damaged-*"))) == 1


def test_a_stage_that_is_switched_off_keeps_its_state(tmp_path):
    for stages in (["tally"], [], []):
        list(run(tmp_path, stages=stages))
    assert ss.State(tmp_path).checkpoint("door").stages["tally"]["total"] == 3


def test_saved_state_comes_back_as_it_was_and_holds_no_objects():
    state = {"rng": np.random.default_rng(0).bit_generator.state, "n": np.int64(3), "by_id": {7: [None, 1.5]}}
    array = np.arange(12, dtype=np.float32).reshape(3, 4).T
    back = unpack_state(pack_state(state | {"array": array}))
    restored = back.pop("array")
    assert back == state
    assert restored.dtype == array.dtype and restored.flags.writeable and (restored == array).all()
    for value in (object(), np.array([object()])):
        with pytest.raises((TypeError, ValueError)):
            pack_state({"value": value})


def test_text_settings_are_not_stored(tmp_path):
    list(run(tmp_path, settings={"tally.token": "hunter2"}))
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_alerts_keep_a_snapshot_and_every_stored_picture_is_masked(tmp_path):
    alert, other = list(run(tmp_path, frames=1, stages=[Looker], privacy=LEFT_HALF))
    assert other["data"] == {}
    snapshot = cv2.imread(str(tmp_path / alert["data"]["snapshot"]))
    for picture in (snapshot, ss.State(tmp_path).checkpoint("door").background):
        assert picture.shape == WHITE.shape
        assert picture[:, :31].max() < 20 and picture[:, 36:].min() > 235


def test_snapshots_count_towards_retention_and_go_with_their_events(tmp_path):
    state = ss.State(tmp_path)
    with Hub(state, None, Retention(megabytes=0.25)) as hub:
        hub.send([event(snapshot=bytes(100_000)) for _ in range(5)])
        hub.apply_retention()
    assert [each["data"]["snapshot"] for each in state.events()] == ["snapshots/4.jpg", "snapshots/5.jpg"]
    assert sorted((tmp_path / "snapshots").iterdir()) == [state.snapshot(4), state.snapshot(5)]


def test_an_alert_goes_out_even_if_its_snapshot_cannot_be_written(tmp_path, caplog):
    (tmp_path / "snapshots").touch()
    alerts = [each for each in run(tmp_path, stages=[Looker]) if each["kind"] == "flow.anomaly"]
    assert [each["data"] for each in alerts] == [{}, {}, {}]
    assert caplog.text.count("snapshot cannot be written") == 1


def test_an_action_reaches_a_camera_that_is_not_running(tmp_path, installed):
    list(run(tmp_path, settings={"tally.step": 2}))
    state = ss.State(tmp_path)
    with pytest.raises(ss.StreamsceneError, match="tally is not installed"):
        state.request("door", "tally", "label", text="front")
    installed()
    seen = state.checkpoint("door").seen
    state.request("door", "tally", "label", text="front")
    saved = state.checkpoint("door").stages["tally"]
    assert (saved["label"], saved["total"]) == ("front", 6)
    assert state.checkpoint("door").seen == seen < state.checkpoint("door").wall
    assert [each["kind"] for each in state.events(after=4)] == ["labelled"]
    for camera, stage, complaint in (
        ("door", "tally", "no action"),
        ("x", "tally", "it has door"),
        ("door", "x", "no stage"),
    ):
        with pytest.raises(ss.StreamsceneError, match=complaint):
            state.request(camera, stage, "dance")


def test_an_action_reaches_a_running_camera(tmp_path):
    messages = run(tmp_path, frames=10_000, realtime=True)
    next(messages)
    asker = threading.Thread(
        target=lambda: ss.State(tmp_path).request("door", "tally", "label", text="front")
    )
    asker.start()
    assert next(each for each in messages if each["kind"] == "labelled")["data"] == {"text": "front"}
    asker.join()
    assert ss.State(tmp_path).checkpoint("door").stages["tally"]["label"] == "front"
    messages.close()


def test_reading_a_folder_without_state_says_so_and_creates_nothing(tmp_path):
    with pytest.raises(ss.StreamsceneError, match="holds no state"):
        ss.State(tmp_path / "typo").request("door", "tally", "label")
    assert list(tmp_path.iterdir()) == []


def test_a_run_with_no_retention_of_its_own_keeps_to_the_directorys(tmp_path):
    with Hub(ss.State(tmp_path), None, Retention(days=365)) as hub:
        hub.send([event() | {"wall": time.time() - 40 * 86_400, "camera": "old"}])
    list(run(tmp_path))
    assert len(list(ss.State(tmp_path).events("old"))) == 1


def test_a_new_privacy_mask_takes_the_old_background_out_of_both_checkpoints(tmp_path):
    list(run(tmp_path, stages=["detect"]))
    assert ss.State(tmp_path).checkpoint("door").background is not None
    list(run(tmp_path, frames=0, privacy=LEFT_HALF))
    assert not any(b"JFIF" in path.read_bytes() for path in tmp_path.rglob("checkpoint*"))


def test_stages_are_told_of_events_that_a_full_disk_lost(tmp_path):
    list(run(tmp_path))
    (tmp_path / "journal.reserved.1004").touch()
    with Hub(ss.State(tmp_path), None) as hub:
        hub.send([event()])
        gap = CameraStore(hub, "door").recover(["tally"])["events"][-1]
    assert (gap["kind"], gap["data"]) == ("journal.gap", {"lost": 1000})


def test_an_action_on_an_offline_camera_comes_out_of_another_camera_s_run(tmp_path, installed):
    list(run(tmp_path))
    installed()
    running = ss.run(repeat(WHITE), fps=10, name="yard", state=tmp_path, stages=[Looker], alerts=[])
    with closing(running), ThreadPoolExecutor() as pool:
        next(running)
        asked = pool.submit(ss.State(tmp_path).request, "door", "tally", "label", text="x")
        heard = []
        while not asked.done():
            heard.append(next(running))
        heard += islice(running, 5)
    assert asked.result() is None
    numbers = [each["seq"] for each in heard if "seq" in each]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert [each["kind"] for each in heard if each["camera"] == "door"] == ["labelled"]
