from datetime import datetime

import pytest
from streamscene_notify import Mqtt, Webhook

import streamscene as ss
from streamscene import testing


def accepts(kind="alarm", camera="door", at="2026-01-05T12:00Z", **settings):
    event = testing.event(kind, camera=camera) | {"wall": datetime.fromisoformat(at).timestamp()}
    return Webhook.Config(url="http://127.0.0.1/", **settings).accepts(event)


def test_by_default_all_but_routine_events_go_out():
    assert all(map(accepts, ["flow.anomaly", "zone.crossed", "camera.down", "stage.failed", "crowded"]))
    assert not any(map(accepts, ["track.started", "order.changed", "flow.passed"]))


def test_kinds_and_cameras_choose_events():
    assert accepts("track.ended", kinds="track.*") and accepts("track.ended", kinds=["x", "track."])
    assert not accepts("tracker", kinds=["track"])
    assert accepts(camera="cam1", cameras=["cam1"]) and not accepts(camera="cam10", cameras=["cam1"])


# 2026-01-05 is a Monday.
@pytest.mark.parametrize(
    ("schedule", "inside", "outside"),
    [
        ("08:00-17:30", ["05T08:00", "10T17:29:59"], ["05T07:59:59", "05T17:30"]),
        ("mon-fri 22:00-06:00", ["05T22:00", "10T05:59"], ["05T05:59", "10T22:00", "06T06:00"]),
        ("Sat, Sunday", ["10T00:00", "11T23:59"], ["09T23:59", "12T00:00"]),
        ("fri - mon 9.00 \N{EN DASH} 24:00", ["11T09:00", "05T23:59"], ["06T00:00", "06T09:00"]),
        ("sun 06:00-06:00", ["11T06:00", "12T05:59"], ["11T05:59", "12T06:00"]),
    ],
)
def test_a_span_belongs_to_the_day_it_starts_on(schedule, inside, outside):
    for time in inside + outside:
        assert accepts(at=f"2026-01-{time}Z", schedule=schedule, timezone="UTC") == (time in inside)


def test_a_schedule_follows_its_zone_through_a_change_of_the_clocks():
    night = {"schedule": ["sat 22:00-06:00"], "timezone": "Europe/Oslo"}
    assert not accepts(at="2026-03-28T20:59Z", **night) and accepts(at="2026-03-28T21:00Z", **night)
    assert accepts(at="2026-03-29T03:59Z", **night) and not accepts(at="2026-03-29T04:00Z", **night)


@pytest.mark.parametrize(
    ("sink", "settings", "said"),
    [
        (Mqtt, {}, "url"),
        (Webhook, {}, "url"),
        (Webhook, {"url": "ftp://me:hunter2@127.0.0.1/"}, "https://HOST"),
        (Mqtt, {"url": "mqtt://me:hunter2/x@127.0.0.1"}, "percent-encoded"),
        (Mqtt, {"url": "mqtt://127.0.0.1", "prefix": "a/#"}, "prefix"),
        (Mqtt, {"url": "mqtt://127.0.0.1", "ca_file": "ca.pem"}, "not mqtts://"),
        (Mqtt, {"url": "mqtts://127.0.0.1", "ca_file": "/no/such.pem"}, "cannot load"),
        (Webhook, {"url": "http://127.0.0.1", "headers": {"Key": "hunter2\r\nX: y"}}, "one line"),
        (Webhook, {"url": "http://127.0.0.1", "schedule": "mon 25:00-26:00"}, "not a time"),
        (Webhook, {"url": "http://127.0.0.1", "schedule": "weekdays"}, "not a day"),
        (Webhook, {"url": "http://127.0.0.1", "timezone": "Mars/Base"}, "timezone"),
    ],
)
def test_wrong_settings_are_refused_without_their_secrets(sink, settings, said):
    with pytest.raises(ss.StreamsceneError, match=said) as caught:
        testing.deliver(sink, [], **settings)
    assert "hunter2" not in str(caught.value)
