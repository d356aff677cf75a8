import json
import sys

import numpy as np
import pytest

import streamscene as ss
from streamscene.values.source import Link, Sample, Source


class Items(Source):
    name, gives = "yard", frozenset()

    def __init__(self, *items):
        self.items = items

    def read(self):
        for item in self.items:
            if isinstance(item, Exception):
                raise item
            yield item


def frame(number, width=64):
    return Sample(ss.Moment(number, number / 2, width, 48), ())


def said(*items, stages):
    messages = ss.Pipeline(Items(*items), stages=stages)
    return [(each["kind"], *each["data"].values()) for each in messages if "seq" in each]


class Number(int):
    pass


class Giver(ss.Stage):
    def process(self, moment: ss.Moment) -> Number:
        if moment.frame == 1:
            raise ValueError("not\nthis one")
        return Number(moment.frame)


class Taker(ss.Stage):
    def process(self, number: Number) -> None:
        self.emit("took", number=int(number))


class Echo(ss.Stage):
    def process(self, last: ss.Previous[Number]) -> None:
        self.emit("last", number=last and int(last))

    def reset(self):
        self.emit("reset")

    def close(self):
        self.emit("closed")


def test_previous_is_the_last_frames_value_until_the_picture_breaks():
    items = (
        frame(2),
        frame(3),
        frame(4, width=32),
        Link(False, "gone"),
        Link(True, "back"),
        frame(500, width=32),
    )
    assert said(*items, stages=[Echo, Giver]) == [
        ("last", None),
        ("last", 2),
        ("camera.changed", "size", [32, 48]),
        ("reset",),
        ("last", None),
        ("camera.down", "gone"),
        ("camera.up", "back"),
        ("reset",),
        ("last", None),
        ("closed",),
    ]


class Recorder(ss.Stage):
    def process(self, packets: ss.Packets | None) -> None: ...

    def reset(self):
        self.emit("cut")


def test_a_short_outage_resets_only_the_stages_that_take_packets():
    items = frame(2), Link(False, "gone"), Link(True, "back"), frame(5)
    assert said(*items, stages=[Echo, Giver, Recorder]) == [
        ("last", None),
        ("camera.down", "gone"),
        ("cut",),
        ("camera.up", "back"),
        ("last", 2),
        ("closed",),
    ]


def test_a_camera_that_stays_away_resets_each_stage_once_without_waiting_for_a_frame(monkeypatch):
    monkeypatch.setattr("streamscene.pipeline.loop.MAX_OUTAGE_S", -1)
    items = frame(2), Link(False, "gone"), ss.Idle(), ss.Idle()
    assert said(*items, stages=[Echo, Recorder])[1:] == [
        ("camera.down", "gone"),
        ("cut",),
        ("reset",),
        ("closed",),
    ]


def test_a_new_size_is_told_even_across_a_reconnect():
    items = frame(0), Link(False, "gone"), Link(True, "back"), frame(1, width=32)
    assert said(*items, stages=[])[-1] == ("camera.changed", "size", [32, 48])


def test_a_stage_that_raises_is_named_and_costs_only_its_dependants_that_frame():
    assert said(frame(1), frame(2), stages=[Giver, Taker, Echo]) == [
        ("stage.failed", "giver", "ValueError: not this one", 1),
        ("last", None),
        ("took", 2),
        ("last", None),
        ("closed",),
    ]


@pytest.mark.parametrize(
    "action",
    [
        lambda s: s.emit("a/b"),
        lambda s: s.emit("x", y=object()),
        lambda s: s.emit("x", y=2**70),
        lambda s: s.emit("x", y=json.loads("[" * 600 + "]" * 600)),
        lambda s: s.publish(""),
    ],
)
def test_what_cannot_be_sent_fails_its_stage_and_is_reported_once_a_minute(action):
    class Odd(ss.Stage):
        def process(self) -> None:
            action(self)

    reports = said(*map(frame, range(130)), stages=[Odd])
    assert [(kind, count) for kind, _, _, count in reports] == [("stage.failed", 1), ("stage.failed", 121)]


def test_data_is_copied_as_plain_finite_values():
    class Arrays(ss.Stage):
        def process(self) -> None:
            self.emit(
                "x",
                a=np.array([[1.5, np.nan]])[:, ::-1],
                b={7: np.int8(3), None: 1},
                c=(np.True_, float("inf")),
            )

    assert said(frame(0), stages=[Arrays]) == [("x", [[None, 1.5]], {"7": 3, "null": 1}, [True, None])]


def test_a_stage_sees_this_frames_earlier_events_and_events_count_from_one():
    class Counter(ss.Stage):
        def process(self, events: ss.Events) -> None:
            self.publish("seen", numbers=[each["seq"] for each in events])

    messages = list(ss.Pipeline(Items(frame(2), frame(3)), stages=[Giver, Taker, Counter]))
    states = [each for each in messages if each["kind"] == "seen"]
    assert [each["data"]["numbers"] for each in states] == [[1], [2]]
    assert [states[1][key] for key in ("v", "camera", "frame", "time")] == [1, "yard", 3, 1.5]
    assert "seq" not in states[1]


def test_a_source_that_breaks_off_is_closed_before_its_error_comes():
    kinds, source = [], Items(frame(0), ss.StreamsceneError("cut"))
    with pytest.raises(ss.StreamsceneError, match="cut"):
        kinds.extend(each["kind"] for each in ss.Pipeline(source, stages=[Echo]))
    assert kinds == ["last", "closed"]


def test_stats_come_once_a_second_with_each_stages_time():
    messages = ss.Pipeline(Items(*map(frame, range(2, 9))), stages=[Giver])
    stats = [(each["time"], each["data"]["fps"], list(each["data"]["stage_ms"])) for each in messages]
    assert stats == [(2.0, 2.0, ["giver"]), (3.0, 2.0, ["giver"]), (4.0, 2.0, ["giver"])]


def test_a_stage_that_does_not_start_costs_only_those_that_need_it():
    class Giving(Giver):
        def start(self):
            sys.exit("no model")

    assert said(frame(0), stages=[Giving, Taker, Echo]) == [
        ("stage.failed", "giving", "it did not start: SystemExit: no model", 1),
        ("last", None),
        ("closed",),
    ]
    with pytest.raises(ss.StreamsceneError, match="giving did not start"):
        said(frame(0), stages=[Giving, Taker])


def test_a_camera_does_not_run_blind_when_its_detector_does_not_start():
    class Detector(ss.Stage):
        def start(self):
            raise OSError

        def process(self) -> ss.Detections: ...

    with pytest.raises(ss.StreamsceneError, match="detector did not start"):
        said(frame(0), stages=[Detector, Echo])


@pytest.mark.parametrize(("drops", "named"), [(1, ["hog"]), (0, [])])
def test_a_stage_is_called_slow_only_if_it_costs_frames(monkeypatch, drops, named):
    source, clock = Items(*map(frame, range(2, 20))), [0.0]

    def perf_counter():
        clock[0] += 1e-6
        return clock[0]

    class Hog(ss.Stage):
        def process(self) -> None:
            clock[0] += 0.4
            source.dropped += drops

    for module in ("loop", "stats"):
        monkeypatch.setattr(f"streamscene.pipeline.{module}.perf_counter", perf_counter)
    failed = [each["data"] for each in ss.Pipeline(source, stages=[Giver, Hog]) if "seq" in each]
    assert [each["stage"] for each in failed] == named
    assert all("slow: it takes 400 ms" in each["reason"] for each in failed)


def test_a_plugins_tracks_are_made_finite_before_they_are_published():
    class Tracker(ss.Stage):
        def process(self) -> ss.Tracks:
            one = np.ones(1, int)
            return ss.Tracks(one, np.zeros((1, 4)), np.full((1, 2), np.nan), [None], one > 0, one[:0])

    (message,) = ss.Pipeline(Items(frame(0)), stages=[Tracker])
    assert message["data"]["velocity"] == [[None, None]]


def test_a_failure_that_names_a_file_in_another_encoding_is_reported_like_any_other():
    class Reader(ss.Stage):
        def process(self, moment: ss.Moment) -> None:
            raise ValueError("cannot use caf\udce9.png")

    messages = ss.run([np.zeros((64, 64), np.uint8)] * 2, fps=5, stages=[Reader])
    reasons = [each["data"]["reason"] for each in messages if each["kind"] == "stage.failed"]
    assert reasons == [r"ValueError: cannot use caf\udce9.png"]
