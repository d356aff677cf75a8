"""State that a release has written opens whole. These folders are never made again: a new format adds one.

Each holds 130 s of `junction()`, after which its busiest flow was named.
"""

import shutil
from collections import Counter
from pathlib import Path

import pytest

import streamscene as ss

COUNTS = {1: 12, 2: 17, 3: 9, 4: 9, 5: 7, 6: 8, 7: 5, 8: 6, 9: 2}
EVENTS, TRACKS = 370, 80


def junction(duration_s):
    return ss.Junction(size=(320, 240), fps=8, duration_s=duration_s, per_minute=40)


@pytest.fixture(params=["format-1"])
def folder(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "state")


def test_every_event_and_the_background_are_there(folder):
    state = ss.State(folder)
    assert [each["seq"] for each in state.events()] == list(range(1, EVENTS + 1))
    passed = Counter(each["data"]["flow"] for each in state.events("junction", "flow.passed"))
    assert passed == COUNTS | {None: 5}
    assert state.checkpoint("junction").background.shape == (240, 320, 3)


def test_a_camera_goes_on_with_its_flows_names_counts_and_numbers(folder, caplog):
    messages = list(ss.run(junction(8), name="junction", state=folder))
    flows = next(each for each in messages if each["kind"] == "flow.field")["data"]["flows"]
    assert {each["id"]: each["count"] for each in flows} == COUNTS
    assert {each["id"]: each["name"] for each in flows if each["name"]} == {2: "High Street"}
    first = next(each for each in messages if "seq" in each)
    assert (first["seq"], first["kind"], first["data"]["track"]) == (EVENTS + 1, "track.started", TRACKS + 1)
    assert not [each for each in caplog.records if each.levelname == "ERROR"]
