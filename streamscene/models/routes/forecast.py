"""Forecasts as a linear blend of predictors, fitted online by weighted ridge regression on their outcomes.

Each regime has one blend for the distance ahead and one for the distance to the side, since a track's own
speed says most about the first and its route about the second.
"""

import math
from typing import Annotated

import numpy as np

from streamscene.models.jit import Float1, Float2, Float3, subkernel
from streamscene.models.records import Record, Table, new_table
from streamscene.models.routes.cholesky import eliminate, substitute
from streamscene.models.routes.paths import X, Y
from streamscene.models.routes.predictors import NO_ROUTE, REGIMES, STANDING
from streamscene.models.routes.state import MEDIUM_TERM, PREDICTORS, SHORT_TERM, TrackState, velocity

PRIORS = {STANDING: (0.1, 0.2, 0.1, 0.0, 0.0, 0.0), NO_ROUTE: (0.2, 0.6, 0.1, 0.0, 0.0, 0.0)}
ON_ROUTE_PRIOR = (0.1, 0.3, 0.0, 0.45, 0.3, -0.2)
RIDGE = 0.1
FORGETTING = 0.9995
ERROR_FLOOR = 0.003
AHEAD, ASIDE = range(2)


class Blend(Record):
    """Checkpoints hold these fields in this order."""

    prior: Annotated[Float1, PREDICTORS]
    weights: Annotated[Float2, (2, PREDICTORS)]
    normal_equations: Annotated[Float3, (2, PREDICTORS + 1, PREDICTORS)]


def new_blends() -> Table[Blend]:
    blends = new_table(Blend, REGIMES)
    for regime, blend in enumerate(blends):
        blend.prior[:] = blend.weights[:] = PRIORS.get(regime, ON_ROUTE_PRIOR)
    return blends


@subkernel
def _heading(predictions: Float2) -> tuple[float, float]:
    angle = math.atan2(predictions[MEDIUM_TERM, Y], predictions[MEDIUM_TERM, X])
    return math.cos(angle), math.sin(angle)


@subkernel
def blended(blend: Blend, predictions: Float2) -> tuple[float, float]:
    cos, sin = _heading(predictions)
    ahead = aside = 0.0
    for kind in range(PREDICTORS):
        ahead += blend.weights[AHEAD, kind] * (cos * predictions[kind, X] + sin * predictions[kind, Y])
        aside += blend.weights[ASIDE, kind] * (cos * predictions[kind, Y] - sin * predictions[kind, X])
    return cos * ahead - sin * aside, sin * ahead + cos * aside


@subkernel
def train(
    blends: Table[Blend], track: TrackState, regime: int, predictions: Float2, horizon_s: float
) -> None:
    """At a measurement: learn from the forecasts that are due, and store this one if it is time for one."""
    latest, free, due = 0.0, -1, track.time + horizon_s
    for slot in range(len(track.forecasts)):
        old = track.forecasts[slot]
        late = track.time - old.due
        if old.due and late > -1e-6:
            if late < horizon_s / 2:
                east, south = velocity(track, SHORT_TERM)
                dx, dy = track.x - late * east - old.x, track.y - late * south - old.y
                _fit(blends[old.regime], old.predictions, dx, dy)
            old.due = 0.0
        latest, free = max(latest, old.due), free if old.due else slot
    interval_s = horizon_s / len(track.forecasts)
    if free >= 0 and track.time - track.start >= interval_s <= due - latest:
        new = track.forecasts[free]
        new.due, new.regime, new.x, new.y = due, regime, track.x, track.y
        for kind in range(PREDICTORS):
            new.predictions[kind, X], new.predictions[kind, Y] = predictions[kind, X], predictions[kind, Y]


@subkernel
def _fit(blend: Blend, predictions: Float2, dx: float, dy: float) -> None:
    """Least squares with each outcome weighted by 1 / error, which minimises the mean distance."""
    forecast_x, forecast_y = blended(blend, predictions)
    weight = 1 / (math.hypot(dx - forecast_x, dy - forecast_y) + ERROR_FLOOR)
    (cos, sin), system = _heading(predictions), np.empty((PREDICTORS + 1, PREDICTORS))
    sums = blend.normal_equations
    for axis in range(2):
        for i in range(PREDICTORS + 1):
            part = (
                cos * predictions[i, X] + sin * predictions[i, Y] if i < PREDICTORS else cos * dx + sin * dy
            )
            for j in range(PREDICTORS):
                product = part * (cos * predictions[j, X] + sin * predictions[j, Y])
                system[i, j] = sums[axis, i, j] = FORGETTING * sums[axis, i, j] + weight * product
        for j in range(PREDICTORS):
            system[j, j] += RIDGE
            system[PREDICTORS, j] += RIDGE * blend.prior[j]
        eliminate(system)
        substitute(system)
        for j in range(PREDICTORS):
            blend.weights[axis, j] = system[PREDICTORS, j]
        cos, sin = -sin, cos
