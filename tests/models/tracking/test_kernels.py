import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamscene.models.background.blobs import label
from streamscene.models.tracking import claims, motion, search, sizes
from streamscene.models.tracking.assign import Boxes
from streamscene.models.tracking.table import TRACK, box_of
from streamscene.models.tracking.tracker import NO_MASK, NO_PICTURE, Tracker

NO_FLOW = np.empty(0, np.int64), np.empty((0, 2))
seeds = st.integers(0, 10**6)


def table_of(*boxes):
    table = np.zeros(len(boxes), TRACK)
    for number, (track, box) in enumerate(zip(table, boxes, strict=True), 1):
        motion.begin(track, box)
        track["id"], track["shown"] = number, True
    return table


@given(seeds, st.floats(0.01, 2))
def test_the_filter_is_the_textbook_kalman_filter(seed, dt):
    rng, table = np.random.default_rng(seed), table_of((10, 20, 40, 80))
    root = rng.normal(size=(3, 3))
    table["covariance"][0, 0], table["state"][0, 0, 1] = root @ root.T, 12.0
    x, p = table["state"][0, 0].copy(), root @ root.T
    scale = np.sqrt(30 * 60)
    q = (0.5 * scale) ** 2 + (motion.SWERVE * 12) ** 2
    resize = (motion.RESIZE**2 + motion.RESIZE_PER_TRAVEL**2 * 12 / scale) * 30**2
    f = np.array([[1, dt, 0], [0, 1, 0], [0, 0, 1]])
    noise = np.array([[q * dt**3 / 3, q * dt**2 / 2, 0], [q * dt**2 / 2, q * dt, 0], [0, 0, resize * dt]])
    x, p, h = f @ x, f @ p @ f.T + noise, np.array([1, 0, 0.5])
    gain = p @ h / (h @ p @ h + 4)

    motion.advance(table, dt, 0.5, *NO_FLOW, 1.0, 1.0)
    motion.observe_edge(table[0], 2, h @ x + 3, 4.0)

    assert table["state"][0, 0] == pytest.approx(x + 3 * gain)
    assert table["covariance"][0, 0] == pytest.approx(p - np.outer(gain, h @ p), abs=1e-6)


def test_a_hidden_track_turns_with_its_flow_and_a_seen_one_does_not():
    table = table_of((0, 0, 10, 10), (0, 0, 10, 10))
    table["state"][:, 0, 1] = 20
    for _ in range(30):
        table["unseen_s"] = 1, 0
        motion.advance(table, 0.1, 0.5, np.array([1, 2]), np.array([[0.0, 50.0]] * 2), 1.0, 1.0)
    hidden, seen = table["state"][:, :, 1]
    assert hidden[1] > 10 * hidden[0] > 0
    assert np.hypot(*hidden) <= 20
    assert seen.tolist() == [20, 0]


@given(seeds)
def test_every_pixel_of_a_claimed_blob_is_one_tracks_own_or_common_or_left(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers((8, 8, 8, 12), (24, 16, 16, 20), (3, 4))
    boxes = np.c_[corners[:, :2], corners[:, :2] + corners[:, 2:]].astype(float)
    table, mask = table_of(*boxes), np.zeros((60, 80), np.uint8)
    mask[5:45, 5:70] = 1
    y, x = np.nonzero(mask)
    x, y = x[:, None] + 0.5, y[:, None] + 0.5
    outside = np.max([boxes[:, 0] - x, x - boxes[:, 2], boxes[:, 1] - y, y - boxes[:, 3]], axis=0)
    reach = (claims.REACH + motion.EDGE_NOISE) * np.sqrt(corners[:, 2:].prod(axis=1)) + 1
    common, reached = (outside < 0).sum(axis=1) > 1, (outside < reach).any(axis=1)
    nearest = np.where(outside < reach, outside, np.inf).argmin(axis=1)

    shares = claims.share_out(table, *label(mask, 9), True)

    assert (
        shares.parts[:, claims.OWN].tolist() == np.bincount(nearest[reached & ~common], minlength=3).tolist()
    )
    assert shares.parts[:, claims.COMMON].tolist() == (outside[common] < 0).sum(axis=0).tolist()
    assert (shares.rest[:, 2] - shares.rest[:, 1]).sum() == (~reached).sum()


def test_a_template_is_matched_only_where_no_nearer_layer_covers_it():
    """The object in front has the very colour of the one behind, which would draw that one under it."""
    picture = np.full((3, 60, 90), 128, np.uint8)
    picture[0, 20:44, 22:60] = 30
    colour = np.full((2, 3, 8, 8), 128, np.float32)
    colour[:, 0] = 30
    colour[1, 0, :, :2] = 220  # the back object's left edge is bright, and it is what shows
    picture[0, 20:44, 22:28] = 220
    ones = np.ones((2, 8, 8), np.float32)
    matches = []
    for pairs in np.array([[1, 2]]), np.empty((0, 2), np.int64):
        table = table_of((36, 20, 60, 44), (24, 20, 48, 44))
        table["covariance"][1, :, 0, 0] = 25
        table["undetected_s"], templates = 0.1, search.Templates(np.array([1, 2]), ones, colour, ones, pairs)
        search.place(table, templates, picture, NO_MASK, np.zeros((60, 90), np.uint8))
        assert box_of(table[1])[0] == pytest.approx(22, abs=1.2)
        matches.append(table[1]["match"])
    assert matches[0] == pytest.approx(14 / 24, abs=0.1)
    assert matches[1] > 0.95


def test_sizes_are_learned_by_position_for_each_kind_of_object():
    def box(row, width, height):
        scale = np.exp(row / 200)
        return 0, row - scale * height, scale * width, row

    learned = sizes.no_sizes(200)
    assert sizes.commonness(learned, box(100, 8, 20), 1) == -1
    for shape in [(8, 20), (40, 16)] * 4:
        track = table_of(box(60, *shape))[0]
        for row in range(60, 160, 10):
            motion.reshape(track, box(row, *shape))
            sizes.learn_size(learned, track)
    assert sizes.commonness(learned, box(190, 8, 20), 1) == pytest.approx(0.5, abs=0.05)
    assert sizes.commonness(learned, box(190, 40, 16), 1) == pytest.approx(0.5, abs=0.05)
    assert sizes.commonness(learned, box(190, 18, 20), 1) < 0.01
    assert sizes.usual_size(learned, box(100, 9, 19), 2)[1:] == pytest.approx(
        np.e**0.5 * np.array([8, 20]), 0.02
    )


def test_the_table_stays_small_over_100_000_tracks():
    tracker, rng, largest, ended = (
        Tracker((400, 400), (1.0, 1.0), 1, 0.3, 60.0),
        np.random.default_rng(0),
        0,
        0,
    )
    places = 20.0 * np.mgrid[:20, :20].reshape(2, -1).T[::2]
    while tracker.next_id <= 100_000:
        corners = np.c_[places, places + rng.uniform(4, 6, 2)]
        for count in 200, 0, 0:
            tracker.advance(1.0, *NO_FLOW)
            tracker.see_boxes(
                NO_PICTURE, None, Boxes(corners[:count], np.ones(count), np.zeros(count, np.int64)), 0.7
            )
            largest, ended = (
                max(largest, len(tracker.table)),
                ended + len(tracker.report()[-1]),
            )
    assert largest <= 400
    assert ended == tracker.next_id - 1
