import errno
import os
import threading
from pathlib import Path

import av
import numpy as np
import pytest
from streamscene_clips import Clips

import streamscene as ss
from streamscene import testing
from testbed.clips import CAMERA_LIKE, number_of, numbered, write_clip

B_FRAMES = {"g": "20", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}
LEFT_LOWER_HALF = [[(0, 0.2), (0.5, 0.2), (0.5, 1), (0, 1)]]


class Alarm(ss.Stage):
    class Config(ss.Config):
        frames: tuple[int, ...] = ()

    def process(self, moment: ss.Moment) -> None:
        if moment.frame in self.config.frames:
            self.emit("other")
            self.emit("alarm")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Twelve seconds at 25 fps, with a key frame every 10."""
    return write_clip(tmp_path_factory.mktemp("video") / "cam.mp4", numbered(300))


@pytest.fixture
def run(tmp_path, video):
    def run(*frames, source=video, stages=(Alarm, Clips), options=None, **settings):
        settings = {"kinds": "alarm", "before_s": 1, "after_s": 1, "spare_megabytes": 0} | settings
        settings = {f"clips.{key}": value for key, value in settings.items()} | {"alarm.frames": frames}
        options = {"state": tmp_path / "state", "name": "cam"} | (options or {})
        return list(ss.run(source, stages=stages, settings=settings, **options))

    return run


def said(messages, kind="clip.saved"):
    return [each["data"] for each in messages if each["kind"] == kind]


def alarms(messages):
    return [each["seq"] for each in messages if each["kind"] == "alarm"]


def frames_of(path):
    return [value for item in ss.open_source(path).read() for value in item.values if type(value) is ss.Frame]


def shown(clip):
    """The numbers of its first and last frames. None between them may be missing."""
    numbers = list(map(number_of, frames_of(clip["path"])))
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    return numbers[0], numbers[-1]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("plain.mp4", "libx264", CAMERA_LIKE),
        ("reordered.mp4", "libx264", B_FRAMES),
        ("reordered.ts", "libx264", B_FRAMES),
        (
            "open.mkv",
            "libx265",
            {"x265-params": "keyint=20:pools=none:log-level=none", "preset": "ultrafast"},
        ),
    ],
)
def test_a_clip_holds_the_very_pictures_around_its_event(run, tmp_path, name, codec, options):
    source = write_clip(tmp_path / name, numbered(150), codec=codec, options=options)
    originals = frames_of(source)
    for frame in (64, 65, 66, 67):
        messages = run(frame, source=source)
        (clip,) = said(messages)
        first, last = shown(clip)
        assert frame - 50 <= first <= frame - 25 and frame + 25 <= last <= frame + 35
        assert (clip["covers"], clip["complete"], clip["reencoded"]) == (alarms(messages), True, False)
        for copy, original in zip(frames_of(clip["path"]), originals[first:], strict=False):
            assert np.array_equal(copy.luma, original.luma)
        with av.open(clip["path"]) as container:
            assert container.duration / 1e6 == pytest.approx((last - first + 1) / 25, abs=0.1)


def test_overlapping_events_share_a_clip_and_others_do_not(run):
    messages = run(50, 60, 105, 200)
    one, two = said(messages)
    assert [one["covers"], two["covers"]] == [alarms(messages)[:3], alarms(messages)[3:]]
    assert [shown(one), shown(two)] == [(20, 130), (170, 225)]


def test_a_long_run_of_events_is_cut_at_the_longest_length_and_each_keeps_its_context(run):
    messages = run(*range(30, 260, 10), longest_s=4)
    frames = {each["seq"]: each["frame"] for each in messages if each["kind"] == "alarm"}
    assert [seq for clip in said(messages) for seq in clip["covers"]] == list(frames)
    for clip in said(messages):
        first, last = shown(clip)
        assert last - first <= 100 + 15
        assert all(first <= frames[seq] - 25 and frames[seq] + 25 <= last for seq in clip["covers"])


def test_events_in_the_first_and_last_frames_get_what_there_is(run):
    clips = said(run(0, 299))
    assert [(shown(clip), clip["complete"]) for clip in clips] == [((0, 25), True), ((270, 299), False)]


def test_events_of_later_stages_get_clips_and_a_clip_sets_off_no_other(run):
    (clip,) = said(run(50, stages=(Clips, Alarm), kinds=["*"]))
    assert clip["kinds"] == ["alarm", "other"]


def test_every_run_of_a_file_says_the_same(run, tmp_path):
    def story(folder):
        messages = run(30, 150, options={"state": tmp_path / folder, "privacy": LEFT_LOWER_HALF})
        return [(each["frame"], each["data"] | {"path": None}) for each in messages if "seq" in each]

    assert story("one") == story("two")


def test_no_masked_pixel_reaches_a_clip(run, tmp_path):
    def clip_of(name, secret):
        images = list(numbered(80))
        for image in images:
            image[32:, :72] = secret
        source = write_clip(tmp_path / name, images, options=CAMERA_LIKE | {"qp": "0"})
        (clip,) = said(run(40, source=source, options={"privacy": LEFT_LOWER_HALF}))
        return clip

    red, white = clip_of("red.mp4", (0, 0, 255)), clip_of("white.mp4", 255)
    assert red["reencoded"] and shown(red) == (0, 65)
    assert Path(red["path"]).read_bytes() == Path(white["path"]).read_bytes()
    image = frames_of(red["path"])[-1].bgr
    assert image[32:, :72].mean() < 2 and image[32:, 90:].mean() > 80


def test_pictures_without_usable_packets_are_encoded(run, tmp_path):
    lossless = write_clip(tmp_path / "cam.mkv", numbered(100), codec="ffv1")
    for source, options in ((lossless, {}), (numbered(100, (161, 121)), {"fps": 25})):
        (clip,) = said(run(60, source=source, options=options))
        assert clip["reencoded"] and shown(clip) == (25, 85)


def test_a_change_of_size_ends_a_clip(run):
    images = [*numbered(50), *list(numbered(100, (320, 240)))[50:]]
    clips = said(run(45, 55, source=images, options={"fps": 25}))
    assert [(shown(clip), clip["complete"]) for clip in clips] == [((0, 49), False), ((50, 80), True)]


def test_a_clip_too_large_for_memory_comes_in_parts_that_miss_nothing(run, video):
    megabytes = video.stat().st_size / 1e6 / 2
    clips = said(run(50, after_s=8, memory_megabytes=megabytes))
    assert len(clips) > 2 and [clip["complete"] for clip in clips] == [False] * (len(clips) - 1) + [True]
    assert max(clip["bytes"] for clip in clips) < 0.6e6 * megabytes
    seen = {number for clip in clips for first, last in [shown(clip)] for number in range(first, last + 1)}
    assert seen == set(range(20, 251))


def test_only_the_last_seconds_are_held(video, tmp_path):
    pipeline = ss.Pipeline(ss.open_source(video), stages=[Clips], settings={"clips.before_s": 1})
    pipeline.start(tmp_path)
    for item in pipeline.source.read():
        pipeline.step(item)
        assert len(pipeline.stages["clips"]._buffer._packets) <= 25 + 25
    pipeline.close()


def test_clips_are_private_and_a_name_cannot_leave_the_folder(run, tmp_path):
    (clip,) = said(run(50, folder=tmp_path / "out", options={"name": "..", "state": None}))
    path = Path(clip["path"])
    assert path.resolve().parent.parent == tmp_path / "out"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert list(path.parent.iterdir()) == [path]


def test_the_limits_delete_the_oldest_clips_and_nothing_else(run, tmp_path):
    (old,) = said(run(50))
    folder = Path(old["path"]).parent
    others = [
        folder / name for name in ("holiday.mp4", "clip-000001-frame50 (kept).mp4", "clip-000000-frame1.mp4")
    ]
    for path in others[:2]:
        path.write_bytes(bytes(10 * old["bytes"]))
    others[2].symlink_to(others[0])
    (folder / ".clip-crashed.partial").touch()
    clips = said(run(50, 150, 250, megabytes=2.5 * old["bytes"] / 1e6))
    assert set(folder.iterdir()) == {*others, *(Path(clip["path"]) for clip in clips[1:])}

    for path in folder.iterdir():
        os.utime(path, (0, 0))
    run()
    assert set(folder.iterdir()) == set(others)
    assert said(run(50))[0]["clip"] == 5


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"spare_megabytes": 1e12}, "disk is full"), ({"megabytes": 0.001}, "clip alone")],
)
def test_a_clip_with_no_room_is_reported(run, settings, reason):
    messages = run(50, **settings)
    (failed,) = said(messages, "clip.failed")
    assert reason in failed["reason"] and failed["covers"] == alarms(messages) and not said(messages)


def test_a_disk_that_fills_during_a_write_leaves_nothing_and_the_next_clip_is_written(
    run, tmp_path, monkeypatch
):
    remux, calls = ss.remux, iter([True])

    def filling(packets, path):
        if next(calls, False):
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        remux(packets, path)

    monkeypatch.setattr(ss, "remux", filling)
    messages = run(50, 200, folder=tmp_path / "out")
    assert "No space left" in said(messages, "clip.failed")[0]["reason"]
    assert list(map(str, (tmp_path / "out/cam").iterdir())) == [clip["path"] for clip in said(messages)]


def test_a_stalled_disk_holds_up_no_live_frame_and_memory_stays_bounded(video, tmp_path, monkeypatch):
    remux, freed = ss.remux, threading.Event()
    monkeypatch.setattr(ss, "remux", lambda *arguments: freed.wait() and remux(*arguments))
    source = ss.open_source(video)
    source.live = True
    settings = {"kinds": "alarm", "before_s": 0.5, "after_s": 0.5, "spare_megabytes": 0}
    settings["memory_megabytes"] = video.stat().st_size / 1e6
    settings = {f"clips.{key}": value for key, value in settings.items()}
    pipeline = ss.Pipeline(
        source, stages=[Alarm, Clips], settings=settings | {"alarm.frames": range(30, 270, 30)}
    )
    pipeline.start(tmp_path)
    try:
        messages = [message for item in source.read() for message in pipeline.step(item)]
    finally:
        freed.set()
    assert not said(messages) and "too slow" in said(messages, "clip.failed")[0]["reason"]
    messages += pipeline.close()
    answered = [seq for each in said(messages) + said(messages, "clip.failed") for seq in each["covers"]]
    assert said(messages) and sorted(answered) == alarms(messages)


def test_after_a_crash_the_events_that_lost_their_clips_are_named(video, tmp_path):
    pipeline = ss.Pipeline(ss.open_source(video), stages=[Clips])
    pipeline.start(tmp_path)
    since = [
        testing.event("flow.anomaly") | {"seq": 8},
        testing.event("clip.saved", clip=4, covers=[6, 8]) | {"seq": 9},
        testing.event("flow.anomaly") | {"seq": 10},
    ]
    messages = pipeline.restore({"clips": {"version": 1, "number": 3, "open": [6, 7]}}, since)
    assert said(messages, "clip.failed")[0]["covers"] == [7, 10]
    assert pipeline.save()["clips"]["number"] == 4
    pipeline.close()


def test_with_nowhere_to_go_it_does_not_start(video):
    with pytest.raises(ss.StreamsceneError, match=r"--state DIR, or set clips\.folder"):
        testing.run(Clips, video)
