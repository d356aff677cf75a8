from itertools import accumulate

from streamscene.sources.ffmpeg.containers import LoginRefused, Unreadable
from streamscene.sources.live.reconnect import ReconnectPolicy


def test_an_absent_camera_is_tried_ever_less_often_but_at_least_every_2_s():
    retries = ReconnectPolicy()
    waits = [retries.wait_s(Unreadable()) for _ in range(100)]
    assert waits == sorted(waits) and waits[0] < 0.5 < waits[-1] < 2


def test_only_a_stable_connection_resets_the_backoff():
    retries = ReconnectPolicy()
    first, *_, last = [retries.wait_s(Unreadable()) for _ in range(10)]
    for lasted_s, wait_s in (0.1, last), (60, first):
        retries.connected(lasted_s)
        assert retries.wait_s(Unreadable()) == wait_s


def test_a_wrong_password_is_tried_four_times_in_the_first_half_hour():
    retries = ReconnectPolicy()
    tries = accumulate((retries.wait_s(LoginRefused()) for _ in range(20)), initial=0)
    assert sum(time < 1800 for time in tries) == 4
