import gc
import tracemalloc
from collections import Counter
from itertools import islice

import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.sources.synthetic import Junction, Truth

SMALL = (256, 192)
STREET = {"signal_cycle_s": 30, "long_share": 0.4, "night": True}
plain_and_street = pytest.mark.parametrize("options", [{}, STREET], ids=["plain", "street"])


def pictures(**options):
    return [sample.values[0].bgr for sample in Junction(size=SMALL, fps=2, duration_s=3, **options).read()]


@plain_and_street
def test_a_seed_gives_the_same_pictures_every_time_and_another_seed_does_not(options):
    assert np.array_equal(pictures(seed=3, noise=2, **options), pictures(seed=3, noise=2, **options))
    assert not np.array_equal(pictures(seed=3, noise=0, **options), pictures(seed=4, noise=0, **options))


@plain_and_street
def test_the_scene_starts_empty_and_traffic_arrives_at_once(options):
    scene = Junction(size=SMALL, duration_s=2, noise=0, **options)
    truths = list(scene.truths())
    assert len(truths) == scene.length == 50
    assert np.array_equal(scene.picture(truths[0]), scene.background())
    assert len(truths[0]) == 0 < len(truths[-1])


def test_the_noise_has_the_stated_strength_and_changes_with_each_frame():
    scene = Junction(size=SMALL, noise=3)
    first, second = (scene.picture(truth).astype(int) for truth in islice(scene.truths(), 2))
    assert (first - scene.background()).std() == pytest.approx(3, rel=0.05)
    assert (first - second).std() == pytest.approx(3 * 2**0.5, rel=0.05)


@plain_and_street
def test_size_and_frame_rate_do_not_change_the_traffic(options):
    coarse = Junction(size=(384, 288), fps=5, duration_s=30, **options).truths()
    fine = islice(Junction(duration_s=30, **options).truths(), 0, None, 5)
    for small, large in zip(coarse, fine, strict=True):
        assert small.ids.tolist() == large.ids.tolist()
        np.testing.assert_allclose(2 * small.boxes, large.boxes, atol=1e-6)


@pytest.mark.parametrize("size", [(17, 16), (161, 283), (320, 90)])
@plain_and_street
def test_any_shape_of_picture_is_drawn(size, options):
    scene = Junction(size=size, fps=0.5, duration_s=30, **options)
    truths = list(scene.truths())
    assert {scene.picture(truth).shape for truth in truths} == {(size[1], size[0], 3)}
    assert any(map(len, truths))


def test_passages_say_what_the_frames_say():
    scene = Junction(fps=5, duration_s=200)
    frames, routes, ended = {}, {}, {}
    for truth in scene.truths():
        assert (np.diff(truth.ids) > 0).all()
        for id, route in zip(truth.ids.tolist(), truth.routes, strict=True):
            frames.setdefault(id, []).append(truth.moment.frame)
            routes[id] = route
        ended.update(dict.fromkeys(truth.ended.tolist(), truth.moment.frame))
    passages = list(scene.passages())
    assert {p.id: list(range(p.first_frame, p.last_frame + 1)) for p in passages} == frames
    assert {p.id: p.route for p in passages} == routes
    assert {p.id: p.last_frame + 1 for p in passages if p.complete} == ended
    assert {p.label for p in passages} == {"car", "van", "bus", "person"}


@pytest.mark.parametrize("seed", range(3))
def test_the_detour_opens_and_closes_and_the_wrong_way_driver_comes_after_ordinary_traffic(seed):
    passages = list(Junction(fps=1, duration_s=480, seed=seed).passages())
    detour = [p.first_frame for p in passages if p.route == "north-to-west"]
    assert len(detour) > 5 and min(detour) >= 60 and max(detour) < 315
    wrong = [p.first_frame for p in passages if p.wrong_way]
    assert len(wrong) == 3 and 140 <= wrong[0] < 170
    assert sum(p.last_frame < wrong[0] for p in passages) > 40
    assert len(Counter(p.route for p in passages)) == 10


def test_the_detour_and_the_wrong_way_driver_can_be_left_out():
    routes = {p.route for p in Junction(fps=1, duration_s=300, detour_s=None, wrong_way_s=None).passages()}
    assert len(routes) == 8 and not routes & {"north-to-west", "wrong-way"}


def test_velocity_is_the_motion_of_the_position():
    truths = list(Junction(duration_s=4).truths())
    before, now, after = (truths[frame].tracks() for frame in (60, 65, 70))
    np.testing.assert_allclose(now.velocity[0], (after.positions[0] - before.positions[0]) / 0.4, rtol=0.02)


def test_boxes_are_tight_and_owners_are_where_the_picture_changed():
    scene = Junction(fps=0.2, duration_s=60, noise=0)
    whole = 0
    for truth in scene.truths():
        changed = (scene.picture(truth) != scene.background()).any(axis=2)
        for id, box, visible in zip(truth.ids, truth.boxes, truth.visible, strict=True):
            shown = truth.owner == id
            assert changed[shown].sum() >= 0.99 * shown.sum()
            if visible == 1:
                x, y, width, height = cv2.boundingRect(shown.view(np.uint8))
                np.testing.assert_allclose([x, y, x + width, y + height], box, atol=2)
                whole += 1
    assert whole > 20


def test_traffic_overlaps_and_the_lower_feet_are_mostly_in_front():
    lower = []
    for truth in Junction(fps=2, duration_s=300).truths():
        feet = dict(zip(truth.ids.tolist(), truth.boxes[:, 3], strict=True))
        lower += [feet[front] > feet[back] for front, back in truth.order().pairs.tolist()]
    assert len(lower) > 100 and np.mean(lower) > 0.7


def test_a_lamp_post_hides_part_of_a_lone_car():
    truths = Junction(size=(384, 288), fps=5, duration_s=6, per_minute=0.01).truths()
    inside = [truth for truth in truths if len(truth) and 0 < truth.boxes[0, 0] < truth.boxes[0, 2] < 384]
    shares = [truth.visible[0] for truth in inside]
    assert max(shares) == 1 and 0.7 < min(shares) < 0.97


def test_true_tracks_and_order_run_through_a_pipeline_without_pixels():
    scene = Junction(fps=5, duration_s=4, gives=(ss.Tracks, ss.Order, ss.Detections, Truth))
    kinds = Counter(message["kind"] for message in ss.Pipeline(scene, stages=[]))
    assert kinds["tracks"] == kinds["order"] == 20


# The queues differ from one count to the next. A leak of their trajectories would be over a megabyte.
@pytest.mark.parametrize(("options", "slack"), [({}, 100_000), (STREET, 400_000)], ids=["plain", "street"])
def test_an_endless_scene_keeps_nothing_of_its_past(options, slack):
    truths = Junction(fps=0.2, **options).truths()
    sum(1 for _ in islice(truths, 30))
    tracemalloc.start()
    held = []
    for _ in range(2):
        sum(1 for _ in islice(truths, 80))
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < slack


@pytest.mark.parametrize(
    "bad",
    [
        {"size": (0, 100)},
        {"size": (100_000, 100)},
        {"fps": 0},
        {"fps": float("nan")},
        {"duration_s": -1},
        {"seed": -1},
        {"per_minute": 0},
        {"wrong_way_s": -1},
        {"wrong_way_every_s": 0},
        {"noise": -1},
        {"signal_cycle_s": 0},
        {"signal_cycle_s": float("inf")},
        {"signal_cycle_s": float("nan")},
        {"long_share": -0.1},
        {"long_share": 1.1},
        {"night": "no"},
        {"gives": (int,)},
    ],
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ss.StreamsceneError, match=f"junction.{next(iter(bad))}: "):
        Junction(**bad)
