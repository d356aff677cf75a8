import numpy as np
import pytest

import streamscene as ss
from streamscene.values.source import Link, Sample
from tests.street import (
    BLUE,
    PIXEL_STAGES,
    RED,
    YELLOW,
    boxes_at,
    detector,
    film,
    id_at,
    of_kind,
    paint,
    walker,
    watch,
)


def eastward(t):
    return walker(35 * (t - 2))


def westward(t):
    return walker(256 - 35 * (t - 2), 146)


def crossing(image, t):
    return paint(paint(image, eastward(t), RED), westward(t), BLUE)


@pytest.mark.parametrize("fps", [5, 15, 60])
def test_two_that_cross_keep_their_ids_and_whole_boxes(fps):
    messages = watch(crossing, 10.5, fps)
    for path in eastward, westward:
        assert len({id_at(messages, t, path(t)) for t in (4, 5.6, 8)}) == 1
    assert len(of_kind(messages, "track.started")) == 2
    assert [message["data"]["reason"] for message in of_kind(messages, "track.ended")] == ["gone"] * 2
    speeds = of_kind(messages, "tracks")[8 * fps]["data"]["velocity"]
    assert np.array(sorted(speeds)) == pytest.approx(np.array([[-35, 0], [35, 0]]), abs=4)


@pytest.mark.parametrize("speed", [3, 5])
def test_a_crawling_car_is_one_track(speed):
    def car(t):
        return speed * (t - 3) - 60, 80, speed * (t - 3), 115

    messages = watch(lambda image, t: paint(image, car(t), RED), 3 + 120 / speed, fps=5)
    assert len(of_kind(messages, "track.started")) == 1
    assert id_at(messages, 3 + 100 / speed, car(3 + 100 / speed)) == 1


def test_dropped_frames_break_no_track():
    source, rng = ss.open_source(film(crossing, 9, 25), fps=25), np.random.default_rng(0)
    pipeline = ss.Pipeline(source, stages=PIXEL_STAGES)
    pipeline.start()
    kept = (each for each in source.read() if rng.random() < 0.4 and not 6.5 < each.moment.time < 7.3)
    messages = [message for each in kept for message in pipeline.step(each)]
    assert len(of_kind(messages, "track.started")) == 2
    assert id_at(messages, 4, eastward(4)) == id_at(messages, 8, eastward(8))


def test_a_car_behind_a_pole_is_one_object_and_the_pole_is_learned():
    def draw(image, t):
        x = 60 * (max(t - 2, 0) % 6)
        paint(image, (x - 60, 100, x, 128), YELLOW)
        image[40:150, 124:132] = 60
        return image

    pipeline = ss.Pipeline(ss.open_source(film(draw, 20), fps=10), stages=PIXEL_STAGES)
    messages = list(pipeline)
    assert len(of_kind(messages, "track.started")) == 3
    assert id_at(messages, 16.6, (96, 100, 156, 128)) == 3
    columns = np.flatnonzero(pipeline.save()["track"]["lessons"]["occluders"][114])
    assert 123 <= columns.min() < columns.max() <= 132


def test_those_who_come_out_from_behind_a_wall_get_their_own_ids_back():
    def draw(image, t):
        crossing(image, t)[60:160, 90:166] = 150
        return image

    messages = watch(draw, 9)
    assert len(of_kind(messages, "track.started")) == 2
    assert id_at(messages, 4, eastward(4)) == id_at(messages, 8.5, eastward(8.5))


def test_two_who_come_in_together_and_part_become_two_tracks():
    def pair(t):
        apart = 12 * max(0, t - 4)
        return walker(30 * (t - 2) + apart), walker(30 * (t - 2) - 12, 142)

    messages = watch(lambda image, t: paint(paint(image, pair(t)[0], RED), pair(t)[1], BLUE), 8)
    assert len({id_at(messages, 7.5, box) for box in pair(7.5)}) == len(boxes_at(messages, 7.5)) == 2


def test_one_that_leaves_does_not_hand_its_id_to_one_that_enters_there():
    def leaving(t):
        return 216 - 60 * (t - 2), 100, 266 - 60 * (t - 2), 124

    def entering(t):
        return 60 * (t - 5.7) - 50, 112, 60 * (t - 5.7), 138

    messages = watch(lambda image, t: paint(paint(image, leaving(t), RED), entering(t), YELLOW), 9)
    assert id_at(messages, 4.5, leaving(4.5)) != id_at(messages, 8.5, entering(8.5))


def started_pipeline():
    steady = detector(lambda at: [(walker(60), 1, None), (walker(160), 1, None)][: 1 + (at.frame > 0)])
    pipeline = ss.Pipeline(ss.open_source(film(crossing, 1), fps=10), stages=[steady, "track"])
    pipeline.start()
    return pipeline


def events(messages):
    return [(each["kind"], each["data"].get("track")) for each in messages if "seq" in each]


def frame(number):
    return Sample(ss.Moment(number, number / 10, 256, 192), ())


def test_a_lost_camera_ends_its_tracks_and_new_ones_get_new_ids():
    pipeline = started_pipeline()
    pipeline.step(frame(0))
    assert events(pipeline.step(Link(False, "unplugged"))) == [("camera.down", None)]
    assert events(pipeline.step(frame(100))) == [
        ("track.ended", 1),
        ("track.started", 2),
        ("track.started", 3),
    ]


def test_after_a_crash_the_open_tracks_end_and_no_id_is_used_again():
    crashed = started_pipeline()
    crashed.step(frame(0))
    saved, since = crashed.save(), [each for each in crashed.step(frame(1)) if "seq" in each]
    pipeline = started_pipeline()
    assert events(pipeline.restore(saved, since)) == [("track.ended", 1), ("track.ended", 2)]
    assert events(pipeline.step(frame(0))) == [("track.started", 3)]


def test_ids_that_went_to_lost_events_are_not_used_again():
    pipeline = started_pipeline()
    pipeline.stages["track"].restore(None, [{"kind": "journal.gap", "data": {"lost": 40}}])
    assert events(pipeline.step(frame(0))) == [("track.started", 41)]
