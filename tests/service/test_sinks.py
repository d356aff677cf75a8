import threading

import pydantic
import pytest

import streamscene as ss
from streamscene import testing
from streamscene.service.hub import Hub
from streamscene.service.sinks import manager, worker
from streamscene.service.sinks.manager import SinkPlan
from streamscene.service.specs import Retention
from testbed.plugin import Tally
from testbed.running import PLUGIN, event, eventually, streamscene


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(worker, "MIN_BACKOFF_S", 0.001)
    monkeypatch.setattr(worker, "MAX_BACKOFF_S", 0.01)


@pytest.fixture
def far():
    class Far(ss.Sink):
        """Its class is the far end, which is up until a test says otherwise."""

        class Config(ss.Config):
            password: pydantic.SecretStr = pydantic.SecretStr("hunter2")

        state_kinds = ("level",)
        up, refusals, got, levels, pictures = True, 0, [], [], []

        def send(self, event):
            if not Far.up:
                Far.refusals += 1
                raise ConnectionError("no login with hunter2")
            if event["kind"] == "unwanted":
                raise ss.Undeliverable("400")
            Far.got.append(event["seq"])
            Far.pictures.append(self.snapshot(event))

        def update(self, message):
            Far.levels.append(message["data"]["total"])

    return Far


def hub_with(sink, folder, **options):
    return Hub(ss.State(folder), None, sinks=[SinkPlan.of("far", sink, {})], **options)


def test_a_file_run_delivers_all_events_their_snapshots_and_the_last_state_before_it_ends(far, short_clip):
    messages = list(ss.run(short_clip, stages=[Tally], sinks=[far], alerts=["tally"]))
    assert far.got == list(range(1, 22))
    assert [picture and picture[:2] for picture in far.pictures] == [b"\xff\xd8"] * 20 + [None]
    assert far.levels[-1] == 20
    assert not any("snapshot" in each["data"] for each in messages)


def test_an_event_that_a_sink_still_owes_comes_again_after_a_restart(far, tmp_path):
    class Owing(far):
        def send(self, event):
            super().send(event)
            self.owed = 2

    for sink, events in (Owing, [event(), event(), event()]), (far, []):
        with hub_with(sink, tmp_path) as hub, hub.draining():
            hub.send(events)
    assert far.got == [1, 2, 3, 2, 3]


def test_nothing_is_lost_or_repeated_through_an_outage_and_a_restart(far, tmp_path, caplog):
    with Hub(ss.State(tmp_path), None) as hub:
        hub.send([event()])  # From before the sink was set up.
    with hub_with(far, tmp_path) as hub:
        hub.send([event(), event("unwanted"), event()])
        eventually(lambda: far.got == [2, 4])
        far.up = False
        hub.send([event(), event()])
        eventually(lambda: far.refusals > 2)
    with hub_with(far, tmp_path) as hub, hub.draining():
        hub.send([event()])
        far.up = True
    assert far.got == [2, 4, 5, 6, 7]
    assert "Sink far skips event 3" in caplog.text
    assert "no login with ***" in caplog.text


def test_a_sink_that_hangs_delays_no_frame_and_fails_the_run_at_its_end(short_clip, monkeypatch):
    monkeypatch.setattr(manager, "DRAIN_TIMEOUT_S", 0.05)
    monkeypatch.setattr(manager, "CLOSE_TIMEOUT_S", 0.05)
    gate, kinds = threading.Event(), []
    stuck = type("Stuck", (ss.Sink,), {"send": lambda self, event: gate.wait()})
    with pytest.raises(ss.StreamsceneError, match="sink stuck has not delivered 21 events"):
        kinds.extend(each["kind"] for each in ss.run(short_clip, stages=[Tally], sinks=[stuck]))
    gate.set()
    assert kinds[-1] == "closed"


@pytest.mark.parametrize(("retention", "got"), [({"days": 1}, [1, 2]), ({"megabytes": 1e-6}, [2])])
def test_undelivered_events_outlast_their_age_but_not_the_size_limit(far, tmp_path, caplog, retention, got):
    far.up = False
    with hub_with(far, tmp_path, retention=Retention(**retention)) as hub:
        hub.send([event() | {"wall": 0.0}])
        hub.apply_retention()
    far.up = True
    with hub_with(far, tmp_path, retention=Retention()) as hub, hub.draining():
        hub.send([event()])
    assert far.got == got
    assert ("has lost events 1 to 1" in caplog.text) == (got == [2])


def test_a_reload_restarts_only_the_sinks_that_changed(far, tmp_path):
    started = []
    far.start = lambda self: started.append(self.name)
    with hub_with(far, tmp_path) as hub:
        for password in ("one", "two"):
            with hub.draining():
                hub.sinks.apply(
                    [SinkPlan.of("far", far, {}), SinkPlan.of("near", far, {"password": password})]
                )
    assert sorted(started) == ["far", "near", "near"]


def test_the_test_kit_numbers_events_and_gives_them_a_snapshot(far):
    testing.deliver(far, [testing.event("a"), testing.event("b")], snapshot=b"jpeg")
    assert (far.got, far.pictures) == ([1, 2], [b"jpeg"] * 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--sink diery", "no sink named 'diery'; did you mean diary?"),
        ("--sink diary", "diary.path: field required"),
        ("--sink diary --set diary.path=${NOT_SET}", "variable NOT_SET is not set"),
        ("--sink tally=diary --set tally.path=x", "a stage and a sink are both called tally"),
    ],
)
def test_a_sink_that_cannot_run_is_refused(short_clip, words, message):
    done = streamscene("run", short_clip, "--plugin", PLUGIN, "--stages", "tally", *words.split())
    assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (1, True, 1)
