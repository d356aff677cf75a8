"""The tracker with a detector's boxes."""

import numpy as np
import pytest

import streamscene as ss
from streamscene.models.background.subtractor import Subtractor
from tests.street import (
    BLUE,
    RED,
    YELLOW,
    backdrop,
    boxes_at,
    detector,
    film,
    id_at,
    of_kind,
    paint,
    textured,
    walker,
    watch,
)


def test_a_detector_may_run_on_every_fifth_frame_and_the_layers_carry_the_objects_between():
    def swerving(t):
        return walker(40 + 25 * t + 10 * np.sin(2.5 * t))

    sparse = detector(lambda at: None if at.frame % 5 else [(swerving(at.time), 0.9, "person")])
    messages = watch(lambda image, t: paint(image, swerving(t), RED), 7, add=[sparse])
    errors = [np.subtract(boxes_at(messages, t)[1], swerving(t))[0] for t in np.arange(2, 6.9, 0.1)]
    assert np.abs(errors).mean() < 2
    assert [message["data"]["label"] for message in of_kind(messages, "track.started")] == ["person"]


def test_a_detector_that_runs_once_a_second_starts_tracks_from_middling_scores():
    def find(at):
        return None if at.frame % 10 else [(walker(20 + 20 * at.time), 0.8, None), (walker(200, 60), 1, None)]

    messages = watch(lambda image, t: paint(image, walker(20 + 20 * t), RED), 8, add=[detector(find)])
    assert id_at(messages, 7.5, walker(170)) == 2


def test_a_turned_camera_is_noticed_with_an_outside_detector_too():
    turned, steady = backdrop()[:, 200:456], detector(lambda at: [(walker(100), 1, None)])
    messages = watch(lambda image, t: turned if t > 3 else image, 11, add=[steady])
    assert len(of_kind(messages, "camera.changed")) == 1
    assert [each["data"]["reason"] for each in of_kind(messages, "track.ended")] == ["moved", "closed"]


def test_low_scores_continue_a_track_but_start_none():
    def find(at):
        return [
            (walker(30 + 20 * at.time), 0.9 if at.time < 2 else 0.35, None),
            (walker(200, 60), 0.35, None),
        ]

    messages = watch(lambda image, t: image, 6, add=[detector(find)])
    assert len(of_kind(messages, "track.started")) == 1
    assert id_at(messages, 5.5, walker(140)) == 1


def test_a_detector_whose_scores_are_all_modest_still_gets_tracks():
    messages = watch(lambda image, t: image, 20, add=[detector(lambda at: [(walker(100), 0.6, None)])])
    assert list(boxes_at(messages, 19)) == [1]


def test_labels_keep_two_objects_on_one_spot_apart():
    def find(at):
        both = [(walker(100 + at.frame % 2), 1, "dog"), (walker(101 - at.frame % 2), 1, "cat")]
        return both[:: 1 if at.frame % 3 else -1]

    messages = watch(lambda image, t: image, 3, add=[detector(find)])
    assert len({tuple(message["data"]["label"]) for message in of_kind(messages, "tracks")}) == 1


def test_boxes_that_are_no_boxes_are_passed_over():
    odd = [
        ((5, 5, 5, 9), 1, None),
        ((9, 9, 3, 3), 1, None),
        ((np.nan, 0, 9, 9), 1, None),
        ((0, 0, np.inf, 9), 1, None),
    ]
    good = [(walker(100), 1, None), (walker(200), np.nan, None)]
    messages = watch(lambda image, t: image, 1, add=[detector(lambda at: odd + good)])
    assert boxes_at(messages, 0.9) == {1: pytest.approx(walker(100), abs=0.5)}


def test_a_box_that_shrinks_and_then_goes_missing_stays_finite_and_positive():
    def find(at):
        return [((50, 50, 150 - 45 * at.time, 150 - 45 * at.time), 1, None)] if at.time < 2.1 else []

    messages = watch(lambda image, t: image, 8, add=[detector(find)])
    boxes = np.array([box for message in of_kind(messages, "tracks") for box in message["data"]["box"]])
    assert (boxes[:, 2:] > boxes[:, :2]).all()
    assert len(of_kind(messages, "track.ended")) == len(of_kind(messages, "track.started"))


def car(t, speed=50, y=100):
    return speed * t - 44, y, speed * t, y + 24


def every(frames, boxes):
    return detector(lambda at: None if at.frame % frames else boxes(at.time))


def labels_at_the_end(messages):
    return [each["data"]["label"] for each in of_kind(messages, "track.ended")]


def errors(messages, path, times):
    return np.array([np.subtract(*boxes_at(messages, t).values(), path(t)) for t in times])


@pytest.mark.parametrize("stages", [["detect", "track", "layers"], ["track"]])
def test_between_runs_a_second_apart_a_fast_car_is_carried_in_position_and_scale(stages):
    def nearing(t):
        size = 16 * np.exp(0.5 * t)
        return 3 * size - 40, 2 * size - 20, 4.5 * size - 40, 3 * size - 20

    sparse = every(25, lambda t: [(nearing(t), 0.9, "car")])
    messages = watch(lambda image, t: textured(image, nearing(t), RED), 2.7, 25, stages=[sparse, *stages])
    assert len(of_kind(messages, "track.started")) == 1
    assert np.abs(errors(messages, nearing, np.arange(0, 2.6, 0.04))).max() < 4


def test_a_new_box_corrects_the_track_without_a_jump():
    def jittery(t):
        return [(np.add(car(t + 2, 30), np.array([6, 0, 6, 0]) * (-1) ** round(t)), 0.9, "car")]

    messages = watch(lambda image, t: textured(image, car(t + 2, 30), RED), 6, 25, add=[every(25, jittery)])
    off = errors(messages, lambda t: car(t + 2, 30), np.arange(0, 5.9, 0.04))[:, 0]
    assert np.abs(np.diff(off)).max() < 3  # The boxes jump by 12.
    assert np.abs(off[75:]).mean() < 4


@pytest.mark.parametrize("late_frames", [3, 10, 20])
@pytest.mark.parametrize("stages", [["detect", "track", "layers"], ["track"]])
def test_late_boxes_are_applied_at_their_own_frame(late_frames, stages):
    def path(t):
        return car(t + 2 + 0.3 * np.sin(2 * t), 25)

    class Slow(ss.Stage):
        def start(self):
            self.work = self.beside(lambda time: np.array([path(time)]), lag=late_frames)

        def process(self, moment: ss.Moment) -> ss.Detections | None:
            done = self.work.take(moment)
            self.work.submit(moment, moment.time)
            return done and ss.Detections(done.value, np.ones(1), ["car"], done.moment)

    messages = watch(lambda image, t: textured(image, path(t), RED), 7, stages=[Slow, *stages])
    assert labels_at_the_end(messages) == ["car"]
    assert np.abs(errors(messages, path, np.arange(2 + late_frames / 10, 6.9, 0.1))).max() < 4


def test_motion_finds_a_car_before_the_detector_does_and_it_then_gets_its_label():
    sparse = every(30, lambda t: [(car(t - 3.2), 0.9, "car")] if t > 4 else [])
    messages = watch(lambda image, t: textured(image, car(t - 3.2), RED), 8, add=[sparse])
    (started,), (labelled,) = of_kind(messages, "track.started"), of_kind(messages, "track.labelled")
    assert started["time"] < 4.5 and started["data"]["label"] is None
    assert (labelled["time"], labelled["data"]) == (6, {"track": 1, "label": "car"})


@pytest.mark.parametrize(("only", "labels"), [((), {"car", "person", None}), ("Person", {"person"})])
def test_what_the_detector_misses_has_no_label_and_a_user_who_names_labels_gets_only_those(only, labels):
    def draw(image, t):
        textured(textured(image, car(t - 2, y=20), RED), car(t - 2, y=60), BLUE)
        return paint(image, walker(100), YELLOW)

    some = every(5, lambda t: [(walker(100), 0.9, "person"), *[(car(t - 2, y=20), 0.9, "car")] * (t > 3)])
    messages = watch(draw, 6, add=[some], settings={"track.labels": only})
    assert set(labels_at_the_end(messages)) == labels
    assert len(of_kind(messages, "track.started")) == len(labels)


def test_motion_starts_no_track_in_the_areas_that_a_detector_ignores():
    class Lower(ss.Stage):
        def process(self) -> ss.Detections:
            return ss.Detections(
                np.empty((0, 4)), np.empty(0), ignore=np.array([[(0, 0), (1, 0), (1, 0.4), (0, 0.4)]])
            )

    def draw(image, t):
        return textured(textured(image, car(t - 2, y=20), RED), car(t - 2), BLUE)

    messages = watch(draw, 6, add=[Lower])
    assert list(boxes_at(messages, 5)) == [id_at(messages, 5, car(3))] == [1]


def test_labels_with_no_detector_get_a_warning(caplog):
    watch(lambda image, t: image, 1, settings={"track.labels": "car"})
    assert "track.labels is set, and there is no detector" in caplog.text


def test_the_detector_says_how_many_objects_a_blob_holds():
    def pair(t):
        return car(t - 2, y=90), car(t - 2, y=112)

    two = every(10, lambda t: [(box, 0.9, "car") for box in pair(t) if t >= 3])
    messages = watch(
        lambda image, t: textured(textured(image, pair(t)[0], RED), pair(t)[1], BLUE), 6, add=[two]
    )
    assert len({id_at(messages, 5.5, box) for box in pair(5.5)}) == len(boxes_at(messages, 5.5)) == 2


def test_a_track_has_one_class_by_the_vote_of_all_its_boxes():
    names = ["truck", "bus", "bus", "truck", "bus", "bus", "bus", "truck", "truck"]
    fickle = every(5, lambda t: [(car(t + 1, 40), 0.9, names[round(2 * t)])])
    messages = watch(lambda image, t: textured(image, car(t + 1, 40), RED), 4.4, add=[fickle], stages=None)
    assert labels_at_the_end(messages) == ["bus"]
    assert [each["data"]["label"] for each in of_kind(messages, "flow.passed")] == ["bus"]


@pytest.mark.parametrize("missed", [(), (0,), (2, 3)])
def test_a_rider_and_the_cycle_are_one_road_user(missed):
    def parts(t):
        x = 30 + 35 * t
        return (x - 7, 90, x + 7, 128), (x - 18, 110, x + 18, 136)

    def find(t):
        return [
            (parts(t)[0], 0.99, "person"),
            *[(parts(t)[1], 0.85, "motorcycle")] * (round(2 * t) not in missed),
        ]

    messages = watch(
        lambda image, t: textured(textured(image, parts(t)[1], BLUE), parts(t)[0], RED),
        5,
        add=[every(5, find)],
    )
    assert of_kind(messages, "tracks")[-1]["data"]["label"] == ["motorcycle"]
    assert id_at(messages, 4.5, (169.5, 90, 205.5, 136))


@pytest.mark.parametrize(
    ("gap", "labels", "count"),
    [(4, ("car", "truck"), 1), (-4, ("truck", "truck"), 1), (30, ("car", "car"), 2)],
)
def test_a_trailer_or_a_lorrys_half_is_no_vehicle_of_its_own_but_the_next_car_is(gap, labels, count):
    def parts(t):
        return car(t + 1.2, 45), np.subtract(car(t + 1.2, 45), (44 + gap, 0, 44 + gap, 0))

    def find(t):
        return [(box, 0.9, label) for box, label in zip(parts(t), labels, strict=True) if box[0] > -10]

    messages = watch(
        lambda image, t: textured(textured(image, parts(t)[0], RED), parts(t)[1], BLUE),
        4.4,
        add=[every(5, find)],
    )
    assert len(boxes_at(messages, 3.6)) == len(boxes_at(messages, 4.3)) == count


def test_a_vehicle_that_is_first_boxed_half_in_view_grows_to_its_whole_length():
    def bus(t):
        return 50 * (t - 1.7) - 100, 90, 50 * (t - 1.7), 125

    clipped = every(10, lambda t: [(np.clip(bus(t), 0, None), 0.9, "bus")] if t >= 2 else [])
    messages = watch(lambda image, t: textured(image, bus(t), RED), 6, add=[clipped])
    assert len(of_kind(messages, "track.started")) == 1
    assert id_at(messages, 3.9, bus(3.9))


def test_a_parked_car_outlasts_long_pauses_of_the_detector_but_a_false_box_does_not_outlast_its_runs():
    def find(t):
        return [(car(3), 0.9, "car"), *[(car(1, y=20), 0.9, "car")] * (t < 1)]

    messages = watch(lambda image, t: textured(image, car(3), RED), 45, 5, add=[every(50, find)])
    assert all(1 in each["data"]["id"] for each in of_kind(messages, "tracks"))
    assert list(boxes_at(messages, 25)) == [1]


def test_there_is_a_background_with_a_detector_too():
    pipeline = ss.Pipeline(ss.Junction(size=(160, 120), fps=5, duration_s=2, gives=[ss.Frame, ss.Detections]))
    list(pipeline)
    assert pipeline.value(ss.Background).bgr.shape == (120, 160, 3)
    assert not pipeline.value(ss.Detections).blobs


def test_a_detector_that_stops_raises_doubt_and_what_it_saw_becomes_scenery():
    def parking(t):
        return car(min(t - 2, 3))

    stopping = detector(lambda at: [(parking(at.time), 0.9, "car")] if 3 < at.time < 8 else None)
    settings = {"track.max_still_s": 45}
    messages = watch(
        lambda image, t: textured(image, parking(t), RED), 60, 5, add=[stopping], settings=settings
    )
    first = of_kind(messages, "track.doubt")[0]
    assert (first["time"], first["data"]) == (pytest.approx(38, abs=0.5), {"reasons": ["detector"]})
    assert [each["data"]["reason"] for each in of_kind(messages, "track.ended")] == ["gone"]


def test_a_track_whose_label_turns_out_to_be_unwanted_is_not_counted():
    fickle = every(5, lambda t: [(car(t + 1), 0.9, "car" if t < 1.6 else "truck")] * (t < 4.5))
    options = {"add": [fickle], "stages": None, "settings": {"track.labels": "car"}}
    messages = watch(lambda image, t: textured(image, car(t + 1), RED), 7, **options)
    assert [each["data"]["reason"] for each in of_kind(messages, "track.ended")] == ["filtered"]
    assert [each["data"]["counted"] for each in of_kind(messages, "flow.passed")] == [False]


@pytest.mark.parametrize("change", [{"time": 0.5}, {"time": -1.0}, {"width": 512}])
def test_boxes_that_are_too_late_or_of_another_picture_are_dropped(change):
    class Stale(ss.Stage):
        def process(self, moment: ss.Moment) -> ss.Detections | None:
            found = ss.Detections(np.array([car(3)]), np.ones(1), None, moment._replace(**change))
            return found if moment.time > (7 if change.get("time", 0) > 0 else 0) else None

    assert not of_kind(watch(lambda image, t: image, 9, add=[Stale]), "track.started")


@pytest.mark.parametrize("failing", [(0, 1), (35, 36)])
@pytest.mark.parametrize("pixels", [13_000, 135_000])
def test_tracking_goes_on_through_frames_on_which_detect_fails(pixels, failing, monkeypatch):
    apply = Subtractor.apply
    monkeypatch.setattr(
        Subtractor, "apply", lambda *given: 1 / 0 if round(10 * given[2]) in failing else apply(*given)
    )
    frames = film(lambda image, t: textured(image, car(t - 2), RED), 6)
    messages = list(ss.run(frames, fps=10, settings={"detect.pixels": pixels}))
    assert {each["data"]["stage"] for each in of_kind(messages, "stage.failed")} == {"detect"}
    assert id_at(messages, 5.5, car(3.5)) == 1
