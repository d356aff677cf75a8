"""Matching a detector's boxes with the tracks, by motion, size, label and colour."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Byte2, Byte3, Float1, Float2, Int1, kernel, subkernel
from streamscene.models.nearby import Lists, may_meet
from streamscene.models.tracking.matching import best_matching
from streamscene.models.tracking.motion import begin, observe_part
from streamscene.models.tracking.signature import likeness_odds, sign
from streamscene.models.tracking.table import (
    CENTRE,
    SIGNATURE_LENGTH,
    SIZE,
    Box,
    Table,
    Track,
    area,
    grown,
    put_box,
    renew,
    row_box,
)

# What is learned of the detector: the jitter of its sizes per axis, its usual score, and of how many.
USUAL_SCORE, SCORES_SEEN = 2, 3
START_HABITS = 0.06, 0.03, 0.9, 0.0
JITTER_RATE, SCORE_RATE = 0.01, 0.004
LEAST_USUAL_SCORE = 0.65

# Log odds of a match against a new object.
BASE_ODDS = 9.0
ODDS_PER_LOG_SCORE = 2.5
CANDIDATE_ODDS = LABEL_ODDS = -3.0
TAIL_DEGREES = 5
# A detector's errors last for several frames, so one box tells less than its scatter suggests.
PERSISTENCE = 1.5
TEMPLATE_DRIFT = 0.3
EVEN_SCORE = 0.78
MAX_SETBACK = 0.1
SCORE_GAIN = 0.4


class Boxes(NamedTuple):
    corners: Float2
    scores: Float1
    """As shares of the detector's usual score."""
    labels: Int1
    """0 for none."""


@kernel
def assign(
    rows: Table, count: int, boxes: Boxes, picture: Byte3, no_mask: Byte2, start_score: float, habits: Float1
) -> int:
    """Update the first `count` rows, add candidates for the good boxes that are left, and count the rows."""
    tracks = rows[:count]
    options = _in_reach(tracks, boxes.corners)
    chosen = best_matching(options, _gains(tracks, boxes, options, picture, no_mask, habits), count)
    box_of_row = np.full(count, -1)
    for found, row in enumerate(chosen):
        if row >= 0:
            box_of_row[row] = found
    for row, found in enumerate(box_of_row):  # oldest first, so that the order of the boxes does not matter
        if found >= 0:
            _update(tracks[row], boxes, found, start_score, habits)
    for found, score in enumerate(boxes.scores):
        if score * habits[USUAL_SCORE] > LEAST_USUAL_SCORE / 2:  # a running upper quartile
            habits[SCORES_SEEN] += 1
            rate = max(SCORE_RATE, 0.5 / (habits[SCORES_SEEN] + 5))
            usual = habits[USUAL_SCORE] + rate * ((score >= 1) - 0.25)
            habits[USUAL_SCORE] = min(max(usual, LEAST_USUAL_SCORE), 1.0)
        box = row_box(boxes.corners, found)
        if chosen[found] < 0 and score >= start_score and 0 < area(box) < np.inf:
            born, count = rows[count], count + 1
            begin(born, box)
            born["evidence"], born["score"], born["label"] = score, score, boxes.labels[found]
    return renew(rows, count)


@subkernel
def _in_reach(tracks: Table, corners: Float2) -> Lists:
    """For each box, the tracks that its centre may belong to."""
    centres, reaches = np.empty((len(corners), 4)), np.empty((len(tracks), 4))
    for found in range(len(corners)):
        x, y = (corners[found, 0] + corners[found, 2]) / 2, (corners[found, 1] + corners[found, 3]) / 2
        put_box(centres, found, grown((x, y, x, y), 1e-3, 1e-3))
    for index, track in enumerate(tracks):
        x, y, reach = track["state"][0, CENTRE], track["state"][1, CENTRE], _reach(track)
        put_box(reaches, index, grown((x, y, x, y), reach, reach))
    return may_meet(centres, reaches)


@subkernel
def _reach(track: Track) -> float:
    return float(2 * (track["state"][0, SIZE] + track["state"][1, SIZE]))


@subkernel
def _gains(
    tracks: Table, boxes: Boxes, options: Lists, picture: Byte3, no_mask: Byte2, habits: Float1
) -> Float1:
    """For each option, the log odds of that track having made the box, rather than something new."""
    gains, signature = np.zeros(len(options.items)), np.empty(SIGNATURE_LENGTH, np.float32)
    for found in range(len(boxes.scores)):
        box, score, label = row_box(boxes.corners, found), boxes.scores[found], boxes.labels[found]
        if not 0 < area(box) < np.inf:
            continue
        if picture.size:
            sign(picture, no_mask, box, signature)
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        prior = BASE_ODDS + ODDS_PER_LOG_SCORE * np.log(max(score, 0.01))
        for option in range(options.first[found], options.first[found + 1]):
            track = tracks[options.items[option]]
            if max(abs(x - track["state"][0, CENTRE]), abs(y - track["state"][1, CENTRE])) > _reach(track):
                continue
            absence = 1 + 5 * track["undetected_s"] if track["id"] else 1.0
            odds = prior - np.log(_misfit(track, box, score, habits) * absence)
            odds += CANDIDATE_ODDS * (track["id"] == 0)
            odds += LABEL_ODDS * (label > 0 and track["label"] > 0 and label != track["label"])
            if picture.size and track["signed_s"] > 0 and odds > -3:
                odds += likeness_odds(track, signature)
            gains[option] = odds
    return gains


@subkernel
def _noise(track: Track, axis: int, score: float, habits: Float1) -> tuple[float, float]:
    """The variances of a box's centre and size. Doubtful boxes are also the loose ones."""
    deviation = track["state"][axis, SIZE] * (3 - 2 * score) * (1.2 * habits[axis] + 0.01)
    return deviation**2, (1.2 * deviation) ** 2


@subkernel
def _misfit(track: Track, box: Box, score: float, habits: Float1) -> float:
    """One over the density of Student's t on centre and size, relative to the object's size."""
    errors = spreads = 1.0
    for axis in range(2):
        state, p, noise = track["state"][axis], track["covariance"][axis], _noise(track, axis, score, habits)
        doubt = p[CENTRE, CENTRE]
        if track["id"] == 0:  # or its unknown speed spreads its odds too thin between rare runs
            doubt = min(doubt, (0.5 * state[SIZE]) ** 2)
        for error, variance in (
            ((box[axis] + box[axis + 2]) / 2 - state[CENTRE], doubt + noise[0]),
            (box[axis + 2] - box[axis] - state[SIZE], p[SIZE, SIZE] + noise[1]),
        ):
            errors *= 1 + error**2 / (variance * TAIL_DEGREES)
            spreads *= variance / (0.1 * state[SIZE]) ** 2
    return float(errors ** ((TAIL_DEGREES + 1) // 2) * np.sqrt(spreads))


@subkernel
def _update(track: Track, boxes: Boxes, found: int, start_score: float, habits: Float1) -> None:
    box, score = row_box(boxes.corners, found), boxes.scores[found]
    track["label"] = boxes.labels[found] or track["label"]
    for axis in range(2):
        size, noise = box[axis + 2] - box[axis], _noise(track, axis, score, habits)
        if track["hits"] > 2 and score >= start_score:
            jitter = abs(np.log(size / track["last_size"][axis]))
            habits[axis] += JITTER_RATE * (min(jitter, 3 * habits[axis] + 0.01) - habits[axis])
        track["last_size"][axis] = size
        # A template is learned where it was placed, so it drifts however well it fits.
        carried_s = track["undetected_s"] - track["unseen_s"]
        track["covariance"][axis, CENTRE, CENTRE] += (TEMPLATE_DRIFT * size) ** 2 * carried_s
        observe_part(track, axis, SIZE, size, PERSISTENCE * noise[1])
        observe_part(track, axis, CENTRE, (box[axis] + box[axis + 2]) / 2, PERSISTENCE * noise[0])
    track["undetected_s"] = 0.0
    track["hits"] += 1
    track["score"] += SCORE_GAIN * (score - track["score"])
    track["evidence"] = max(track["evidence"] + max(score - EVEN_SCORE, -MAX_SETBACK), start_score)
