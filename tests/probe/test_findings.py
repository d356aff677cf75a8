import socket
from dataclasses import replace

import numpy as np
import pytest

from streamscene.probe import findings
from streamscene.probe.measurements import Measurements, rate_of, timing_of
from streamscene.sources.addresses import url_address
from streamscene.sources.ffmpeg.containers import Unreadable

SOUND = Measurements(
    live=True,
    codec="h264",
    profile="Main",
    width=1280,
    height=720,
    frames=250,
    seconds=10,
    fps=25,
    declared_fps=25,
    bits_per_s=1_000_000,
    key_frame_s=2,
    connect_s=0.1,
    first_picture_s=1,
    held_frames=0,
    jitter_s=0.03,
    pace=1,
    uneven_frames=1,
    damaged_frames=0,
    broke_off=None,
)
STAMPS = np.arange(250) / 25


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({}, []),
        ({"key_frame_s": 8}, ["long_gop"]),
        ({"key_frame_s": None}, ["long_gop"]),
        ({"key_frame_s": None, "seconds": 2}, []),
        ({"key_frame_s": 8, "held_frames": 2, "live": False}, []),
        ({"fps": 2, "declared_fps": 2}, ["low_rate"]),
        ({"fps": 12.5}, ["missing_frames"]),
        ({"pace": 0.6}, ["wrong_pace"]),
        ({"jitter_s": 0.7}, ["jitter"]),
        ({"connect_s": 7}, ["slow_answer"]),
    ],
)
def test_each_shortcoming_gives_its_own_finding(change, found):
    assert [each.code for each in findings.of_stream(replace(SOUND, **change))] == found


def test_a_name_that_does_not_resolve_is_named(monkeypatch):
    def unknown(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for scheme, reason in ("rtsp", "Input/output error"), ("rtsps", "no secure connection"):
        address = url_address(f"{scheme}://camera.invalid/x")
        assert findings.of_failure(Unreadable(reason), address, False).code == "no_such_host"


def test_a_stray_timestamp_does_not_change_the_rate():
    stamps = STAMPS.copy()
    stamps[100] += 7200
    fps, uneven = rate_of(stamps)
    assert (fps, uneven) == (pytest.approx(25, 0.01), 2)


def test_timestamps_that_stand_still_give_no_rate_or_timing():
    assert rate_of(np.zeros(50)) == (None, 49)
    assert timing_of(np.zeros(50), STAMPS[:50]) == (None, None)


def test_a_burst_at_the_start_is_no_jitter():
    assert timing_of(STAMPS, np.maximum(STAMPS, 2)) == pytest.approx((1, 0), abs=1e-9)


def test_a_slow_link_is_told_from_a_bursty_one():
    assert timing_of(STAMPS, STAMPS / 0.7) == pytest.approx((0.7, 0), abs=1e-9)
    assert timing_of(STAMPS, np.ceil(STAMPS * 2) / 2) == pytest.approx((1, 0.46), abs=0.03)


@pytest.mark.parametrize("leap_s", [-7200, 7200])
def test_a_clock_that_is_set_is_neither_jitter_nor_pace(leap_s):
    assert timing_of(STAMPS + leap_s * (STAMPS > 6), STAMPS) == pytest.approx((1, 0), abs=1e-6)
