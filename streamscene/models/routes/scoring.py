"""Route matching by log likelihood ratio: each step of a track, on each route against on none."""

import math

from streamscene.models.jit import subkernel
from streamscene.models.routes.anomaly import check_forbidden, check_off_route, check_speed, check_wrong_way
from streamscene.models.routes.paths import SPEED, X, Y
from streamscene.models.routes.state import TrackState
from streamscene.models.routes.table import RouteTable, cover_at, motion_at

CORRELATION_LENGTH = 0.05
"""So much of a path is one effective (independent) sample. `n_eff` counts those."""
MAX_N_EFF_PER_STEP = 2.0
RECENT_LENGTH = 0.2
"""The decay length of the recent scores: how far back a path matters to where it goes next."""
OUTLIER_SHARE = 0.025
"""Of a route's paths, which may be anywhere."""
NO_ROUTE_LIKELIHOOD = 0.03
"""Of a sample on no route, where one in the middle of a route has 1."""
HEADING_KAPPA = 12.0
"""The von Mises concentration of headings about their route's."""
WIDE_KAPPA = 4.0
"""The same, for what still counts as going with a route or against it."""
MIN_ROUTE_WEIGHT = 0.3
"""In the wrong-way test, of a route that the track has not been following."""


@subkernel
def log_ratio(share: float, cosine: float) -> float:
    """Of one effective sample, where this share of a route's paths passes, and at this angle to them."""
    heading = math.exp(HEADING_KAPPA * (cosine - 1))
    return math.log(OUTLIER_SHARE + share / NO_ROUTE_LIKELIHOOD * (heading + OUTLIER_SHARE))


@subkernel
def score_step(table: RouteTable, track: TrackState, i: int, check_anomalies: bool) -> None:
    """Add the step to the path's i-th sample to the track's scores."""
    path = track.path
    dx, dy = path[i, X] - path[i - 1, X], path[i, Y] - path[i - 1, Y]
    x, y, span = path[i, X] - dx / 2, path[i, Y] - dy / 2, math.hypot(dx, dy) + 1e-12
    n_eff, decay = min(span / CORRELATION_LENGTH, MAX_N_EFF_PER_STEP), math.exp(-span / RECENT_LENGTH)
    along = against = weighted_along = weighted_against = max_against = log_speed_sum = 0.0
    log_speed, best = math.log(path[i, SPEED]), -math.inf
    for route in range(len(table.paths)):
        best = max(best, max(track.recent_score[route], track.reversed_score[route]))
    track.recent_length = decay * track.recent_length + span
    for route in range(len(table.paths)):
        cover, log_speed_ratio = cover_at(table, route, x, y), 0.0
        forwards = backwards = math.log(OUTLIER_SHARE)
        if cover > 1e-3:
            east, south, usual = motion_at(table, route, x, y)
            cosine, share = (east * dx + south * dy) / span, cover / table.paths[route]
            forwards, backwards = log_ratio(share, cosine), log_ratio(share, -cosine)
            same, log_speed_ratio = cover * math.exp(WIDE_KAPPA * (cosine - 1)), log_speed - usual
            opposite = cover * math.exp(WIDE_KAPPA * (-cosine - 1)) if table.one_way[route] else 0.0
            along, against, log_speed_sum = along + same, against + opposite, log_speed_sum + same * usual
            # Where lanes of both directions touch, what decides is which route the path so far belongs to.
            weighted_along += same * _route_weight(track.recent_score[route] - best)
            opposite *= _route_weight(track.reversed_score[route] - best)
            weighted_against += opposite
            if opposite > max(max_against, 1.0):
                max_against, track.opposed_row = opposite, route + 1
        track.score[route] += n_eff * forwards
        track.recent_score[route] = decay * track.recent_score[route] + n_eff * forwards
        track.reversed_score[route] = decay * track.reversed_score[route] + n_eff * backwards
        track.log_speed_ratio[route] = decay * track.log_speed_ratio[route] + span * log_speed_ratio
    if check_anomalies:
        check_wrong_way(track, n_eff, weighted_along, weighted_against)
        check_off_route(track, n_eff, along + against)
        check_speed(track, n_eff, log_speed, along, log_speed_sum)
        check_forbidden(track, n_eff, table)


@subkernel
def _route_weight(relative_score: float) -> float:
    return MIN_ROUTE_WEIGHT + (1 - MIN_ROUTE_WEIGHT) * math.exp(relative_score)


@subkernel
def best_route(table: RouteTable, track: TrackState) -> int:
    """The row of the route that a track follows, or -1."""
    best, best_score = -1, 0.0
    for route in range(len(table.paths)):
        score = track.score[route] + math.log(table.paths[route] + 1)
        if min(track.score[route], track.recent_score[route]) > 0 and score > best_score:
            best, best_score = route, score
    return best
