import subprocess
import sys
import threading

import numpy as np
import pytest
from streamscene_onnx.detector import Detector

import streamscene as ss

FPS = 10
BOX = 120, 60, 200, 220


def box_at(x):
    return x, 60, x + 80, 220


@pytest.fixture
def runs(monkeypatch):
    """The pictures that the model was run on."""
    seen, call = [], Detector.__call__
    monkeypatch.setattr(Detector, "__call__", lambda self, bgr: seen.append(bgr) or call(self, bgr))
    return seen


@pytest.fixture
def drive(export):
    def drive(images, stages=("onnx",), live=False, **settings):
        """Yields the pipeline after each frame."""
        source = ss.open_source(images, fps=FPS)
        source.live = live
        settings = {f"onnx.{key}": value for key, value in {"model": export(), **settings}.items()}
        pipeline = ss.Pipeline(source, stages=stages, settings=settings)
        pipeline.start()
        try:
            for sample in source.read():
                pipeline.step(sample)
                yield pipeline
        finally:
            pipeline.close()
        assert not pipeline.failures

    return drive


def result(pipeline):
    """None too for the empty boxes that carry the settings until the first run is back."""
    found = pipeline.value(ss.Detections)
    return None if found is pipeline.stages["onnx"]._no_boxes else found


def given(pipelines):
    values = map(result, pipelines)
    return {frame: found for frame, found in enumerate(values) if found is not None}


def test_it_runs_beside_detect(export):
    pipeline = ss.Pipeline(ss.Junction(), add=["onnx"], settings={"onnx.model": export()})
    pipeline.start()
    pipeline.close()
    assert list(pipeline.stages)[:3] == ["detect", "onnx", "track"]


def test_it_runs_on_every_nth_frame_and_gives_nothing_between(drive, picture, runs):
    found = given(drive([picture(box_at(10 * frame)) for frame in range(12)], every=5))
    assert {frame: each.boxes[0, 0] for frame, each in found.items()} == {0: 0, 5: 50, 10: 100}
    assert len(runs) == 3


def test_late_boxes_say_which_frame_they_are_of(drive, picture):
    images = [picture((x, 60, x + 24, 100)) for x in range(20, 80, 6)]
    found = given(drive(images, lag=3))
    lefts = {frame: (each.moment.frame, round(each.boxes[0, 0])) for frame, each in found.items()}
    assert lefts == {3: (0, 20), 6: (3, 38), 9: (6, 56)}


@pytest.mark.parametrize(("labels", "wanted"), [("person", set()), ("car", {"car"}), ("all", {"car", None})])
def test_a_user_who_names_labels_gets_only_those(drive, picture, labels, wanted):
    def image(frame):
        drawn = picture(box_at(300 + 4 * frame))
        drawn[280:330, 8 * frame : 8 * frame + 60] = 0  # which the model does not know
        return drawn

    steps = drive(map(image, range(40)), ("detect", "onnx", "track"), labels=labels, lag=10)
    assert {label for each in steps for label in each.value(ss.Tracks).labels} == wanted


@pytest.mark.parametrize(
    ("settings", "frames"), [({}, range(12)), ({"every": 4}, [0, 4, 8]), ({"lag": 3}, [3, 6, 9])]
)
def test_a_still_picture_is_not_run_again_and_its_boxes_keep_their_pace(
    drive, picture, runs, settings, frames
):
    found = given(drive([picture(BOX)] * 12, **settings))
    assert len(runs) == 1 and list(found) == list(frames)
    assert all(each.boxes.tolist() == [list(BOX)] for each in found.values())


def test_sensor_noise_is_no_motion(drive, picture, runs):
    random = np.random.default_rng(0)
    given(drive([(picture() + random.normal(0, 4, (360, 640, 3))).astype(np.uint8) for _ in range(8)]))
    assert len(runs) == 1


def test_a_small_newcomer_is_seen_at_once(drive, picture):
    found = given(drive([picture()] * 5 + [picture((300, 200, 308, 212))]))
    assert [len(each) for each in found.values()] == [0, 0, 0, 0, 0, 1]


def test_a_change_too_slow_to_see_between_two_frames_adds_up(drive, picture, runs):
    given(drive([picture() + np.uint8(frame) for frame in range(30)]))
    assert len(runs) == 3


@pytest.mark.parametrize(("refresh_s", "count"), [(0.95, 3), (0, 25)])
def test_a_still_picture_is_looked_at_again_now_and_then(drive, picture, runs, refresh_s, count):
    given(drive([picture(BOX)] * 25, refresh_s=refresh_s))
    assert len(runs) == count


def test_an_ignored_area_has_no_boxes_and_starts_no_run(drive, picture, runs):
    images = [picture(box_at(10 * frame)) for frame in range(5)] + [picture(box_at(400))]
    found = given(drive(images, ignore=[[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]]))
    assert [each.labels for each in found.values()] == [[]] * 5 + [["car"]]
    assert len(runs) == 2


def test_a_break_forgets_the_old_boxes(drive, picture, runs):
    steps = drive([picture(BOX)] * 4, every=10)
    next(steps).stages["onnx"].reset()
    assert list(given(steps)) == [0] and len(runs) == 2


def test_a_live_camera_does_not_wait_for_the_model(drive, picture, monkeypatch):
    go, call = threading.Event(), Detector.__call__
    monkeypatch.setattr(Detector, "__call__", lambda self, bgr: go.wait(60) and call(self, bgr))
    steps = drive((picture(BOX) for _ in range(100_000)), live=True)
    assert not given(next(steps) for _ in range(5))
    go.set()
    found = next(found for pipeline in steps if (found := result(pipeline)) is not None)
    steps.close()
    assert found.boxes.tolist() == [list(BOX)]


@pytest.mark.parametrize("settings", [{}, {"every": 5}, {"lag": 3}])
def test_a_car_that_parks_and_drives_on_is_one_track_in_every_frame(drive, picture, runs, settings):
    places = [*range(40, 200, 4), *[200] * 30 * FPS, *range(200, 320, 4)]
    images = (picture(box_at(x)) for x in places)
    tracks = [each.value(ss.Tracks) for each in drive(images, ("onnx", "track", "layers"), **settings)]
    for x, each in list(zip(places, tracks, strict=True))[15:]:
        assert each.ids.tolist() == [1] and each.labels == ["car"]
        assert each.boxes[0] == pytest.approx(box_at(x), abs=20)
    assert len(runs) < 80


def test_installing_it_costs_other_runs_no_heavy_import():
    code = (
        "import sys, streamscene_onnx; sys.exit(bool({'onnxruntime', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
