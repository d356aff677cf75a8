"""What real streets do to a tracker with no detector, one situation at a time."""

import cv2
import numpy as np
import pytest

import streamscene as ss
from tests.street import (
    BLUE,
    HEIGHT,
    RED,
    WIDTH,
    YELLOW,
    backdrop,
    boxes_at,
    film,
    id_at,
    of_kind,
    paint,
    textured,
    watch,
)

COLOURS = RED, BLUE, YELLOW


def fronts(t, every_s=3.0, speed=70, cars=6):
    return [(k, x) for k in range(cars) if 0 < (x := speed * (t - 2 - every_s * k)) < WIDTH + 130]


def traffic(image, t, **how):
    for k, x in fronts(t, **how):
        textured(image, (x - 44, 110, x, 132), COLOURS[k % 3])
    return image


def passed(messages):
    return [each["data"] for each in of_kind(messages, "flow.passed")]


def counted(draw, duration_s=24, fps=10, **options):
    return sum(each["counted"] for each in passed(watch(draw, duration_s, fps, stages=None, **options)))


def doubt_s(messages, reason):
    return sum(each["data"]["reasons"].get(reason, 0) for each in of_kind(messages, "track.doubt_report"))


def test_parts_of_a_blob_that_move_differently_are_different_objects():
    def pair(t):
        slow, fast = 30 * (t - 2), 30 * (t - 2) + 14 * max(0, t - 4)
        return (slow - 70, 90, slow, 114), (fast - 70, 114, fast, 138)

    messages = watch(lambda image, t: textured(textured(image, pair(t)[0], RED), pair(t)[1], BLUE), 8)
    assert len({id_at(messages, 7.8, box) for box in pair(7.8)}) == len(boxes_at(messages, 7.8)) == 2


def test_a_box_does_not_grow_over_a_change_of_the_road_that_its_car_touches():
    def draw(image, t):
        image[132:160] += 60 * (t > 4)
        return traffic(image, t, cars=1, speed=40)

    messages = watch(draw, 13)
    assert id_at(messages, 6.5, (136, 110, 180, 132)) == id_at(messages, 3.9, (32, 110, 76, 132))
    assert not boxes_at(messages, 12.5)


def test_a_car_and_its_trailer_count_once():
    def draw(image, t):
        for k, x in fronts(t):
            textured(textured(image, (x - 40, 112, x, 132), COLOURS[k % 3]), (x - 80, 108, x - 47, 132), BLUE)
        return image

    assert counted(draw) == 6


def test_a_car_as_grey_as_the_road_is_one_object():
    def draw(image, t):
        for _, x in fronts(t):
            x = round(x)
            cv2.rectangle(image, (x - 50, 108), (x, 134), (125, 125, 125), -1)
            cv2.rectangle(image, (x - 38, 110), (x - 12, 117), (40, 40, 40), -1)
            for wheel in x - 41, x - 9:
                cv2.circle(image, (wheel, 131), 5, (20, 20, 20), -1)
        return image

    assert counted(draw) == 6


@pytest.mark.parametrize("lamps", [[(0, 0), (-42, 0)], [(0, -9), (0, 9)]], ids=["side on", "abreast"])
def test_at_night_a_car_is_one_object_and_not_its_lamps_and_beam(lamps):
    def draw(image, t):
        beam, glow = np.zeros((2, HEIGHT, WIDTH))
        for _, x in fronts(t):
            cv2.ellipse(beam, (round(x) + 45, 124), (34, 8), 0, 0, 360, 1, -1)
            for dx, dy in lamps:
                cv2.circle(glow, (round(x) + dx, 120 + dy), 4, 240, -1)
        light = 0.08 + 0.7 * cv2.GaussianBlur(beam, None, 5)
        return image * light[..., None] + cv2.GaussianBlur(glow, None, 1.3)[..., None] + 6

    assert counted(draw) == 6


def test_on_a_lit_street_the_beam_ahead_of_a_car_is_no_vehicle():
    def draw(image, t):
        beam = np.zeros((HEIGHT, WIDTH))
        for _, x in fronts(t, cars=12):
            cv2.ellipse(beam, (round(x) + 70, 122), (30, 12), 0, 0, 360, 1, -1)
        return traffic(image * (0.8 + 0.6 * cv2.GaussianBlur(beam, None, 5))[..., None], t, cars=12)

    passages = passed(watch(draw, 42, stages=None))
    assert sum(each["counted"] for each in passages if each["start"] > 13) == 8


def test_insects_by_an_infrared_lamp_are_no_objects():
    rng = np.random.default_rng(5)
    flights = [
        (rng.uniform(1, 22), rng.uniform(0, (WIDTH, HEIGHT)) + rng.normal(0, 5, (12, 2)).cumsum(0).cumsum(0))
        for _ in range(30)
    ]

    def draw(image, t):
        glow = np.zeros((HEIGHT, WIDTH))
        for start, path in flights:
            if 0 <= (step := round(10 * (t - start))) < len(path):
                cv2.circle(glow, path[step].round().astype(int).tolist(), 4, 170, -1)
        grey = 0.6 * traffic(image, t).mean(axis=2) + cv2.GaussianBlur(glow, None, 1.5)
        return np.dstack([grey] * 3)

    assert counted(draw) == 6


@pytest.mark.parametrize("outage_s", [0.5, 1.5, 4])
def test_identities_last_through_a_reconnect(outage_s):
    def cars(t):
        return [(25 * (t - 2) - 44 - 9 * k, 30 + 45 * k, 25 * (t - 2) - 9 * k, 54 + 45 * k) for k in range(3)]

    def draw(image, t):
        for box, colour in zip(cars(t), COLOURS, strict=True):
            textured(image, box, colour)
        return image

    class Camera(ss.Source):
        name, gives = "camera", frozenset({ss.Frame})

        def read(self):
            for sample in ss.open_source(film(draw, 11.5), fps=10).read():
                if sample.moment.frame == 55:
                    yield from (ss.Link(False, "gone"), ss.Link(True, "back"))
                if not 5.5 <= sample.moment.time < 5.5 + outage_s:
                    yield sample

    messages = list(ss.Pipeline(Camera()))
    assert [id_at(messages, 5, box) for box in cars(5)] == [id_at(messages, 11, box) for box in cars(11)]
    assert len(of_kind(messages, "track.started")) == 3


def turning(pan):
    wide = backdrop()
    return lambda _, t: traffic(wide[:, round(pan(t)) :][:, :WIDTH].copy(), t, cars=20)


def test_a_camera_that_pans_away_and_comes_home_counts_nothing_meanwhile():
    messages = watch(turning(lambda t: np.interp(t, [19.3, 20.3, 33, 34], [0, 200, 200, 0])), 48, stages=None)
    assert [each["data"]["home"] for each in of_kind(messages, "camera.changed")] == [False, True]
    away = [each for each in passed(messages) if 20 < each["start"] < 32]
    assert len(away) >= 3 and not any(each["counted"] or each["flow"] for each in away)
    assert {each["flow"] for each in passed(messages) if each["end"] < 19 or 35 < each["start"] < 44} == {1}
    assert doubt_s(messages, "moved") == pytest.approx(14, abs=1.5)
    assert not of_kind(messages, "flow.died") + of_kind(messages, "flow.anomaly")


def test_what_a_crash_cuts_off_while_the_camera_is_turned_away_is_not_counted():
    def pipeline():
        return ss.Pipeline(ss.open_source(film(turning(lambda t: 200 * (t > 9.5)), 24), fps=10))

    before, after = pipeline(), pipeline()
    before.start()
    for sample in before.source.read():
        before.step(sample)
    after.start()
    assert {each["counted"] for each in passed(after.restore(before.save()))} == {False}


def test_a_camera_that_stays_turned_loses_none_of_the_traffic_since():
    messages = watch(turning(lambda t: 200 * (t > 19.5)), 48, stages=None, settings={"track.new_view_s": 15})
    assert [each["data"]["reason"] for each in of_kind(messages, "camera.changed")] == ["moved", "new_view"]
    assert sum(each["counted"] for each in passed(messages) if 20 < each["start"] < 43) == 8


def test_one_odd_frame_is_no_turn():
    messages = watch(turning(lambda t: 200 * (t == 10)), 20, stages=None)
    assert len(of_kind(messages, "track.started")) == sum(each["counted"] for each in passed(messages)) == 6


@pytest.mark.parametrize("away_s", [1, 8])
def test_a_camera_that_comes_home_in_the_dark_counts_again(away_s):
    wide = backdrop()

    def draw(image, t):
        if 10 < t < 10 + away_s:
            return wide[:, WIDTH:]
        return traffic(image * (0.25 if t > 10 else 1), t, cars=20)

    assert (
        sum(each["counted"] for each in passed(watch(draw, 43, stages=None)) if 22 < each["start"] < 40) == 6
    )


@pytest.mark.parametrize("from_journal", [False, True])
def test_the_return_of_a_camera_is_reported_after_a_restart(from_journal):
    before = ss.Pipeline(ss.open_source(film(turning(lambda t: 200 * (t > 3)), 10), fps=10))
    before.start()
    samples, events = list(before.source.read()), []
    for sample in samples:
        events += of_kind(before.step(sample), "camera.changed")
        if sample is samples[20 if from_journal else -1]:
            saved, events = before.save(), []
    after = ss.Pipeline(before.source)
    after.start()
    after.restore(saved, events)
    assert of_kind(after.step(samples[0]), "camera.changed")[0]["data"] == {"reason": "moved", "home": True}


def test_counting_goes_on_after_a_cut_to_another_light():
    other = (
        backdrop()[:, :WIDTH]
        + cv2.resize(np.random.default_rng(0).choice([-35.0, 0, 35], (12, 16, 1)), (WIDTH, HEIGHT))[..., None]
    )
    messages = watch(lambda image, t: traffic(other.copy() if t > 10.8 else image, t), 24, stages=None)
    assert sum(each["counted"] for each in passed(messages)) == 6
    assert 0 < doubt_s(messages, "background") < 3


def test_a_camera_that_drifts_keeps_its_background():
    wide = backdrop()

    def draw(_, t):
        view = cv2.warpAffine(wide, np.array([[1, 0, -0.5 * t], [0, 1, 0]]), (WIDTH, HEIGHT))
        return traffic(view, t)

    assert len(of_kind(watch(draw, 24), "track.started")) == 6


def test_what_went_nowhere_and_a_piece_of_a_passage_are_not_counted():
    def draw(image, t):
        if 22 < t < 23.2:
            textured(image, (70 * (t - 22) + 20, 110, 70 * (t - 22) + 64, 132), RED)
        if 25 < t < 27:
            paint(image, (100 + 8 * (t - 25), 30, 120 + 8 * (t - 25), 60), BLUE)
        return traffic(image, t)

    passages = sorted(passed(watch(draw, 32, stages=None)), key=lambda each: each["start"])
    assert [(each["counted"], each["flow"]) for each in passages] == [(True, 1)] * 6 + [(False, None)] * 2


@pytest.mark.parametrize(("fps", "doubted"), [(1, True), (5, False)])
def test_it_says_when_the_frame_rate_is_too_low_for_the_speeds(fps, doubted, caplog):
    messages = watch(lambda image, t: traffic(image, t, every_s=1.3, speed=110, cars=40), 40, fps)
    assert (doubt_s(messages, "frame_rate") > 30) == ("frame rate is too low" in caplog.text) == doubted
    assert doubted or not of_kind(messages, "track.doubt")


def test_doubt_is_reported_at_any_frame_rate():
    messages = watch(lambda image, t: traffic(image, t, every_s=1.3, speed=110, cars=400), 400, 0.125)
    assert of_kind(messages, "track.doubt_report")


def test_it_says_when_a_crowd_has_merged():
    rng = np.random.default_rng(0)
    starts = rng.uniform(-400, 0, 90)
    feet = np.sort(rng.uniform(80, 170, 90))
    speeds = rng.uniform(20, 30, 90)

    def draw(image, t):
        for k, x in enumerate(starts + speeds * (t - 2)):
            textured(image, (x - 9, feet[k] - 44, x + 9, feet[k]), COLOURS[k % 3])
        return image

    messages = watch(draw, 15)
    assert doubt_s(messages, "crowd") > 5
    assert of_kind(messages, "track.doubt")[0]["data"] == {"reasons": ["crowd"]}
