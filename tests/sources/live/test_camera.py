import gc
import socket
import threading
import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import streamscene as ss
from streamscene.sources import addresses
from streamscene.sources.addresses import SourceAddress
from streamscene.sources.ffmpeg import decoder
from streamscene.sources.live import buffering, rtp_framing
from streamscene.sources.live import camera as live
from streamscene.sources.live.camera import LiveCamera
from streamscene.values.source import Idle, Link, Sample
from testbed.clips import number_of, numbered, write_clip
from testbed.ports import free_port
from tests.sources.watching import eventually, links, next_link, next_samples, until


@pytest.fixture
def watch():
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(closing(ss.open_source(url, **options).read()))


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr(addresses, "OPEN_TIMEOUT_S", 1.0)
    monkeypatch.setattr(addresses, "READ_TIMEOUT_S", 1.0)


def readers():
    return [thread for thread in threading.enumerate() if isinstance(thread, live.Reader)]


def rising(samples):
    return (np.diff([sample.moment[:2] for sample in samples], axis=0) > 0).all()


def test_a_camera_comes_up_and_gives_its_frames_in_stream_time(rtsp_camera, watch):
    items = watch(rtsp_camera().url)
    assert next_link(items) == Link(True, "connected")
    samples = next_samples(items, 20)
    frames = np.diff([sample.moment.frame for sample in samples])
    assert rising(samples)
    assert (np.diff([number_of(sample.values[0]) for sample in samples]) % 100 == frames).all()
    assert np.diff([sample.moment.time for sample in samples])[2:] == pytest.approx(frames[2:] / 25, abs=1e-3)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
@pytest.mark.parametrize("exact", [False, True])
def test_frames_that_span_packets_decode_as_from_a_file(
    rtsp_camera, tmp_path, watch, monkeypatch, codec, exact
):
    monkeypatch.setattr(decoder, "FILTERED", ())
    if exact:
        monkeypatch.delattr(live, "Depacketiser")
    noise = np.random.default_rng(0).integers(0, 255, (20, 60, 160, 3), np.uint8)
    images = [np.vstack(pair) for pair in zip(numbered(20), noise, strict=True)]
    options = {"x265-params": "log-level=none:bframes=0:pools=none"} if codec == "libx265" else None
    clip = write_clip(tmp_path / "clip.mp4", images, 60, codec=codec, options=options)
    truth = [sample.values[0].luma for sample in ss.open_source(clip, exact=True).read()]
    for _, (frame,) in next_samples(
        watch(rtsp_camera(clip=clip).url, exact=exact), rtp_framing.TRIAL_FRAMES + 20
    ):
        assert np.array_equal(frame.luma, truth[number_of(frame)])


def test_a_camera_that_is_absent_then_dies_and_returns_is_reported_once_each_time(rtsp_camera, watch):
    camera = rtsp_camera(started=False)
    items = watch(camera.url)
    assert next_link(items) == Link(False, "Connection refused")
    assert list(islice(items, 3)) == [Idle()] * 3
    samples = []
    for _ in range(2):
        camera.start()
        assert next_link(items).up
        samples += next_samples(items, 5)
        camera.stop()
        assert not next_link(items).up
    assert rising(samples)


def test_a_server_that_accepts_and_says_nothing_is_given_up(short_timeouts, watch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        seen = until(watch(f"rtsp://127.0.0.1:{server.getsockname()[1]}/cam"), lambda item: links([item]))
    assert seen[0] == Idle()
    assert seen[-1] == Link(False, "no answer in time")


def test_sound_that_goes_on_does_not_hide_dead_video(rtsp_camera, short_timeouts, watch):
    camera = rtsp_camera(sound=True)
    items = watch(camera.url)
    next_samples(items, 3)
    camera.frozen = True
    assert next_link(items) == Link(False, "no answer in time")
    camera.frozen = False
    assert next_link(items).up


def test_a_jump_of_the_cameras_clock_does_not_reach_stream_time(rtsp_camera, watch):
    camera = rtsp_camera()
    items = watch(camera.url)
    samples = next_samples(items, 3)
    # In all, more than the 13.3 hours after which the RTP clock wraps.
    for hours in (5, 10, 15):
        camera.stamp_shift_s = hours * 3600
        samples += next_samples(items, 8)
    assert rising(samples)
    assert samples[-1].moment.time < 60


def test_the_size_may_change_with_no_disconnect(rtsp_camera, tmp_path, watch):
    small, large = (write_clip(tmp_path / f"{w}.h264", numbered(10, (w, 120))) for w in (160, 320))
    both = tmp_path / "both.h264"
    both.write_bytes(small.read_bytes() + large.read_bytes())
    items = watch(rtsp_camera(clip=both).url)
    assert next_link(items).up
    for width in (160, 320, 160):
        seen = until(items, lambda item, w=width: isinstance(item, Sample) and item.moment.width == w)
        assert not links(seen)
        assert seen[-1].values[0].luma.shape == (120, width)


def spin(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pass


@pytest.mark.parametrize("work", [time.sleep, spin], ids=["waiting", "holding the interpreter lock"])
def test_a_slow_caller_skips_frames_and_they_are_counted(rtsp_camera, tmp_path, work):
    noise = np.random.default_rng(0).integers(0, 255, (10, 120, 160, 3), np.uint8)
    source = ss.open_source(rtsp_camera(clip=write_clip(tmp_path / "heavy.mp4", noise)).url)
    with closing(source.read()) as items:
        next_samples(items, 1)
        taken = []
        for _ in range(8):
            work(0.25)
            taken += next_samples(items, 1)
        missed = taken[-1].moment.frame - len(taken)
        assert missed >= 25
        assert missed <= source.dropped <= missed + buffering.MAX_QUEUE_ITEMS


@pytest.mark.parametrize(
    ("password", "typed"),
    [
        ("p@ss#w%rd/7?x", "p@ss#w%rd/7?x"),
        ("p@ss#w%rd/7?x", "p%40ss%23w%25rd%2F7%3Fx"),
        ("looks%41encoded", "looks%41encoded"),
    ],
)
def test_a_password_works_raw_or_encoded(rtsp_camera, watch, password, typed):
    camera = rtsp_camera(password=password)
    assert next_link(watch(f"rtsp://viewer:{typed}@127.0.0.1:{camera.port}/cam")).up


def test_a_wrong_password_is_named_as_the_cause_and_not_tried_again_soon(rtsp_camera, caplog, capfd):
    camera = rtsp_camera(password="right")
    address = addresses.url_address(f"rtsp://viewer:Zq9kWv@127.0.0.1:{camera.port}/cam")
    with closing(LiveCamera(address).read()) as items:
        link = next_link(items)
        assert list(islice(items, 5)) == [Idle()] * 5
    assert not link.up and "401" in link.reason and "password" in link.reason
    assert address.refusals == 1
    assert "Zq9kWv" not in f"{link} {address!r} {caplog.text} {capfd.readouterr()}"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts descriptors in /proc")
def test_closing_leaves_no_thread_or_descriptor(rtsp_camera, short_timeouts):
    camera = rtsp_camera()
    assert eventually(lambda: not readers())

    def sockets():
        return sum(each.is_socket() for each in Path("/proc/self/fd").iterdir())

    before = sockets()
    gc.disable()
    try:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            for port in (camera.port, camera.port, free_port(), silent.getsockname()[1]):
                with closing(ss.open_source(f"rtsp://127.0.0.1:{port}/cam").read()) as items:
                    next_samples(items, 1) if port == camera.port else next(items)
            assert eventually(lambda: not readers())
        assert sockets() <= before
    finally:
        gc.enable()


def test_a_device_is_read_like_any_camera_even_if_it_marks_no_key_frame(monkeypatch):
    """FFmpeg's test pattern stands in for the hardware. It gives packed YUYV, as most USB cameras do."""
    monkeypatch.setattr(buffering, "KEY_FRAME_TIMEOUT_S", 0.1)
    address = SourceAddress(
        ["testsrc=size=160x120:rate=25,format=yuyv422,realtime"], "pattern", "pattern", "lavfi"
    )
    with closing(LiveCamera(address).read()) as items:
        samples = next_samples(items, 5)
    assert rising(samples)
    assert samples[-1].values[0].bgr.shape == (120, 160, 3)


def test_an_absent_device_is_a_camera_that_is_down(watch):
    assert not next_link(watch("/dev/v4l/by-id/streamscene-test-absent")).up
