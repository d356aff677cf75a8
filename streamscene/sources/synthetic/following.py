"""Gipps's car-following model: go as fast as still allows a stop behind the obstacle ahead.

The obstacles are known for all time, so a whole trajectory is worked out at once.
"""

import math
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.view import Floats

TICK_S = 0.2
"""The step of all planning. It is not the frame rate, so the traffic does not depend on that."""
MAX_BRAKING_M_S2 = 2.6
"""Comfortable braking in town. Each driver expects no more of the one ahead."""

_EASING_S = 0.3
"""A margin in proportion to speed, which lets the brake off gradually before a stop."""
_MIN_SPEED_M_S = 0.03
"""Below this one stands, since the easing alone would creep for ever."""


class Driver(NamedTuple):
    reaction_s: float
    acceleration_m_s2: float
    braking_m_s2: float
    gap_m: float
    """To the one ahead, when both stand."""
    setback_m: float
    """To the stop line, when first in the queue."""

    def safe_speed(self, room_m: float, speed_m_s: float) -> float:
        """The highest speed v at the end of this tick from which it can stop within the room."""
        # room = (speed + v) tick / 2 + v easing + v^2 / (2 braking)
        lag = self.braking_m_s2 * (TICK_S / 2 + _EASING_S)
        return math.sqrt(lag**2 + 2 * self.braking_m_s2 * max(room_m - speed_m_s * TICK_S / 2, 0)) - lag


class Trajectory(NamedTuple):
    """Motion along a route, with constant acceleration from one tick to the next."""

    tick: int
    """The first."""
    distance_m: Floats
    """(t,)"""
    speed_m_s: Floats
    """(t,)"""

    @property
    def times(self) -> Floats:
        return (self.tick + np.arange(len(self.distance_m), dtype=np.float64)) * TICK_S

    @property
    def end_s(self) -> float:
        return (self.tick + len(self.distance_m) - 1) * TICK_S

    def at(self, times: Floats) -> tuple[Floats, Floats]:
        """The distance and the speed."""
        ticks = self.times
        row = np.clip(np.searchsorted(ticks, times, "right") - 1, 0, len(ticks) - 1)
        speed = np.interp(times, ticks, self.speed_m_s)
        return self.distance_m[row] + (self.speed_m_s[row] + speed) / 2 * (times - ticks[row]), speed

    def tick_beyond(self, distance_m: float) -> int:
        """The first tick at which it is past a point."""
        return self.tick + int(np.searchsorted(self.distance_m, distance_m, "right"))


class SpeedLimit(NamedTuple):
    distance_m: Floats
    """(k,)"""
    speed_m_s: Floats
    """(k,)"""

    def anticipated(self, braking_m_s2: float) -> "SpeedLimit":
        """Lowered before each slow stretch, so that this braking is enough."""
        run = 2 * braking_m_s2 * self.distance_m
        lowest = np.minimum.accumulate((self.speed_m_s**2 + run)[::-1])[::-1]
        return SpeedLimit(self.distance_m, np.sqrt(lowest - run))


def drive(
    driver: Driver, limit: SpeedLimit, tick: int, span_m: tuple[float, float], obstacle_m: Floats
) -> Trajectory:
    """`obstacle_m` is, for each tick from `tick`, the point to stop at. After it the road is empty."""
    obstacles = iter(obstacle_m.tolist())
    distance, end = span_m
    safe = driver.safe_speed(next(obstacles, math.inf) - distance, 0)
    speed = min(float(np.interp(distance, *limit)), safe)
    rows = [(distance, speed)]
    while distance < end:
        after = driver.safe_speed(next(obstacles, math.inf) - distance, speed)
        if after < _MIN_SPEED_M_S:
            after = 0.0
        else:
            wanted = float(np.interp(distance + speed * TICK_S, *limit))
            free = speed + driver.acceleration_m_s2 * TICK_S * max(1 - (speed / wanted) ** 4, 0)
            after = min(after, free, wanted)
        distance, speed = distance + (speed + after) / 2 * TICK_S, after
        rows.append((distance, speed))
    distances, speeds = np.array(rows).T
    return Trajectory(tick, distances, speeds)
