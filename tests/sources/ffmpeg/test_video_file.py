import os
import threading
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.values.frame import bgr_of_scaled
from testbed.clips import number_of, numbered, write_clip

REORDERED = {"preset": "veryfast", "bf": "2", "b_strategy": "0", "g": "10"}
FASTSTART = {"container_options": {"movflags": "faststart"}}
FRAGMENTED = {"container_options": {"movflags": "frag_keyframe+empty_moov"}}
COLOURS = np.uint8([[[0, 0, 0], [255, 255, 255], [200, 60, 20], [30, 180, 220]]])


def read(path, **options):
    return list(ss.open_source(path, **options).read())


def times(samples):
    return [sample.moment.time for sample in samples]


def numbers(samples):
    return [number_of(sample.values[0]) for sample in samples]


def spans(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mp4", {"options": REORDERED}),
        ("a.mp4", FRAGMENTED),
        ("a.mkv", {"options": REORDERED}),
        ("a.ts", {"options": REORDERED}),
        ("a.flv", {"options": REORDERED}),
        ("a.avi", {"options": REORDERED}),
        ("a.avi", {"codec": "mpeg4", "options": {"bf": "2"}}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.h264", {"options": REORDERED}),
        ("a.mp4", {"options": {**REORDERED, "flags": "+ildct+ilme"}}),
    ],
)
def test_every_frame_comes_once_in_order_and_on_time(tmp_path, name, how):
    samples = read(write_clip(tmp_path / name, numbered(30), 10, **how))
    assert numbers(samples) == [sample.moment.frame for sample in samples] == list(range(30))
    assert times(samples) == pytest.approx(np.arange(30) / 10, abs=1e-3)


def test_fps_replaces_the_files_own_rate(tmp_path):
    assert times(read(write_clip(tmp_path / "a.mp4", numbered(3)), fps=4)) == [0, 0.25, 0.5]


def test_a_pause_in_a_recording_is_kept(tmp_path):
    stamps = [0, 1, 2, 3600, 3601, 3700, 3800, 3801]
    assert times(read(write_clip(tmp_path / "a.mkv", numbered(8), 1, stamps=stamps))) == pytest.approx(stamps)


def test_recordings_joined_end_to_end_go_on_in_time_and_may_change_size(tmp_path):
    parts = [write_clip(tmp_path / f"{w}.ts", numbered(10, (w, 120))).read_bytes() for w in (160, 320)]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    samples = read(joined)
    assert [sample.moment.width for sample in samples] == [160] * 10 + [320] * 10
    assert times(samples) == pytest.approx(np.arange(20) / 25)


@pytest.mark.parametrize(
    ("codec", "pixels", "size"),
    [
        ("libx264", "yuv420p", (162, 122)),
        ("libx264", "yuv422p", (160, 120)),
        ("libx264", "yuv420p10le", (160, 120)),
        ("mjpeg", "yuvj420p", (161, 121)),
        ("mjpeg", "yuvj422p", (160, 120)),
        ("ffv1", "yuv444p", (161, 121)),
        ("ffv1", "gray", (161, 121)),
        ("png", "rgb24", (161, 121)),
        ("rawvideo", "bgr24", (160, 120)),
        ("rawvideo", "nv12", (160, 120)),
        ("rawvideo", "yuyv422", (160, 120)),
    ],
)
def test_any_pixel_format_gives_the_same_colours(tmp_path, codec, pixels, size):
    image = cv2.resize(COLOURS, size, interpolation=cv2.INTER_NEAREST)
    path = write_clip(tmp_path / "a.avi", [image] * 2, codec=codec, pixels=pixels)
    if pixels == "gray":
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    frame = read(path)[0].values[0]
    middles = np.s_[60, 20::40]
    assert frame.luma.shape == size[::-1]
    assert frame.bgr[middles] == pytest.approx(image[middles].astype(int), abs=6)
    assert bgr_of_scaled(frame.scaled())[middles] == pytest.approx(image[middles].astype(int), abs=4)


def test_luma_is_the_decoders_own_memory_and_outlives_the_file(tmp_path):
    samples = read(write_clip(tmp_path / "a.mp4", numbered(40, (162, 120))))
    luma = samples[3].values[0].luma
    assert luma.strides[0] > luma.shape[1]
    assert not luma.flags.writeable
    assert numbers(samples) == list(range(40))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_picture_is_turned_upright_as_its_metadata_says(tmp_path, turns, mirrored):
    image = cv2.resize(COLOURS.reshape(2, 2, 3), (160, 120), interpolation=cv2.INTER_NEAREST)
    turn = lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored)  # noqa: E731
    moment, (frame,) = read(write_clip(tmp_path / "a.mov", [image] * 2, prepare=turn))[1]
    upright = np.rot90(image, turns)[:, :: -1 if mirrored else 1].astype(int)
    assert (moment.height, moment.width) == upright.shape[:2]
    assert np.abs(frame.bgr - upright).mean() < 4
    assert np.abs(bgr_of_scaled(frame.scaled()) - upright).mean() < 4


@pytest.mark.parametrize("name", ["12:30:00.mp4", "concat:a|b.mp4", "pipe:0", "-é 100%d #?.MP4", "0"])
def test_an_odd_name_is_still_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "a.mp4", numbered(3)).rename(name)
    assert numbers(read(name)) == [0, 1, 2]


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    path = write_clip(
        tmp_path / "a.mkv", numbered(3), prepare=lambda stream: stream.metadata.update(title="Tuer")
    )
    path.write_bytes(path.read_bytes().replace(b"Tuer", "Tür ".encode("latin-1")))
    assert numbers(read(path)) == [0, 1, 2]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_loses_no_frame(tmp_path):
    data, pipe = write_clip(tmp_path / "a.ts", numbered(20)).read_bytes(), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    assert numbers(read(pipe)) == list(range(20))


def with_sound(path, frames, sound_s):
    with av.open(str(path), "w") as container:
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        if frames:
            video = container.add_stream("mpeg4", rate=25, width=160, height=120)
            for image in numbered(frames):
                container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        chunk = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.int16), "s16", "mono")
        chunk.sample_rate, chunk.pts = 8000, 0
        container.mux(sound.encode(chunk))
    return path


def without_its_end(path):
    path.write_bytes(write_clip(path, numbered(20)).read_bytes()[:-1500])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "No such file"),
        ("a.mp4", Path.touch, "empty"),
        ("a.mp4", Path.mkdir, "folder"),
        ("a.mp4", without_its_end, "cut off"),
        ("a.mp4", lambda path: path.write_text("<html>Not found</html>"), "not a video"),
        ("a.h264", lambda path: path.write_text("not what it says"), "no frame|not a video"),
        ("a.nfo", lambda path: path.write_text("some words\n" * 500), "not a video"),
        ("a.wav", lambda path: with_sound(path, 0, 1), "sound but no video"),
        ("a.png", lambda path: cv2.imwrite(str(path), COLOURS), "still picture"),
    ],
)
def test_what_is_no_video_is_refused_on_opening(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(ss.StreamsceneError, match=f"{name}: .*({cause})"):
        ss.open_source(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mov"])
def test_sound_that_outlasts_the_video_is_no_break(tmp_path, name):
    assert numbers(read(with_sound(tmp_path / name, 10, 3))) == list(range(10))


@pytest.mark.parametrize("where", ["inside a frame", "between frames", "zeros for the rest"])
@pytest.mark.parametrize(("name", "how"), [("a.mp4", FASTSTART), ("a.mkv", {}), ("a.avi", {}), ("a.flv", {})])
def test_a_file_that_breaks_off_gives_its_frames_and_then_raises(tmp_path, name, how, where):
    path = write_clip(tmp_path / name, numbered(60), **how)
    data, (start, size) = path.read_bytes(), spans(path)[30]
    kept = data[: start + size // 2 if where == "inside a frame" else start]
    path.write_bytes(kept.ljust(len(data), b"\0") if where == "zeros for the rest" else kept)
    source, samples = ss.open_source(path), []
    with pytest.raises(ss.StreamsceneError, match=r"breaks off after 3[01] frames"):
        for sample in source.read():
            samples.append(sample)
    assert numbers(samples[:30]) == list(range(30))


def test_one_damaged_packet_costs_its_frame_and_the_rest_keep_their_numbers(tmp_path, caplog):
    path = write_clip(tmp_path / "a.mp4", numbered(40))
    data, (start, size) = path.read_bytes(), spans(path)[19]
    path.write_bytes(data[:start] + b"\xff" * size + data[start + size :])
    samples, kept = read(path), [number for number in range(40) if number != 19]
    assert numbers(samples) == [sample.moment.frame for sample in samples] == kept
    assert times(samples) == pytest.approx(np.divide(kept, 25))
    assert "damaged" in caplog.text
