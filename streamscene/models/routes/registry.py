"""The route registry: which atoms of the mixture are routes, and each one's id, name, count and lifecycle."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

import numpy as np

from streamscene.models.ddp.mixture import Atom, Member
from streamscene.models.jit import Float1, Float2
from streamscene.models.routes.clustering import MIN_PATHS, RouteClusterer
from streamscene.models.routes.table import MAX_ROUTES

MIN_SHARE = 0.01
MAX_CLOSED = 24
MAX_MERGED_IDS = 1000
USE_MEMORY = 20.0
CLOSED_NATS = 9.0
QUIET_RATIO = 3.0
"""Traffic this many times thinner than usual says less and less about which routes are open."""
RECENT_TRACKS, USUAL_TRACKS = 5, 1000


@dataclass(eq=False, slots=True)
class Route:
    """Checkpoints hold these fields by name."""

    atom: Atom
    id: int
    source: str
    name: str | None = None
    forbidden: bool = False
    count: int = 0
    alive: bool = True
    """A closed route is kept, and reopens with the same id when it is used again."""
    uses: float = 0.0
    """Its recent paths; while it is closed, those since it closed."""
    span: float = 1.0
    """The traffic among which they came."""
    missed: float = 0.0
    """The traffic since the last of them."""
    used_at: float = 0.0
    """In stream time."""
    counterflow: Atom | None = None
    """The route that has come to run against it. While that one lives, there is no wrong way here."""


class RouteChange(NamedTuple):
    what: Literal["born", "closed", "merged", "two-way"]
    route: Route
    merged_into: Route | None = None


class RouteRegistry:
    def __init__(self, width: float, height: float, next_id: int = 1) -> None:
        """The picture's size, in units of its diagonal."""
        self.clusterer = RouteClusterer(width, height, self)
        self.routes: dict[Atom, Route] = {}
        self.next_id = next_id
        self.uncounted: set[Member] = set()
        """The paths whose tracks still wait to be counted."""
        self._merged_ids: dict[int, int] = {}
        self._changes: list[RouteChange] = []
        self._time, self._tracks = 0.0, 0
        self._recent_gap = self._usual_gap = 0.0
        """Running means of the log of the time between tracks."""

    @property
    def living(self) -> list[Route]:
        return sorted((route for route in self.routes.values() if route.alive), key=lambda route: route.id)

    @property
    def known(self) -> list[Route]:
        """The living routes, then the closed ones, best first."""
        closed = (route for route in self.routes.values() if not route.alive and route.atom.row)
        return self.living + sorted(closed, key=self._priority, reverse=True)

    @property
    def full(self) -> bool:
        return len(self.living) >= MAX_ROUTES

    def find(self, key: int | str | None) -> Route | None:
        """By name or by id, also the id of a route that was merged into it."""
        while isinstance(key, int) and key in self._merged_ids:
            key = self._merged_ids[key]
        return next((route for route in self.routes.values() if key and key in (route.id, route.name)), None)

    def living_route(self, atom: Atom | None) -> Route | None:
        route = self.routes.get(atom) if atom else None
        return route if route and route.alive else None

    def statistics(self, route: Route) -> Float1:
        return np.asarray(self.clusterer.mixture.statistics[route.atom.row])

    def merge(self, route: Route, into: Route) -> None:
        self.clusterer.mixture.merge(route.atom, into.atom)

    def seed(self, path: Float2, route_id: int, source: str) -> None:
        """Add a route of which only the centreline is known."""
        self.add(self.clusterer.seed(path, MIN_PATHS), route_id, source)

    def share(self, route: Route) -> float:
        return len(route.atom.members) / max(len(self.clusterer.mixture.members), 1)

    def traffic_weight(self, gap_s: float) -> float:
        """A track has come, so long after the last. Returns how much it tells of which routes are open."""
        self._tracks += 1
        gap = math.log(gap_s + 1.0)
        self._recent_gap += (gap - self._recent_gap) / min(self._tracks, RECENT_TRACKS)
        self._usual_gap += (gap - self._usual_gap) / min(self._tracks, USUAL_TRACKS)
        return min(QUIET_RATIO * math.exp(self._usual_gap - max(self._recent_gap, gap)), 1.0) ** 2

    def count_absence(self, routes: list[Route], traffic: float, time: float, min_idle_s: float) -> None:
        """Count traffic against these routes, and close those that should have been used by now."""
        self._time = time
        for route in routes:
            route.missed += traffic
            # The chance of so long a gap, with the rate of use integrated out under its Gamma posterior.
            unlikely = route.uses * math.log1p(route.missed / route.span) > CLOSED_NATS
            if unlikely and time - route.used_at > min_idle_s and not route.forbidden:
                self.close(route)

    def count_use(self, atom: Atom) -> None:
        if route := self.routes.get(atom):
            kept = 1 - 1 / USE_MEMORY if route.alive else 1.0
            route.uses, route.span = kept * route.uses + 1, kept * route.span + max(route.missed, 1.0)
            route.missed, route.used_at = 0.0, self._time

    def synchronise(self, source: str = "tracks") -> list[RouteChange]:
        """Bring the routes in line with the atoms, and say all that has changed since the last call."""
        mixture = self.clusterer.mixture
        changes = self.take_changes()
        enough = max(MIN_PATHS, MIN_SHARE * len(mixture.members))
        for atom in mixture.atoms.values():
            route = self.routes.get(atom)
            if route is None and atom.size >= enough and not self.full:
                self.add(atom, self.next_id, source)
            elif route and not route.alive and route.uses >= MIN_PATHS and not self.full:
                self.open(route)
        return changes + self.take_changes()

    def take_changes(self) -> list[RouteChange]:
        """Like `synchronise`, but no route is born."""
        for atom in [atom for atom in self.routes if not atom.row]:
            self._retire(self.routes.pop(atom))
        changes, self._changes = self._changes, []
        return changes

    def add(self, atom: Atom, route_id: int, source: str) -> Route:
        route = self.routes[atom] = Route(atom, route_id, source)
        self.next_id = max(self.next_id, route_id + 1)
        self.open(route)
        return route

    def open(self, route: Route) -> None:
        self._measure_use(route, MIN_PATHS if not route.alive else USE_MEMORY)
        route.alive, route.used_at = True, self._time
        self._changes.append(RouteChange("born", route))

    def close(self, route: Route) -> None:
        route.alive, route.uses = False, 0.0
        self._changes.append(RouteChange("closed", route))

    def allow_counterflow(self, route: Route, counterflow: Atom) -> None:
        route.counterflow = counterflow
        self._changes.append(RouteChange("two-way", route))

    def one_way(self, route: Route) -> bool:
        """A forbidden counterflow does not make the traffic that it runs against wrong."""
        opposes = route.forbidden and any(each.counterflow is route.atom for each in self.routes.values())
        return not (opposes or self.living_route(route.counterflow))

    def protects(self, atom: Atom) -> bool:
        route = self.routes.get(atom)
        if route and not route.alive:
            closed = sorted((each for each in self.routes.values() if not each.alive), key=self._priority)
            return route in closed[-MAX_CLOSED:]
        return route is not None

    def merge_priority(self, atom: Atom) -> tuple[float, ...]:
        return self._priority(self.routes[atom]) if atom in self.routes else (-1, atom.size)

    def may_merge(self, one: Atom, other: Atom) -> bool:
        """Not where an operator has told the two apart."""
        a, b = self.routes.get(one), self.routes.get(other)
        return not (a and b and (a.forbidden != b.forbidden or (a.name and b.name)))

    def on_split(self, parent: Atom, child: Atom) -> None:
        """The id goes with the side whose tracks were counted under it."""
        if route := self.living_route(parent):
            in_child, in_parent = (len(atom.members.keys() - self.uncounted) for atom in (child, parent))
            if in_child > parent.mass + in_parent:
                route.atom, child = child, parent
                self.routes[route.atom] = self.routes.pop(parent)
            self._measure_use(route, USE_MEMORY)
            if route.forbidden and not self.full:
                self.add(child, self.next_id, route.source).forbidden = True

    def state_dict(self) -> dict[str, Any]:
        routes = [
            {field.name: getattr(route, field.name) for field in fields(Route)}
            | {"atom": route.atom.row, "counterflow": route.counterflow and route.counterflow.row}
            for route in self.routes.values()
        ]
        return {
            "learner": self.clusterer.state_dict(),
            "flows": routes,
            "heirs": [list(pair) for pair in self._merged_ids.items()],
            "traffic": [self._tracks, self._recent_gap, self._usual_gap],
        }

    def load_state(self, saved: dict[str, Any]) -> None:
        atoms = self.clusterer.load_state(saved["learner"])
        for route in saved["flows"]:
            atom = atoms[route["atom"]]
            links = {"atom": atom, "counterflow": atoms.get(route["counterflow"]), "used_at": 0.0}
            self.routes[atom] = Route(**route | links)
        self._merged_ids = dict(saved["heirs"])
        self._tracks, self._recent_gap, self._usual_gap = saved["traffic"]

    @staticmethod
    def _priority(route: Route) -> tuple[float, ...]:
        return route.name is not None, route.count, -route.id

    def _measure_use(self, route: Route, max_uses: float) -> None:
        members = reversed(self.clusterer.mixture.members)
        ages = [age for age, member in enumerate(members, 1) if member.atom is route.atom][: int(max_uses)]
        usage = (len(ages), ages[-1], ages[0] - 1) if ages else (1, USE_MEMORY, 0)
        route.uses, route.span, route.missed = usage

    def _retire(self, route: Route) -> None:
        """Its atom is gone: merge it into the route that took the atom's members, or else close it."""
        target = self.routes.get(route.atom.merged_into) if route.atom.merged_into else None
        if target is None:
            if route.alive:
                self.close(route)
            return
        if route.alive and not target.alive:
            self.open(target)
        target.name, target.count = target.name or route.name, target.count + route.count
        if route.alive:
            target.missed = min(target.missed, route.missed)
            target.used_at = max(target.used_at, route.used_at)
        self._merged_ids[route.id] = target.id
        if len(self._merged_ids) > MAX_MERGED_IDS:
            del self._merged_ids[next(iter(self._merged_ids))]
        self._changes.append(RouteChange("merged", route, target))
