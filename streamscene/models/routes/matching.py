"""Matching, forecasting and anomaly tests for every open track, in one kernel call a frame."""

import math
from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Bool1, Float1, Float2, Int1, kernel
from streamscene.models.records import Table
from streamscene.models.rounding import rounded
from streamscene.models.routes.anomaly import surprise
from streamscene.models.routes.forecast import Blend, blended, train
from streamscene.models.routes.predictors import Hypothesis, predict
from streamscene.models.routes.scoring import best_route, score_step
from streamscene.models.routes.state import PREDICTORS, TrackState, add_measurement, extend_path
from streamscene.models.routes.table import RouteTable, motion_at

EDGE_MARGIN = 0.004
"""A box this near the picture's border is taken to be cut by it."""
MAX_DISTANCE = 4.0
"""A place further out is a fault of the tracker, and a step to it could take any time."""
# The columns of the results.
VELOCITY_X, VELOCITY_Y, FORECAST_X, FORECAST_Y, SURPRISE, NEW_ALERT, RESULT_COLUMNS = range(7)


class FrameTracks(NamedTuple):
    time: float
    width: float
    height: float
    slots: Int1
    """(n,): each track's row in the table of states."""
    boxes: Float2
    """(n, 4), in pixels like the picture's size."""
    measured: Bool1


@kernel
def match_tracks(
    table: RouteTable,
    frame: FrameTracks,
    states: Table[TrackState],
    blends: Table[Blend],
    hypotheses: Table[Hypothesis],
    thresholds: Float1,
    horizon_s: float,
    rows: Int1,
    results: Float2,
) -> int:
    """Fill in each track's route (its row, from 1) and results in pixels, and count the new alerts."""
    scale, alerts, boxes = math.hypot(frame.width, frame.height), 0, frame.boxes
    predictions = np.zeros((PREDICTORS, 2))
    for i in range(len(boxes)):
        track = states[frame.slots[i]]
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        x, y = (left + right) / 2 / scale, bottom / scale
        if not abs(x) + abs(y) < math.inf:
            x, y = track.x, track.y
        measured = (frame.measured[i] or track.measurements == 0) and abs(x) + abs(y) < MAX_DISTANCE
        if measured:
            add_measurement(track, frame.time, x, y, horizon_s)
            size = math.sqrt(abs((right - left) * (bottom - top))) / scale
            margin = min(abs(left), abs(frame.width - right), abs(frame.height - bottom))
            if extend_path(track, size, size > 0 and margin < EDGE_MARGIN * scale):
                score_step(table, track, track.samples - 1, True)

        regime = predict(table, track, x, y, horizon_s, hypotheses, predictions)
        if measured:
            train(blends, track, regime, predictions, horizon_s)
        dx, dy = blended(blends[regime], predictions)
        results[i, FORECAST_X] = rounded((x + dx) * scale, 10.0)
        results[i, FORECAST_Y] = rounded((y + dy) * scale, 10.0)

        route = best_route(table, track)
        rows[i], results[i, VELOCITY_X], results[i, VELOCITY_Y] = route + 1, np.nan, np.nan
        if route >= 0:
            east, south, log_speed = motion_at(table, route, x, y)
            speed = math.exp(log_speed) * scale
            results[i, VELOCITY_X], results[i, VELOCITY_Y] = speed * east, speed * south

        highest, reason = surprise(track, thresholds)
        results[i, SURPRISE], results[i, NEW_ALERT] = rounded(highest, 100.0), 0.0
        if highest >= 1 and not track.alert:
            track.alert, results[i, NEW_ALERT] = reason + 1, 1.0
            alerts += 1
    return alerts


@kernel
def rescore(table: RouteTable, states: Table[TrackState], slots: Int1) -> None:
    """Score these tracks' paths again, for a new list of routes."""
    for slot in slots:
        track = states[slot]
        track.opposed_row, track.recent_length = 0, 0.0
        for route in range(len(track.score)):
            track.score[route] = track.recent_score[route] = 0.0
            track.reversed_score[route] = track.log_speed_ratio[route] = 0.0
        for i in range(1, track.samples):
            score_step(table, track, i, False)
