import zlib
from collections import Counter

import numpy as np
import pytest

import streamscene as ss
from streamscene.service.state.packing import pack_state, unpack_state
from streamscene.values.source import Link
from tests.traffic import EAST, SOUTH, TURN, WEST, Road, Trip, stream

WAYS = [EAST, WEST, SOUTH, TURN]


def learned(**options):
    road = Road(**options)
    road.east, road.west = road.flows_of(road.drive(stream([EAST, WEST], 1, 30)))[-2:]
    return road


def counts(road):
    return {flow["id"]: (flow["name"], flow["count"]) for flow in road.field().values()}


@pytest.mark.parametrize("per_minute", [5, 500])
def test_every_track_counts_on_its_route_from_the_first(per_minute):
    road = Road()
    ids = road.drive(stream(WAYS, 60 / per_minute, 120))
    road.close()
    flows = road.flows_of(ids)
    assert flows == flows[:4] * 30
    assert counts(road) == dict.fromkeys(flows[:4], (None, 30))
    assert len(counts(road)) == 4
    assert len(road.said("flow.passed")) == sum(phase["tracks"] for phase in road.said("flow.phase")) == 120


def test_neighbouring_lanes_that_run_opposite_ways_stay_apart():
    road = Road()
    flows = road.flows_of(road.drive(stream([EAST, [(620, 325), (20, 325)]], 1, 80)))
    assert flows == [1, 2] * 40 or flows == [2, 1] * 40


def test_a_track_in_two_pieces_counts_once_and_starts_no_flow():
    road = learned()
    pieces = [[(20, 300), (400, 300)], [(410, 300), (620, 300)]]
    ids = road.drive(stream([EAST, EAST, *pieces], 1, 80))
    road.close()
    assert Counter(road.flows_of(ids)) == {road.east: 60, None: 20}
    assert len(road.field()) == 2


def test_the_field_shows_each_flow_over_its_domain_at_most_once_a_second():
    road = learned()
    road.close()
    field = road.said("flow.field")[-1]
    flow = next(flow for flow in field["flows"] if flow["id"] == road.west)
    rows = (np.array(flow["cells"]) // field["grid"][0] + 0.5) * 480 / field["grid"][1]
    assert np.abs(rows - 200).max() <= 30
    assert np.abs(np.subtract(flow["velocity"], (-120, 0))).max() < 12
    assert np.abs(np.subtract([flow["path"][0], flow["path"][-1]], WEST)).max() < 30
    assert (flow["share"], flow["count"]) == (0.5, 15)
    assert np.diff([each["time"] for each in road.messages if each["kind"] == "flow.field"]).min() >= 1 - 1e-6


def test_a_route_that_closes_dies_and_comes_back_as_itself():
    road = learned()
    road.handle("name", flow=road.west, name="out")
    road.drive(stream([EAST], 3, 80))
    assert road.said("flow.died") == [
        {"flow": road.west, "name": "out", "count": 15, "reason": "closed", "merged_into": None}
    ]
    assert list(road.field()) == [road.east]
    assert road.flows_of(road.drive(stream([WEST], 2, 4))) == [road.west] * 4
    assert counts(road)[road.west] == ("out", 19)


def test_a_quiet_night_with_a_few_walkers_forgets_nothing():
    road = learned()
    road.drive(stream([EAST, WEST], 1, 200))
    road.drive(stream([SOUTH], 600, 60, start=3600))
    assert not road.said("flow.died")


def test_a_red_light_in_heavy_traffic_closes_no_route():
    road = learned()
    road.drive(stream([EAST], 0.3, 300))
    assert not road.said("flow.died")


def test_a_flow_drifts_with_its_route_and_memory_stays_flat():
    road, sizes = Road(phases__phase_s=10), []
    for y in range(200, 290, 6):
        road.drive(stream([[(20, y), (620, y)]], 0.2, 70))
        sizes.append(len(zlib.decompress(pack_state(road.pipeline.save()))))
    assert sizes[-1] < 1.1 * sizes[8]
    latest = road.said("flow.passed")[-1]["flow"]
    assert np.mean(road.field()[latest]["path"], axis=0)[1] > 250


def test_a_name_and_the_counts_stick_through_a_merge():
    road = Road()
    stretch = road.flows_of(road.drive(stream([[(20, 300), (300, 300)]], 1, 6)))[0]
    road.handle("name", flow=stretch, name="gate")
    road.drive(stream([EAST], 1, 12))
    road.close()
    assert counts(road) == {stretch: ("gate", 18)}


def test_a_merged_id_stands_for_its_successor_and_named_flows_never_merge():
    def run(names):
        road = Road()
        halves = [[(20, 300), (280, 300)], [(360, 300), (620, 300)]]
        flows = road.flows_of(road.drive(stream(halves, 1, 8)))[:2]
        for flow, name in zip(flows, names, strict=True):
            road.handle("name", flow=flow, name=name)
        road.drive(stream([EAST], 1, 120))
        return road, flows

    road, (first, second) = run([None, "exit"])
    assert {"flow": first, "merged_into": second}.items() <= road.said("flow.died")[-1].items()
    assert counts(road) == {second: ("exit", 128)}
    road.handle("forbid", flow=first)
    assert road.field()[second]["forbidden"]
    assert {flow["name"] for flow in run(["entry", "exit"])[0].field().values()} == {"entry", "exit"}


@pytest.mark.parametrize(
    ("action", "arguments", "complaint"),
    [
        ("paint", {}, "choose from"),
        ("forbid", {"flow": 9}, "its flows are: 1, 2"),
        ("forbid", {}, "no flow"),
        ("name", {"flow": 2, "name": "in"}, "already named"),
        ("name", {"flow": "in", "name": "12"}, "not a number"),
        ("name", {"flow": "1", "name": "two\nlines"}, "one line"),
    ],
)
def test_a_bad_request_is_refused_in_a_line(action, arguments, complaint):
    road = learned()
    road.handle("name", flow=1, name="in")
    with pytest.raises(ss.StreamsceneError, match=complaint):
        road.handle(action, **arguments)


class Knock(ss.Stage):
    def process(self, moment: ss.Moment) -> None:
        if moment.frame in (1000, 1500):
            self.emit("camera.changed", reason="new_view")


@pytest.mark.parametrize("cause", ["operator", "knock", "shape"])
def test_relearning_ends_every_flow_and_reuses_no_id(cause):
    road = learned(add=[Knock])
    if cause == "operator":
        road.handle("relearn")
    road.frame, road.size = 1000 if cause == "knock" else 2000, (640, 360) if cause == "shape" else road.size
    ids = road.drive(stream([EAST[::-1]], 1, 12))
    assert [(each["flow"], each["reason"]) for each in road.said("flow.died")] == [
        (1, "relearn"),
        (2, "relearn"),
    ]
    assert road.flows_of(ids)[8:] == [3] * 4
    assert not road.alerts()


@pytest.mark.parametrize("card", [(640, 480), (640, 360)])
def test_a_no_signal_card_costs_no_flow_name_or_count(card):
    road = learned(add=[Knock])
    road.handle("name", flow=road.east, name="in")
    road.frame, road.size = 1000, card
    road.drive(stream([SOUTH], 1, 3))
    road.frame, road.size = 1500, (640, 480)
    *ids, driver = road.drive(stream([EAST, WEST] * 8 + [EAST[::-1]], 2, 17))
    assert road.flows_of(ids) == [road.east, road.west] * 8
    assert counts(road) == {road.east: ("in", 23), road.west: (None, 23)}
    assert road.alerts() == {driver: "wrong_way"}


def test_a_camera_nudged_by_one_lane_relearns_and_raises_no_alert():
    road = Road(add=[Knock])
    road.drive(stream([EAST, [(620, 325), (20, 325)]], 1, 60))
    road.frame = 1000
    road.drive(stream([[(20, 325), (620, 325)], [(620, 350), (20, 350)]], 1, 30))
    assert list(road.field()) == [3, 4]
    assert not road.alerts()


def test_flows_are_rescaled_for_a_picture_of_the_same_shape():
    road = learned()
    road.size = (1280, 960)
    assert road.flows_of(road.drive(stream([EAST, WEST], 1, 2))) == [road.east, road.west]
    assert road.field()[road.east]["speed"] == pytest.approx(240, rel=0.05)


def test_a_break_passes_each_open_and_waiting_track_once():
    road = learned()
    [rare] = road.drive([Trip(SOUTH, 0)])
    for x in range(20, 500, 24):
        road.show({900: (x, 300)})
    road.take(road.pipeline.step(Link(False, "gone")))
    road.frame += 1000
    road.show({})
    assert road.flows_of([rare, 900]) == [None, road.east]
    road.show({}, ended=[900])
    road.close()
    assert len(road.said("flow.passed")) == 32


def restarted(saved, since):
    road = Road()
    road.last_id = 1000
    road.take(road.pipeline.restore(unpack_state(pack_state(saved)), since))
    return road


def test_a_restart_keeps_flows_names_counts_and_alert_thresholds():
    old = learned()
    old.handle("name", flow=old.east, name="in")
    old.close()
    road = restarted(old.pipeline.save(), [])
    assert road.field() == old.field()
    driver, *ids = road.drive(stream([EAST[::-1], EAST, SOUTH, SOUTH, SOUTH], 1, 5))
    assert road.alerts() == {driver: "wrong_way"}
    assert road.flows_of(ids) == [old.east, 3, 3, 3]
    assert counts(road)[old.east] == ("in", 16)


@pytest.mark.parametrize("checkpoint", [True, False])
def test_after_a_crash_the_journal_brings_everything_up_to_date(checkpoint):
    old = learned()
    old.show({800: (50, 50), 801: (60, 60)})
    saved, known = (old.pipeline.save(), len(old.messages)) if checkpoint else ({}, 0)
    old.show({}, ended=[800])
    south = old.flows_of(old.drive(stream([SOUTH, EAST], 6, 10)))[0]
    old.handle("name", flow=south, name="down")
    old.handle("forbid", flow=old.west)
    since = [*old.messages[known:], {"kind": "track.started", "data": {"track": 802}}]
    road = restarted(saved, since)
    assert [each["track"] for each in road.said("flow.passed")] == [801, 802][not checkpoint :]
    assert counts(road) == counts(old)
    assert road.field()[old.west]["forbidden"]
    ids = road.drive(stream([SOUTH, *[[(20, 20), (620, 100)]] * 3], 1, 4))
    road.close()
    assert road.flows_of(ids) == [south, 4, 4, 4]
    assert road.said("flow.phase")[0]["phase"] == old.said("flow.phase")[-1]["phase"] + 1


@pytest.mark.parametrize("journalled", [False, True])
def test_a_view_change_check_outlasts_a_restart(journalled):
    old = learned(add=[Knock])
    saved, known = old.pipeline.save(), len(old.messages)
    old.frame = 1000
    old.drive(stream([EAST[::-1]], 1, 3))
    road = restarted(saved, old.messages[known:]) if journalled else restarted(old.pipeline.save(), [])
    road.drive(stream([EAST[::-1]], 1, 10))
    assert list(road.field()) == [3]
    assert not road.alerts()


def test_a_relearn_in_the_journal_is_not_undone():
    old = learned()
    saved, known = old.pipeline.save(), len(old.messages)
    old.handle("relearn")
    old.drive(stream([SOUTH], 1, 4))
    assert counts(restarted(saved, old.messages[known:])) == {3: (None, 4)}


def ledger(events):
    """The living flows' names and counts as a subscriber works them out, checking each event on the way."""
    names, totals, living, gone = {}, Counter(), set(), set()
    for kind, data in ((each["kind"], each["data"]) for each in events if "flow" in each["data"]):
        flow = data["flow"]
        assert flow not in gone or kind == "flow.anomaly"
        if kind == "flow.born":
            assert flow not in living
            living.add(flow)
        elif kind == "flow.passed" and flow:
            assert flow in living
            totals[flow] += 1
        elif kind == "flow.edited":
            names[flow] = data["name"]
        elif kind == "flow.died":
            assert data["count"] == totals[flow]
            living.discard(flow)
            totals[data["merged_into"]] += totals[flow]
            gone |= {flow} if data["reason"] != "closed" else set()
    return {flow: (names.get(flow), totals[flow]) for flow in living}


@pytest.mark.parametrize("seed", range(3))
def test_the_events_add_up_through_random_traffic_edits_and_crashes(seed):
    rng, road, events, saved, known, ids = np.random.default_rng(seed), Road(), [], {}, 0, []
    for turn in range(24):
        corners = rng.uniform(40, (600, 440), (3, 2))
        ways = [corners + rng.normal(0, 12, (3, 2)) for _ in range(3)] + [corners[:2], EAST, WEST][turn % 3 :]
        ids += road.drive(stream(ways, rng.choice([0.5, 20]), 16))
        if flows := list(road.field()):
            action = rng.choice(["name", "forbid", "allow", "relearn"], p=[0.5, 0.2, 0.25, 0.05])
            road.handle(action, flow=int(rng.choice(flows)), name=f"n{turn}")
        if turn % 4 == 0:
            saved, known = road.pipeline.save(), len(events) + len(road.messages)
        if turn % 6 == 5:
            events += road.messages
            started = [
                {"kind": "track.started", "data": {"track": i}} for i in ids[(turn // 4 * 4 + 1) * 16 :]
            ]
            road = restarted(saved, [*started, *events[known:]])
            road.last_id = ids[-1]
        assert counts(road) == ledger([*events, *road.messages])
    road.close()
    passed = [each["data"]["track"] for each in [*events, *road.messages] if each["kind"] == "flow.passed"]
    assert sorted(passed) == ids


def test_the_junctions_routes_are_counted_exactly_and_the_same_every_time():
    def run():
        scene = ss.Junction(fps=5, duration_s=300, gives=[ss.Tracks])
        events = [(each["kind"], each["frame"], each["data"]) for each in ss.Pipeline(scene) if "seq" in each]
        return {each.id: each for each in scene.passages()}, events

    truth, events = run()
    passed = [data for kind, _, data in events if kind == "flow.passed" and truth[data["track"]].complete]
    pairs = {(truth[data["track"]].route, data["flow"]) for data in passed}
    assert len(pairs) == len({flow for _, flow in pairs}) == len({route for route, _ in pairs}) == 10
    alerted = [data["track"] for kind, _, data in events if kind == "flow.anomaly"]
    assert alerted == [each.id for each in truth.values() if each.wrong_way]
    assert run()[1] == events


def test_a_closed_route_keeps_its_direction_and_reopens_without_an_alert():
    road = learned()
    road.drive(stream([EAST, WEST], 1, 240))
    road.drive(stream([EAST], 3, 80))
    assert list(road.field()) == [road.east]
    wrong = road.drive(stream([WEST[::-1]], 30, 4))
    lawful = road.drive(stream([WEST], 5, 6))
    assert road.alerts() == dict.fromkeys(wrong, "wrong_way")
    assert road.flows_of(lawful) == [road.west] * 6


def test_a_forbidden_one_way_route_still_has_a_wrong_way():
    road = learned()
    road.drive(stream([EAST, WEST], 1, 40))
    road.handle("forbid", flow=road.west)
    wrong = road.drive(stream([WEST[::-1]], 30, 2))
    assert road.alerts() == dict.fromkeys(wrong, "wrong_way")
