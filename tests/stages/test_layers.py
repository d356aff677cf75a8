import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.stages.layers import MAX_ABSENT
from tests.cutouts import HEIGHT, WIDTH, Cutout, Rig, texture

RADIUS = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 33)[1::2]] * 2))
CORE, CORNERS = RADIUS < 0.8, RADIUS > 1.12


def luma_error(rig, cutout):
    luma = ss.Frame.from_bgr(texture(cutout.id, cutout.height, cutout.width)).scaled()[0]
    row = rig.layers.ids.tolist().index(cutout.id)
    return abs(rig.layers.template[row, 0] - cv2.resize(luma.astype(float), (16, 16)))[CORE].mean()


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_shape_and_colours_are_learned_from_boxes_alone_at_any_frame_rate(fps):
    rig = Rig(fps)
    for x in np.linspace(5, 150, 2 * fps):
        rig.show(Cutout(1, x))
    assert rig.layers.mask[0][CORE].mean() > 0.9
    assert rig.layers.mask[0][CORNERS].mean() < 0.05
    assert luma_error(rig, Cutout(1, 0)) < 1.5


def test_the_mask_comes_from_the_foreground_where_there_is_no_detector():
    scene = ss.Junction(size=(320, 240), fps=10, duration_s=8, gives=(ss.Frame,))
    pipeline, largest = ss.Pipeline(scene, stages=["detect", "track", "layers", "order"]), None
    for message in pipeline:
        layers = pipeline.value(ss.Layers)
        if message["kind"] == "tracks" and len(layers):
            assert layers.update.foreground is pipeline.value(ss.Foreground).mask
            largest = layers.mask[0]
    assert largest.max() > 0.95 and largest.min() < 0.05


def test_the_variance_is_that_of_the_next_frames_error():
    rig, squares, variances = Rig(noise=20), [], []
    for x in range(0, 160, 4):
        rig.show(Cutout(1, x, width=16, height=16))
        update = rig.layers.update
        if x > 60:
            squares.append((update.picture[0, 40:56, x : x + 16] - update.before.template[0, 0])[CORE] ** 2)
            variances.append(update.before.variance[0][CORE])
    assert np.mean(variances) == pytest.approx(np.mean(squares), rel=0.15)


@pytest.mark.parametrize("stages", [("layers", "order"), ("layers",)])
def test_a_layer_does_not_take_on_the_colours_of_one_that_passes_in_front(stages):
    rig = Rig(stages=stages)
    for step in range(36):
        front, back = Cutout(2, 10 + 3 * step, 44), Cutout(1, 190 - 2 * step)
        rig.show(front, back)
    assert luma_error(rig, back) < 3
    assert luma_error(rig, front) < 3


def test_nothing_is_learned_while_a_track_coasts_or_outside_the_picture():
    rig = Rig()
    rig.show(Cutout(1, -20))
    seen = rig.layers
    assert (seen.variance[0, :, :8] == seen.variance.max()).all()
    assert (seen.variance[0, :, 8:] < seen.variance.max() / 4).all()
    rig.show(Cutout(1, 100, measured=False))
    np.testing.assert_array_equal(rig.layers.template, seen.template)
    np.testing.assert_array_equal(rig.layers.mask, seen.mask)
    assert (rig.layers.variance[0, :, 8:] > seen.variance[0, :, 8:]).all()


def test_an_object_that_is_part_of_the_background_keeps_its_mask():
    rig, image = Rig(), texture(0, HEIGHT, WIDTH)
    rig.show(image=image)
    for _ in range(30):
        rig.show(Cutout(1, 100), image=image)
    assert rig.layers.mask[0][CORE].mean() > 0.6


def test_what_was_given_out_is_not_changed_later():
    rig = Rig()
    rig.show(Cutout(1, 10))
    given, copy = rig.layers, rig.layers.template.copy()
    rig.show(Cutout(1, 13))
    np.testing.assert_array_equal(given.template, copy)
    np.testing.assert_array_equal(rig.layers.update.before.template, copy)


def test_a_missing_track_keeps_its_layer_until_it_ends():
    rig = Rig()
    rig.show(Cutout(1, 10), Cutout(2, 100))
    rig.show(Cutout(3, 180))
    rig.show(Cutout(3, 180), ended=[1])
    rig.show(Cutout(1, 10, measured=False), Cutout(2, 100, measured=False))
    assert luma_error(rig, Cutout(2, 0)) < 3 < luma_error(rig, Cutout(1, 0))


def test_tracks_that_vanish_without_ending_do_not_pile_up():
    rig, image = Rig(), texture(0, HEIGHT, WIDTH)
    for each in range(2 * MAX_ABSENT):
        rig.show(Cutout(each, 10), image=image)
    assert len(rig.pipeline.stages["layers"]._absent) == MAX_ABSENT


def test_boxes_without_area_or_far_outside_do_no_harm():
    rig, image = Rig(), texture(0, HEIGHT, WIDTH)
    for step in range(5):
        odd = [(50, 50, 0, 0), (50, 45, 0, 30), (-1e9, -1e9, 2e9, 2e9), (1e7 * step, 0, 9, 9), (40, 40, 1, 1)]
        said = rig.show(
            *(Cutout(each, *box) for each, box in enumerate([*odd, (30, 30, 40, 40)])), image=image
        )
    assert all(
        np.isfinite(each).all() for each in (rig.layers.mask, rig.layers.template, list(said.values()))
    )
