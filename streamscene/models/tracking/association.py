"""Data association of a detector's boxes with the tracks: one assignment by log likelihood ratios.

The likelihood is of centre, size, score, label and colour. A late box is compared with where each track was
at its frame, and then carried to the present by that track's own motion.
"""

from typing import NamedTuple

import numpy as np

from streamscene.models.boxes import (
    Box,
    area,
    containment,
    gap,
    inside,
    intersection,
    iou,
    middle,
    overhang,
    padded,
    put_box,
    row_box,
    side,
    union_box,
)
from streamscene.models.jit import Byte2, Byte3, Float1, Float2, Int1, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.spatial_grid import AdjacencyLists, candidate_pairs, list_of
from streamscene.models.tracking.appearance import appearance_odds, histogram
from streamscene.models.tracking.classes import Kind, rides, vote
from streamscene.models.tracking.kalman import inflate_edge, initiate, update_part
from streamscene.models.tracking.linear_assignment import linear_assignment
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.pose_history import carried, correct_history, pose_at, pose_of
from streamscene.models.tracking.state import (
    CENTRE,
    HISTOGRAM_LENGTH,
    MAX_TRACKS,
    SIZE,
    Scene,
    Status,
    Track,
    box_of,
    scale_of,
    view_of,
)

TAIL_DEGREES = 5
"""Of Student's t, for a box's errors."""
UPPER_QUARTILE = 0.25
REFERENCE_ERROR = 0.1
"""As a share of the size: densities are relative to that of an error of this much."""


class Boxes(NamedTuple):
    """One run of a detector. The kernel changes the arrays."""

    corners: Float2
    scores: Float1
    labels: Int1
    """0 for none."""
    kinds: Int1
    """By label: its `Kind`."""
    time: float
    """Of the frame that they are of."""


@kernel
def associate(
    rows: Table[Track],
    count: int,
    scene_ref: Ref[Scene],
    params: Ref[Params],
    boxes: Boxes,
    replayed: Float2,
    picture: Byte3,
    mask: Byte2,
) -> int:
    """Update the first `count` rows, start tracks on the boxes that are left, and count the rows.

    `replayed` is where optical flow takes each box by now.
    """
    scene, p = scene_ref[0], params[0]
    tracks, corners, scores = rows[:count], boxes.corners, boxes.scores
    if not _is_run(scene, p, boxes):
        return count
    _learn_scores(scene, p, boxes)
    unjoined = corners.copy()
    weights = _join_riders(boxes, p)
    # Each track's box in the detector's frame, and each of the detector's boxes in the present one.
    then, gates, now = np.empty((count, 4)), np.empty((count, 4)), np.empty((len(scores), 4))
    for row, track in enumerate(tracks):
        box = box_of(track)
        if boxes.time < scene.time and track.detections:
            box = carried(box, pose_of(track), pose_at(track, boxes.time, scene.time))
        reach = p.box_gate * (side(box, 0) + side(box, 1))
        put_box(then, row, box)
        put_box(gates, row, padded(box, reach, reach))
        if track.composite:
            _join_parts(boxes, box, p)
    if scene.has_pixels:
        _soft_nms(boxes, p)
    swept = np.empty((len(scores), 4))
    for found in range(len(scores)):
        start, end = _pose(row_box(unjoined, found)), _pose(row_box(replayed, found))
        put_box(now, found, carried(row_box(corners, found), start, end))
        put_box(swept, found, union_box(row_box(corners, found), row_box(now, found)))
    options = candidate_pairs(swept, gates)
    gains = _gains(tracks, then, scene, p, boxes, now, options, picture, mask)
    chosen = linear_assignment(options, gains, count)
    matched = np.full(count, -1)
    for found, row in enumerate(chosen):
        if row >= 0:
            matched[row] = found
    for found, score in enumerate(scores):
        if chosen[found] >= 0 or not score >= p.start_score or count >= MAX_TRACKS:
            continue
        born, count = rows[count], count + 1
        initiate(born, row_box(now, found), p)
        born.detections, born.confirmation, born.score, born.no_foreground_s = 1, score, score, np.inf
        vote(born, boxes.labels[found], weights[found] * score)
        _mark_truncated(born, row_box(now, found), scene, p)
        born.kind = boxes.kinds[born.label]
    for row, track in enumerate(tracks):
        found = matched[row]
        rate = min(scene.run_period_s / p.lasting_score_s, 1.0)
        track.long_term_score += rate * ((scores[found] if found >= 0 else 0.0) - track.long_term_score)
        if found >= 0:
            box = carried(row_box(corners, found), _pose(row_box(then, row)), pose_of(track))
            _update(track, scene, p, box if track.detections else row_box(now, found), scores[found])
            vote(track, boxes.labels[found], weights[found] * scores[found])
            track.kind = boxes.kinds[track.label]
        elif track.age_s >= scene.time - boxes.time:
            detectability = max(1 - track.hidden, p.min_detectability)
            track.missed_s += scene.run_period_s * detectability
            if scene.has_pixels:
                track.score *= 1 - p.miss_rate * detectability * _score_rate(scene, p)
    return count


@inlined
def _is_run(scene: Scene, p: Params, boxes: Boxes) -> bool:
    """No boxes may mean that the detector did not run, so its period is learned from the runs with some."""
    since_s = boxes.time - scene.run_time
    if not len(boxes.scores):
        if not 0 < p.lapse_runs * scene.run_period_s < since_s:
            return False
    elif 0 < since_s < np.inf:
        rate = p.run_period_rate if scene.run_period_s else 1.0
        scene.run_period_s += rate * (min(since_s, p.max_run_period_s) - scene.run_period_s)
    scene.run_time = boxes.time
    return True


@inlined
def _mark_truncated(track: Track, box: Box, scene: Scene, p: Params) -> None:
    for edge in range(4):
        track.truncated[edge] = abs(overhang(box, view_of(scene), edge)) < p.border_px
    track.whole_boxes += inside(box, view_of(scene), p.border_px)


@inlined
def _score_rate(scene: Scene, p: Params) -> float:
    """Runs that are close together err together, so each counts for less."""
    if not scene.has_pixels:
        return p.boxes_only_score_rate
    return float(min(p.score_rate + scene.run_period_s / (scene.run_period_s + p.score_rate_s), 1.0))


@subkernel
def _soft_nms(boxes: Boxes, p: Params) -> None:
    """Lower the score of each box by how much it looks like a duplicate of a better one."""
    corners, scores, labels, kinds, _ = boxes
    near, penalties = candidate_pairs(corners, corners), np.zeros(len(scores))
    for found in range(len(scores)):
        box, duplicate = row_box(corners, found), p.duplicate_iou
        for other in list_of(near, found):
            vehicles = min(kinds[labels[found]], kinds[labels[other]]) >= Kind.CAR
            if (labels[found] == labels[other] or vehicles) and scores[other] > scores[found]:
                better = row_box(corners, other)
                duplicate = max(duplicate, iou(box, better), p.nested_duplicate * containment(box, better))
        penalties[found] = p.duplicate_penalty * (duplicate - p.duplicate_iou)
    for found in range(len(scores)):
        scores[found] *= np.exp(-penalties[found])


@inlined
def _pose(box: Box) -> tuple[float, float, float]:
    return middle(box, 0), middle(box, 1), float(np.sqrt(area(box)))


@subkernel
def _learn_scores(scene: Scene, p: Params, boxes: Boxes) -> None:
    """Make the scores shares of the usual one, which is a running upper quartile. What is no box gets NaN."""
    usual = scene.usual_score
    for found, score in enumerate(boxes.scores):
        if not (0 < area(row_box(boxes.corners, found)) < np.inf and score >= 0):
            boxes.scores[found] = np.nan
            continue
        boxes.scores[found] = min(score / usual, 1.0)
        if score > p.min_usual_score / 2:
            scene.scores_seen += 1
            rate = max(p.usual_score_rate, 0.5 / (scene.scores_seen + 5))
            scene.usual_score = min(
                max(scene.usual_score + rate * ((score >= usual) - UPPER_QUARTILE), p.min_usual_score), 1.0
            )


@subkernel
def _join_parts(boxes: Boxes, vehicle: Box, p: Params) -> None:
    """The best box on a vehicle takes in the others that adjoin it there, which get a score of NaN."""
    corners, scores, labels, kinds, _ = boxes
    best = -1
    for turn in range(2):
        for found in range(len(scores)):
            box = row_box(corners, found)
            is_vehicle = scores[found] >= 0 and kinds[labels[found]] >= Kind.CAR
            if not (is_vehicle and containment(box, vehicle) > p.coupling_inside):
                continue
            if turn == 0:
                best = found if best < 0 or scores[found] > scores[best] else best
            elif found != best and gap(box, row_box(corners, best)) < p.coupling_gap * np.sqrt(area(box)):
                put_box(corners, best, union_box(box, row_box(corners, best)))
                scores[found] = np.nan


@subkernel
def _join_riders(boxes: Boxes, p: Params) -> Float1:
    """A cycle's box takes in its riders', which get a score of NaN. Returns the weight of each box's vote."""
    corners, scores, labels, kinds, _ = boxes
    weights, near = np.ones(len(scores)), candidate_pairs(corners, corners)
    for cycle in range(len(scores)):
        if kinds[labels[cycle]] == Kind.CYCLE and scores[cycle] >= 0:
            alone = row_box(corners, cycle)
            for person in list_of(near, cycle):
                box = row_box(corners, person)
                if kinds[labels[person]] == Kind.PERSON and scores[person] >= 0 and rides(box, alone, p):
                    put_box(corners, cycle, union_box(row_box(corners, cycle), box))
                    scores[cycle], scores[person] = max(scores[cycle], scores[person]), np.nan
                    weights[cycle] = p.rider_vote
    return weights


@subkernel
def _gains(
    tracks: Table[Track],
    then: Float2,
    scene: Scene,
    p: Params,
    boxes: Boxes,
    now: Float2,
    options: AdjacencyLists,
    picture: Byte3,
    mask: Byte2,
) -> Float1:
    """For each option, the log odds that its track made the box, rather than something new."""
    gains, colours = np.zeros(len(options.items)), np.empty(HISTOGRAM_LENGTH, np.float32)
    for found, score in enumerate(boxes.scores):
        if not score >= p.min_score:
            continue
        box, has_colours = row_box(boxes.corners, found), False
        prior = p.match_odds + p.odds_per_log_score * np.log(score)
        for option in range(options.first[found], options.first[found + 1]):
            row = options.items[option]
            track, own = tracks[row], row_box(then, row)
            odds = prior + _label_odds(boxes.labels[found], track, boxes.kinds, p)
            if track.detections:
                misfit = _misfit(track, own, box, score, scene, p)
                if track.whole_boxes < p.min_whole_boxes and scene.has_pixels:
                    # So far only a part of it may have come into view.
                    misfit = min(
                        misfit,
                        p.partial_misfit
                        + p.blob_odds_per_iou * (1 - containment(intersection(own, view_of(scene)), box))
                        - np.log(iou(own, box) + 1e-6),
                    )
                odds -= misfit
            else:
                odds += p.blob_match_odds + p.blob_odds_per_iou * iou(
                    intersection(own, view_of(scene)), row_box(now, found)
                )
            if track.status == Status.TENTATIVE:
                odds += p.tentative_odds
            else:
                odds -= np.log1p(p.absence_per_s * track.unseen_s)
            if odds > p.min_odds_for_colour and track.histogram_s > 0 and boxes.time == scene.time:
                if not has_colours:
                    histogram(picture, mask, box, colours)
                    has_colours = True
                odds += p.colour_weight * appearance_odds(track, colours, p)
            gains[option] = odds
    return gains


@inlined
def _label_odds(label: int, track: Track, kinds: Int1, p: Params) -> float:
    """Detectors call one vehicle by several names, and see only the rider of a cycle."""
    if not (label and track.label) or label == track.label:
        return 0.0
    kind, own = kinds[label], kinds[track.label]
    vehicles = min(kind, own) >= Kind.CAR
    cycles = max(kind, own) == Kind.CYCLE and min(kind, own) >= Kind.PERSON
    return p.related_label_odds if vehicles or cycles else p.label_odds


@inlined
def _box_noise(size: float, axis: int, score: float, scene: Scene, p: Params) -> float:
    """The variance of a box's centre. Boxes with low scores are also the loose ones."""
    looseness = 1 + p.noise_per_score * (1 - score)
    return float((size * looseness * (scene.jitter[axis] + p.min_box_noise)) ** 2)


@subkernel
def _misfit(track: Track, then: Box, box: Box, score: float, scene: Scene, p: Params) -> float:
    """Minus the log density of Student's t on centre and size, relative to the object's size."""
    errors = spreads = 1.0
    for axis in range(2):
        size, covariance = side(then, axis), track.covariance[axis]
        noise = _box_noise(size, axis, score, scene, p)
        centre = covariance[CENTRE, CENTRE] + track.drift_variance * area(then)
        if track.status == Status.TENTATIVE:  # or its unknown speed spreads its odds too thin
            centre = min(centre, (size / 2) ** 2)
        low, high = then[axis], then[axis + 2]
        # A detector's box ends at the picture's edge, unless it is one that guesses what lies beyond.
        if box[axis] > -1:
            low = max(low, min(box[axis], 0.0))
        if box[axis + 2] < view_of(scene)[axis + 2] + 1:
            high = min(high, max(box[axis + 2], view_of(scene)[axis + 2]))
        for error, variance in (
            (middle(box, axis) - (low + high) / 2, centre + noise),
            (
                side(box, axis) - (high - low),
                covariance[SIZE, SIZE]
                + (p.carried_resize * size) ** 2 * min(track.no_box_s, 1.0) * scene.has_pixels
                + p.size_noise**2 * noise,
            ),
        ):
            errors *= 1 + error**2 / (variance * TAIL_DEGREES)
            spreads *= variance / (REFERENCE_ERROR * size) ** 2
    return float((TAIL_DEGREES + 1) / 2 * np.log(errors) + np.log(spreads) / 2)


@subkernel
def _update(track: Track, scene: Scene, p: Params, box: Box, score: float) -> None:
    before, pose = box_of(track), pose_of(track)
    for edge in range(4):
        if not track.detections:  # A blob's edges are not the object's, however well they are known.
            inflate_edge(track, edge, (p.blob_bias * scale_of(track)) ** 2)
        elif track.whole_boxes < p.min_whole_boxes and scene.has_pixels:
            inflate_edge(track, edge, p.border_freedom * max(overhang(box, before, edge), 0.0) ** 2)
    for axis in range(2):
        size = side(box, axis)
        noise = _box_noise(track.state[axis, SIZE], axis, score, scene, p)
        if track.detections > 2 and score >= p.start_score:
            jitter = min(abs(np.log(size / track.last_size[axis])), 3 * scene.jitter[axis] + 0.01)
            scene.jitter[axis] += p.jitter_rate * (jitter - scene.jitter[axis])
        track.last_size[axis] = size
        # Features may be on the ground. Then the innovation persists, and it is P that is wrong.
        innovation = middle(box, axis) - middle(before, axis)
        track.box_innovation[axis] += _score_rate(scene, p) * (innovation - track.box_innovation[axis])
        lasting = scene.has_pixels * p.box_innovation_gain * max(track.box_innovation[axis] ** 2 - noise, 0.0)
        track.covariance[axis, CENTRE, CENTRE] += track.drift_variance * area(before) + lasting
        track.covariance[axis, SIZE, SIZE] += (
            (p.carried_resize * size) ** 2 * min(track.no_box_s, 1.0) * scene.has_pixels
        )
        for edge in (axis, axis + 2):
            if abs(overhang(box, view_of(scene), edge)) < p.border_px:  # The object's size there is unknown.
                inflate_edge(track, edge, p.border_freedom * (box[edge] - before[edge]) ** 2)
        update_part(track, axis, SIZE, size, p.size_noise**2 * noise)
        update_part(track, axis, CENTRE, middle(box, axis), noise)
    correct_history(track, pose)
    _mark_truncated(track, box, scene, p)
    track.drift_variance = 0.0
    if track.status == Status.ACTIVE and track.flow_quality > 0:
        after = box_of(track)
        for edge in range(4):
            track.correction[edge] += after[edge] - before[edge]
    track.score = track.score + _score_rate(scene, p) * (score - track.score) if track.detections else score
    track.confirmation = max(track.confirmation + max(score - p.even_score, -p.max_setback), p.start_score)
    track.detections, track.no_box_s, track.missed_s = track.detections + 1, 0.0, 0.0
