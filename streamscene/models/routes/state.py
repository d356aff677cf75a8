"""The matcher's state of one open track: a record of fixed size, however long the track lasts."""

import math
from typing import Annotated

from streamscene.models.jit import Float1, Float2, subkernel
from streamscene.models.records import Record, Table
from streamscene.models.routes.paths import PATH_COLUMNS, SIZE, SPEED, X, Y
from streamscene.models.routes.table import MAX_ROUTES

MAX_SAMPLES = 128
MIN_STEP = 0.015
"""The distance between two samples of a path."""
MIN_STEP_PER_SIZE = 0.25
"""A box's edges jitter in proportion to its size."""
TIME_CONSTANTS = (0.04, 0.15, 0.5)
"""Of the exponentially smoothed velocities, in forecast horizons."""
SHORT_TERM, MEDIUM_TERM, LONG_TERM, TERMS = range(4)
REASONS = ("wrong_way", "off_route", "speed", "forbidden")
WRONG_WAY, OFF_ROUTE, SPEEDING, FORBIDDEN = range(4)
PREDICTORS = 6
MAX_PENDING = 4


class PendingForecast(Record):
    """A forecast that waits for its outcome."""

    due: float
    """In stream time, or 0 for a free slot."""
    regime: int
    x: float
    y: float
    predictions: Annotated[Float2, (PREDICTORS, 2)]
    """Displacements from (x, y)."""


class TrackState(Record):
    measurements: int
    start: float
    entry: Annotated[Float1, 2]

    # The latest measurement
    time: float
    x: float
    y: float

    # These decay alike, so their ratio is a velocity that is unbiased from the second measurement on.
    displacement: Annotated[Float2, (TERMS, 2)]
    duration_s: Annotated[Float1, TERMS]

    samples: int
    path: Annotated[Float2, (MAX_SAMPLES, PATH_COLUMNS)]
    sampled_at: float
    retraced: bool
    clipped: bool

    # Per route, the log likelihood ratio against following none: of the whole path, of its recent part, and
    # of that part reversed.
    score: Annotated[Float1, MAX_ROUTES]
    recent_score: Annotated[Float1, MAX_ROUTES]
    reversed_score: Annotated[Float1, MAX_ROUTES]
    log_speed_ratio: Annotated[Float1, MAX_ROUTES]
    """Of the track's speed to the route's, integrated over `recent_length`."""
    recent_length: float
    log_odds: Annotated[Float1, MAX_ROUTES]
    """Of following each route from here on."""

    cusum: Annotated[Float1, len(REASONS)]
    peak_cusum: Annotated[Float1, len(REASONS)]
    alert: int
    """Its reason, from 1, or 0 while none is raised."""
    opposed_row: int
    """The route that it last moved against, from 1."""
    opposed_id: int
    """The route that its wrong-way alert named."""

    forecasts: Annotated[Table[PendingForecast], MAX_PENDING]


@subkernel
def velocity(track: TrackState, term: int) -> tuple[float, float]:
    duration_s = track.duration_s[term] + 1e-12
    return track.displacement[term, X] / duration_s, track.displacement[term, Y] / duration_s


@subkernel
def add_measurement(track: TrackState, time: float, x: float, y: float, horizon_s: float) -> None:
    if track.measurements == 0:
        track.start, track.entry[X], track.entry[Y] = time, x, y
    else:
        for term in range(TERMS):
            decay = math.exp((track.time - time) / (TIME_CONSTANTS[term] * horizon_s))
            track.displacement[term, X] = decay * track.displacement[term, X] + x - track.x
            track.displacement[term, Y] = decay * track.displacement[term, Y] + y - track.y
            track.duration_s[term] = decay * track.duration_s[term] + time - track.time
    track.measurements += 1
    track.time, track.x, track.y = time, x, y


@subkernel
def extend_path(track: TrackState, box_size: float, clipped: bool) -> bool:
    """Add the latest measurement to the path if it has moved on by a step, and say whether it has.

    So standing still adds nothing, and jitter there and back is taken out again. While the picture's
    edge cuts a box, its position lags the object's, and only long steps mean anything.
    """
    path, n = track.path, track.samples
    if n == 1 and track.clipped and not clipped:
        n = 0
    step, speed = max(MIN_STEP, box_size * (1.0 if clipped else MIN_STEP_PER_SIZE)), 0.0
    if n:
        distance = math.hypot(track.x - path[n - 1, X], track.y - path[n - 1, Y])
        if distance < step:
            return False
        returned = n > 1 and math.hypot(track.x - path[n - 2, X], track.y - path[n - 2, Y]) < step / 2
        if returned and not track.retraced:
            track.samples, track.retraced = n - 1, True
            return False
        # After a wait the mean speed is next to nothing, and the smoothed one is the speed of the movement.
        east, south = velocity(track, SHORT_TERM)
        speed = max(distance / max(track.time - track.sampled_at, 1e-6), 0.7 * math.hypot(east, south))
    if n == MAX_SAMPLES:
        n //= 2
        for i in range(1, n):
            for column in range(PATH_COLUMNS):
                path[i, column] = path[2 * i + 1, column]
    path[n, X], path[n, Y], path[n, SPEED], path[n, SIZE] = track.x, track.y, speed, box_size
    track.samples, track.sampled_at, track.retraced, track.clipped = n + 1, track.time, False, clipped
    return bool(n)
