import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from streamscene.models.background.components import connected_components
from streamscene.models.records import new_ref, new_table
from streamscene.models.tracking import kalman, pose_history, size_prior
from streamscene.models.tracking.association import Boxes
from streamscene.models.tracking.classes import vote
from streamscene.models.tracking.features import select_features
from streamscene.models.tracking.occluders import known_occluders
from streamscene.models.tracking.occlusion import NO_LAYERS, LayerShapes, resolve_occlusion
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import learn_perspective, relative_size
from streamscene.models.tracking.propagation import NO_ROUTES, propagate
from streamscene.models.tracking.segmentation import Blobs, segment
from streamscene.models.tracking.state import Scene, Status, Track, box_of
from streamscene.models.tracking.template_match import match_templates
from streamscene.models.tracking.tracker import NO_MASK, NO_PICTURE, Tracker

P = Params()
HEIGHT, WIDTH = 90, 120
seeds = st.integers(0, 10**6)


class Rig:
    """Active tracks on these boxes, and what the kernels need around them."""

    def __init__(self, *boxes):
        self.rows = new_table(Track, len(boxes) + 40)
        self.tracks = self.rows[: len(boxes)]
        for number, (track, box) in enumerate(zip(self.tracks, boxes, strict=True), 1):
            kalman.initiate(track, box, P)
            track.id, track.status = number, Status.ACTIVE
        scene = Scene()
        scene.width = WIDTH
        scene.height = HEIGHT
        scene.across = 1
        scene.down = 1
        scene.time = 0
        scene.has_pixels = True
        self.refs = new_ref(scene), new_ref(P)
        self.scene, self.owners = self.refs[0][0], np.zeros((HEIGHT, WIDTH), np.int16)
        self.occluders = known_occluders(np.zeros((HEIGHT, WIDTH), np.uint8))

    def paint(self, layers=NO_LAYERS):
        resolve_occlusion(self.tracks, *self.refs, layers, self.occluders.mask, self.owners)


@given(seeds, st.floats(0.01, 2))
def test_the_filter_is_the_textbook_kalman_filter(seed, dt):
    rng, (track,), q = np.random.default_rng(seed), Rig((10, 20, 40, 80)).tracks, 30.0
    root = rng.normal(size=(3, 3))
    track.covariance[0], track.state[0, 1] = root @ root.T, 12.0
    x, p = track.state[0].copy(), root @ root.T
    f = np.array([[1, dt, 0], [0, 1, 0], [0, 0, 1]])
    noise = q * np.array([[dt**3 / 3, dt**2 / 2, 0], [dt**2 / 2, dt, 0], [0, 0, 0]])
    x, p, h = f @ x, f @ p @ f.T + noise, np.array([1, 0, 0.5])
    gain = p @ h / (h @ p @ h + 4)

    kalman.predict(track, 0, dt, q)
    kalman.update_edge(track, 2, h @ x + 3, 4.0)

    assert track.state[0] == pytest.approx(x + 3 * gain)
    assert track.covariance[0] == pytest.approx(p - np.outer(gain, h @ p), abs=1e-6)


def test_a_hidden_track_turns_with_its_route_and_a_seen_one_does_not():
    rig = Rig((0, 0, 10, 10), (0, 0, 10, 10))
    rig.tracks["state"][:, 0, 1] = 20
    for step in range(1, 31):
        rig.tracks["unseen_s"] = 1, 0
        propagate(
            rig.tracks, *rig.refs, step / 10, NO_PICTURE, -1.0, np.array([1, 2]), np.array([[0.0, 50.0]] * 2)
        )
    hidden, seen = rig.tracks["state"][:, :, 1]
    assert hidden[1] > 10 * hidden[0] > 0
    assert np.hypot(*hidden) <= 20
    assert seen.tolist() == [20, 0]


@given(seeds, st.floats(-9, 9), st.floats(-9, 9), st.floats(0.98, 1.02), st.floats(-8, 8))
def test_optical_flow_finds_a_known_shift_and_scale_under_a_change_of_light(seed, dx, dy, scale, light):
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 200, (HEIGHT, WIDTH)), 1.6) + 128
    move = np.array([[scale, 0, 59.5 * (1 - scale) + dx], [0, scale, 44.5 * (1 - scale) + dy]])
    before, after = (
        each.clip(0, 255).astype(np.uint8)[None]
        for each in (texture, cv2.warpAffine(texture, move, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC) + light)
    )
    rig = Rig((30, 20, 90, 70))
    rig.refs[1][0].growth_noise = 1.0  # no prior
    rig.paint()
    select_features(rig.tracks, *rig.refs, before, NO_MASK, rig.owners)

    propagate(rig.tracks, *rig.refs, 0.1, after, -1.0, *NO_ROUTES)

    (x, _, width), (y, _, _) = rig.tracks[0].state
    assert (x, y) == pytest.approx((60 + dx, 45 + dy), abs=0.3)
    assert width == pytest.approx(60 * scale, abs=0.5)


def random_boxes(rng, count):
    corners = rng.integers((0, 0, 8, 8), (80, 50, 35, 35), (count, 4))
    return (
        np.c_[corners[:, :2], corners[:, :2] + corners[:, 2:]].astype(float) + np.arange(count)[:, None] / 100
    )


@given(seeds)
def test_a_pixel_belongs_to_the_box_with_the_lowest_foot_or_else_to_a_gate(seed):
    boxes = random_boxes(np.random.default_rng(seed), 4)
    rig, (y, x) = Rig(*boxes), np.mgrid[:HEIGHT, :WIDTH][..., None] + 0.5
    within = (boxes[:, 0] < x) & (x < boxes[:, 2]) & (boxes[:, 1] < y) & (y < boxes[:, 3])

    rig.paint()

    assert np.array_equal(
        rig.owners.clip(0), (1 + (within * boxes[:, 3]).argmax(axis=2)) * within.any(axis=2)
    )
    assert (rig.owners[ndimage.binary_dilation(within.any(axis=2))] != 0).all()


def test_the_depth_order_overrules_the_feet():
    rig = Rig((10, 10, 40, 50), (20, 10, 50, 40))
    rig.paint(NO_LAYERS._replace(pairs=np.array([[2, 1]])))
    assert rig.owners[20, 30] == 2
    assert rig.tracks[0].hidden == pytest.approx(0.5)


@given(seeds)
def test_foreground_is_shared_out_by_the_owners_and_the_rest_starts_tracks(seed):
    boxes, mask = random_boxes(np.random.default_rng(seed), 3), np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[:] = 1
    rig = Rig(*boxes)
    (runs, blobs) = connected_components(mask, 9)
    picture = np.zeros((3, HEIGHT, WIDTH), np.uint8)
    rig.paint()
    owners = np.abs(rig.owners)
    largest = [
        np.bincount(ndimage.label(owners == owner, np.ones((3, 3)))[0].ravel())[1:].max(initial=0)
        for owner in range(4)
    ]

    count = segment(
        rig.rows,
        3,
        *rig.refs,
        picture,
        Blobs(mask, runs, len(blobs), 9, picture, 9.0, False),
        rig.owners,
        rig.occluders,
    )

    for row, track in enumerate(rig.tracks):
        assert largest[row + 1] <= track.pixels <= (owners == row + 1).sum()
    assert rig.rows[3:count]["pixels"].max() == largest[0]


def test_a_template_is_matched_only_where_no_nearer_layer_covers_it():
    """The object in front has the very colour of the one behind, which would draw that one under it."""
    picture = np.full((3, HEIGHT, WIDTH), 128, np.uint8)
    picture[0, 20:44, 22:60] = 30
    colour = np.full((2, 3, 8, 8), 128, np.float32)
    colour[:, 0] = 30
    colour[1, 0, :, :2] = 220  # the back object's left edge is bright, and it is what shows
    picture[0, 20:44, 22:28] = 220
    ones, matches = np.ones((2, 8, 8), np.float32), []
    for pair in (1, 2), (2, 1):
        rig = Rig((36, 20, 60, 44), (24, 20, 48, 44))
        layers = LayerShapes(np.array([1, 2]), ones, colour, ones, np.array([pair]))
        rig.tracks["covariance"][1, :, 0, 0] = 25
        rig.paint(layers)
        match_templates(rig.tracks, rig.refs[1], layers, picture, NO_MASK, rig.owners, rig.occluders.mask)
        assert box_of(rig.tracks[1])[0] == pytest.approx(22, abs=1.2)
        matches.append(rig.tracks[1].template_fit)
    assert matches[0] == pytest.approx(14 / 24, abs=0.1)
    assert matches[1] > 0.95


def test_perspective_and_sizes_are_learned_by_position_for_each_kind_of_object():
    def size(row):
        return 1 + 1.5 * (row / HEIGHT - 0.5)

    def box(row, width, height):
        return 0, row - size(row) * height, size(row) * width, row

    scene = Rig().scene
    assert size_prior.size_log_density(scene, box(50, 8, 20), P) == 0
    for shape in [(8, 20), (40, 16)] * 8:
        for row in range(30, 80, 5):
            learn_perspective(scene, row, 0.1, np.log(size(row + 0.1) / size(row)), 1e6, P)
            size_prior.learn_size(scene, box(row, *shape))
    assert relative_size(scene, 85, P) == pytest.approx(size(85), rel=0.02)
    logs = [size_prior.size_log_density(scene, box(60, *shape), P) for shape in ((8, 20), (40, 16), (20, 40))]
    assert P.rare_size * np.expm1(logs) == pytest.approx([0.5, 0.5, 0], abs=0.06)


@given(st.floats(0, 3.8))
def test_a_past_pose_is_interpolated_in_the_history(late_s):
    (track,), times = Rig((0, 0, 10, 10)).tracks, np.arange(0, 9, 0.04)
    for time in times:
        track.state[0, 0] = 20 * np.sin(time)
        pose_history.record_pose(track, time)
    assert pose_history.pose_at(track, times[-1] - late_s, times[-1])[0] == pytest.approx(
        20 * np.sin(times[-1] - late_s), abs=0.1
    )


@given(st.lists(st.tuples(st.integers(1, 4), st.floats(0.1, 1)), min_size=1))
def test_the_label_is_the_one_with_most_weight(votes):
    (track,) = Rig((0, 0, 10, 10)).tracks
    for label, weight in votes:
        vote(track, label, weight)
    totals = np.bincount(*zip(*votes, strict=True))
    assert totals[track.label] == pytest.approx(totals.max())


def test_the_table_stays_small_over_100_000_tracks():
    params = Params()
    params.max_gap_s = 0.3
    tracker = Tracker((400, 400), (1.0, 1.0), params)
    rng = np.random.default_rng(0)
    largest = 0
    ended = 0
    time = 0.0
    places = 20.0 * np.mgrid[:20, :20].reshape(2, -1).T[::2]
    while tracker.next_id <= 100_000:
        corners = np.c_[places, places + rng.uniform(4, 6, 2)]
        for count in 200, 0, 0, 0:
            time, labels = time + 1, np.zeros(count, np.int64)
            boxes = Boxes(corners[:count], np.ones(count), labels, np.zeros(1, np.int64), time)
            ended += len(tracker.update(time, boxes=boxes)[-1])
            largest = max(largest, len(tracker.tracks))
    assert largest <= 400
    assert ended == tracker.next_id - 1
