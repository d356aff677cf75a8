"""What a camera asks of a node."""

import time
from importlib.metadata import version
from pathlib import Path

import pytest

from streamscene import StreamsceneError
from streamscene.service.cluster import connect, estimates, requirements
from streamscene.service.cluster.estimates import DEFAULT_COST, HALF_LIFE_S, CostEstimates
from streamscene.service.state.directory import UNAVAILABLE_PATH
from streamscene.service.workers.scheduler import Cost


def test_a_reservation_is_a_guess_until_measured_and_then_outlasts_a_restart(tmp_path):
    first = CostEstimates(tmp_path / "costs.json")
    assert first.reservation("door", None) == DEFAULT_COST
    for cores in (0.1, 0.395, 0.05):
        first.record("door", Cost(cores, 230))
    first.save()
    second = CostEstimates(tmp_path / "costs.json")
    assert second.reservation("door", None) == Cost(0.52, 300)
    assert [second.reservation("door", cores).cores for cores in (0.2, 1.5)] == [0.2, 2]


def test_a_peak_decays_by_half_in_a_day(monkeypatch):
    costs, now = CostEstimates(None), time.time()
    costs.record("door", Cost(0.79, 200))
    monkeypatch.setattr(estimates.time, "time", lambda: now + HALF_LIFE_S)
    costs.record("door", Cost(0.01, 200))
    assert costs.reservation("door", None).cores == 0.52


@pytest.mark.parametrize("text", ["", "[]", '{"v": 1, "cameras": {"door": 3}}'])
def test_damaged_costs_are_measured_again(tmp_path, text):
    (tmp_path / "costs.json").write_text(text)
    assert CostEstimates(tmp_path / "costs.json").reservation("door", None) == DEFAULT_COST


def test_a_node_with_another_version_says_both():
    needs = requirements.collect(["streamscene.stages.track"], [], None)
    assert needs["versions"] == {"streamscene": version("streamscene")}
    needs["versions"]["streamscene"] = "99"
    assert (
        requirements.install(needs)["problem"]
        == f"has streamscene {version('streamscene')}, and the hub has 99"
    )


def test_plugin_files_of_one_name_arrive_apart_and_whole(tmp_path, monkeypatch):
    monkeypatch.setenv(requirements.FOLDER_VARIABLE, str(tmp_path / "node"))
    files = [tmp_path / folder / "stage.py" for folder in "ab"]
    for path in files:
        path.parent.mkdir()
        path.write_text(f"# {path.parent.name}")
    changes = requirements.install(requirements.collect([], map(str, files), tmp_path / "absent"))["changes"]
    assert [Path(each).read_text() for each in changes["plugins"]] == ["# a", "# b"]
    assert not changes["shares_folder"]


def test_nothing_can_be_made_under_a_folder_that_is_not_shared():
    with pytest.raises(StreamsceneError, match="does not share"):
        (UNAVAILABLE_PATH / "clips").absolute().mkdir(parents=True)
    with pytest.raises((StreamsceneError, OSError), match="does not share"):
        Path(UNAVAILABLE_PATH, "clips").mkdir(parents=True)


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(connect, "find_spec", lambda _: None)
    with pytest.raises(StreamsceneError, match=r"streamscene\[cluster\]"):
        connect.prepare()


@pytest.mark.parametrize(
    ("text", "shown"), [("head", "head:6379"), (" 10.0.0.1:7 ", "10.0.0.1:7"), ("[::1]:7", "[::1]:7")]
)
def test_a_heads_address_is_a_host_and_perhaps_a_port(text, shown):
    assert str(connect.parse_head(text)) == shown
