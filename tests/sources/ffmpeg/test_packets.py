import time
from contextlib import closing

import numpy as np
import pytest

import streamscene as ss
from streamscene import testing
from streamscene.sources.ffmpeg import packets as keeping
from testbed.clips import number_of, numbered, write_clip
from tests.sources.watching import next_samples

B_FRAMES = {"preset": "veryfast", "g": "10", "x264-params": "bframes=2:b-adapt=0:scenecut=0"}
OPEN_GOPS = B_FRAMES | {"x264-params": "bframes=2:b-adapt=0:scenecut=0:open-gop=1"}
H265 = {"preset": "ultrafast", "g": "10", "x265-params": "log-level=none:pools=none"}


class Keep(ss.Stage):
    def start(self):
        self.packets = []

    def process(self, packets: ss.Packets | None) -> None:
        self.packets += packets or []
        self.publish("given", packets=packets is not None)


def frames(path):
    return list(ss.open_source(path).read())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("reordered.mp4", {"options": B_FRAMES}),
        ("reordered.mkv", {"options": B_FRAMES}),
        ("reordered.ts", {"options": B_FRAMES}),
        ("h265.mp4", {"codec": "libx265", "options": H265}),
        ("old.avi", {"codec": "mpeg4"}),
        ("jpegs.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("turned.mp4", {"prepare": lambda stream: stream.set_display_rotation(90)}),
    ],
)
def test_a_files_packets_make_an_mp4_with_the_same_pixels_and_times(tmp_path, name, options):
    clip = write_clip(tmp_path / name, numbered(30), **options)
    ss.remux(testing.run(Keep, clip).stage.packets, tmp_path / "out.mp4")
    for copy, original in zip(frames(tmp_path / "out.mp4"), frames(clip), strict=True):
        assert np.array_equal(copy.values[0].luma, original.values[0].luma)
        assert copy.moment.time == pytest.approx(original.moment.time, abs=1e-3)


@pytest.mark.parametrize("options", [B_FRAMES, OPEN_GOPS])
def test_a_run_from_the_middle_begins_at_its_first_key_frame(tmp_path, options):
    clip = write_clip(tmp_path / "clip.mp4", numbered(30), options=options)
    ss.remux(testing.run(Keep, clip).stage.packets[3:], tmp_path / "out.mp4")
    assert [number_of(each.values[0]) for each in frames(tmp_path / "out.mp4")] == list(range(10, 30))


def test_what_makes_no_mp4_is_refused(tmp_path, short_clip):
    packets = testing.run(Keep, short_clip).stage.packets
    with pytest.raises(ss.StreamsceneError, match="no key frame"):
        ss.remux(packets[1:5], tmp_path / "out.mp4")
    with pytest.raises(ss.StreamsceneError, match="No such file"):
        ss.remux(packets, tmp_path / "absent" / "out.mp4")
    raw = write_clip(tmp_path / "raw.avi", numbered(3), codec="rawvideo")
    with pytest.raises(ss.StreamsceneError, match="cannot hold rawvideo"):
        ss.remux(testing.run(Keep, raw).stage.packets, tmp_path / "out.mp4")


def test_no_packet_is_kept_unless_a_stage_asks(short_clip):
    assert {len(sample.values) for sample in frames(short_clip)} == {1}


@pytest.mark.parametrize("realtime", [False, True])
def test_a_privacy_mask_withholds_the_packets(short_clip, realtime):
    def given(**options):
        messages = ss.run(short_clip, stages=[Keep], realtime=realtime, **options)
        return next(each for each in messages if each["kind"] == "given")["data"]["packets"]

    assert given()
    assert not given(privacy=[[(0, 0), (1, 0), (0, 1)]])


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
def test_a_live_cameras_packets_include_those_of_dropped_frames(rtsp_camera, tmp_path, codec):
    options = {**H265, "x265-params": "log-level=none:bframes=0:pools=none"} if codec == "libx265" else None
    clip = write_clip(tmp_path / "clip.mp4", numbered(20), 50, codec=codec, options=options)
    source = ss.open_source(rtsp_camera(clip=clip).url)
    source.want(frozenset({ss.Packets}))
    with closing(source.read()) as items:
        samples = next_samples(items, 3)
        while source.dropped < 30:
            time.sleep(0.3)  # A slow stage.
            samples += next_samples(items, 1)
    ss.remux([packet for sample in samples for packet in sample.values[1]], tmp_path / "out.mp4")
    numbers = [number_of(each.values[0]) for each in frames(tmp_path / "out.mp4")]
    assert len(numbers) > len(samples) + 10
    assert set(np.diff(numbers) % 20) == {1}
    assert numbers[-1] == number_of(samples[-1].values[0])


def test_packets_that_nobody_takes_are_bounded_and_go_on_from_a_key_frame(monkeypatch):
    monkeypatch.setattr(keeping, "MAX_WAITING_BYTES", 6)
    packets, encoding = keeping.PacketQueue(), ss.Encoding("h264", 8, 8, b"", None)
    for frame in range(12):
        packets.put(frame, ss.Packets([ss.Packet(b"x", frame % 5 == 0, frame, None, encoding)]))
    (packets,) = packets.attach(ss.Sample(ss.Moment(11, 11, 8, 8), ())).values
    assert [packet.time for packet in packets] == [10, 11]
