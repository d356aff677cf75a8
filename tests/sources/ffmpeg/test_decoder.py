import av
import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.sources.ffmpeg import decoder
from testbed.clips import CAMERA_LIKE, write_clip

FILTERING = CAMERA_LIKE | {"preset": "veryfast"}


def drifting(count):
    noise = np.random.default_rng(0).integers(0, 255, (96, 128 + count, 3), np.uint8)
    ground = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)
    return [np.ascontiguousarray(ground[:, left : left + 128]) for left in range(count)]


def clip(path, qp, codec="libx264", count=40, **options):
    options = FILTERING | {"qp": str(qp)} | options
    if codec == "libx265":
        options.setdefault("x265-params", "log-level=none:pools=none")
    return write_clip(path, drifting(count), codec=codec, options=options)


def errors(path, **options):
    """Of each frame's luma against FFmpeg's plain decoding, as a root mean square."""
    with av.open(str(path)) as container:
        plain = [each.to_ndarray()[:96].astype(float) for each in container.decode(video=0)]
    samples = list(ss.open_source(path, **options).read())
    assert [each.moment.time for each in samples] == pytest.approx(np.arange(len(plain)) / 25)
    return np.array(
        [np.sqrt(np.mean((a.values[0].luma - b) ** 2)) for a, b in zip(samples, plain, strict=True)]
    )


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_good_stream_is_decoded_without_the_filter_unless_it_must_be_exact(tmp_path, codec):
    path = clip(tmp_path / "good.mp4", 25, codec)
    assert 0 < errors(path).max() < 2
    assert not errors(path, exact=True).any()


def test_a_starved_stream_keeps_the_filter(tmp_path):
    assert not errors(clip(tmp_path / "starved.mp4", 44)).any()


def test_a_stream_with_b_frames_loses_none_of_them(tmp_path):
    path = clip(tmp_path / "open.mp4", 25, tune="film", **{"x264-params": "bframes=3:b-adapt=0:open-gop=1"})
    assert not errors(path).any()


def test_the_filter_comes_and_goes_with_the_streams_quality(tmp_path, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_TRIAL_INTERVAL", 5)
    monkeypatch.setattr(decoder, "MIN_TRIAL_INTERVAL", 5)
    path = tmp_path / "day-and-night.h264"
    path.write_bytes(b"".join(clip(tmp_path / "part.h264", qp, count=20).read_bytes() for qp in (25, 44, 25)))
    found = errors(path)
    assert found[11:20].all() and found[45:].all()
    assert not found[21:40].any()


@pytest.mark.parametrize("name", ["rare.mp4", "rare.ts"])
def test_a_stream_with_rare_key_frames_keeps_the_filter(tmp_path, name):
    assert not errors(clip(tmp_path / name, 25, count=340, g="160", sc_threshold="0")).any()


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_the_filter_comes_back_for_good_once_key_frames_grow_rare(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(decoder, "MAX_GOP", 20)
    monkeypatch.setattr(decoder, "MAX_TRIAL_INTERVAL", 100)
    path = tmp_path / ("smart.h264" if codec == "libx264" else "smart.h265")
    parts = (clip(path, 25, codec, n, g=g) for n, g in [(30, "10"), (30, "30"), (150, "10")])
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    found = errors(path)
    assert found[11:60].all() and not found[61:].any()


def test_an_indexed_file_goes_without_the_filter_from_its_second_frame(tmp_path):
    assert errors(clip(tmp_path / "long.mp4", 25, count=160))[1:].all()


def with_headers_once(path):
    units = path.read_bytes().split(b"\0\0\1")[1:]
    return b"".join(b"\0\0\1" + each for n, each in enumerate(units) if n < 2 or each[0] & 31 not in (7, 8))


def test_settings_that_are_sent_once_reach_the_idle_decoder_too(tmp_path, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_TRIAL_INTERVAL", 25)
    parts = (clip(tmp_path / "part.h264", qp, count=n, coder="vlc") for qp, n in [(25, 20), (22, 60)])
    path = tmp_path / "changed.h264"
    path.write_bytes(b"".join(map(with_headers_once, parts)))
    assert 0 < errors(path).max() < 2
