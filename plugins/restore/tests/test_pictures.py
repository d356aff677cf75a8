import cv2
import numpy as np
import pytest
from streamscene_restore import denoise, estimate_noise, inpaint, planes

import streamscene as ss


@pytest.mark.parametrize(("sigma", "gain"), [(5, 6), (25, 9), (60, 9)])
def test_noise_is_estimated_and_taken_out(scene, noisy, sigma, gain):
    clean = scene[..., 1].copy()
    given = noisy(clean, sigma)
    assert estimate_noise(given) == pytest.approx(sigma, rel=0.12)
    assert cv2.PSNR(denoise(given), clean) > cv2.PSNR(given, clean) + gain


def test_groups_add_to_the_prior_in_colour(scene, noisy):
    given = noisy(scene, 25)
    quick, full = (cv2.PSNR(denoise(given, 25, quick=each), scene) for each in (True, False))
    assert full > quick + 0.5 > cv2.PSNR(given, scene) + 9


def test_clipping_leaves_dark_areas_dark(noisy):
    given = noisy(np.full((64, 64), 6), 25)
    assert given.mean() > 12
    assert denoise(given, 25).mean() == pytest.approx(6, abs=1.5)
    assert estimate_noise(given) == pytest.approx(25, rel=0.2)


def test_a_black_mask_does_not_hide_the_noise(scene, noisy):
    given = noisy(scene, 10)
    given[:, :70] = 0
    assert estimate_noise(given) == pytest.approx(10, rel=0.2)


def test_every_depth_and_grey_in_three_channels_give_one_answer(scene, noisy):
    given = noisy(scene[:40, :40, 0], 15)
    expected = denoise(given, 15).astype(float)
    assert np.abs(denoise(given.astype(np.uint16) * 257, 15) / 257 - expected).mean() < 0.3
    assert np.abs(denoise(given / 255, 15) * 255 - expected).mean() < 0.3
    assert np.array_equal(denoise(np.dstack([given] * 3), 15)[..., 2], expected)


def test_tiles_leave_no_seam(scene, noisy, monkeypatch):
    clean, hole = scene[..., 1].copy(), np.zeros((96, 128), bool)
    hole[45:51], hole[:, 61:67] = True, True
    given = noisy(clean, 20)

    def errors():
        return [
            np.std((each - clean.astype(float))[hole]) for each in (denoise(given, 20), inpaint(clean, hole))
        ]

    whole = errors()
    monkeypatch.setattr(planes, "TILE", 64)
    assert errors() == pytest.approx(whole, rel=0.2)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 3, 3), (1, 1500), (70, 5, 3), (16, 16), (33, 33)])
def test_tiny_and_level_pictures_stay_level(shape):
    level, hole = np.full(shape, 90, np.uint8), np.ones(shape[:2], bool)
    hole[0, 0] = False
    for result in (denoise(level), denoise(level, 10), inpaint(level, hole)):
        assert result.dtype == np.uint8 and np.array_equal(result, level)


def test_strokes_are_filled_better_than_by_opencv_whatever_they_hold(scene):
    mask = np.zeros(scene.shape[:2], np.uint8)
    cv2.polylines(mask, [np.array([(0, 20), (127, 40), (10, 85), (127, 80)])], False, 1, 5)
    filled = inpaint(scene, mask)
    assert np.array_equal(filled[mask == 0], scene[mask == 0])
    assert np.array_equal(filled, inpaint(np.where(mask[..., None], 255, scene), mask))
    assert cv2.PSNR(filled, scene) > cv2.PSNR(cv2.inpaint(scene, mask, 3, cv2.INPAINT_NS), scene) + 3


def test_a_large_hole_goes_on_with_what_is_around_it():
    ramp, hole = np.tile(np.linspace(40, 200, 160), (160, 1)) / 255, np.zeros((160, 160), bool)
    hole[30:130, 30:130] = True
    assert np.abs(inpaint(np.where(hole, np.nan, ramp), hole) - ramp)[hole].mean() < 4 / 255


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("sigma", lambda: denoise(np.zeros((9, 9)), float("nan"))),
        ("scale of 0 to 1", lambda: denoise(np.full((9, 9), 200.0))),
        ("shape", lambda: denoise(np.zeros((9, 9, 4)))),
        ("uint8", lambda: denoise(np.zeros((9, 9), int))),
        ("megapixels", lambda: denoise(np.broadcast_to(np.uint8(0), (6000, 6000)))),
        ("8x9, and the picture 9x9", lambda: inpaint(np.zeros((9, 9)), np.zeros((9, 8)))),
        ("whole picture", lambda: inpaint(np.zeros((9, 9)), np.ones((9, 9)))),
    ],
)
def test_refusals_name_their_cause(cause, call):
    with pytest.raises(ss.StreamsceneError, match=cause):
        call()
