"""The junction's plan, and the routes through it. Traffic keeps to the right."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.view import FULL_SIZE, Floats, Projection

KERB_M = 3.7
"""From a road's middle line to its edge."""
PAVEMENT_M = 7.6
"""From a road's middle line to the back of its pavement."""
CROSSING_M = (5.2, 7.6)
"""From the junction's middle to the two edges of a zebra crossing."""
STOP_LINE_M = 9.0
"""From the junction's middle to the edge of a stop line that traffic meets first."""

_LANE = 1.7
_FAR = 120.0
_STEP_M = 0.25
_RUN_UP_M = 7.0
_WALKERS_WAIT_M = KERB_M + 0.2

DETOUR = "north-to-west"
WRONG_WAY = "wrong-way"


class Route(NamedTuple):
    name: str
    share: float
    """Of all ordinary traffic, while the detour is closed."""
    kinds: dict[str, float]
    """What takes this route, and how often."""
    entry: tuple[float, float]
    """A point far up its lane, shared by the routes that queue together."""
    distance_m: Floats
    """(k,): to each point."""
    effort_m: Floats
    """(k,): the distance to each point, with slow stretches counted longer. Time is effort over speed."""
    poses: Floats
    """(3, k): x, y and heading."""

    @property
    def on_foot(self) -> bool:
        return "person" in self.kinds

    @property
    def from_east_or_west(self) -> bool:
        return abs(self.entry[0]) > abs(self.entry[1])

    @property
    def turns(self) -> bool:
        return bool(abs(self.poses[2, -1] - self.poses[2, 0]) > 1)

    @property
    def slowness(self) -> Floats:
        """(k,): effort per metre, which is 1 on a straight."""
        return np.asarray(np.gradient(self.effort_m, self.distance_m))

    @property
    def stop_line_m(self) -> float:
        """The distance to where its users wait at red. For walkers that is the kerb."""
        to_middle = abs(float(self.poses[0 if self.from_east_or_west else 1, 0]))
        return to_middle - (_WALKERS_WAIT_M if self.on_foot else STOP_LINE_M)

    def effort_at(self, distance_m: Floats) -> Floats:
        return np.interp(distance_m, self.distance_m, self.effort_m) + _excess(distance_m, self.distance_m)

    def distance_at(self, effort_m: Floats) -> Floats:
        return np.interp(effort_m, self.effort_m, self.distance_m) + _excess(effort_m, self.effort_m)

    def poses_at(self, effort_m: Floats, aside_m: float) -> tuple[Floats, Floats, Floats]:
        """x, y and heading, some way to the left of the route. Beyond its ends it goes straight on."""
        x, y, heading = (np.interp(effort_m, self.effort_m, row) for row in self.poses)
        beyond, cos, sin = _excess(effort_m, self.effort_m), np.cos(heading), np.sin(heading)
        return x - aside_m * sin + beyond * cos, y + aside_m * cos + beyond * sin, heading


def _excess(values: Floats, marks: Floats) -> Floats:
    """How far each value lies before the first mark (negative) or after the last."""
    return np.asarray(values - np.clip(values, marks[0], marks[-1]))


@cache
def routes() -> dict[str, Route]:
    main = {"car": 0.5, "estate": 0.27, "van": 0.15, "bus": 0.08}
    side = {"car": 0.55, "estate": 0.3, "van": 0.15}
    foot = {"person": 1.0}
    a, far = _LANE, _FAR
    plans = [
        ("eastbound", 0.2, main, [(-far, -a), (far, -a)]),
        ("westbound", 0.2, main, [(far, a), (-far, a)]),
        ("northbound", 0.14, side, [(a, -far), (a, far)]),
        ("southbound", 0.14, side, [(-a, far), (-a, -far)]),
        ("west-to-north", 0.12, side, [(-far, -a), (a, -a), (a, far)]),
        (DETOUR, 0.14, side, [(-a, far), (-a, a), (-far, a)]),
        ("walk-east", 0.07, foot, [(-far, -6.8), (far, -6.8)]),
        ("walk-west", 0.07, foot, [(far, -5.6), (-far, -5.6)]),
        ("walk-past-shops", 0.06, foot, [(far, 5.7), (-far, 5.7)]),
        (WRONG_WAY, 0.0, {"car": 1.0}, [(far, -a), (-far, -a)]),
    ]
    return {name: Route(name, share, kinds, line[0], *_course(line)) for name, share, kinds, line in plans}


def _course(corners: Sequence[tuple[float, float]]) -> tuple[Floats, Floats, Floats]:
    """A smooth line through the corners, cut to what the camera sees and a run-up at each end."""
    points = np.array(corners)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    steps = np.arange(0, along[-1], _STEP_M)
    x, y = (_smooth(np.interp(steps, along, axis), 11.0) for axis in points.T)
    heading = np.unwrap(np.arctan2(np.gradient(y), np.gradient(x)))
    slowness = 1 + 7 * _smooth(np.abs(np.gradient(heading)) / _STEP_M, 24.0)
    lengths = np.hypot(np.gradient(x), np.gradient(y))
    distance, effort = np.cumsum(lengths), np.cumsum(lengths * slowness)
    pixels = Projection.of(*FULL_SIZE).project(np.column_stack((x, y, np.zeros_like(x))))
    seen = np.flatnonzero(((pixels > 0) & (pixels < FULL_SIZE)).all(axis=1))
    run_up = round(_RUN_UP_M / _STEP_M)
    kept = slice(seen[0] - run_up, seen[-1] + run_up)
    distance, effort = distance[kept], effort[kept]
    return distance - distance[0], effort - effort[0], np.array([x, y, heading])[:, kept]


def _smooth(values: Floats, width_m: float) -> Floats:
    window = np.hanning(2 * round(width_m / _STEP_M / 2) + 1)
    padded = np.pad(values, len(window) // 2, "reflect", reflect_type="odd")
    return np.convolve(padded, window / window.sum(), "valid").astype(np.float64)
