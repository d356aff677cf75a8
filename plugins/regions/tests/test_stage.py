import sys
import time

import cv2
import numpy as np
import pytest
from streamscene_regions.numbering import landmarks, renumbered, warp_labels
from streamscene_regions.region_map import remove_small_regions
from streamscene_regions.stage import LAG_FRAMES, RegionsStage
from streamscene_regions.state import run_length_decode, run_length_encode

import streamscene as ss
from streamscene import testing

QUICK = {"settle_s": 0.5, "superpixels": 200}
FOUND_AT = 5 + LAG_FRAMES
ROAD, LAWN = (0.1, 0.5), (0.9, 0.1)


class Scenery(ss.Stage):
    """Each frame is its own background, and the camera says when it was moved."""

    changes = ()

    def process(self, moment: ss.Moment, frame: ss.Frame) -> ss.Background:
        if change := dict(self.changes).get(moment.frame):
            self.emit("camera.changed", **change)
        return ss.Background(frame.scaled)


def run(frames, changes=(), **options):
    scenery = type("Scenery", (Scenery,), {"changes": changes})
    return testing.run(RegionsStage, frames, before=[scenery], **QUICK | options)


def started(picture, live=False, saved=None, since=()):
    """A pipeline, and a function that gives it the next frame."""
    source = ss.open_source([picture], fps=10)
    source.live = live
    settings = {f"regionsstage.{key}": value for key, value in QUICK.items()}
    pipeline = ss.Pipeline(source, stages=[Scenery, RegionsStage], settings=settings)
    pipeline.start(None)
    pipeline.restore({"regionsstage": saved}, since)
    frames = iter(range(10**9))

    def step(count=1):
        moments = [ss.Moment(n := next(frames), n / 10, *picture.shape[1::-1]) for _ in range(count)]
        samples = [ss.Sample(moment, (ss.Frame.from_bgr(picture),)) for moment in moments]
        return [message for sample in samples for message in pipeline.step(sample) if "seq" in message]

    return pipeline, step


@pytest.fixture(scope="module")
def first(street):
    return run([street[0]] * 30)


def test_the_background_is_divided_once_and_drawn(first):
    (found,) = [each for each in first.messages if each["kind"] == "regions.found"]
    data, regions = found["data"], run_length_decode(found["data"]["map"])
    assert (found["frame"], data["reason"], data["gone"], data["size"]) == (FOUND_AT, "first", [], [192, 144])
    assert [each["number"] for each in data["regions"]] == regions.numbers == [1, 2, 3, 4]
    assert sum(each["share"] for each in data["regions"]) == pytest.approx(1, abs=0.001)
    assert all(
        regions.at(*np.divide(each["point"], (192, 144))) == each["number"] for each in data["regions"]
    )
    _, green, blue = bytes.fromhex(data["regions"][regions.at(*LAWN) - 1]["colour"][1:])
    assert green > blue + 60
    _, drawn = first.states("overlay.regionsstage")
    assert [each["text"] for each in drawn["shapes"] if each["text"]] == [f"region {n}" for n in (1, 2, 3, 4)]


def test_a_restart_at_night_keeps_the_regions(first, street):
    night = run([street[0] // 4] * 30, saved=first.saved)
    assert not night.events("regions.found")
    assert night.states("overlay.regionsstage") == first.states("overlay.regionsstage")[1:]


def test_after_a_crash_the_journal_alone_restores_them(first, street):
    pipeline, step = started(street[0], since=[each for each in first.messages if "seq" in each])
    assert step(30) == []
    assert run_length_encode(pipeline.value(ss.Regions).labels) == first.events("regions.found")[0]["map"]
    pipeline.close()


def test_on_request_it_divides_again_and_only_what_changed_is_numbered_anew(first, street):
    picture, truth = street
    paved = np.where((truth == 2)[..., None] & (np.arange(144) > 115)[:, None, None], (30, 40, 200), picture)
    pipeline, step = started(paved.astype(np.uint8), saved=first.saved)
    step(10)
    before = pipeline.value(ss.Regions)
    assert [each["kind"] for each in pipeline.handle("regionsstage", "segment")] == ["regions.asked"]
    assert step() == [] and pipeline.value(ss.Regions) is before
    (found,) = step(30)
    after = pipeline.value(ss.Regions)
    assert (found["data"]["reason"], after.numbers, after.at(0.8, 0.95)) == ("asked", [1, 2, 3, 4, 5], 5)
    assert (after.at(*ROAD), after.at(*LAWN)) == (before.at(*ROAD), before.at(*LAWN))
    pipeline.close()


def test_a_camera_that_is_turned_elsewhere_loses_its_regions_and_never_reuses_a_number(first, street):
    result = run(
        [street[0]] * 3 + [street[0][:, ::-1].copy()] * 30,
        changes={3: {"reason": "new_view"}},
        saved=first.saved,
    )
    assert result.events("regions.lost") == [{"reason": "moved"}]
    (found,) = result.events("regions.found")
    assert (found["reason"], found["gone"]) == ("moved", [1, 2, 3, 4])
    assert [each["number"] for each in found["regions"]] == [5, 6, 7, 8]
    assert [bool(each["shapes"]) for each in result.states("overlay.regionsstage")] == [True, False, True]


def test_a_camera_that_turns_away_and_comes_home_keeps_its_regions(first, street):
    changes = {3: {"reason": "moved", "home": False}, 33: {"reason": "moved", "home": True}}
    frames = [street[0]] * 3 + [street[0][:, ::-1].copy()] * 30 + [street[0]] * 30
    result = run(frames, changes, saved=first.saved)
    assert not result.events("regions.lost") + result.events("regions.found")


def test_numbers_follow_the_ground_when_the_camera_is_nudged():
    wide = next(
        each for each in ss.Junction(duration_s=1, gives={ss.Frame}).read() if isinstance(each, ss.Sample)
    )
    picture = cv2.resize(next(v for v in wide.values if isinstance(v, ss.Frame)).bgr, (420, 300))
    strips = np.indices((300, 420))[1] // 60 + 1
    old, new = np.s_[:280, :360], np.s_[20:, 60:]
    before = warp_labels(strips[old], landmarks(picture[old]), landmarks(picture[new]), (280, 360))
    assert renumbered(strips[new] - 1, before, 20)[0, ::60].tolist() == [2, 3, 4, 5, 6, 20]


def test_markings_and_specks_go_to_the_ground_around_them():
    ground = np.where(np.indices((288, 384))[1] < 200, 1, 2).astype(np.uint8)
    marked = ground.copy()
    marked[100:103, 20:200], marked[200:215, 50:65] = 2, 3
    assert np.mean(remove_small_regions(marked, 0.005) != ground) < 0.0005
    assert np.array_equal(remove_small_regions(marked, 0), marked)


def test_a_dark_picture_is_not_divided_until_there_is_light(street):
    result = run([street[0] // 40] * 25 + [street[0]] * 25)
    (found,) = [each for each in result.messages if each["kind"] == "regions.found"]
    assert found["frame"] >= 25 and len(found["data"]["regions"]) == 4


def test_a_live_camera_goes_on_while_it_waits_and_finds_what_a_file_does(first, street):
    pipeline, step = started(street[0], live=True)
    assert step(6) == []
    while not pipeline.stages["regionsstage"]._work._call.started:
        time.sleep(0.01)
    assert step(1_000) == []  # 100 s of the camera's time, which is past the timeout of `Beside`
    deadline = time.monotonic() + 120
    while not (events := step()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [each["data"] for each in events] == first.events("regions.found")
    pipeline.close()


def test_a_failure_is_reported_once_and_a_request_tries_again(street, monkeypatch):
    pipeline, step = started(street[0])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "false")
        (failed,) = step(100)
    assert failed["kind"] == "stage.failed" and "slow work failed" in failed["data"]["reason"]
    pipeline.handle("regionsstage", "segment")
    assert [each["kind"] for each in step(20)] == ["regions.found"]
    pipeline.close()
