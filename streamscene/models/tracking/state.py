"""The tracker's state: a table of tracks, and one record for the scene. Lengths are in analysed pixels."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from streamscene.models.boxes import Box, padded, put_box
from streamscene.models.jit import Byte1, Float1, Float2, Float3, Int1, Single1, Single2, inlined, subkernel
from streamscene.models.records import Record, Table
from streamscene.models.spatial_grid import AdjacencyLists, candidate_pairs
from streamscene.models.tracking.params import Params

CENTRE, VELOCITY, SIZE = range(3)
MAX_TRACKS = 15_000
"""In every state together. No more are started, so twice as many rows still fit the 16 bits of `owners`."""
MAX_FEATURES = 24
PATCH = 10
"""The side of a feature's patch: a window of 8 pixels, and a border for its gradients."""
HISTORY = 61
STRIPES, BINS = 3, 8
HISTOGRAM_LENGTH = 3 * STRIPES * BINS
MAX_VOTES = 4
MAP_CELLS = 12
SIZE_SAMPLES = 192


class Status(IntEnum):
    """TENTATIVE -> ACTIVE <-> LOST, and any of them -> DELETED."""

    TENTATIVE = 0
    """It has yet to prove that it is an object, and is not published."""
    ACTIVE = 1
    """It is published, whether it is measured or coasts."""
    LOST = 2
    """It is not published, but may be re-identified."""
    DELETED = 3


class Feature(Record):
    """A patch of an object that Lucas-Kanade follows."""

    x: float
    y: float
    patch: Annotated[Byte1, PATCH * PATCH]
    weights: Annotated[Byte1, PATCH * PATCH]
    """Less on the pixels that were not the object's, and 0 on the border."""
    patch_travel: float
    """Since the patch was cut."""
    information: Annotated[Float1, 3]
    """The inverse covariance of this frame's step: xx, xy and yy."""
    step: Annotated[Float1, 2]
    """In this frame."""
    drift: Annotated[Float1, 2]
    """How far it has lately moved across its track's box."""
    displacement: Annotated[Float1, 2]
    duration_s: float
    """This and the displacement decay alike, so their ratio is a mean velocity."""


class Track(Record):
    status: Status
    id: int
    """0 until it is published."""
    age_s: float

    # Kalman filter
    state: Annotated[Float2, (2, 3)]
    """Per axis: CENTRE, VELOCITY, SIZE."""
    covariance: Annotated[Float3, (2, 3, 3)]
    correction: Annotated[Float1, 4]
    """Per edge: the part of the detector's corrections that the published box has yet to make."""

    # Occlusion
    depth: float
    """Lower is nearer."""
    hidden: float
    """The share of the box that nearer boxes and static occluders cover."""
    overlap: float
    """The share that any other box covers."""

    # Optical flow
    feature_count: int
    flow_quality: float
    """From 0 to 1: how well this frame's features pinned its motion down."""
    scatter: float
    """The mean speed at which its features drift across its box."""
    growth_sums: Annotated[Float1, 2]
    """Of a regression for how fast its log size changes, beyond what the perspective explains."""
    template_fit: float
    """How well its layer's template fitted when it was last tried."""
    drift_variance: float
    """Of the error that has built up since its last box, in its own scale. The filter does not hold it."""
    next_cell: int
    """Where features are looked for next."""

    # Foreground
    extent: Annotated[Float1, 4]
    """The box around its own foreground in this frame."""
    pixels: float
    """The area of that foreground."""
    fill: float
    """The usual share of its box that is foreground."""
    edge_innovation: Annotated[Float1, 4]
    """Per edge: how far outside the box the foreground has lately ended."""
    bright_share: float
    """At night, the share of its foreground that is brighter than the background."""
    entered: bool
    """It has been wholly in view."""
    truncated: Annotated[Byte1, 4]
    """Per edge: the picture cut it off when it was last measured, so more of the object may be coming."""
    leaving: bool
    """It is on its way out, and keeps its size and course, so that it cannot take over one that comes in."""
    touching_edges: int
    """At how many edges the foreground runs on into something else."""
    isolated_s: float
    """For how long it has been seen whole, with background all round."""
    split_evidence: float
    merge_evidence: float
    """Two CUSUMs, in nats times seconds."""
    part_odds: float
    """The log odds that it is a part of a neighbour."""

    # Detector
    detections: int
    whole_boxes: int
    """Those that the picture did not cut off."""
    score: float
    """A running mean of its boxes' scores."""
    long_term_score: float
    """The same over some seconds, from 0, with 0 for each miss."""
    confirmation: float
    """What its boxes' scores add up to, while it is tentative."""
    missed_s: float
    """The time of the detector's runs that have missed it since its last box, while it was in view."""
    box_innovation: Annotated[Float1, 2]
    """How far off its centre its boxes have lately been."""
    last_size: Annotated[Float1, 2]
    vote_labels: Annotated[Int1, MAX_VOTES]
    votes: Annotated[Float1, MAX_VOTES]
    label: int
    """The label with most votes, or 0."""
    kind: int
    """That label's `Kind`."""
    composite: bool
    """The detector gives a box to each of its parts."""

    # The time since it was last seen
    no_box_s: float
    no_foreground_s: float
    unseen_s: float
    """By any evidence."""
    unseen_in_view_s: float
    """The part of that in which nothing hid it."""

    # Travel
    hits: int
    travel: Annotated[Float1, 2]
    """Its measured displacement since it appeared."""
    path_length: float
    moving_s: float
    """The time that `travel` is measured over."""
    max_travel: float
    """The furthest that it has been."""
    travel_at_rest: Annotated[Float1, 2]
    """`travel`, when it last moved on."""
    still_s: float
    unsampled_travel: float
    """In its own scale, since it gave the size prior a sample."""

    histogram_s: float
    """How much time the histogram rests on."""
    histogram_age_s: float
    histogram: Annotated[Single1, HISTOGRAM_LENGTH]
    history_count: int
    history: Annotated[Float2, (HISTORY, 4)]
    """A ring of time, x, y and scale."""
    features: Annotated[Table[Feature], MAX_FEATURES]


class Scene(Record):
    width: float
    height: float
    across: float
    down: float
    """The source's pixels to one analysed pixel."""
    time: float = np.nan
    dt: float
    has_pixels: bool
    has_foreground: bool
    night: bool
    next_id: int
    grouped_at: float

    # The detector
    run_time: float = -np.inf
    """When its boxes last came."""
    run_period_s: float
    jitter: Annotated[Float1, 2] = np.array([0.06, 0.03])
    """Of its boxes' log size, per axis."""
    usual_score: float = 0.9
    scores_seen: float
    detector_recall: float
    """The share of the recent tracks that it has seen."""

    # What is learned from the tracks
    perspective: Annotated[Float1, 2]
    """Sums whose ratio is the slope of size against the row, at the picture's middle."""
    size_samples: Annotated[Float2, (SIZE_SAMPLES, 3)]
    """A ring of the foot's row (as a share of the height), log width and log height."""
    size_count: int
    entry_exit_map: Annotated[Float2, (MAP_CELLS, MAP_CELLS)]
    """How many tracks began or left in each cell."""
    clutter_map: Annotated[Float2, (MAP_CELLS, MAP_CELLS)]
    """The area of the tentative tracks that lately came to nothing there."""

    # Doubt
    start_time: float
    background_age_s: float
    symptoms: Annotated[Float1, 3]
    doubt: int
    """A bit for each of the reasons in `doubt.py`."""

    scratch: Annotated[Single2, (5, 128)]
    """For `lucas_kanade`."""
    residuals: Annotated[Float1, MAX_FEATURES]
    """Of the features of the track that is being followed."""


@inlined
def box_of(track: Track) -> Box:
    mean = track.state
    x, y, half_w, half_h = mean[0, CENTRE], mean[1, CENTRE], mean[0, SIZE] / 2, mean[1, SIZE] / 2
    return x - half_w, y - half_h, x + half_w, y + half_h


@inlined
def extent_of(track: Track) -> Box:
    return track.extent[0], track.extent[1], track.extent[2], track.extent[3]


@inlined
def scale_of(track: Track) -> float:
    """One length for an object of any shape."""
    return float(np.sqrt(track.state[0, SIZE] * track.state[1, SIZE]))


@inlined
def speed_of(track: Track) -> float:
    return float(np.sqrt(track.state[0, VELOCITY] ** 2 + track.state[1, VELOCITY] ** 2))


@inlined
def diagonal_of(scene: Scene) -> float:
    return float(np.sqrt(scene.width**2 + scene.height**2))


@inlined
def view_of(scene: Scene) -> Box:
    return 0.0, 0.0, scene.width, scene.height


@inlined
def is_detected(track: Track, p: Params) -> bool:
    """Whether the detector vouches for it, so that the foreground has little say in its extent."""
    fresh = track.no_box_s < p.fresh_box_s or track.drift_variance < p.max_drift_variance
    return track.detections > 0 and track.missed_s < p.detector_hold_s and fresh


@inlined
def has_travelled(track: Track, scene: Scene, p: Params) -> bool:
    """Whether it has come so far that it is a real object, which may stand still."""
    return bool(
        track.max_travel > max(p.proven_travel * scale_of(track), p.proven_share * diagonal_of(scene))
    )


@inlined
def is_present(track: Track) -> bool:
    """Whether it takes part in explaining the picture."""
    return track.status <= Status.ACTIVE


@subkernel
def neighbours(tracks: Table[Track], margin: float, margin_px: float) -> AdjacencyLists:
    """For each track, the rows of all that may lie within a margin of it, its own among them."""
    boxes = np.empty((len(tracks), 4))
    for row, track in enumerate(tracks):
        reach = margin * scale_of(track) + margin_px
        put_box(boxes, row, padded(box_of(track), reach, reach))
    return candidate_pairs(boxes, boxes)


@inlined
def row_of(ids: Int1, wanted: int) -> int:
    """Its place among rising ids, or -1."""
    low, high = 0, len(ids)
    while low < high:
        half = (low + high) // 2
        low, high = (half + 1, high) if ids[half] < wanted else (low, half)
    return low if low < len(ids) and ids[low] == wanted else -1
