"""Predictors of a track's displacement: constant velocity, and integration along its likely routes."""

import math
from typing import Annotated

from streamscene.models.jit import Float2, subkernel
from streamscene.models.records import Record, Table
from streamscene.models.routes.paths import X, Y
from streamscene.models.routes.scoring import log_ratio
from streamscene.models.routes.state import MEDIUM_TERM, PREDICTORS, SHORT_TERM, TERMS, TrackState, velocity
from streamscene.models.routes.table import RouteTable, cover_at, motion_at

# After one predictor per smoothed velocity: along the routes at the track's present speed ratio, and at its
# mean one; and straight on in their heading, which lets a blend keep the track's own deviation.
PRESENT_SPEED, MEAN_SPEED, TANGENT = range(TERMS, PREDICTORS)
# The regimes of motion, each with a blend of its own.
STANDING, NO_ROUTE, SLOW, NORMAL, FAST, REGIMES = range(6)
MAX_STANDING_DISTANCE = 0.01
"""Per horizon."""
SLOW_BELOW, FAST_ABOVE = -0.5, 0.3
"""Log ratios of a track's speed to its route's."""
INTEGRATION_STEPS = 6
PRESENT_N_EFF = 2.0
"""The weight of the present place and heading, in effective samples."""
ROUTE_PRIOR_ODDS = 10.0
SCORE_GATE_NATS, ODDS_GATE_NATS = 10.0, 3.0
SPEED_PRIOR_LENGTH = 0.03
"""After this much of its path, a track's own speed counts as much as its route's."""
MEDIAN_ROUNDS, MEDIAN_SOFTNESS = 3, 0.15


class Hypothesis(Record):
    """That a track follows one route. A table's first is that it follows none."""

    weight: float
    log_speed_ratio: float
    predictions: Annotated[Float2, (PREDICTORS, 2)]
    """Only the rows from PRESENT_SPEED on are used."""


@subkernel
def predict(
    table: RouteTable,
    track: TrackState,
    x: float,
    y: float,
    horizon_s: float,
    hypotheses: Table[Hypothesis],
    predictions: Float2,
) -> int:
    """Fill in the predictions, as displacements from (x, y), and return the regime."""
    for term in range(TERMS):
        east, south = velocity(track, term)
        predictions[term, X], predictions[term, Y] = east * horizon_s, south * horizon_s
    dx = (predictions[SHORT_TERM, X] + predictions[MEDIUM_TERM, X]) / 2
    dy = (predictions[SHORT_TERM, Y] + predictions[MEDIUM_TERM, Y]) / 2
    distance = math.hypot(dx, dy) + 1e-9

    all_paths, best_score, best_odds = 1.0, 0.0, 0.0
    for route in range(len(table.paths)):
        all_paths, best_score = all_paths + table.paths[route], max(best_score, track.recent_score[route])
    for route in range(len(table.paths)):
        odds = -math.inf
        if track.samples > 1 and track.recent_score[route] > best_score - SCORE_GATE_NATS:
            east, south, _ = motion_at(table, route, x, y)
            share = cover_at(table, route, x, y) / table.paths[route]
            cosine = (east * dx + south * dy) / distance
            odds = track.recent_score[route] + PRESENT_N_EFF * log_ratio(share, cosine)
            odds += math.log(ROUTE_PRIOR_ODDS * table.paths[route] / all_paths)
        track.log_odds[route], best_odds = odds, max(best_odds, odds)
    no_route, count = hypotheses[0], 1
    no_route.weight = math.exp(-best_odds)
    for kind in range(PRESENT_SPEED, PREDICTORS):
        for axis in X, Y:
            no_route.predictions[kind, axis] = predictions[MEDIUM_TERM, axis]
    for route in range(len(table.paths)):
        if track.log_odds[route] - best_odds > -ODDS_GATE_NATS:
            hypotheses[count].weight = math.exp(track.log_odds[route] - best_odds)
            _integrate(table, track, route, x, y, distance, horizon_s, hypotheses[count])
            count += 1

    no_route_share, ratio = _geometric_median(hypotheses[:count], MEDIAN_SOFTNESS * distance, predictions)
    if distance < MAX_STANDING_DISTANCE:
        return STANDING
    if no_route_share > 0.25:
        return NO_ROUTE
    return SLOW if ratio < SLOW_BELOW else FAST if ratio > FAST_ABOVE else NORMAL


@subkernel
def _integrate(
    table: RouteTable,
    track: TrackState,
    route: int,
    x: float,
    y: float,
    distance: float,
    horizon_s: float,
    out: Hypothesis,
) -> None:
    """F(x, t) of (4.15), by the midpoint rule with each midpoint extrapolated from the step before."""
    east, south, log_speed = motion_at(table, route, x, y)
    out.predictions[TANGENT, X], out.predictions[TANGENT, Y] = distance * east, distance * south
    out.log_speed_ratio = math.log(distance / horizon_s) - log_speed
    mean_ratio = track.log_speed_ratio[route] / (track.recent_length + SPEED_PRIOR_LENGTH)
    for kind, ratio in (PRESENT_SPEED, out.log_speed_ratio), (MEAN_SPEED, mean_ratio):
        step_s, dx, dy = math.exp(ratio) * horizon_s / INTEGRATION_STEPS, 0.0, 0.0
        ux, uy, step = east, south, math.exp(log_speed) * step_s
        for _ in range(INTEGRATION_STEPS):
            ux, uy, there = motion_at(table, route, x + dx + step * ux / 2, y + dy + step * uy / 2)
            step = math.exp(there) * step_s
            dx, dy = dx + step * ux, dy + step * uy
        out.predictions[kind, X], out.predictions[kind, Y] = dx, dy


@subkernel
def _geometric_median(hypotheses: Table[Hypothesis], softness: float, out: Float2) -> tuple[float, float]:
    """By Weiszfeld's algorithm: before a fork, the mean of the branches would be on neither.

    Returns the share of following no route, and the mean log speed ratio.
    """
    no_route_share = ratio = 0.0
    for turn in range(MEDIAN_ROUNDS):
        x, y, total, ratio = out[PRESENT_SPEED, X], out[PRESENT_SPEED, Y], 0.0, 0.0
        for kind in range(PRESENT_SPEED, PREDICTORS):
            out[kind, X] = out[kind, Y] = 0.0
        for i in range(len(hypotheses)):
            weight, own = hypotheses[i].weight, hypotheses[i].predictions
            if turn:
                weight /= math.hypot(own[PRESENT_SPEED, X] - x, own[PRESENT_SPEED, Y] - y) + softness
            total, ratio = total + weight, ratio + weight * hypotheses[i].log_speed_ratio
            for kind in range(PRESENT_SPEED, PREDICTORS):
                out[kind, X] += weight * own[kind, X]
                out[kind, Y] += weight * own[kind, Y]
        for kind in range(PRESENT_SPEED, PREDICTORS):
            out[kind, X] /= total
            out[kind, Y] /= total
        no_route_share, ratio = no_route_share if turn else hypotheses[0].weight / total, ratio / total
    return no_route_share, ratio
