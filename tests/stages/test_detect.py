import cv2
import numpy as np
import pytest

import streamscene as ss
from tests.street import HEIGHT, RED, WIDTH, backdrop, boxes_at, film, id_at, of_kind, paint, watch

rng = np.random.default_rng(3)


def lights(image, t):
    return image * (1.4 if t > 4 else 1)


def blackout(image, t):
    return image * (0.03 if 3 < t < 11 else 1)


def infrared(image, t):
    return image if t < 4 else np.dstack([255 * (image[..., 1] / 255) ** 0.55] * 3)


def cloud(image, t):
    return image * (1 - 0.3 * np.exp(-(((np.arange(WIDTH) - 30 * (t - 4)) / 70) ** 2)))[:, None]


def clock(image, t):
    text = cv2.putText(np.zeros((HEIGHT, WIDTH), np.uint8), f"23:59:{47 + int(t)}", (8, 30), 0, 0.9, 255, 3)
    return np.maximum(image, text[..., None])


def rain(image, t):
    for x, y in rng.integers(0, (WIDTH, HEIGHT), (30 * (t > 3), 2)):
        image[y : y + 14, x : x + 2] += 55
    return image


def shake(image, t):
    move = np.c_[np.eye(2), rng.uniform(-2.5, 2.5, 2) * (t > 3)]
    return cv2.warpAffine(image, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


LEAVES = cv2.resize(np.random.default_rng(4).choice([40.0, 200.0], (20, 30)), (100, 60))


def tree(image, t):
    start = round(10 + 3 * np.sin(5 * t))
    image[20:80, 90:160] = LEAVES[:, start : start + 70, None]
    return image


def no_signal(image, t):
    card = cv2.putText(np.full(image.shape, 40, np.uint8), "NO SIGNAL", (60, 100), 0, 0.8, (255,) * 3, 2)
    return card if 3 < t < 11 else image


NUISANCES = [lights, blackout, no_signal, infrared, cloud, clock, rain, shake, tree]


def car(t):
    return -40 + 50 * t, 110, 50 * t, 134


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_is_neither_an_object_nor_a_turned_camera(nuisance):
    kinds = {message["kind"] for message in watch(nuisance, 14)}
    blind = {"track.doubt", "track.doubt_report"} if nuisance in (blackout, no_signal) else set()
    assert kinds == {"tracks", "order", "camera.stats", *blind}


@pytest.mark.parametrize("nuisance", [each for each in NUISANCES if each not in (blackout, no_signal)])
def test_a_car_is_one_track_through_a_nuisance(nuisance):
    messages = watch(lambda image, t: nuisance(paint(image, car(t - 2), RED), t), 9)
    assert len(of_kind(messages, "track.started")) == 1
    assert id_at(messages, 3.5, car(1.5)) == id_at(messages, 6, car(4))


def test_a_shadow_is_no_part_of_the_box():
    def draw(image, t):
        x1, _, x2, y2 = np.array(car(t - 2), int).clip(0)
        image[y2 : y2 + 20, x1:x2] *= 0.7
        return paint(image, car(t - 2), RED)

    assert id_at(watch(draw, 6), 5, car(3)) == 1


def test_a_parked_car_stays_one_track_while_the_light_fades_and_leaves_no_ghost():
    def place(t):
        return car(min(t - 2, 3) + max(0, t - 45))

    messages = watch(lambda image, t: paint(image, place(t), RED) * (1 - t / 130), 52, fps=5)
    assert len(of_kind(messages, "track.started")) == 1
    assert id_at(messages, 44, place(44)) == id_at(messages, 46.4, place(46.4))
    assert not boxes_at(messages, 50)


def test_what_stands_for_too_long_becomes_scenery():
    messages = watch(
        lambda image, t: paint(image, car(min(t - 2, 3)), RED), 20, settings={"track.max_still_s": 4}
    )
    (ended,) = of_kind(messages, "track.ended")
    assert 9 < ended["time"] < 11


def test_a_car_that_was_there_from_the_start_leaves_no_ghost():
    messages = watch(lambda image, t: paint(image, car(2 + max(0, t - 3)), RED), 10)
    assert len(boxes_at(messages, 5.5)) == 1
    assert id_at(messages, 5.5, car(4.5))
    assert not boxes_at(messages, 8)


def test_a_road_that_is_never_empty_is_learned():
    def draw(image, t):
        for ahead in range(-12, 6, 2):
            paint(image, car(t + ahead), RED)
        return image

    messages = watch(draw, 10)
    assert len(boxes_at(messages, 9.5)) == 3
    assert len({id_at(messages, 9.5, car(t)) for t in (1.5, 3.5)}) == 2


def test_an_ignored_area_gives_no_track():
    below = [[[0, 0.5], [1, 0.5], [1, 1], [0, 1]]]
    messages = watch(lambda image, t: paint(image, car(t - 2), RED), 6, settings={"detect.ignore": below})
    assert not of_kind(messages, "track.started")


@pytest.mark.parametrize("turn", [24, 200])
def test_a_turned_camera_is_reported_once_and_relearned(turn):
    turned = backdrop()[:, turn : turn + WIDTH]
    messages = watch(lambda image, t: paint(turned.copy() if t > 4 else image, car(t - 14), RED), 20)
    (changed,) = of_kind(messages, "camera.changed")
    assert changed["data"] == {"reason": "moved", "home": False}
    assert 4 < changed["time"] < 12
    assert len(boxes_at(messages, 17)) == 1
    assert id_at(messages, 17, car(3))


def test_a_camera_turned_while_it_was_off_is_noticed(tmp_path):
    def changes(turn):
        frames = film(lambda *_: backdrop()[:, turn : turn + WIDTH], 8, fps=2)
        messages = ss.run(frames, fps=2, stages=["detect", "track"], state=tmp_path)
        return [each["data"]["reason"] for each in of_kind(messages, "camera.changed")]

    assert [changes(0), changes(0), changes(200), changes(200)] == [[], [], ["moved", "new_view"], []]


def test_the_background_is_the_scene_without_its_objects():
    source = ss.open_source(film(lambda image, t: paint(image, car(t - 2), RED), 5), fps=10)
    pipeline = ss.Pipeline(source, stages=["detect"])
    list(pipeline)
    empty = ss.Frame.from_bgr(backdrop()[:, :WIDTH].astype(np.uint8)).scaled()
    assert np.abs(pipeline.value(ss.Background).picture - empty.astype(int)).max() < 8


def looks(draw, duration_s):
    """At 25 fps, the numbers of the frames that were analysed, and of those with a blob."""
    analysed, with_blobs, last = [], [], []

    class Witness(ss.Stage):
        def process(self, moment: ss.Moment, found: ss.Detections) -> None:
            if not last or found is not last.pop():
                analysed.append(moment.frame)
            with_blobs.extend([moment.frame] * (len(found) > 0))
            last[:] = [found]

    watch(draw, duration_s, 25, stages=["detect", Witness])
    return analysed, with_blobs


def test_an_empty_scene_is_analysed_four_times_a_second():
    analysed, with_blobs = looks(lambda image, t: image, 4)
    assert np.diff([frame for frame in analysed if frame > 50]).tolist() == [7] * 6
    assert not with_blobs


@pytest.mark.parametrize("arrival", range(60, 67))
def test_the_smallest_object_ends_the_rest_in_its_first_frame(arrival):
    box = np.add((40, 60, 45, 65), arrival % 3)
    _, with_blobs = looks(
        lambda image, t: paint(image, box, (10, 10, 10)) if t >= arrival / 25 else image, 2.8
    )
    assert with_blobs[0] == arrival


def test_the_background_says_where_it_has_never_been_uncovered():
    unseen = []

    class Stander(ss.Stage):
        def process(self, background: ss.Background) -> ss.Tracks:
            unseen.append(background.unseen)
            ids, box = np.array([1]), np.array([[40.0, 30, 80, 90]])
            return ss.Tracks(ids, box, np.zeros((1, 2)), [None], np.ones(1, bool), ids[:0])

    picture = np.tile(np.arange(160, dtype=np.uint8), (120, 1))
    list(ss.run([picture] * 40, fps=10, stages=["detect", Stander]))
    assert unseen[0].all() and unseen[-1][30:90, 40:80].all() and not unseen[-1][:, 100:].any()
