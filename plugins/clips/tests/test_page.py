"""The monitor page plays this plugin's clips."""

import pytest

import streamscene as ss
from streamscene.service.camera import Camera
from streamscene.service.specs import CameraSpec
from streamscene.service.web import camera_infos
from testbed.pages import Served
from testbed.running import event


@pytest.mark.parametrize("stages", [["clips"], ["detect"]], ids=["in use", "no longer in use"])
def test_a_stored_clip_is_served_from_the_state_directory_and_from_its_own_folder(tmp_path, stages):
    settings = {"clips.folder": str(tmp_path / "elsewhere")} if "clips" in stages else {}
    camera = Camera(CameraSpec(name="door", stages=stages, settings=settings), ss.Junction())
    served = Served(tmp_path / "state")
    try:
        served.site.set_cameras(camera_infos([camera]))
        assert served.fetch("/api/about").json()["attachments"]["clip.saved"]["failure"] == "clip.failed"
        for folder, status in (
            ("state/clips", 200),
            ("elsewhere/door", 200 if settings else 404),
            ("other", 404),
        ):
            (tmp_path / folder).mkdir(parents=True)
            (path := tmp_path / folder / "clip-000001-20270104T120000Z.mp4").write_bytes(b"video")
            (seq,) = served.send(event("clip.saved", path=str(path), covers=[]))
            assert served.fetch(f"/api/events/{seq}/video").status == status, folder
    finally:
        served.close()
