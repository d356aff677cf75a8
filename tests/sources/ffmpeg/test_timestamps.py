from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamscene.sources.ffmpeg.timestamps import StreamClock, TimestampReader
from streamscene.sources.ffmpeg.video_file import _timed

WRAP_S = 2**32 / 90_000


def run(stamps):
    clock = StreamClock()
    return [clock.tick(stamp, 1.0, 10.0) for stamp in stamps]


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([50, 51, 54, 55], [0, 1, 4, 5]),
        ([None, 7, 9], [0, 1, 3]),
        ([None, None, None], [0, 1, 2]),
        ([0, 1, 9000, 4, 5], [0, 1, 2, 4, 5]),
        ([0, 1, -9000, 4, 5], [0, 1, 2, 4, 5]),
        ([9000, 1, 2, 5], [0, 1, 2, 5]),
        ([0, 1, 3600, 3601, 3604], [0, 1, 2, 3, 6]),
        ([WRAP_S - 2, WRAP_S - 1, 0, 1, 4], [0, 1, 2, 3, 6]),
        ([5, 5, 5], [0, 1, 2]),
    ],
)
def test_time_follows_good_stamps_and_steps_over_the_others(stamps, times):
    assert run(stamps) == pytest.approx(times)


@given(st.lists(st.none() | st.floats(-20, 20) | st.floats(-1e9, 1e9), min_size=2))
def test_time_always_rises_and_never_leaps(stamps):
    steps = np.diff(run(stamps))
    assert (steps > 1e-5).all() and (steps <= 10.001).all()


STREAM = SimpleNamespace(
    time_base=1, guessed_rate=1, average_rate=1, container=SimpleNamespace(format=SimpleNamespace(name="nut"))
)


def test_shuffled_presentation_times_give_way_to_decoding_times():
    stamps = TimestampReader(STREAM)
    pictures = [SimpleNamespace(pts=pts, dts=dts) for dts, pts in enumerate([0, 2, 1, 3, 5, 4])]
    assert [stamps.of(picture) for picture in pictures][2:] == [2, 3, 4, 5]


def test_in_a_file_one_stamp_that_is_hours_off_is_no_pause():
    pictures = enumerate(SimpleNamespace(pts=pts, dts=None) for pts in [0, 1, 9000, 3, 4, 9000])
    assert [time for *_, time in _timed(pictures, STREAM)] == [0, 1, 2, 3, 4, 5]
