"""A sequential test, by a score between two bounds, of whether the routes hold after a change of view."""

from dataclasses import dataclass, field
from typing import Any

from streamscene.models.jit import Float2
from streamscene.models.routes.registry import Route, RouteRegistry

INLIER, OUTLIER, OPPOSED = 1, -1, -2
"""What a path adds to the score. A view shifted by one lane still fits in places, but has traffic opposed."""
PASS_SCORE, FAIL_SCORE, MAX_TRIALS = 6, -8, 40
MAX_OUTSIDE = 0.4
"""The share of an inlier that may run outside its route."""


@dataclass(slots=True)
class ViewChangeCheck:
    """A blackout looks just like a camera that was turned, so the traffic that follows has to decide."""

    paths: list[Float2] = field(default_factory=list)
    score: int = 0
    lenient: bool = False
    """Whether only MAX_TRIALS paths can fail it, because an operator's names and marks are at stake."""

    def state_dict(self) -> dict[str, Any]:
        return {"paths": list(self.paths), "score": self.score, "patient": self.lenient}

    @property
    def decided(self) -> bool:
        return not FAIL_SCORE < self.score < PASS_SCORE or len(self.paths) >= MAX_TRIALS

    @property
    def passed(self) -> bool:
        return self.score >= 0

    def match(self, registry: RouteRegistry, path: Float2, wrong_way: bool) -> Route | None:
        """The known route that a path follows, if any. Nothing is learned from it."""
        self.paths.append(path)
        mixture, family = registry.clusterer.mixture, registry.clusterer.family
        datum = family.datum(path)
        route = next(filter(None, map(registry.routes.get, mixture.ranking(datum))), None)
        if wrong_way or not route or family.outside_share(registry.statistics(route), datum, 0) > MAX_OUTSIDE:
            self.score += OPPOSED if wrong_way else OUTLIER
            self.score = max(self.score, FAIL_SCORE + self.lenient)
            return None
        self.score += INLIER
        return route
