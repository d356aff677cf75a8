"""Counting finished tracks per route, with each count deferred until the track's cluster is stable."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from streamscene.geometry.routes import Passage
from streamscene.models.ddp.mixture import Atom, Member
from streamscene.models.jit import Float2
from streamscene.models.routes.family import mean_length
from streamscene.models.routes.paths import is_informative
from streamscene.models.routes.registry import Route, RouteRegistry

MIN_COVERAGE = 0.5
"""A track counts on a route if it went this much of the usual way, so a broken track counts at most once."""
MAX_OUTSIDE_SHARE = 0.25
MAX_WAITING = 64
RARE, COMMON = 0.05, 0.25
"""The share of a route's traffic that goes against it, if it is one-way and if it is two-way."""
TWO_WAY_NATS = 12.0
MAX_HELD = 16


class ContraflowTest:
    """A sequential probability ratio test of whether a route now runs both ways.

    It holds the paths that went against the route, so that they are learned from only if they become common.
    """

    def __init__(self) -> None:
        self._evidence = 0.0
        self._held: deque[Float2] = deque(maxlen=MAX_HELD)

    def along(self) -> None:
        self._evidence += math.log((1 - COMMON) / (1 - RARE))
        if self._evidence <= 0:
            self._release()

    def against(self, path: Float2) -> list[Float2]:
        """Returns the paths that may now be learned from."""
        self._held.append(path)
        self._evidence += math.log(COMMON / RARE)
        return self._release() if self._evidence >= TWO_WAY_NATS else []

    def _release(self) -> list[Float2]:
        paths, self._evidence = list(self._held), 0.0
        self._held.clear()
        return paths


@dataclass(slots=True)
class PendingCount:
    passage: Passage
    member: Member
    until: float
    outlier_in: tuple[Atom, float] | None = None
    """Its atom, and that atom's size, when it last was an outlier there."""


class RouteCounter:
    """The first tracks on a route end before it is born, or before it is split from the one it forks off.

    They wait a while, so that they count on it too.
    """

    def __init__(self, registry: RouteRegistry, wait_s: float, min_idle_s: float) -> None:
        self.registry = registry
        self.waiting: deque[PendingCount] = deque()
        self._wait_s, self._min_idle_s = wait_s, min_idle_s
        self._contraflows: dict[Route, ContraflowTest] = defaultdict(ContraflowTest)
        self._last_time: float | None = None

    def observe_track(self, passage: Passage, time: float) -> bool:
        """Learn from a track. If true, it will come out of `take_resolved`; if not, it has no route."""
        path = passage.path
        if not is_informative(path):
            return False
        registry = self.registry
        traffic = registry.traffic_weight(0.0 if self._last_time is None else time - self._last_time)
        registry.count_absence(registry.living, traffic, time, self._min_idle_s)
        self._last_time = time
        if opposed := registry.find(passage.against):
            for gone in [route for route in self._contraflows if not route.atom.row]:
                del self._contraflows[gone]
            released = [self.learn(held) for held in self._contraflows[opposed].against(path)]
            if atoms := [member.atom for member in released if member.atom]:
                registry.allow_counterflow(opposed, max(atoms, key=atoms.count))
            return False
        member = self.learn(path)
        if (route := registry.living_route(member.atom)) in self._contraflows:
            self._contraflows[route].along()
        registry.uncounted.add(member)
        self.waiting.append(PendingCount(passage, member, time + self._wait_s))
        return True

    def observe_dense(self, strokes: Float2, time: float) -> None:
        """Learn from motion that only the pixels show. It says nothing about which other routes are open."""
        dense = [route for route in self.registry.living if route.source == "pixels"]
        self.registry.count_absence(dense, 1.0, time, self._min_idle_s)
        self.learn(strokes)

    def learn(self, path: Float2) -> Member:
        member = self.registry.clusterer.observe(path)
        assert member.atom
        self.registry.count_use(member.atom)
        return member

    def take_resolved(self, time: float) -> list[tuple[Passage, Route | None]]:
        """The tracks whose route is known by now, or that can wait no longer, each with its route."""
        resolved = []
        for _ in range(len(self.waiting)):
            waiting = self.waiting.popleft()
            if time < waiting.until and len(self.waiting) < MAX_WAITING and self._is_unresolved(waiting):
                self.waiting.append(waiting)
                continue
            self.registry.uncounted.remove(waiting.member)
            resolved.append((waiting.passage, self._route_of(waiting.member)))
        return resolved

    def count(self, route: Route | None, length: float) -> Route | None:
        """Count a track of this length on a route, and return the route, if it went far enough."""
        if not (route and route.alive) or self.is_fragment(route, length):
            return None
        route.count += 1
        return route

    def is_fragment(self, route: Route | None, length: float) -> bool:
        """Whether a track is short for its route or, with no route, for the shortest one."""
        candidates = [route] if route else [each for each in self.registry.living if each.source == "tracks"]
        lengths = [mean_length(self.registry.statistics(each)) for each in candidates]
        return length <= MIN_COVERAGE * min(lengths, default=0.0)

    def _is_unresolved(self, waiting: PendingCount) -> bool:
        atom, clusterer = waiting.member.atom, self.registry.clusterer
        if not (atom and self.registry.living_route(atom)):
            return atom is not None
        if waiting.outlier_in != (atom, atom.size):
            waiting.outlier_in = atom, atom.size
            statistics = clusterer.mixture.statistics[atom.row]
            return clusterer.family.outside_share(statistics, waiting.member.datum, 1) > MAX_OUTSIDE_SHARE
        return True

    def _route_of(self, member: Member) -> Route | None:
        living, ranking = self.registry.living_route, self.registry.clusterer.mixture.ranking
        return living(member.atom) or next(filter(None, map(living, ranking(member.datum))), None)
