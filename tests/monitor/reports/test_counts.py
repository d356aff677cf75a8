from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamscene.monitor.draw.colours import flow_colour
from streamscene.monitor.reports.clocks import FootageClock, SiteClock
from streamscene.monitor.reports.counts import as_text, rows
from streamscene.monitor.reports.figure import figure
from streamscene.monitor.reports.history import History
from streamscene.monitor.reports.period import Period

BERLIN = SiteClock(ZoneInfo("Europe/Berlin"))
MIDNIGHT = BERLIN.parse("2027-10-31")


def event(kind, time, **data):
    return {"kind": kind, "time": time, "wall": MIDNIGHT + time, "data": data}


def born(time, flow, source="tracks"):
    return event(
        "flow.born", time, flow=flow, source=source, size=[320, 240], path=[[0, 20 * flow], [320, 20 * flow]]
    )


def passed(time, flow, lag=0):
    return event("flow.passed", time, flow=flow, end=time - lag)


def died(time, flow, into=None, name=None, reason="closed"):
    return event("flow.died", time, flow=flow, merged_into=into, name=name, reason=reason)


def period(events, live=False, seen=None, since=None, until=None):
    history = History(events, [], live, seen and MIDNIGHT + seen)
    return Period.of("gate", history, BERLIN if live else FootageClock(), since, until)


def counts(events, step_s=60, **options):
    table = {}
    for *_, name, count in rows(period(events, **options), step_s):
        table.setdefault(name, []).append(count)
    return table


def watched(events, **options):
    return [row[3] for row in rows(period(events, live=True, **options), 60)]


def test_a_track_counts_when_it_ends_and_empty_intervals_are_there():
    events = [born(1, 1), passed(59.9, 1), passed(60, 1), passed(62, 1, lag=5), passed(200, None)]
    assert counts(events) == {"flow 1": [2, 1, 0, 0], "no flow": [0, 0, 0, 1]}


def test_what_is_no_passage_of_its_own_is_left_out():
    pieces = [event("flow.passed", 9, flow=None, end=9, counted=each) for each in (False, True, False)]
    assert counts([born(1, 1), *pieces])["no flow"] == [1]


def test_merged_flows_are_summed_under_the_last_survivor_which_takes_the_name():
    events = [
        born(0, 1),
        born(0, 2),
        born(0, 3),
        passed(5, 1),
        passed(6, 2),
        died(70, 1, into=2, name="north"),
    ]
    events += [passed(80, 1), died(90, 2, into=3), passed(100, 3)]
    assert counts(events) == {"north": [2, 2], "no flow": [0, 0]}
    history = period(events).history
    assert history.find("1") == history.find("north") == 3


def test_a_flow_that_ended_has_rows_for_its_life_and_one_of_pixels_has_none():
    events = [
        born(0, 2, "pixels"),
        born(70, 1),
        passed(80, 1),
        died(130, 1, name="detour"),
        passed(250, None),
    ]
    assert counts(events) == {"detour": [1, 0], "no flow": [0, 0, 0, 0, 1]}


def test_a_route_that_reopens_goes_on_under_its_id():
    events = [
        born(0, 1),
        passed(5, 1),
        died(70, 1),
        born(130, 1),
        event("flow.passed", 140, flow=1, end=None),
    ]
    assert counts(events)["flow 1"] == [1, 0, 1]
    assert period(events).history.records[1].spans == [[0, 70], [130, np.inf]]


def test_a_second_file_follows_the_first_and_an_edit_between_runs_takes_no_time():
    edit = event("flow.edited", 0, flow=1, name="gate", forbidden=False)
    events = [passed(10, 1), event("flow.phase", 100), edit, passed(30, 1)]
    assert counts(events)["gate"] == [1, 0, 1]


def test_the_repeated_hour_has_its_own_row_and_the_day_has_25():
    events = [event("camera.up", 0), *(passed(time, None) for time in range(0, 26 * 3600, 600))]
    assert counts(events, 86_400, live=True) == {"no flow": [150, 6]}
    hours = list(rows(period(events, live=True), 3600))
    assert [row[-1] for row in hours] == [6] * 26
    assert [row[1][11:] for row in hours[2:4]] == ["02:00:00+02:00", "02:00:00+01:00"]


def test_a_period_cuts_its_first_and_last_interval_and_excludes_its_end():
    events = [passed(time, None) for time in range(0, 300, 10)]
    assert [row[1:4] + row[-1:] for row in rows(period(events, since="0:00:30", until="0:02:00"), 60)] == [
        ("0:00:30", "0:01:00", 30, 3),
        ("0:01:00", "0:02:00", 60, 6),
    ]
    assert counts(events, since="0:06:00") == counts(events, until="0:00:00") == {}


def test_a_camera_that_was_off_is_told_from_an_empty_road():
    up, down = "camera.up", "camera.down"
    assert watched([event(up, 15), event(down, 70), event(up, 200)], seen=310) == [45, 10, 0, 40, 60, 10]
    assert watched([event(down, 0), event(up, 90), event(down, 100), event(down, 130)]) == [0, 10, 0]
    killed = [event(up, 0), event("flow.phase", 30), event(up, 150)]
    assert watched(killed, seen=170) == [30, 0, 20]
    pruned = [event("flow.phase", 50), event("flow.phase", 70)]
    assert watched(pruned) == [10, 10]


def test_relearning_a_camera_that_is_off_adds_no_time():
    events = [event("camera.up", 0), passed(10, 1), died(9000, 1, reason="relearn") | {"time": 0}]
    assert counts(events, live=True, seen=20) == {"flow 1": [1], "no flow": [0]}


def test_a_recording_learned_before_going_live_is_not_counted_as_that_hours_traffic():
    earlier, live = [passed(time, 1) for time in (10, 20, 50)], [event("camera.up", 70), passed(80, 1)]
    recording = [each | {"wall": MIDNIGHT + each["time"] / 50} for each in earlier]
    assert counts(recording + live, live=True)["flow 1"] == [1]
    assert counts(earlier + live, live=True)["flow 1"] == [3, 1]


def test_no_count_is_lost_when_the_machines_clock_is_set_back():
    events = [event("camera.up", 500), passed(600, None), passed(100, None), passed(110, None)]
    assert sum(counts(events, live=True)["no flow"]) == 3
    assert all(0 <= seconds <= 60 for seconds in watched(events))


@pytest.mark.parametrize(
    "name", ["=1+1", "+A1", "-exit", "@SUM(A1)", " =A1", "007", "3/4", "1-2", "1e5", "Mar 3", "TRUE", "5%"]
)
def test_a_name_that_a_spreadsheet_would_evaluate_stays_text(name):
    assert as_text(name) == "'" + name


def test_ordinary_names_are_left_alone_and_no_separator_frees_a_formula():
    for name in ("north", "5th Avenue", "A1 to B2", "Königstraße", "in, left", "May"):
        assert as_text(name) == name
    assert as_text("a;=1") == "a;'=1"


@pytest.mark.parametrize("live", [False, True])
def test_a_timeline_has_bars_where_its_flow_had_traffic(live):
    events = [event("camera.up", 0), born(0, 1), born(0, 2), *(passed(t, 1 + t // 300) for t in range(600))]
    field = {"size": [320, 240], "grid": [4, 3], "flows": []}
    picture = figure(period(events, live=live), field, None, set())[:, -540:].astype(float)
    bars = [(np.abs(picture - 0.87 * np.array(flow_colour(flow))).max(axis=2) < 12) for flow in (1, 2)]
    first, second = (np.flatnonzero(bar.sum(axis=0) > 20) for bar in bars)
    assert first.max() < second.min() and min(len(first), len(second)) > 180


@pytest.mark.parametrize(("size", "flows"), [([90, 1600], 0), ([4000, 100], 1), ([320, 240], 45)])
def test_the_figure_stays_a_page_for_any_camera_and_number_of_flows(size, flows):
    events = [born(0, flow) for flow in range(1, flows + 1)]
    picture = figure(period(events), {"size": size, "grid": [4, 3], "flows": []}, None, set())
    assert 150 < picture.shape[0] < 1300 and 800 < picture.shape[1] < 2100
