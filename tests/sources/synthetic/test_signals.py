from functools import cache
from itertools import pairwise, takewhile

import numpy as np
import pytest

from streamscene.sources.synthetic import Junction
from streamscene.sources.synthetic.following import TICK_S
from streamscene.sources.synthetic.traffic import ArrivalConfig, actors

CYCLE_S = 60


@cache
def users():
    timetable = ArrivalConfig(45, (0, 300), None, 120, CYCLE_S, 0.2)
    return list(takewhile(lambda actor: actor.start_s < 300, actors(0, timetable)))


def vehicles():
    return [user for user in users() if user.label != "person"]


def nose_past_line(user, times):
    return user.trajectory.at(times)[0] + user.overhang_m[0] - user.route.stop_line_m


def standing_pairs():
    """A vehicle, the one behind it, and the times at which both stand."""
    for entry in {user.route.entry for user in vehicles()}:
        for ahead, behind in pairwise(user for user in vehicles() if user.route.entry == entry):
            times = behind.trajectory.times[behind.trajectory.speed_m_s == 0]
            times = times[(times > behind.start_s) & (ahead.trajectory.at(times)[1] == 0)]
            if len(times):
                yield ahead, behind, times


def test_everyone_crosses_the_line_on_green():
    for user in users():
        times = user.trajectory.times
        crossing = times[nose_past_line(user, times) > 0][0]
        opens = 0 if abs(np.cos(user.route.poses[2, 0])) > 0.5 else CYCLE_S / 2
        assert (crossing - opens) % CYCLE_S < CYCLE_S / 2 - 4 + 1e-6


def test_the_first_in_a_queue_stands_just_before_the_painted_line():
    for time, axis in ((CYCLE_S * 4 - 1, 0), (CYCLE_S * 4.5 - 1, 1)):
        standing = [user for user in vehicles() if user.trajectory.at(np.array([time]))[1] == 0]
        noses = [abs(user.poses(np.array([time]))[0, 0, axis]) - user.overhang_m[0] for user in standing]
        assert 9 < min(nose for nose in noses if nose > 2) < 10.3


def test_vehicles_stand_close_behind_each_other():
    gaps = [
        nose_past_line(ahead, times) - sum(ahead.overhang_m) - nose_past_line(behind, times)
        for ahead, behind, times in standing_pairs()
    ]
    assert len(gaps) > 30
    assert 1.5 <= np.concatenate(gaps).min() < 1.8 and 2.2 < np.concatenate(gaps).max() <= 2.5


def test_a_queue_pulls_away_one_after_another():
    delays = []
    for ahead, behind, times in standing_pairs():
        later = times[-1] + np.arange(0, 30, TICK_S)
        first, second = (np.argmax(user.trajectory.at(later)[1] > 1e-6) for user in (ahead, behind))
        delays.append((second - first) * TICK_S)
    assert 0.5 < min(delays) < 1 and 1.3 < max(delays) < 2.5


def test_braking_is_gentle_and_accelerations_differ():
    hardest = []
    for user in vehicles():
        times = np.arange(user.start_s, user.end_s, 0.04)
        distance, speed = user.trajectory.at(times)
        acceleration = np.diff(distance, 2) / 0.04**2
        assert np.abs(acceleration).max() < 3 and np.diff(distance).min() > -1e-9
        if speed.min() == 0:
            hardest.append(acceleration.max())
    assert min(hardest) < 1.1 and max(hardest) > 2.3


def test_queues_reach_out_of_the_picture():
    waits = [user.trajectory.times[user.trajectory.speed_m_s == 0] < user.start_s for user in vehicles()]
    assert sum(wait.any() for wait in waits) > 5


def test_a_standing_vehicle_keeps_its_box_and_has_no_velocity():
    truths = list(Junction(fps=2, duration_s=CYCLE_S, signal_cycle_s=CYCLE_S).truths())
    before, after = (
        {
            id: box.tolist()
            for id, box, velocity, label in zip(t.ids, t.boxes, t.velocity, t.labels, strict=True)
            if label != "person" and not velocity.any()
        }
        for t in (truths[-20], truths[-2])
    )
    assert before and before.items() <= after.items()


@pytest.mark.parametrize("cycle_s", [20, 300])
def test_every_route_is_served_at_the_shortest_and_the_longest_cycle(cycle_s):
    scene = Junction(fps=0.5, duration_s=320, signal_cycle_s=cycle_s, wrong_way_s=20)
    assert len({passage.route for passage in scene.passages() if passage.complete}) == 10
