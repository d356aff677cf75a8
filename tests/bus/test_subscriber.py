import asyncio
import random
import shutil
import subprocess
import sys
import time

import pytest

from streamscene import Subscriber
from streamscene.bus import wire
from testbed.running import TIMEOUT_S, event, hear


def send(hub, count, kind="ping", camera="door", **data):
    hub.send([event(kind, camera, **data) for _ in range(count)])


def numbers(subscriber, last):
    """The events' numbers, up to `last`."""
    heard, deadline = [], time.monotonic() + TIMEOUT_S
    while last not in heard[-1:] and time.monotonic() < deadline:
        message = subscriber.receive(TIMEOUT_S)
        heard += [message["seq"]] if "seq" in message else []
    return heard


def test_since_is_exclusive_and_until_inclusive(station, subscribe):
    send(station.on(), 2500)
    heard = [each["seq"] for each in subscribe(station.endpoint, "ping", since=3, until=2400)]
    assert heard == list(range(4, 2401))


def test_iteration_ends_at_an_until_that_the_filter_hides(station, subscribe):
    hub = station.on()
    for kind in ("a", "b", "b", "a"):
        send(hub, 1, kind)
    subscriber = subscribe(station.endpoint, "a/", since=0, until=3)
    assert [each["seq"] for each in subscriber] == [1]
    assert subscriber.cursor == (hub.journal.id, 3)


def test_a_late_joiner_gets_the_current_state_and_only_new_events(station, subscribe):
    hub = station.on()
    hub.send([wire.notice("level", {"at": at}, camera) for at in (1, 2) for camera in ("cam1", "cam10")])
    send(hub, 5)
    subscriber = subscribe(station.endpoint, ["level/cam1/", "ping"])
    first = subscriber.receive(TIMEOUT_S)
    assert (first["camera"], first["data"]) == ("cam1", {"at": 2})
    send(hub, 1)
    assert subscriber.receive(TIMEOUT_S)["seq"] == 6


def test_a_late_joiner_hears_that_a_camera_is_down_and_not_its_last_tracks(station, subscribe):
    hub = station.on()
    hub.send([wire.notice(kind, {}, "door") for kind in ("tracks", "flow.field")] + [event("camera.down")])
    heard = []
    hear(subscribe(station.endpoint), "flow.field", heard=heard)
    assert {each["kind"] for each in heard} == {"heartbeat", "flow.field"}
    assert heard[0]["data"]["cameras"] == {"door": "down"}


def test_one_who_waits_for_the_publisher_misses_none_of_its_first_events(station, subscribe):
    send(station.on(), 2)
    station.off()
    subscriber = subscribe(station.endpoint)
    send(station.on(), 3)
    assert numbers(subscriber, 5) == [3, 4, 5]


@pytest.mark.parametrize("topics", ["", "ping/gate/"])
def test_a_stalled_subscriber_delays_nobody_and_then_gets_every_event(station, subscribe, topics):
    hub = station.on()
    subscriber = subscribe(station.endpoint, ["heartbeat", topics], since=0)
    hear(subscriber, "heartbeat")
    for _ in range(6):  # Far more than the queues and TCP hold.
        hub.send([event("ping", camera, text="x" * 2000) for _ in range(2000) for camera in ("door", "gate")])
    step = 2 if topics else 1
    assert numbers(subscriber, 24_000) == list(range(step, 24_001, step))


@pytest.mark.parametrize("topics", [(), "a/"])
def test_every_event_comes_once_and_in_order_whichever_end_restarts(station, subscribe, topics):
    rng, wanted, heard = random.Random(1), [], []
    hub, subscriber = station.on(), subscribe(station.endpoint, topics, since=0)
    for _ in range(40):
        hub.send(events := [event(rng.choice("ab")) for _ in range(rng.randrange(1, 6))])
        wanted += [each["seq"] for each in events if not topics or each["kind"] == "a"]
        for _ in range(rng.randrange(6)):
            heard += [message["seq"]] if (message := subscriber.receive(0.01)) and "seq" in message else []
        if rng.random() < 0.1:
            hub = station.on()
        if rng.random() < 0.2:
            subscriber.close()
            subscriber = subscribe(station.endpoint, topics, since=subscriber.cursor)
    hub.send(events := [event("a")])
    assert heard + numbers(subscriber, events[0]["seq"]) == [*wanted, events[0]["seq"]]


def test_events_past_retention_are_reported_plainly(station, subscribe, caplog):
    hub = station.on()
    send(hub, 4)
    hub.journal.prune(0, 0)
    send(hub, 2)
    subscriber = subscribe(station.endpoint, since=1)
    lost = hear(subscriber, "subscriber.lost")["data"]
    assert (lost["first"], lost["last"], subscriber.lost) == (2, 4, 3)
    assert "retention" in caplog.text
    assert numbers(subscriber, 6) == [5, 6]


def test_a_dead_publisher_is_noticed_and_so_is_its_return(station, subscribe):
    station.on()
    subscriber = subscribe(station.endpoint, patience_s=1.5)
    hear(subscriber, "heartbeat")
    station.off()
    hear(subscriber, "subscriber.disconnected")
    assert not subscriber.connected
    station.on()
    hear(subscriber, "subscriber.connected")
    assert subscriber.connected


def test_a_new_journal_is_announced_and_read_from_its_start(station, subscribe):
    send(station.on("one"), 3)
    subscriber = subscribe(station.endpoint, since=0)
    assert numbers(subscriber, 3) == [1, 2, 3]
    send(station.on("two"), 5)
    assert hear(subscriber, "subscriber.reset")["data"]["journal"] == station.hub.journal.id
    assert numbers(subscriber, 5) == [1, 2, 3, 4, 5]


def test_a_journal_restored_from_a_backup_is_announced(station, subscribe, tmp_path):
    send(station.on(), 2)
    station.off()
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    send(station.on(), 3)
    subscriber = subscribe(station.endpoint, since=0)
    numbers(subscriber, 5)
    hub = station.on("backup")
    assert hear(subscriber, "subscriber.reset")["data"]["after"] == 2
    send(hub, 1)
    assert numbers(subscriber, 3) == [3]


def test_a_since_that_is_still_to_come_is_waited_for(station, subscribe, caplog):
    hub = station.on()
    hub.send([wire.notice("level", {}, "door")])
    subscriber = subscribe(station.endpoint, since=3)
    hear(subscriber, "level")
    assert "has only 0 events" in caplog.text
    send(hub, 5)
    assert numbers(subscriber, 5) == [4, 5]


def test_asyncio_gets_replayed_and_live_events_and_survives_cancellation(station):
    send(hub := station.on(), 2)

    async def listen():
        async with Subscriber(station.endpoint, "ping", since=0, until=4) as subscriber:
            heard = [await anext(subscriber), await anext(subscriber)]
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(subscriber), 0.05)
            asyncio.get_running_loop().call_later(0.05, send, hub, 3)
            return heard + [message async for message in subscriber]

    assert [each["seq"] for each in asyncio.run(asyncio.wait_for(listen(), TIMEOUT_S))] == [1, 2, 3, 4]


def test_a_subscriber_imports_no_video_or_numerical_library():
    code = "import sys, streamscene; streamscene.Subscriber; print({'av', 'cv2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
