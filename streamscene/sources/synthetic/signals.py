"""A fixed-time signal of two phases, and the queues before it.

Each arrival follows those already booked in its lane, and is held at the stop line until it would cross
on green and clear of every earlier reservation. So turning and crossing go first come, first served.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamscene.sources.synthetic.actor import Actor
from streamscene.sources.synthetic.following import (
    MAX_BRAKING_M_S2,
    TICK_S,
    Driver,
    SpeedLimit,
    Trajectory,
    drive,
)
from streamscene.sources.synthetic.reservations import MAX_WAIT_TICKS, WAIT_TICKS, Reservation, collision
from streamscene.sources.synthetic.roads import Route
from streamscene.sources.synthetic.view import Floats

APPROACH_TICKS = 30
"""An arrival is planned from this long before its span. That road, out of view, holds the queue's tail."""

_CLEARANCE_S, _WALKER_CLEARANCE_S = 4.0, 6.0
"""Red for all at the end of each phase: about the time it takes to cross."""
_HOLD_TICKS = 5
"""How much longer one waits at the line after a collision."""
_FORK_M = 13.0
"""Past the stop line, where two routes from one lane have parted."""
_HEADWAY_S = 0.25
"""Booked before and behind, so that no collision falls between two ticks."""

# The lowest and highest values, usual for town traffic. A gap ends within 2 cm of the driver's.
_CAR = Driver(0.6, 1.3, 2.0, 1.6, 0.3), Driver(1.6, 2.6, MAX_BRAKING_M_S2, 2.4, 1.2)
_HEAVY = Driver(0.8, 0.8, 1.6, 1.6, 0.3), Driver(1.8, 1.3, 2.1, 2.4, 1.2)
_WALKER = Driver(0.4, 0.9, 1.0, 0.4, 0.1), Driver(1.4, 1.5, 1.5, 0.9, 0.4)


class Signal:
    """The east-west road and the walkers beside it have the first half of each cycle."""

    def __init__(self, cycle_s: float, rng: np.random.Generator) -> None:
        self._cycle_s, self._rng = cycle_s, rng
        self._last: dict[str, Actor] = {}
        """The latest booked on each route."""

    def next_green_s(self, route: Route, time: float) -> float:
        """The time itself if the route has green then."""
        half = self._cycle_s / 2
        into = (time - (0 if route.from_east_or_west else half)) % self._cycle_s
        green = half - (_WALKER_CLEARANCE_S if route.on_foot else _CLEARANCE_S)
        return time if into < green else time - into + self._cycle_s

    def book(self, actor: Actor, due: int, reservations: Sequence[Reservation]) -> Reservation | None:
        """Give the actor its trajectory and its start, or return None if its lane has no room."""
        ranges = _WALKER if actor.route.on_foot else _HEAVY if actor.is_long or actor.kind == "bus" else _CAR
        driver = Driver(*self._rng.uniform(*ranges).tolist())
        earliest = due - APPROACH_TICKS
        for tick in range(earliest, earliest + MAX_WAIT_TICKS + 1, WAIT_TICKS):
            if planned := self._plan(actor, driver, tick, reservations):
                actor.trajectory, reservation = planned
                actor.start_s = max(due, actor.trajectory.tick_beyond(-actor.run_out_m[0]) - 1) * TICK_S
                self._last[actor.route.name] = actor
                return reservation
        return None

    def _plan(
        self, actor: Actor, driver: Driver, tick: int, reservations: Sequence[Reservation]
    ) -> tuple[Trajectory, Reservation] | None:
        route, (before, after) = actor.route, actor.run_out_m
        span = -before - APPROACH_TICKS * TICK_S * actor.speed_m_s, float(route.distance_m[-1]) + after
        leaders = self._leaders(actor, driver, tick, span[0])
        if leaders is None:
            return None
        limit = SpeedLimit(route.distance_m, actor.speed_m_s / route.slowness)
        limit = limit.anticipated(driver.braking_m_s2)
        line, release = route.stop_line_m - actor.overhang_m[0], tick
        while True:
            held = np.full(release - tick, line - driver.setback_m)
            trajectory = drive(driver, limit, tick, span, _nearest([held, *leaders]))
            crossing = trajectory.tick_beyond(line)
            if (green_s := self.next_green_s(route, crossing * TICK_S)) > crossing * TICK_S:
                release = math.ceil((green_s + driver.reaction_s) / TICK_S)
                continue
            reservation = _reservation(actor, trajectory)
            if (met := collision(reservation, reservations)) is None:
                return trajectory, reservation
            if met < max(release, crossing - _HOLD_TICKS):
                # The collision is on the approach, as with a wrong-way driver, so waiting would not help.
                return None
            release = max(release + _HOLD_TICKS, crossing - _HOLD_TICKS)

    def _leaders(self, actor: Actor, driver: Driver, tick: int, entry_m: float) -> list[Floats] | None:
        """Where each one ahead could stop, per tick and a reaction time late. None if one is in the way."""
        route, stops = actor.route, []
        for leader in self._last.values():
            if leader.route.entry != route.entry or leader.trajectory is None:
                continue
            first, distance, speed = leader.trajectory
            seen = tick - round(driver.reaction_s / TICK_S) - first
            tail = distance[seen:] - leader.overhang_m[1] - leader.route.stop_line_m
            if leader.route is not route:
                tail = tail[tail < _FORK_M]
            behind = tail + route.stop_line_m - driver.gap_m - actor.overhang_m[0]
            if seen < 0 or (behind[:1] < entry_m).any():
                return None
            stops.append(behind + speed[seen:][: len(behind)] ** 2 / (2 * MAX_BRAKING_M_S2))
        return stops


def _nearest(obstacles: Sequence[Floats]) -> Floats:
    nearest = np.full(max(map(len, obstacles)), np.inf)
    for points in obstacles:
        nearest[: len(points)] = np.minimum(nearest[: len(points)], points)
    return nearest


def _reservation(actor: Actor, trajectory: Trajectory) -> Reservation:
    poses = replace(actor, trajectory=trajectory).poses(trajectory.times)
    standing = (0.1, 0.05) if actor.route.on_foot else (0.5, 0.2)
    room = standing + np.outer(trajectory.speed_m_s, (_HEADWAY_S, 0))
    return Reservation(trajectory.tick, poses, actor.half_sizes[:, None] + room)
