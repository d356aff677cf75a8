"""A Kalman filter on stream time.

Each axis has a centre, a velocity and a size. Each edge of a box is a measurement of its own, so that a
hidden one can be left out.
"""

import numpy as np

from streamscene.models.jit import Float2, Int1, kernel, subkernel
from streamscene.models.tracking.table import (
    CENTRE,
    SIZE,
    VELOCITY,
    Box,
    Table,
    Track,
    area,
    row_of,
    scale_of,
    speed_of,
)

# Random walks, per square root of a second, in units of the object's scale, speed or size.
SWERVE = 0.33
RESIZE = 0.06
RESIZE_PER_TRAVEL = 0.1
START_SPEED = 4.0
MIN_SIZE = 2.0
EDGE_NOISE = 0.06
FLOW_PULL_S = 1.0


@subkernel
def begin(track: Track, box: Box) -> None:
    for axis in range(2):
        state = track["state"][axis]
        state[CENTRE], state[SIZE] = (box[axis] + box[axis + 2]) / 2, max(box[axis + 2] - box[axis], MIN_SIZE)
        track["origin"][axis], track["origin"][axis + 2] = box[axis], box[axis + 2]
    scale, track["hits"] = scale_of(track), 1
    for axis in range(2):
        covariance = track["covariance"][axis]
        covariance[CENTRE, CENTRE] = (EDGE_NOISE * scale) ** 2
        covariance[VELOCITY, VELOCITY] = (START_SPEED * scale) ** 2
        covariance[SIZE, SIZE] = 4 * (EDGE_NOISE * scale) ** 2


@kernel
def advance(
    tracks: Table, dt: float, wander: float, flow_ids: Int1, flow_velocity: Float2, across: float, down: float
) -> None:
    """Predict the tracks `dt` later. A hidden one turns the way of its flow, but gains no speed by it.

    The flows' velocities are in the source's pixels, of which so many go to one of ours `across` and `down`.
    """
    for track in tracks:
        row = row_of(flow_ids, track["id"]) if track["unseen_s"] > 0 else -1
        if row >= 0 and np.isfinite(flow_velocity[row, 0]):
            flow = flow_velocity[row, 0] / across, flow_velocity[row, 1] / down
            share = min(1.0, speed_of(track) / (np.hypot(flow[0], flow[1]) + 1e-9))
            for axis in range(2):
                state = track["state"][axis]
                state[VELOCITY] += min(1.0, dt / FLOW_PULL_S) * (share * flow[axis] - state[VELOCITY])
        predict(track, dt, wander)
        track["age_s"] += dt
        track["unseen_s"] += dt
        track["undetected_s"] += dt
        track["match"] = 0.0


@subkernel
def predict(track: Track, dt: float, wander: float) -> None:
    scale, speed = scale_of(track), speed_of(track)
    q = (wander * scale) ** 2 + (SWERVE * speed) ** 2
    resize = RESIZE**2 + RESIZE_PER_TRAVEL**2 * speed / scale
    for axis in range(2):
        state, p = track["state"][axis], track["covariance"][axis]
        state[CENTRE] += dt * state[VELOCITY]
        # P = F P F' + Q, for white noise in the acceleration
        p[CENTRE, CENTRE] += dt * (2 * p[CENTRE, VELOCITY] + dt * p[VELOCITY, VELOCITY]) + q * dt**3 / 3
        p[CENTRE, VELOCITY] = p[VELOCITY, CENTRE] = (
            p[CENTRE, VELOCITY] + dt * p[VELOCITY, VELOCITY] + q * dt**2 / 2
        )
        p[CENTRE, SIZE] = p[SIZE, CENTRE] = p[CENTRE, SIZE] + dt * p[VELOCITY, SIZE]
        p[VELOCITY, VELOCITY] += q * dt
        p[SIZE, SIZE] += resize * state[SIZE] ** 2 * dt


@subkernel
def observe_part(track: Track, axis: int, part: int, value: float, variance: float) -> None:
    """Update with a measurement of the CENTRE, the VELOCITY or the SIZE."""
    observe(
        track, axis, (1.0 * (part == CENTRE), 1.0 * (part == VELOCITY), 1.0 * (part == SIZE)), value, variance
    )


@subkernel
def observe(track: Track, axis: int, h: tuple[float, float, float], value: float, variance: float) -> None:
    """Update with a measurement of h . (centre, velocity, size)."""
    state, p = track["state"][axis], track["covariance"][axis]
    ph = (
        p[0, 0] * h[0] + p[0, 1] * h[1] + p[0, 2] * h[2],
        p[1, 0] * h[0] + p[1, 1] * h[1] + p[1, 2] * h[2],
        p[2, 0] * h[0] + p[2, 1] * h[1] + p[2, 2] * h[2],
    )
    total = h[0] * ph[0] + h[1] * ph[1] + h[2] * ph[2] + variance
    innovation = value - (h[0] * state[0] + h[1] * state[1] + h[2] * state[2])
    for i in range(3):
        state[i] += ph[i] * innovation / total
        for j in range(3):
            p[i, j] -= ph[i] * ph[j] / total
    state[SIZE] = max(state[SIZE], MIN_SIZE)


@subkernel
def edge_variance(track: Track, edge: int) -> float:
    """Of the prediction of an edge, numbered as in a box."""
    p, side = track["covariance"][edge % 2], edge // 2 - 0.5
    return float(p[CENTRE, CENTRE] + 2 * side * p[CENTRE, SIZE] + p[SIZE, SIZE] / 4)


@subkernel
def observe_edge(track: Track, edge: int, value: float, variance: float) -> None:
    observe(track, edge % 2, (1.0, 0.0, edge // 2 - 0.5), value, variance)


@subkernel
def loosen_edge(track: Track, edge: int, variance: float) -> None:
    """Let one edge move while the opposite one and the velocity stay."""
    p, side = track["covariance"][edge % 2], edge // 2 - 0.5
    p[CENTRE, CENTRE] += variance / 4
    p[CENTRE, SIZE] = p[SIZE, CENTRE] = p[CENTRE, SIZE] + side * variance
    p[SIZE, SIZE] += variance


@subkernel
def spread(track: Track, axis: int) -> float:
    """The standard deviation of the centre."""
    return float(np.sqrt(track["covariance"][axis, CENTRE, CENTRE]))


@subkernel
def reshape(track: Track, box: Box) -> None:
    """Put the track on another box, with the velocity it has."""
    for edge in range(4):
        loosen_edge(track, edge, 1e4)
        track["dissent"][edge] = 0.0
    for edge in range(4):
        observe_edge(track, edge, box[edge], EDGE_NOISE**2 * area(box))
