"""The real service, on two cameras of a real RTSP server."""

import subprocess
from pathlib import Path

import streamscene as ss
from testbed.clips import number_of, numbered, write_clip
from testbed.rtsp import RtspCamera
from testbed.running import COMMAND, free_endpoint, hear

LAP = 100
PLUGIN = """
import streamscene as ss
from testbed.clips import number_of

class Alarm(ss.Stage):
    def start(self):
        self.due = 2.0

    def process(self, moment: ss.Moment, frame: ss.Frame) -> None:
        if moment.time >= self.due:
            self.due = moment.time + 3
            self.emit("alarm", shows=number_of(frame))

@ss.hookimpl
def streamscene_stages():
    return {"alarm": Alarm}
"""
SITE = """
state = "state"
bus.publish = "{endpoint}"

[defaults]
plugins = ["alarm.py"]
stages = ["alarm", "clips"]
clips = {{ kinds = ["alarm"], before_s = 1, after_s = 1, spare_megabytes = 0 }}

[cameras.plain]
source = "{url}"

[cameras.masked]
source = "{url}"
privacy = [[[0, 0.2], [0.5, 0.2], [0.5, 1], [0, 1]]]
"""


def check(saved, heard):
    """It covers its own camera's alarm by the journal's number, and shows the frames around that."""
    clip, masked = saved["data"], saved["camera"] == "masked"
    alarm = next(each for each in heard if each.get("seq") == clip["covers"][0])
    assert (alarm["kind"], alarm["camera"], clip["reencoded"]) == ("alarm", saved["camera"], masked)
    frames = [item.values[0] for item in ss.open_source(clip["path"]).read()]
    offsets = [(number_of(frame) - alarm["data"]["shows"] + LAP // 2) % LAP - LAP // 2 for frame in frames]
    assert offsets == sorted(set(offsets)) and offsets[0] <= -15 and offsets[-1] >= 0
    assert all((frame.bgr[32:, :72].mean() < 2) == masked for frame in frames)
    return offsets


def test_live_cameras_give_clips_and_a_last_one_as_they_go_dark(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=":")
    camera, endpoint = RtspCamera(tmp_path, write_clip(tmp_path / "cam.mp4", numbered(LAP))), free_endpoint()
    (tmp_path / "alarm.py").write_text(PLUGIN)
    (tmp_path / "site.toml").write_text(SITE.format(endpoint=endpoint, url=camera.url))
    camera.start()
    service, heard = subprocess.Popen([*COMMAND, "run", "--config", tmp_path / "site.toml"]), []
    try:
        with ss.Subscriber(endpoint, ["alarm", "clip."], since=0) as subscriber:
            waiting = {"plain", "masked"}
            while waiting:
                saved = hear(subscriber, "clip.saved", heard=heard)
                assert check(saved, heard) and saved["data"]["complete"]
                waiting.discard(saved["camera"])
            last = hear(subscriber, "alarm", "plain", heard)
            camera.stop()
            while last["seq"] not in saved["data"]["covers"]:
                saved = hear(subscriber, "clip.saved", "plain", heard)
            check(saved, heard)
    finally:
        service.terminate()
        service.wait()
        camera.stop()
