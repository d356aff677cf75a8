"""A gamma renewal process of arrivals, each admitted by reservation.

Each road user books its whole path before it comes into view, and sets off only when that path is clear
of all earlier reservations. So nobody collides, and the traffic depends on no frame rate.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.actor import LONG_KINDS, Actor, Body
from streamscene.sources.synthetic.figures import contrasting_palette, palette
from streamscene.sources.synthetic.following import TICK_S
from streamscene.sources.synthetic.reservations import MAX_WAIT_TICKS, WAIT_TICKS, Reservation, collision
from streamscene.sources.synthetic.roads import DETOUR, WRONG_WAY, Route, routes
from streamscene.sources.synthetic.signals import APPROACH_TICKS, Signal

_SPEED_M_S = {
    "car": 8.5,
    "estate": 8.5,
    "van": 8.0,
    "bus": 7.2,
    "person": 1.55,
    "box-lorry": 7.6,
    "articulated-lorry": 7.2,
    "car-with-trailer": 7.8,
}


class ArrivalConfig(NamedTuple):
    per_minute: float
    detour_s: tuple[float, float] | None
    wrong_way_s: float | None
    wrong_way_every_s: float
    signal_cycle_s: float | None = None
    long_share: float = 0.0


def actors(seed: int, timetable: ArrivalConfig) -> Iterator[Actor]:
    """All road users, without end, in the order in which they set off."""
    # Each option has a generator of its own, so that it leaves the other draws as they are.
    rng, long_rng, driver_rng = (np.random.default_rng([seed, stream]) for stream in (0, 4, 5))
    signal = None if timetable.signal_cycle_s is None else Signal(timetable.signal_cycle_s, driver_rng)
    reserved: list[Reservation] = []
    waiting: list[tuple[float, int, Actor]] = []
    requests = heapq.merge(_ordinary(seed, timetable), _wrong_way(timetable))
    for number, (time, name) in enumerate(requests):
        while waiting and waiting[0][0] <= time:
            yield heapq.heappop(waiting)[2]
        actor, tick = _draw_actor(routes()[name], rng), math.ceil(time / TICK_S)
        if name != WRONG_WAY and not actor.route.on_foot and long_rng.random() < timetable.long_share:
            actor = _as_long_vehicle(actor, long_rng)
        earliest = tick - APPROACH_TICKS if signal else tick
        reserved = [reservation for reservation in reserved if reservation.end_tick > earliest]
        book = signal.book if signal and name != WRONG_WAY else _book_without_stopping
        if reservation := book(actor, tick, reserved):
            reserved.append(reservation)
            heapq.heappush(waiting, (actor.start_s, number, actor))


def _ordinary(seed: int, timetable: ArrivalConfig) -> Iterator[tuple[float, str]]:
    rng = np.random.default_rng([seed, 1])
    opens, closes = timetable.detour_s or (0.0, 0.0)
    names, shares = zip(*((route.name, route.share) for route in routes().values()), strict=True)
    time, total = 0.0, sum(shares)
    yield time, "westbound"
    while True:
        # Gaps more even than a Poisson process's leave no long lull.
        time += rng.gamma(3, 20 / (timetable.per_minute * total))
        name = names[rng.choice(len(names), p=np.divide(shares, total))]
        if name != DETOUR or opens <= time < closes:
            yield time, name


def _wrong_way(timetable: ArrivalConfig) -> Iterator[tuple[float, str]]:
    if timetable.wrong_way_s is not None:
        for time in count(timetable.wrong_way_s, timetable.wrong_way_every_s):
            yield time, WRONG_WAY


def _draw_actor(route: Route, rng: np.random.Generator) -> Actor:
    kind = list(route.kinds)[rng.choice(len(route.kinds), p=list(route.kinds.values()))]
    speed, aside, scale = rng.uniform([0.88, -0.15, 0.94], [1.12, 0.15, 1.05]).tolist()
    return Actor(route, kind, _SPEED_M_S[kind] * speed, aside, scale, (Body(kind, palette(rng)),))


def _as_long_vehicle(actor: Actor, rng: np.random.Generator) -> Actor:
    # The corners are too tight for an articulated lorry.
    kinds = [kind for kind in LONG_KINDS if kind != "articulated-lorry" or not actor.route.turns]
    kind, colours = kinds[rng.integers(len(kinds))], actor.bodies[0].palette
    other = contrasting_palette(colours, rng)
    bodies = {
        "box-lorry": (Body("box-lorry", colours),),
        "articulated-lorry": (Body("cab", colours), Body("semi-trailer", other)),
        "car-with-trailer": (
            Body(("car", "estate")[rng.integers(2)], colours),
            Body(("open-trailer", "caravan")[rng.integers(2)], other),
        ),
    }
    speed = actor.speed_m_s * _SPEED_M_S[kind] / _SPEED_M_S[actor.kind]
    return replace(actor, kind=kind, speed_m_s=speed, bodies=bodies[kind])


def _book_without_stopping(actor: Actor, earliest: int, reserved: list[Reservation]) -> Reservation | None:
    """Give the actor the first start from which its path is clear, or return None if it finds none."""
    poses = actor.poses(np.arange(0, actor.end_s + TICK_S, TICK_S))
    room = np.full((poses.shape[1], 2), (0.5, 0.05) if actor.route.on_foot else (2.5, 0.2))
    half_sizes = actor.half_sizes[:, None] + room
    for tick in count(earliest, WAIT_TICKS):
        if tick > earliest + MAX_WAIT_TICKS and actor.route.name != WRONG_WAY:
            break
        if collision(reservation := Reservation(tick, poses, half_sizes), reserved) is None:
            actor.start_s = tick * TICK_S
            return reservation
    return None
