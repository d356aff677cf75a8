import cv2
import numpy as np
import pytest
from scipy.special import gammaln
from streamscene_regions import Agreement, Tuning, overlaps, segment
from streamscene_regions.appearance import Appearance
from streamscene_regions.calibration import shipped
from streamscene_regions.contours import MergeTree, strongest_between
from streamscene_regions.features import extract_features
from streamscene_regions.segmentation import search_of
from streamscene_regions.tuning import TUNED

import streamscene as ss


def best(picture, **options):
    return segment(picture, superpixels=200, **options)[0].labels


def covering(truth, labels):
    return Agreement.of(overlaps(truth, labels)).covering


@pytest.fixture(scope="module")
def features(street):
    return extract_features(street[0], 200)


@pytest.fixture(scope="module")
def owners(features, street):
    """Each superpixel's true region."""
    truth = cv2.resize(street[1].astype(np.uint8), features.superpixels.labels.shape[::-1], interpolation=0)
    return overlaps(features.superpixels.labels, truth).argmax(axis=1)


def test_the_measures_of_agreement_on_a_worked_case():
    halves, quarters = np.array([0, 0, 1, 1]), np.array([0, 1, 2, 3])
    assert Agreement.of(overlaps(halves, quarters)) == pytest.approx((0.75, 1, 0.5))
    assert Agreement.of(overlaps(halves, 5 - halves)) == pytest.approx((1, 0, 1))


def test_road_pavement_lawn_and_pond_come_apart_the_same_way_each_time(street):
    picture, truth = street
    labels = best(picture)
    assert np.unique(labels).tolist() == [1, 2, 3, 4]
    assert covering(truth, labels) > 0.95
    assert np.array_equal(labels, best(picture))


def test_texture_alone_tells_regions_apart():
    y, x = np.indices((144, 192))
    picture = (128 + 50 * np.sin(np.where(x < 96, x, y) * 1.3)).astype(np.uint8)
    assert covering((x < 96).astype(int), segment(picture, tuning=Tuning(effort=0.1))[0].labels) > 0.9


@pytest.mark.parametrize(
    "saved",
    [
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY),
        lambda bgr: bgr.astype(np.uint16) * 257,
        lambda bgr: bgr.astype(np.uint16) * 16,
        lambda bgr: bgr // 4,
        lambda bgr: bgr / 255,
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA),
        np.asfortranarray,
    ],
    ids=["grey", "16 bits", "12 bits", "dim", "floats", "alpha", "by columns"],
)
def test_any_kind_of_array_gives_the_regions(street, saved):
    assert covering(street[1], best(saved(street[0]))) > 0.85


def test_colours_hidden_by_alpha_make_no_regions(street):
    assert best(np.dstack([street[0], np.zeros((144, 192), np.uint8)])).max() == 1


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 40_000), (3000, 2), (90, 120, 3)])
def test_a_blank_picture_of_any_shape_is_one_region(shape):
    assert np.array_equal(best(np.full(shape, 90, np.uint8)), np.ones(shape[:2]))


def test_one_pixel_has_no_alternatives():
    assert len(segment(np.zeros((1, 1), np.uint8), 3)) == 1


def test_noise_is_one_region():
    assert best(np.random.default_rng(0).normal(60, 5, (144, 192, 3)).astype(np.uint8)).max() == 1


@pytest.mark.parametrize("shape", [(8, 8), (1, 600), (900, 1600)])
def test_two_halves_are_two_regions_at_any_size(shape):
    right = np.indices(shape)[1] >= shape[1] // 2
    labels = best(np.where(right, 220, 30).astype(np.uint8))
    assert labels.max() == 2 and covering(right.astype(int), labels) > 0.98


def test_the_next_most_probable_are_ranked_and_differ(street):
    found = segment(street[0], 3, superpixels=200)
    assert len(found) == 3 and found[0].score > found[1].score >= found[2].score
    assert np.array_equal(found[0].labels, best(street[0]))
    assert all(Agreement.of(overlaps(found[0].labels, each.labels)).variation > 0.2 for each in found[1:])


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((0, 4), np.uint8),
        np.zeros((4, 4, 2), np.uint8),
        np.full((4, 4), 200.0),
        np.full((4, 4), np.nan),
    ],
)
def test_what_is_no_picture_is_refused(picture):
    with pytest.raises(ss.StreamsceneError, match="a picture's"):
        segment(picture)


@pytest.mark.parametrize("start", ["one region", "cut up", "strays", "reversed"])
def test_the_moves_lead_from_a_bad_start_to_the_truth(features, owners, start):
    lower = features.superpixels.centres[:, 1] > 72
    strays = np.where(np.arange(len(owners)) % 15 == 0, (owners + 1) % 4, owners)
    depths = {"one region": 0 * owners, "cut up": 2 * owners + lower, "strays": strays, "reversed": -owners}
    found = search_of(features, shipped(), TUNED).climb(depths[start])
    assert Agreement.of(overlaps(owners, found.labels, features.superpixels.areas)).covering > 0.97


def test_no_swap_of_neighbouring_layers_improves_the_order_that_a_climb_ends_in(features, owners):
    search = search_of(features, shipped(), TUNED)
    found = search.climb(-owners)
    for front in range(3):
        swapped = found.labels + (found.labels == front) - (found.labels == front + 1)
        assert search.posterior.partition(swapped).score < found.score + 0.5


def test_the_likelihood_is_the_dirichlet_multinomials(features):
    appearance, colours = Appearance(features, 2.0, 30.0), features.colours.shape[1]
    prior, counts, expected = (
        15 * appearance.counts.mean(axis=0) + 1e-3,
        appearance.counts[:40].sum(axis=0),
        0,
    )
    for a, n in zip(np.split(prior, [colours]), np.split(counts, [colours]), strict=True):
        expected += gammaln(a.sum()) - gammaln(a.sum() + n.sum()) + (gammaln(a + n) - gammaln(a)).sum()
    assert appearance.log_likelihood(counts) == pytest.approx(expected)


def test_superpixels_are_connected_and_keep_to_the_edges(features, street):
    labels = features.superpixels.labels
    assert all(
        cv2.connectedComponents((labels == each).astype(np.uint8))[0] == 2 for each in np.unique(labels)
    )
    truth = cv2.resize(street[1].astype(np.uint8), labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    assert overlaps(labels, truth).max(axis=1).sum() > 0.98 * labels.size


def test_the_contour_between_two_superpixels_is_the_strongest_on_the_way(features, owners):
    first, second = owners[features.superpixels.borders.T]
    strongest = strongest_between(features, np.where(first != second, 3.0, -3.0))
    road, lawn = owners == 0, owners == 2
    assert np.mean(strongest[np.ix_(road, lawn)] == 3) > 0.99
    assert np.mean(strongest[np.ix_(road, road)] == -3) > 0.9


def test_a_tree_says_where_it_is_cut_and_where_superpixels_meet():
    tree = MergeTree(np.array([[0, 1], [2, 3], [4, 5]]), np.arange(3.0))
    assert [tree.cut(joins).tolist() for joins in (0, 1, 3)] == [[0, 1, 2, 3], [4, 4, 2, 3], [6, 6, 6, 6]]
    assert tree.meetings()[2].tolist() == [2, 2, 0, 1]
