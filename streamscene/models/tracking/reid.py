"""Re-identification of a lost track in a tentative one, by place, size and colour."""

import numpy as np

from streamscene.models.boxes import area, containment, padded, put_box
from streamscene.models.jit import Int1, inlined, subkernel
from streamscene.models.records import Table
from streamscene.models.spatial_grid import AdjacencyLists, candidate_pairs
from streamscene.models.tracking.appearance import appearance_odds
from streamscene.models.tracking.classes import vote
from streamscene.models.tracking.entry_exit import birth_density
from streamscene.models.tracking.kalman import deviation
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import (
    CENTRE,
    MAX_VOTES,
    SIZE,
    VELOCITY,
    Scene,
    Status,
    Track,
    box_of,
    scale_of,
    speed_of,
    view_of,
)

TAIL_DEGREES = 5
GATE_SIGMAS = 5.0


@subkernel
def unseen_near(tracks: Table[Track], p: Params) -> AdjacencyLists:
    """For each tentative track, the rows of the unseen ones whose gates it may lie in."""
    boxes, gates = np.zeros((len(tracks), 4)), np.zeros((len(tracks), 4))
    for row, track in enumerate(tracks):
        if track.status == Status.TENTATIVE:
            put_box(boxes, row, box_of(track))
        elif track.unseen_s > 0:
            x, y = _spread(track, 0, p), _spread(track, 1, p)
            put_box(gates, row, padded(box_of(track), GATE_SIGMAS * x, GATE_SIGMAS * y))
    return candidate_pairs(boxes, gates)


@inlined
def _spread(old: Track, axis: int, p: Params) -> float:
    return float(np.hypot(deviation(old, axis, CENTRE), p.return_spread * old.state[axis, SIZE]))


@subkernel
def likeliest_lost(
    tracks: Table[Track], near: Int1, track: Track, scene: Scene, p: Params
) -> tuple[int, float]:
    """The row of the unseen track that this one most likely is, or -1; and the log odds of that."""
    view, best, most = view_of(scene), -1, 0.0
    prior = p.return_odds - np.log(birth_density(scene, box_of(track), p) / area(view))
    for row in near:
        old = tracks[row]
        if not Status.ACTIVE <= old.status <= Status.LOST or old.unseen_s <= track.age_s / 2:
            continue
        if not scene.has_pixels and old.unseen_s < p.lapse_runs * scene.run_period_s:
            continue
        if old.entered and containment(box_of(old), view) < p.min_return_in_view:
            continue
        odds = prior
        for axis in range(2):
            variance = _spread(old, axis, p) ** 2
            error = track.state[axis, CENTRE] - old.state[axis, CENTRE]
            odds -= (TAIL_DEGREES + 1) / 2 * np.log1p(error**2 / variance / TAIL_DEGREES)
            odds -= np.log(2 * np.pi * variance) / 2
            variance = old.covariance[axis, VELOCITY, VELOCITY] + track.covariance[axis, VELOCITY, VELOCITY]
            error = track.state[axis, VELOCITY] - old.state[axis, VELOCITY]
            odds -= np.log1p(error**2 / (variance + (p.swerve * speed_of(old)) ** 2) / TAIL_DEGREES)
        odds -= min(
            np.log(scale_of(track) / scale_of(old)) ** 2 / (2 * p.return_scale_spread**2), p.max_scale_penalty
        )
        if track.histogram_s > 0 and old.histogram_s > 0:
            odds += appearance_odds(old, track.histogram, p)
        if odds > most:
            best, most = row, odds
    return best, most


@subkernel
def reidentify(track: Track, old: Track) -> None:
    """The track goes on as the lost one, which is deleted without ending."""
    track.id, track.age_s, track.histogram_s = old.id, old.age_s, old.histogram_s
    track.max_travel, track.isolated_s = max(old.max_travel, track.max_travel), old.isolated_s
    track.path_length = track.max_travel
    for i in range(len(old.histogram)):
        track.histogram[i] = old.histogram[i]
    for place in range(MAX_VOTES):
        vote(track, old.vote_labels[place], old.votes[place])
    old.id, old.status = 0, Status.DELETED
