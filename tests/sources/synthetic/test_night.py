from itertools import islice

import numpy as np
import pytest

from streamscene.sources.synthetic import Junction
from streamscene.sources.synthetic.view import Projection

SIZE = (384, 288)


def test_night_changes_nothing_in_the_truth():
    options = {"size": SIZE, "fps": 0.3, "duration_s": 60, "signal_cycle_s": 40, "long_share": 0.3}
    for day, night in zip(
        *(Junction(**options, night=night).truths() for night in (False, True)), strict=True
    ):
        assert day.labels == night.labels
        for member in ("ids", "boxes", "velocity", "depth", "visible", "owner"):
            assert np.array_equal(getattr(day, member), getattr(night, member))


def test_the_scene_is_dark_but_for_pools_of_street_light():
    day, night = (Junction(size=SIZE, night=night).background().mean(axis=2) for night in (False, True))
    light = night / day
    below_lamp, far_away = (
        Projection.of(*SIZE).project([(5.5, -5.0, 0), (1.0, -14.0, 0)]).astype(int)[:, ::-1]
    )
    assert np.median(light) < 0.25
    assert light[tuple(below_lamp)] > 2.5 * light[tuple(far_away)]


def test_the_first_frame_is_the_background_with_three_times_the_noise():
    scene = Junction(size=SIZE, night=True, noise=2)
    first = next(scene.truths())
    assert np.array_equal(first.picture(), scene.background())
    assert (scene.picture(first).astype(int) - scene.background()).std() == pytest.approx(6, rel=0.05)


def test_a_car_is_dim_with_bright_lamps_and_its_beam_is_outside_its_box():
    scene = Junction(size=SIZE, fps=5, night=True, noise=0, per_minute=0.01)
    truth = next(islice(scene.truths(), 10, None))
    assert truth.routes == ["westbound"]
    picture, (left, _, right, _) = scene.picture(truth).astype(int), truth.boxes[0].astype(int)
    body = picture[truth.owner > 0]
    assert np.median(body) < 50
    assert (body.min(axis=1) > 200).any()
    assert ((body[:, 2] > 150) & (body[:, :2].max(axis=1) < 100)).any()
    lit = (picture - scene.background()).min(axis=2) > 20
    assert lit[:, : left - 10].sum() > 300 and not lit[:, right + 10 :].any()
