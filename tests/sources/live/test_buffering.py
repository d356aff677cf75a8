import pytest

from streamscene.sources.live import buffering
from streamscene.sources.live.buffering import DecodeThrottle, FrameQueue
from streamscene.values.source import Idle, Link, Moment, Sample


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(buffering, "monotonic", lambda: 0.0)
    monkeypatch.setattr(buffering, "IDLE_PERIOD_S", 0)
    return FrameQueue()


def sample(number):
    return Sample(Moment(number, number / 25, 4, 3), ())


def drain(queue):
    return list(iter(queue.take, Idle()))


def test_a_short_stall_costs_no_frame(queue):
    for number in range(4):
        queue.put(sample(number))
    assert drain(queue) == [sample(number) for number in range(4)]
    assert queue.dropped == 0


@pytest.mark.parametrize("count", [8, 1000])
def test_a_late_caller_gets_the_newest_frame_and_every_change_of_link(queue, count):
    down, up = Link(False, ""), Link(True, "")
    for item in (sample(0), down, up, *map(sample, range(1, count))):
        queue.put(item)
        assert len(queue._items) <= buffering.MAX_QUEUE_ITEMS
    assert drain(queue) == [down, up, sample(count - 1)]
    assert queue.dropped == count - 1


def simulate(decoding_s, real_fps):
    """The stamps say 25 fps, and one frame in 50 is a key frame. Gives (number, delay) of those decoded."""
    queue, now, decoded = DecodeThrottle(1 / 25, 1 / 25), 0.0, []
    for number in range(5, 3000):
        waited_s = max(0, number / real_fps - now)
        now += waited_s
        if queue.admits(number, number % 50 == 0, waited_s):
            queue.spent(decoding_s)
            queue.take_skipped()
            now += decoding_s
            decoded.append((number, now - number / real_fps))
    return decoded


@pytest.mark.parametrize("real_fps", [25, 10])
def test_a_decoder_that_keeps_up_starts_at_a_key_frame_and_skips_nothing(real_fps):
    assert [number for number, _ in simulate(0.03, real_fps)] == list(range(50, 3000))


def test_a_decoder_that_is_too_slow_skips_to_key_frames_and_its_delay_stays_bounded():
    decoded = dict(simulate(0.1, 25))
    assert len(decoded) > 500
    assert max(decoded.values()) < 1.3
    assert all(number % 50 == 0 or number - 1 in decoded for number in decoded)
