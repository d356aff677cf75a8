from itertools import combinations, product, takewhile

import cv2
import numpy as np
import pytest

from streamscene.sources.synthetic.depth import Footprint, in_front
from streamscene.sources.synthetic.traffic import ArrivalConfig, actors
from streamscene.sources.synthetic.view import EYE


def rectangle(x, y, heading, half_length, half_width):
    return (float(x), float(y)), (2 * float(half_length), 2 * float(half_width)), float(np.degrees(heading))


def touch(a, b):
    return cv2.rotatedRectangleIntersection(rectangle(*a), rectangle(*b))[0] != cv2.INTERSECT_NONE


@pytest.mark.parametrize(
    ("per_minute", "signal_cycle_s", "long_share"),
    [(30, None, 0), (300, None, 0), (60, None, 0.6), (60, 20, 0), (100, 45, 0.5)],
)
def test_nobody_drives_through_anybody(per_minute, signal_cycle_s, long_share):
    seconds = 5000 / per_minute + 20
    timetable = ArrivalConfig(per_minute, (0, seconds), 5, 20, signal_cycle_s, long_share)
    users = list(takewhile(lambda actor: actor.start_s < seconds, actors(1, timetable)))
    assert [user.start_s for user in users] == sorted(user.start_s for user in users)
    close_calls = 0
    for a, b in combinations(users, 2):
        times = np.arange(b.start_s, min(a.end_s, b.end_s), 0.07)
        if len(times):
            bodies = (zip(user.poses(times), user.half_sizes, strict=True) for user in (a, b))
            for (here, half), (there, other_half) in product(*bodies):
                for row in np.flatnonzero(np.hypot(*(here - there).T[:2]) < 6 + half[0] + other_half[0]):
                    assert not touch((*here[row, :3], *half), (*there[row, :3], *other_half))
                    close_calls += 1
    assert close_calls > 1000


def test_what_a_line_of_sight_meets_first_is_in_front():
    rng = np.random.default_rng(0)
    checked = 0
    for _ in range(600):
        bus = Footprint(*rng.uniform(-3, 3, 2), rng.uniform(0, 7), 4.6, 1.2)
        other = Footprint(*rng.uniform(-6, 6, 2), rng.uniform(0, 7), *rng.uniform(0.2, 2, 2))
        for near, far in ((bus, other), (other, bus)):
            for corner in cv2.boxPoints(rectangle(*far)):
                dx, dy = corner - EYE[:2]
                sight = (*(corner + EYE[:2]) / 2, np.arctan2(dy, dx), np.hypot(dx, dy) / 2, 0.001)
                if not touch(np.add(near, (0, 0, 0, 0.01, 0.01)), far) and touch(sight, near):
                    assert in_front(near, far) and not in_front(far, near)
                    checked += 1
    assert checked > 200
