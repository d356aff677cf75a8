from graphlib import TopologicalSorter
from itertools import combinations

import numpy as np
import pytest

import streamscene as ss
from tests.cutouts import HEIGHT, WIDTH, Cutout, Rig


def chance(said, front, back):
    return said[front, back] if (front, back) in said else 1 - said[back, front]


def boxes_only(*cutouts, **settings):
    return Rig(stages=["order"], **settings).show(*cutouts)


@pytest.mark.parametrize("fps", [5, 25, 60])
@pytest.mark.parametrize(("front", "back"), [(1, 2), (2, 1)])
def test_pixels_alone_tell_who_passes_in_front_and_it_is_announced_once(fps, front, back):
    rig, middle = Rig(fps, ground_prior=0), []
    for x in np.linspace(40, 160, 3 * fps):
        said = rig.show(Cutout(front, x, 36), Cutout(back, 200 - x, 44))
        if abs(x - 100) < 10:
            middle.append(chance(said, front, back))
    assert min(middle) > 0.95
    assert rig.changes == [(front, back)]


@pytest.mark.parametrize(("front", "back"), [(1, 2), (2, 1)])
def test_motion_orders_two_that_were_never_seen_apart(front, back):
    rig = Rig(ground_prior=0)
    for step in range(6):
        said = rig.show(Cutout(front, 95 + step), Cutout(back, 105 - step))
    assert chance(said, front, back) > 0.95


def test_a_blank_picture_without_the_prior_gives_no_order():
    rig, blank = Rig(ground_prior=0), np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    for x in range(20, 100, 3):
        said = rig.show(Cutout(1, x, 60, 60, 80), *[Cutout(2, 200 - x)] * (x > 60), image=blank)
    assert list(said.values()) == [0.5]
    assert not rig.changes


def test_clear_pixels_overrule_a_weak_prior():
    rig = Rig()
    for x in range(40, 100, 3):
        said = rig.show(Cutout(1, x, 40), Cutout(2, 200 - x, 43))
    assert chance(said, 1, 2) > 0.8


def test_lower_feet_and_larger_boxes_are_nearer_by_the_weight_of_the_prior():
    low, high = Cutout(1, 50, 44), Cutout(2, 60, 40)
    chances = [chance(boxes_only(low, high, ground_prior=weight), 1, 2) for weight in (0, 0.5, 1)]
    assert 0.5 == chances[0] < chances[1] < chances[2]
    assert chance(boxes_only(Cutout(1, 50, 60, 20, 40), Cutout(2, 55, 20, 40, 80)), 2, 1) > 0.6


def test_a_side_cut_by_the_picture_does_not_count_against_its_box():
    cut = Cutout(1, 50, HEIGHT - 20, height=20)
    assert list(boxes_only(cut, Cutout(2, 60, HEIGHT - 70, height=70)).values()) == [0.5]
    assert chance(boxes_only(cut, Cutout(2, 60, HEIGHT - 15, height=20)), 1, 2) == 0.5
    assert chance(boxes_only(cut, Cutout(2, 60, HEIGHT - 75, height=65)), 1, 2) > 0.99


def test_wobbling_feet_and_brief_partings_do_not_flicker_but_a_real_change_is_announced():
    rig, rng = Rig(25, stages=["order"]), np.random.default_rng(0)
    for lower in [15] * 20 + [0] * 500 + [15] * 20:
        rig.show(Cutout(1, 50 if rig.frame % 50 < 40 else 150, 40 + lower + rng.normal(0, 4)), Cutout(2, 60))
    assert rig.changes == [(1, 2)]
    for _ in range(25):
        rig.show(Cutout(1, 50, 25), Cutout(2, 60))
    assert rig.changes == [(1, 2), (2, 1)]


def crowd(stages, count, size):
    rig, rng = Rig(stages=stages, ground_prior=0.3), np.random.default_rng(1)
    places, frames = rng.uniform(0, [WIDTH, HEIGHT], (count, 2)), []
    for _ in range(4):
        places += rng.normal(0, 1, places.shape)
        cutouts = [Cutout(each, x, y, size, 2 * size) for each, (x, y) in enumerate(places)]
        frames.append(rig.show(*cutouts, image=rng.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)))
    return cutouts, frames


@pytest.mark.parametrize(("stages", "count", "size"), [(["order"], 1000, 6), (["layers", "order"], 80, 40)])
def test_a_crowd_has_every_intersecting_pair_no_cycle_and_the_same_answer_each_time(stages, count, size):
    cutouts, frames = crowd(stages, count, size)
    corners = [cutout.box[:2] for cutout in cutouts]
    assert sorted(tuple(sorted(pair)) for pair in frames[-1]) == [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(corners), 2)
        if abs(a[0] - b[0]) < size and abs(a[1] - b[1]) < 2 * size
    ]
    for said in frames:
        graph = TopologicalSorter()
        for (front, back), probability in said.items():
            assert 0 < probability < 1
            graph.add(front, back)
        graph.prepare()
    assert crowd(stages, count, size)[1] == frames


def test_pairs_that_are_over_are_forgotten():
    rig = Rig(stages=["order"])
    for step in range(1000):
        rig.show(Cutout(step, 50), Cutout(step + 1, 60, 50), ended=[step - 1])
    assert len(rig.pipeline.stages["order"]._beliefs.ids) < 40


def test_a_negative_prior_is_refused():
    with pytest.raises(ss.StreamsceneError, match=r"order\.ground_prior"):
        Rig(ground_prior=-1)
