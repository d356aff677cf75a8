import csv
import io
import shutil
from collections import Counter
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import streamscene as ss
from streamscene.cli.app import app
from streamscene.monitor.draw.colours import flow_colour
from testbed.running import eventually, free_endpoint, streamscene


def learn(folder, camera="junction", duration_s=150):
    scene = ss.Junction(fps=5, duration_s=duration_s, gives=[ss.Tracks])
    scene.name = camera
    return list(ss.run(scene, stages=["flow", "phases"], state=folder))


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    return folder, learn(folder)


@pytest.fixture
def state(learned, tmp_path):
    return shutil.copytree(learned[0], tmp_path / "state")


def flows(state, *arguments):
    result = CliRunner().invoke(
        app, ["flows", *map(str, arguments), "--state", str(state)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def table(state, *arguments):
    return list(csv.DictReader(io.StringIO(flows(state, "counts", *arguments))))


def living(state, camera="junction"):
    return {
        flow["id"]: flow for flow in ss.State(state).checkpoint(camera).stages["phases"]["field"]["flows"]
    }


def test_counts_add_up_to_the_tracks_and_to_each_flows_own_count(state, learned):
    rows = table(state, "--every", "1m")
    assert sorted({(row["start"], row["watched_s"]) for row in rows}) == [
        ("0:00:00", "60"),
        ("0:01:00", "60"),
        ("0:02:00", "30"),
    ]
    totals = Counter()
    for row in rows:
        totals[row["flow"]] += int(row["count"])
    passed = [message["data"] for message in learned[1] if message["kind"] == "flow.passed"]
    assert totals.total() == sum(each["counted"] for each in passed) > 50
    assert len(living(state)) > 2
    assert all(totals[str(id)] == flow["count"] for id, flow in living(state).items())


def test_a_recording_is_reported_by_the_sites_clock_once_its_start_is_known(state):
    rows = table(state, "--every", "1h", "--recorded", "2027-03-28 01:59", "--timezone", "Europe/Berlin")
    assert sorted({(row["start"], row["watched_s"]) for row in rows}) == [
        ("2027-03-28 01:00:00+01:00", "60"),
        ("2027-03-28 03:00:00+02:00", "90"),
    ]


def test_a_name_sticks_through_another_run_and_stays_text(state, tmp_path):
    id, name = min(living(state)), '=Tür, "[b]"'
    assert name in flows(state, "name", id, name)
    learn(state, duration_s=30)
    assert name in flows(state, "list")
    flows(state, "counts", tmp_path / "counts.csv")
    with (tmp_path / "counts.csv").open(encoding="utf-8-sig", newline="") as file:
        assert "'" + name in {row["name"] for row in csv.DictReader(file)}
    assert name not in flows(state, "name", name, "")


def test_a_forbidden_flow_alerts_until_it_is_allowed(state):
    def alerts():
        return [m for m in learn(state, duration_s=60) if m["data"].get("reason") == "forbidden"]

    id = max(living(state).values(), key=lambda flow: flow["count"])["id"]
    assert "forbidden" in flows(state, "forbid", id)
    assert {alert["data"]["flow"] for alert in alerts()} == {id}
    assert "forbidden" not in flows(state, "allow", id)
    assert not alerts()


def test_relearning_must_be_confirmed_and_keeps_past_counts(state):
    before = [row for row in table(state) if row["count"] != "0"]
    with pytest.raises(ss.StreamsceneError, match="add --yes"):
        flows(state, "relearn")
    assert living(state)
    assert "no flows yet" in flows(state, "relearn", "--yes")
    assert [row for row in table(state) if row["count"] != "0"] == before


def test_the_figure_shows_every_flow_or_the_chosen_one(state, tmp_path):
    def drawn(*arguments):
        flows(state, "draw", tmp_path / "flows.png", *arguments)
        picture = cv2.imread(tmp_path / "flows.png")[:, :1000]
        return {id for id in living(state) if np.all(picture == flow_colour(id), axis=2).sum() > 150}

    assert drawn() == set(living(state))
    assert drawn("--flow", max(living(state))) == {max(living(state))}


def test_with_several_cameras_counts_cover_all_and_an_edit_needs_a_choice(state):
    learn(state, "gate", 20)
    assert {row["camera"] for row in table(state)} == {"gate", "junction"}
    assert {row["camera"] for row in table(state, "--camera", "gate")} == {"gate"}
    with pytest.raises(ss.StreamsceneError, match="--camera: gate, junction"):
        flows(state, "forbid", 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["list", "--camera", "door"], "no saved camera named 'door'"),
        (["forbid", "999"], "no flow"),
        (["draw", "--flow", "nowhere"], "no flow 'nowhere'"),
        (["draw", "flows.pdf"], "must end in"),
        (["draw", "--from", "9:00:00"], "nothing"),
        (["counts", "old.csv", "--from", "9:00:00"], "nothing in that period"),
        (["counts", "old.csv", "--from", "0:02:00", "--to", "0:01:00"], "ends before it begins"),
        (["counts", "old.csv", "--every", "7m", "--recorded", "2027-01-01"], "divide a day"),
        (["counts", "state/journal.sqlite"], "no .csv file"),
    ],
)
def test_a_mistake_is_named_and_overwrites_nothing(state, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("earlier")
    with pytest.raises(ss.StreamsceneError, match=words):
        flows(state, *arguments)
    assert (tmp_path / "old.csv").read_text() == "earlier"


def test_a_folder_without_state_gets_one_line(tmp_path):
    result = streamscene("flows", "counts", "--state", tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "holds no state" in result.stderr


def test_a_running_camera_is_named_and_counted_by_the_wall_clock(rtsp_camera, start, tmp_path):
    state, began = tmp_path / "state", datetime.now(UTC)
    start("run", rtsp_camera().url, "--name", "door", "--state", state, "--publish", free_endpoint())
    eventually((state / "journal.sqlite").exists)
    born = eventually(lambda: next(ss.State(state).events("door", "flow.born"), None))
    assert "inward" in flows(state, "name", born["data"]["flow"], "inward")
    eventually(lambda: any(event["data"]["flow"] for event in ss.State(state).events("door", "flow.passed")))
    rows = [
        row for row in table(state, "--every", "1s", "--timezone", "Asia/Tokyo") if row["name"] == "inward"
    ]
    assert sum(int(row["count"]) for row in rows) > 0
    assert rows[0]["end"].endswith("+09:00")
    assert began < datetime.fromisoformat(rows[0]["end"]) < datetime.now(UTC)
