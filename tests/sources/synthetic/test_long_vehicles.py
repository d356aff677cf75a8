from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from streamscene.sources.synthetic import Junction
from streamscene.sources.synthetic.actor import LONG_KINDS
from streamscene.sources.synthetic.figures import BODY
from streamscene.sources.synthetic.painter import painter
from streamscene.sources.synthetic.placed import ProjectedActor
from streamscene.sources.synthetic.traffic import ArrivalConfig, actors
from streamscene.sources.synthetic.view import Projection

SMALL = (256, 192)


@cache
def vehicles(share):
    users = islice(actors(0, ArrivalConfig(6, (0, 1e9), None, 120, None, share)), 300)
    return [user for user in users if user.label != "person"]


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_the_stated_share_of_vehicles_is_long(share):
    assert np.mean([user.is_long for user in vehicles(share)]) == pytest.approx(share, rel=0.2)


def test_lorries_are_trucks_and_a_car_with_a_trailer_is_a_car():
    labels = {user.kind: user.label for user in vehicles(1)}
    assert labels == {"box-lorry": "truck", "articulated-lorry": "truck", "car-with-trailer": "car"}


def test_a_trailer_has_another_colour_and_stays_hitched_round_bends():
    bends = []
    for user in vehicles(1):
        if len(user.bodies) == 2:
            assert np.abs(user.bodies[0].palette[BODY] - user.bodies[1].palette[BODY]).max() > 60
            x, y, heading, _ = user.poses(np.linspace(user.start_s, user.end_s, 50)).T
            reach = user.half_sizes[:, 0] * (-1, 1)
            hitches = np.array([x + reach * np.cos(heading), y + reach * np.sin(heading)])
            np.testing.assert_allclose(hitches[..., 0], hitches[..., 1], atol=1e-9)
            bends.append(np.degrees(np.arccos(np.cos(np.diff(heading)))).max())
    assert min(bends) < 1 and 30 < max(bends) < 75


def test_long_vehicles_begin_and_end_out_of_view_and_in_front_of_the_camera():
    view, artist = Projection.of(*SMALL), painter(*SMALL, False)
    for user in {(user.bodies[-1].shape, user.route.name): user for user in vehicles(1)}.values():
        each = ProjectedActor(1, user, view, 10)
        for placed in (each.placed(each.frames[0]), each.placed(each.frames[-1])):
            sprite = artist.sprite(placed)
            shared = sprite.within(0, 0, *SMALL)
            assert not shared or not sprite.alpha[shared[1]].any()
            for solid in placed.solids:
                assert (view.matrix @ solid.placement @ solid.mesh.outline.T)[2].min() > 2


def test_one_box_and_one_id_cover_a_vehicle_and_its_trailer():
    whole = set()
    for truth in Junction(fps=0.5, duration_s=120, long_share=1, per_minute=12).truths():
        kinds = {each.id: each.actor.kind for each in truth._projected}
        assert (truth.visible <= 1).all()
        for id, box, visible in zip(truth.ids, truth.boxes, truth.visible, strict=True):
            if visible > 0.9 and (box > 0).all() and (box[2:] < (768, 576)).all():
                x, y, width, height = cv2.boundingRect((truth.owner == id).view(np.uint8))
                np.testing.assert_allclose([x, y, x + width, y + height], box, atol=6)
                whole.add(kinds[id])
    assert whole >= set(LONG_KINDS)


def test_a_lorry_is_less_visible_while_it_enters_the_picture():
    scene = Junction(size=SMALL, fps=5, duration_s=6, long_share=1, per_minute=0.01)
    shares = [truth.visible[0] for truth in scene.truths() if len(truth)]
    assert 0 < shares[0] < shares[2] < 0.8 and max(shares) > 0.9
