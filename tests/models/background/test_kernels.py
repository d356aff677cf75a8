import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from streamscene.models.background import components, gaussian_model, illumination, night, stabilisation
from streamscene.models.background.params import Params
from streamscene.models.records import new_ref
from tests.street import backdrop

P, PARAMS = Params(), new_ref(Params())
seeds, sides = st.integers(0, 10**6), st.integers(1, 40)


def planes(image):
    return np.ascontiguousarray(image.clip(0, 255).astype(np.uint8).transpose(2, 0, 1))


@given(seeds, sides, sides, st.floats(0.1, 0.9))
def test_blobs_are_opencvs_components_without_the_small_and_the_thin(seed, height, width, density):
    mask = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    expected, kept = [], np.zeros_like(mask)
    for k in range(1, count):
        rows = ("".join("x" if each else " " for each in row) for row in labels == k)
        long_runs = sum(len(run) >= components.MIN_THICKNESS for row in rows for run in row.split())
        x, y, w, h, area = stats[k].tolist()
        if area >= 14 and long_runs >= components.MIN_THICKNESS - 1:
            expected.append([x, y, x + w, y + h, area])
            kept[labels == k] = 1

    runs, found = components.connected_components(mask, 14)

    assert sorted(found.tolist()) == sorted(expected)
    painted = np.zeros_like(mask)
    for row, start, stop, blob, _ in runs:
        painted[row, start:stop] = 1
        assert found[blob, components.LEFT] <= start < stop <= found[blob, components.RIGHT]
    assert np.array_equal(painted, kept)


@given(seeds, sides, sides)
def test_the_filter_is_a_majority_of_the_watched_neighbourhood(seed, height, width):
    rng = np.random.default_rng(seed)
    score = rng.integers(0, gaussian_model.FULL_SCORE + 1, (height, width), np.uint8)
    watched, mask = rng.integers(0, 2, (height, width), np.uint8), np.empty((height, width), np.uint8)
    gaussian_model.majority_filter(score, watched, mask)
    total = ndimage.convolve(score.astype(int), np.ones((3, 3), int), mode="nearest")
    assert np.array_equal(mask, (total > 9 * gaussian_model.FULL_SCORE / 2) & watched)


@given(seeds, sides, sides)
def test_the_score_of_a_brighter_pixel_is_its_distance_in_tolerances(seed, height, width):
    rng = np.random.default_rng(seed)
    known = rng.integers(60, 180, (3, height, width), np.uint8)
    change = rng.integers(0, 14, known.shape, np.uint8)
    model, score = gaussian_model.new_model(known, PARAMS), np.empty((height, width), np.uint8)
    gaussian_model.foreground_score(model.quantised, known + change, score, PARAMS)
    mean = np.pad(known[0].astype(float), 1, "edge")
    across, down = mean[1:-1, 2:] - mean[1:-1, :-2], mean[2:, 1:-1] - mean[:-2, 1:-1]
    across[:, [0, -1]] = 0
    floor = np.interp(known[0], [0, 110], [P.dark_luma_floor, P.luma_floor])
    luma = (
        floor**2 + P.variances * P.start_luma_variance + P.misregistration_px**2 * (across**2 + down**2) / 4
    )
    chroma = P.chroma_floor**2 + P.variances * P.start_chroma_variance
    squared = change.astype(float) ** 2
    distance = squared[0] / luma + (squared[1] + squared[2]) / chroma
    assert np.abs(score - np.minimum(8 * distance, 16)).max() < 1.5  # the kernel works in whole numbers


@pytest.mark.parametrize(("ratio", "hue", "expected"), [(0.7, 134, 4), (0.2, 134, 16), (0.7, 128, 16)])
def test_an_even_dimming_is_a_shadow_unless_it_is_too_dark_or_in_infrared(ratio, hue, expected):
    known = np.full((3, 32, 32), 128, np.uint8)
    known[1, :16] = hue
    dimmed, score = known.copy(), np.empty((32, 32), np.uint8)
    dimmed[0] = 128 * ratio
    gaussian_model.foreground_score(gaussian_model.new_model(known, PARAMS).quantised, dimmed, score, PARAMS)
    assert (score.ravel()[1:-1] == expected).all()  # The two ends lack a neighbour.


def test_a_lasting_colour_becomes_background_but_under_an_object_only_once_that_should_have_passed():
    old, new = np.full((3, 2, 3), 100, np.uint8), np.full((3, 2, 3), 160, np.uint8)
    model = gaussian_model.new_model(old, PARAMS)
    freeze = np.array([[0, 50, gaussian_model.FROZEN]] * 2, np.uint8)
    model.seen_s[:] = P.mean_memory_s
    rows, absorbed = gaussian_model.RowUpdate(0, 1, 0.2, 60.0, 1.0), []
    for _ in range(200):
        gaussian_model.update(model, new, (model.mean[0] < 130).astype(np.uint8), freeze, rows, PARAMS)
        absorbed.append(model.mean[0, 0] == 160)
    assert 0.2 * np.sum(np.logical_not(absorbed), axis=0) == pytest.approx([3, 5, 40], abs=0.3)


def test_a_soft_pool_of_light_is_a_beam_and_an_object_as_bright_is_not():
    background, pool = np.full((3, 60, 160), 128, np.uint8), np.zeros((60, 160))
    background[0] = 26
    picture, pool[20:40, 20:80] = background.copy(), 50
    picture[0] += ndimage.gaussian_filter(pool, 5).astype(np.uint8)
    picture[0, 10:50, 120:128] += 70
    beams = night.beams(night.denoised(picture), background, P.beam_edge, P.beam_chroma, P.lamp_level, P)
    assert beams[20:40, 20:80].all() and not beams[10:50, 120:128].any()


@pytest.mark.parametrize("motion", [(0, 0, 0), (1.4, -0.6, 0), (-5, 3.3, 0), (0.8, 0, 0), (2, -1, 0.008)])
def test_a_shift_and_a_roll_are_found_to_a_quarter_of_a_pixel_and_undone(motion):
    known = planes((backdrop() - 125) * 2 + 125)
    (_, height, width), (dx, dy, roll) = known.shape, motion
    move = np.array([[1.0, -roll, dx + roll * height / 2], [roll, 1, dy - roll * width / 2]])
    moved = np.array(
        [cv2.warpAffine(each, move, (width, height), borderMode=cv2.BORDER_REPLICATE) for each in known]
    )
    points, found = stabilisation.landmarks(known[0], 10, 1.0), stabilisation.STILL
    for _ in range(3):
        found = stabilisation.find_motion(known[0], moved[0], points, 10, *found)
    assert np.multiply(found, (1, 1, width / 2)) == pytest.approx((dx, dy, roll * width / 2), abs=0.25)
    expected = [
        cv2.warpAffine(each, move, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for each in moved
    ]
    error = np.abs(stabilisation.stabilised(moved, known, *map(float, motion)).astype(int) - expected)[
        :, 8:-8, 8:-8
    ]
    assert error.mean() < 0.6 and error.max() <= (12 if roll else 2)


def test_a_tone_curve_is_taken_over_only_where_it_explains_the_picture():
    known = planes(backdrop())
    model, held = gaussian_model.new_model(known, PARAMS), np.zeros(known.shape[1:], np.uint8)
    assert not illumination.fit_tone_curve(model, planes(2 * backdrop(seed=5) - 125), held, PARAMS)
    assert np.array_equal(model.mean, known)
    infrared = np.full_like(known, 128)
    infrared[0] = 255 * (known[0] / 255) ** 0.6
    assert illumination.fit_tone_curve(model, infrared, held, PARAMS)
    assert np.abs(model.mean - infrared).max() < 4


def test_the_gain_field_finds_a_local_gain_and_counts_what_does_not_fit():
    known = planes(backdrop())
    picture, gain = known.copy(), np.empty((8, 16), np.float32)
    picture[0, :, :256] = np.round(known[0, :, :256] * 1.05)
    picture[0, :48, 384:] = 250
    held = np.zeros(known.shape[1:], np.uint8)
    misfit, spread, overall, _ = illumination.estimate_gain(
        gaussian_model.new_model(known, PARAMS).quantised, picture, held, np.ones_like(gain), gain
    )
    assert misfit == pytest.approx(1 / 16, abs=0.01)
    assert spread == 1 / 16
    assert overall == pytest.approx(1.027, abs=0.005)
    assert (gain[5, 3], gain[5, 11]) == pytest.approx((1.05, 1.0), abs=0.005)
