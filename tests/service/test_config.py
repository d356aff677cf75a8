import re
from pathlib import Path

import pytest

from streamscene import StreamsceneError
from streamscene.service.config.site import read_config
from streamscene.service.specs import CameraOptions, Retention
from testbed.running import PLUGIN

SHARED = f"[defaults]\nplugins = ['{PLUGIN}']\nstages = ['tally']\n"
DOOR = "[cameras.door]\nsource = 'rtsp://me:hunter2@127.0.0.1:1/cam'\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_text(text, encoding)
        return read_config(tmp_path / "site.toml")

    return read


def test_cameras_share_the_defaults_and_may_override_them(read):
    door, gate, yard = read(
        f"{SHARED}hang_s = 5\ntally = {{step = 2, token = 'a'}}\n{DOOR}"
        f"{DOOR.replace('door', 'gate')}hang_s = 9\ntally.step = 3\n"
        f"{DOOR.replace('door', 'yard')}stages = []\n"
    ).cameras
    assert (door.name, door.spec.hang_s, door.spec.settings) == (
        "door",
        5,
        {"tally.step": 2, "tally.token": "a"},
    )
    assert (gate.spec.hang_s, gate.spec.settings) == (9, {"tally.step": 3, "tally.token": "a"})
    assert yard.spec.settings == {}


def test_a_stage_may_have_a_setting_without_a_default(read, tmp_path):
    (door,) = read(f"{SHARED}{DOOR}add = ['trouble']\ntrouble.orders = 'x'").cameras
    assert door.spec.settings == {"trouble.orders": str(tmp_path / "x")}


def test_paths_are_relative_to_the_file_which_may_begin_with_a_byte_order_mark(read, tmp_path, short_clip):
    (tmp_path / "a.mp4").symlink_to(short_clip)
    site = read(f"state = 'kept'\r\n{SHARED}[cameras.a]\r\nsource = 'a.mp4'", "utf-8-sig")
    assert (site.state, site.cameras[0].spec.source) == (tmp_path / "kept", str(tmp_path / "a.mp4"))


def test_secrets_come_from_the_environment_or_a_file_letter_for_letter(read, tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a@b#%41/")
    monkeypatch.setenv("PLACE", "127.0.0.1:1/cam")
    (tmp_path / "token").write_text("s3cret\n")
    text = "[cameras.door]\nsource = 'rtsp://me:${PASSWORD}@${PLACE}'\ntally.token = '${file:token} $${x}'"
    (door,) = read(SHARED + text).cameras
    assert door.spec.source == "rtsp://me:a%40b%23%2541%2F@127.0.0.1:1/cam"
    assert door.spec.settings == {"tally.token": "s3cret ${x}"}
    assert "s3cret" not in repr(door.spec) and "a%40b" not in repr(door.spec)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (DOOR + "tally.step = 'x'", "cameras.door.tally.step: input should be a valid integer"),
        (DOOR + "tally.stp = 1", "cameras.door.tally.stp: no such setting; did you mean step?"),
        ("tally.step = 'x'\n" + DOOR, "defaults.tally.step: "),
        ("taly.step = 1\n" + DOOR, "defaults.taly: no camera runs"),
        ("hang_s = 0\n" + DOOR, "defaults.hang_s: "),
        (DOOR + "taly.step = 1", "cameras.door.taly: no such stage"),
        (DOOR + "alert = []", "cameras.door.alert: no such key; did you mean alerts?"),
        (DOOR + "add = ['nope']", "cameras.door: no stage named 'nope'"),
        (
            DOOR + "privacy = [[[0, 0], [640, 0], [0, 1]]]",
            "cameras.door.privacy.0.1.0: give corners as fractions",
        ),
        (DOOR.replace("source", "url"), "cameras.door.url: no such key"),
        (DOOR.replace("door", '"a/b"'), "cameras.a/b: 'a/b' cannot name a camera"),
        (
            DOOR.replace("hunter2", "${UNSET_HERE}"),
            "cameras.door.source: the environment variable UNSET_HERE",
        ),
        (DOOR.replace("hunter2", "${file:gone}"), "cameras.door.source: cannot read"),
        (DOOR.replace("rtsp://", ""), "cameras.door: "),
        (DOOR + "[bus]\npublish = 'tcp://0.0.0.0:6000'", "bus: other machines can reach"),
        (DOOR + "[retention]\ndays = -1", "retention.days: "),
        (DOOR + "[camera.gate]", "camera: no such key; did you mean cameras?"),
        (DOOR.replace("cam'", "cam"), "is not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("", "names no camera"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_error_gives_the_path_of_the_key_and_no_password(read, text, complaint):
    with pytest.raises(StreamsceneError, match=re.escape(complaint)) as caught:
        read(SHARED + text)
    assert "hunter2" not in str(caught.value)


def test_the_documented_example_is_valid_and_every_key_is_documented(read, monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    monkeypatch.setenv("DOOR_PASSWORD", "x")
    (tmp_path / "yard.password").write_text("y")
    assert len(read(re.search(r"```toml\n(.*?)```", page, re.S)[1]).cameras) == 2
    assert [
        key for key in (*CameraOptions.model_fields, *Retention.model_fields) if f"{key}`" not in page
    ] == []


def test_a_plugin_file_is_loaded_once_for_all_cameras_and_anew_for_each_reading(read, tmp_path):
    loads = tmp_path / "loads"
    (tmp_path / "counted.py").write_text(
        f"{PLUGIN.read_text()}\nprint(file=open({str(loads)!r}, 'a'), flush=True)"
    )
    cameras = "".join(DOOR.replace("door", f"door{n}") for n in range(5))
    for readings in (1, 2):
        read(f"[defaults]\nplugins = ['counted.py']\nstages = ['tally']\n{cameras}")
        assert len(loads.read_text()) == readings
