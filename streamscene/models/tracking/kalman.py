"""A constant-velocity Kalman filter on stream time.

Each axis has a centre, a velocity and a size. Optical flow measures the velocity, and a detector the centre
and the size. The foreground measures each edge by itself, so that a hidden one can be left out.
"""

import numpy as np

from streamscene.models.boxes import Box, middle, side
from streamscene.models.jit import inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import CENTRE, SIZE, VELOCITY, Track, scale_of

MIN_SIZE_PX = 2.0


@subkernel
def initiate(track: Track, box: Box, p: Params) -> None:
    """Start a blank track on a box, with an unknown velocity."""
    set_box(track, box, p)
    for axis in range(2):
        track.covariance[axis, VELOCITY, VELOCITY] = (p.start_speed * scale_of(track)) ** 2
    track.hits = 1


@subkernel
def set_box(track: Track, box: Box, p: Params) -> None:
    """Put the track on another box, with the velocity that it has."""
    for axis in range(2):
        track.state[axis, CENTRE] = middle(box, axis)
        track.state[axis, SIZE] = max(side(box, axis), MIN_SIZE_PX)
    variance = (p.edge_noise * scale_of(track)) ** 2
    for axis in range(2):
        covariance = track.covariance[axis]
        covariance[CENTRE, CENTRE], covariance[SIZE, SIZE] = variance, 4 * variance
        for i in range(3):
            covariance[i, (i + 1) % 3] = covariance[(i + 1) % 3, i] = 0.0
        track.edge_innovation[axis] = track.edge_innovation[axis + 2] = 0.0


@subkernel
def predict(track: Track, axis: int, dt: float, q: float) -> None:
    """x = F x and P = F P F' + Q, for white noise of spectral density q in the acceleration."""
    mean, p = track.state[axis], track.covariance[axis]
    mean[CENTRE] += dt * mean[VELOCITY]
    p[CENTRE, CENTRE] += dt * (2 * p[CENTRE, VELOCITY] + dt * p[VELOCITY, VELOCITY]) + q * dt**3 / 3
    p[CENTRE, VELOCITY] += dt * p[VELOCITY, VELOCITY] + q * dt**2 / 2
    p[CENTRE, SIZE] += dt * p[VELOCITY, SIZE]
    p[VELOCITY, CENTRE], p[SIZE, CENTRE] = p[CENTRE, VELOCITY], p[CENTRE, SIZE]
    p[VELOCITY, VELOCITY] += q * dt


@subkernel
def update(track: Track, axis: int, h: tuple[float, float, float], value: float, variance: float) -> None:
    """With a measurement of h . (centre, velocity, size)."""
    mean, p = track.state[axis], track.covariance[axis]
    ph = (
        p[0, 0] * h[0] + p[0, 1] * h[1] + p[0, 2] * h[2],
        p[1, 0] * h[0] + p[1, 1] * h[1] + p[1, 2] * h[2],
        p[2, 0] * h[0] + p[2, 1] * h[1] + p[2, 2] * h[2],
    )
    total = h[0] * ph[0] + h[1] * ph[1] + h[2] * ph[2] + variance
    innovation = value - (h[0] * mean[0] + h[1] * mean[1] + h[2] * mean[2])
    for i in range(3):
        mean[i] += ph[i] * innovation / total
        for j in range(3):
            p[i, j] -= ph[i] * ph[j] / total
    mean[SIZE] = max(mean[SIZE], MIN_SIZE_PX)


@inlined
def update_part(track: Track, axis: int, part: int, value: float, variance: float) -> None:
    """With a measurement of the CENTRE, the VELOCITY or the SIZE."""
    h = 1.0 * (part == CENTRE), 1.0 * (part == VELOCITY), 1.0 * (part == SIZE)
    update(track, axis, h, value, variance)


@inlined
def update_edge(track: Track, edge: int, value: float, variance: float) -> None:
    update(track, edge % 2, (1.0, 0.0, edge // 2 - 0.5), value, variance)


@inlined
def edge_variance(track: Track, edge: int) -> float:
    p, half = track.covariance[edge % 2], edge // 2 - 0.5
    return float(p[CENTRE, CENTRE] + 2 * half * p[CENTRE, SIZE] + p[SIZE, SIZE] / 4)


@inlined
def inflate_edge(track: Track, edge: int, variance: float) -> None:
    """Let one edge move while the opposite one and the velocity stay."""
    p, half = track.covariance[edge % 2], edge // 2 - 0.5
    p[CENTRE, CENTRE] += variance / 4
    p[CENTRE, SIZE] = p[SIZE, CENTRE] = p[CENTRE, SIZE] + half * variance
    p[SIZE, SIZE] += variance


@inlined
def deviation(track: Track, axis: int, part: int) -> float:
    return float(np.sqrt(max(track.covariance[axis, part, part], 0.0)))
