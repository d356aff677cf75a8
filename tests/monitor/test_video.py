import shutil
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest

import streamscene as ss
from streamscene.monitor.video import VideoWriter, record


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, np.uint8)


def written(path, frames):
    with closing(VideoWriter(path)) as writer:
        for time, picture in frames:
            writer.write(time, picture)
    return decoded(path)


def decoded(path):
    with av.open(path) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(video=0)]


@pytest.mark.parametrize(
    "times", [[0], [100, 100.04, 100.2, 103, 103.01], np.arange(120) ** 1.5 % 7 / 9 + range(120)]
)
def test_frames_keep_their_times(tmp_path, times):
    frames = written(tmp_path / "out.mp4", [(time, plain(90)) for time in times])
    assert [time for time, _ in frames] == pytest.approx([time - times[0] for time in times], abs=1e-4)


def test_a_gap_of_days_is_cut_to_an_hour(tmp_path):
    frames = written(tmp_path / "out.mp4", [(time, plain(90)) for time in (0, 1, 200_000, 200_001)])
    assert [time for time, _ in frames] == pytest.approx([0, 1, 3601, 3602])


def test_frames_at_one_time_are_all_kept(tmp_path):
    assert len(written(tmp_path / "out.mp4", [(1, plain(90))] * 3)) == 3


@pytest.mark.parametrize("size", [(64, 48), (1280, 720)])
def test_colours_survive(tmp_path, size):
    ((_, picture),) = written(tmp_path / "out.mp4", [(0, plain((30, 60, 220), *size))])
    np.testing.assert_allclose(picture.mean(axis=(0, 1)), (30, 60, 220), atol=4)


def test_an_odd_size_is_padded_and_a_new_size_is_fitted_between_bars(tmp_path):
    first, second = written(tmp_path / "out.mp4", [(0, plain(200, 63, 47)), (1, plain(200, 100, 200))])
    assert first[1].shape == second[1].shape == (48, 64, 3)
    assert first[1].min() > 190
    assert second[1][:, :16].max() < 10 and second[1][:, 24:40].min() > 190


def test_a_file_that_is_never_closed_plays(tmp_path):
    with closing(VideoWriter(tmp_path / "out.mp4")) as writer:
        for frame in range(200):
            writer.write(frame / 25, plain(frame))
        shutil.copy(tmp_path / "out.mp4", tmp_path / "killed.mp4")
    assert len(decoded(tmp_path / "killed.mp4")) >= 100


def test_a_run_without_frames_leaves_an_earlier_file_alone_and_makes_none(tmp_path):
    (tmp_path / "old.mp4").write_bytes(b"earlier")
    for name in ("old.mp4", "new.mp4"):
        VideoWriter(tmp_path / name).close()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old.mp4": b"earlier"}


def test_a_new_video_replaces_an_earlier_one(tmp_path):
    written(tmp_path / "out.mp4", [(time, plain(time)) for time in range(9)])
    assert len(written(tmp_path / "out.mp4", [(0, plain(9))])) == 1


@pytest.mark.parametrize("name", ["missing/out.mp4", "."])
def test_an_unwritable_path_is_named_at_once(tmp_path, name):
    with pytest.raises(ss.StreamsceneError, match=f"cannot write {tmp_path}"):
        VideoWriter(tmp_path / name)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has a device that is always full")
def test_a_full_disk_is_one_clear_error(capfd):
    with pytest.raises(ss.StreamsceneError, match="cannot write /dev/full: No space left"):
        written("/dev/full", [(time, plain(time)) for time in range(120)])
    assert capfd.readouterr().err == ""


def test_a_recorded_scene_reads_back_as_it_was(tmp_path):
    scene = ss.Junction(size=(256, 192), fps=10, duration_s=2)
    record(scene, tmp_path / "scene.mp4")
    for made, read in zip(scene.read(), ss.open_source(tmp_path / "scene.mp4").read(), strict=True):
        assert read.moment == pytest.approx(made.moment)
        assert np.abs(read.values[0].bgr.astype(int) - made.values[0].bgr).mean() < 6
