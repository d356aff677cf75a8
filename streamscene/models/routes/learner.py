"""The route learner: online clustering of finished tracks into routes, and a count of each track on one.

Its work is spread over the calls of `update`, so that no frame is slow.
"""

import math
from collections import deque
from typing import Any

from streamscene.geometry.routes import Passage, Passages, Routes
from streamscene.models.routes.cache import RouteCache
from streamscene.models.routes.counting import RouteCounter
from streamscene.models.routes.paths import SIZE, is_informative, path_length
from streamscene.models.routes.registry import Route, RouteRegistry
from streamscene.models.routes.view_check import ViewChangeCheck

Size = tuple[int, int]

MIN_PHASE_PATHS = 5
BACKLOG_FRAMES = 8
"""Each frame does one piece of work, or as many as would clear a backlog in so many frames."""
MAX_DEFERRED_MOVES = 32
MAX_ASPECT_CHANGE = 0.02
MAX_HELD = 2_000


class Listener:
    """Observer of a `RouteLearner`. Override what you need."""

    def born(self, route: Route, size: Size, drawing: dict[str, Any]) -> None: ...
    def died(self, route: Route, reason: str, merged_into: Route | None = None) -> None: ...
    def edited(self, route: Route) -> None: ...
    def passed(self, passage: Passage, route: Route | None, counted: bool, trusted: bool = True) -> None: ...
    def phase_ended(self, number: int, start: float, end: float, registry: RouteRegistry) -> None: ...
    def changed(self) -> None:
        """`RouteLearner.field` differs by more than counts and drift."""


class RouteLearner:
    """Call `update` each frame, `flush` at a break and `close` at the end. A matcher takes `routes`."""

    def __init__(
        self,
        phase_s: float = 60.0,
        wait_s: float = 300.0,
        min_idle_s: float = 180.0,
        listener: Listener | None = None,
    ) -> None:
        self._phase_s, self._wait_s, self._min_idle_s = phase_s, wait_s, min_idle_s
        self._listener = listener or Listener()
        self._passages = Passages()
        self._held: deque[Passage] = deque()
        """Those of a camera that is turned away. They count only if it stays on that view."""
        self._time, self._size = 0.0, (4, 3)
        self.phase, self._phase_paths = 1, 0
        self._phase_start: float | None = None
        self._begin(self._size, epoch=0, next_id=1)

    @property
    def routes(self) -> Routes:
        return self._cache.routes

    def update(
        self,
        time: float,
        size: Size,
        passages: Passages,
        new_view: bool = False,
        view_start: float = -math.inf,
    ) -> None:
        """Take passages from the queue. `size` is the picture's, in pixels.

        Of a camera that is turned away, `view_start` is when the present view began, if that has just become
        known. `new_view` says that this view is now the home view.
        """
        self._time, self._passages = time, passages
        if self._phase_start is None:
            self._phase_start = time
        if size != self._size:
            self.resize(size)
        if new_view:
            self._adopt_view()
        elif self._held:
            self._discard_held(view_start if passages.away else math.inf)
        self._work()
        if time - self._phase_start >= self._phase_s and self._phase_paths >= MIN_PHASE_PATHS:
            self._end_phase(self._phase_start)

    def flush(self) -> None:
        """Do all deferred work, so that every finished track passes."""
        self._observe(len(self._passages.finished))
        self._run_moves(len(self._moves))
        self._pass_resolved(math.inf)
        self._discard_held(math.inf)

    def close(self) -> None:
        self.flush()
        if self._phase_start is not None:
            self._end_phase(self._phase_start)
            self.rebuild()
            self._listener.changed()

    def rebuild(self) -> None:
        """Bring all of `routes` up to date with `registry`."""
        self._cache.rebuild(self.registry.living)

    def apply_edit(self, route: Route) -> None:
        """After a change to its name, or to whether it is forbidden."""
        self._synchronise()
        self._listener.edited(route)
        self._cache.rebuild()
        self._listener.changed()

    def relearn(self) -> None:
        self.flush()
        self._forget(self._size)

    def clear(self) -> None:
        """Forget the routes, and tell the listener nothing."""
        self._begin(self._shape, self._cache.epoch + 1, self.registry.next_id)

    def resize(self, size: Size) -> None:
        if not (self._same_shape(size) and self._same_shape(self._size)):
            self.check_view(size)
        if self.registry.routes:
            self._listener.changed()
        self._size = size

    def check_view(self, size: Size | None = None) -> None:
        """The view may have changed, or may be back in a moment. The next tracks decide."""
        self.flush()
        if routes := self.registry.routes.values():
            self._set_check(ViewChangeCheck(lenient=any(route.name or route.forbidden for route in routes)))
        else:
            self._forget(size or self._size)

    def field(self) -> dict[str, Any]:
        """The living routes in pixels, ready to draw."""
        flows = [
            {
                "id": route.id,
                "name": route.name,
                "forbidden": route.forbidden,
                "share": round(self.registry.share(route), 3),
                "count": route.count,
                "source": route.source,
                **self._cache.drawing(route, self._size),
            }
            for route in self._cache.rasters
            if route.alive
        ]
        grid = self._cache.grid
        return {"size": list(self._size), "grid": [grid.columns, grid.rows], "flows": flows}

    def unpassed(self) -> list[int]:
        """The tracks that have begun, and that the listener has yet to be told of."""
        queued = *self._passages.finished, *self._held, *(each.passage for each in self._counter.waiting)
        return [*(each.track for each in queued if each.track is not None), *self._passages.open]

    def state_dict(self) -> dict[str, Any]:
        return {
            "size": list(self._size),
            "shape": list(self._shape),
            "counters": [self.phase, self._cache.epoch, self.registry.next_id],
            "register": self.registry.state_dict(),
            "probation": self._check and self._check.state_dict(),
            "away": self._passages.away,
        }

    def load_state(self, saved: dict[str, Any]) -> None:
        self._size, (self.phase, epoch, next_id) = tuple(saved["size"]), saved["counters"]
        self._begin(tuple(saved["shape"]), epoch, next_id)
        self.registry.load_state(saved["register"])
        check = saved["probation"]
        self._set_check(
            check and ViewChangeCheck(check["paths"], check["score"], check.get("patient", False))
        )

    def _begin(self, shape: Size, epoch: int, next_id: int) -> None:
        scale, self._shape = math.hypot(*shape), shape
        self.registry = RouteRegistry(shape[0] / scale, shape[1] / scale, next_id)
        self._counter = RouteCounter(self.registry, self._wait_s, self._min_idle_s)
        self._moves = self.registry.clusterer.pending_moves
        self._cache, self._stale = RouteCache(self.registry, epoch), False
        self._check: ViewChangeCheck | None = None

    def _forget(self, shape: Size) -> None:
        routes = sorted(self.registry.routes.values(), key=lambda route: route.id)
        for route in routes:
            self._listener.died(route, "relearn")
            self._listener.changed()
        self._begin(shape, self._cache.epoch + bool(routes), self.registry.next_id)

    def _same_shape(self, size: Size) -> bool:
        """Such a picture is taken to be the same view. Another may be cropped or stretched."""
        return abs(math.log(size[0] / size[1] * self._shape[1] / self._shape[0])) <= MAX_ASPECT_CHANGE

    def _adopt_view(self) -> None:
        finished = self._passages.finished
        held, self._held = [*self._held, *(each for each in finished if each.away)], deque()
        finished[:] = [each for each in finished if not each.away]
        self.check_view()
        finished += [each._replace(away=False) for each in held]

    def _discard_held(self, ended_before: float) -> None:
        while self._held and (len(self._held) > MAX_HELD or (self._held[0].end or 0) < ended_before):
            self._listener.passed(self._held.popleft(), None, counted=False)

    def _set_check(self, check: ViewChangeCheck | None) -> None:
        self._check, self._cache.trusted = check, check is None
        self._cache.rebuild()

    def _check_passage(self, check: ViewChangeCheck, passage: Passage) -> None:
        path = passage.path
        route = check.match(self.registry, path, bool(passage.against)) if is_informative(path) else None
        if passage.track is not None:
            self._pass(passage, route)
        if check.decided:
            self._set_check(None)
            if not (check.passed and self._same_shape(self._size)):
                self._forget(self._size)
                for path in check.paths:
                    self._counter.learn(path)

    def _work(self) -> None:
        if finished := self._passages.finished:
            self._observe(1 + len(finished) // BACKLOG_FRAMES)
        elif self._stale:
            self._stale = self._cache.refresh_one()
        elif self._moves:
            self._run_moves(1)
        if len(self._moves) > MAX_DEFERRED_MOVES:
            self._run_moves(len(self._moves) // BACKLOG_FRAMES)
            self._cache.refresh_one()
        if (waiting := self._counter.waiting) and waiting[0].until <= self._time:
            self._pass_resolved(self._time)

    def _observe(self, count: int) -> None:
        batch, self._passages.finished[:count] = self._passages.finished[:count], []
        for passage in batch:
            if passage.filtered:
                self._listener.passed(passage, None, counted=False)
            elif passage.away:
                self._held.append(passage)
                self._discard_held(-math.inf)
            elif self._check:
                self._check_passage(self._check, passage)
            elif passage.track is None:
                self._counter.observe_dense(passage.path, self._time)
            elif not self._counter.observe_track(passage, self._time):
                self._pass(passage, None)
            self._synchronise("pixels" if passage.track is None else "tracks")
        self._phase_paths, self._stale = self._phase_paths + count, True
        self._pass_resolved(self._time)

    def _run_moves(self, count: int) -> None:
        for _ in range(count):
            if self._moves.popleft()():
                self._stale = True
                self._synchronise()
                self._pass_resolved(self._time)

    def _synchronise(self, source: str = "tracks") -> None:
        if changes := self.registry.synchronise(source):
            self._cache.rebuild({change.merged_into or change.route for change in changes})
            self._listener.changed()
            for what, route, merged_into in changes:
                if what == "born":
                    self._listener.born(route, self._size, self._cache.drawing(route, self._size))
                elif what != "two-way":
                    self._listener.died(route, what, merged_into)

    def _pass_resolved(self, time: float) -> None:
        for passage, route in self._counter.take_resolved(time):
            self._pass(passage, route)

    def _pass(self, passage: Passage, taken: Route | None) -> None:
        """Count a track on the route that it took, unless it is a fragment."""
        path, length = passage.path, path_length(passage.path)
        route = self._counter.count(taken, length)
        # The ids in a table of tracks, whose boxes have no size, are trusted.
        fragment = not route and bool(path[:, SIZE:].any()) and self._counter.is_fragment(taken, length)
        self._listener.passed(passage, route, is_informative(path) and not fragment, self._check is None)
        if route:
            self._cache.count_path(route)

    def _end_phase(self, start: float) -> None:
        self._listener.phase_ended(self.phase, start, self._time, self.registry)
        self.phase, self._phase_start, self._phase_paths = self.phase + 1, self._time, 0
        self.registry.clusterer.advance()
        self._synchronise()
