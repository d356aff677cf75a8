import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamscene import StreamsceneError
from streamscene.monitor.reports.clocks import FootageClock, SiteClock, interval_s, zone_named

CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/Havana", "2027-03-14"),  # Midnight is skipped,
    ("America/Havana", "2027-11-07"),  # and then repeated.
    ("Australia/Lord_Howe", "2027-10-03"),  # By half an hour.
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Asia/Kathmandu", "2027-01-01"),
]


def slow_edges(zone, start, end, step_s):
    """Watch the clock minute by minute, and note when it enters another interval."""
    edges, seen, last = [], set(), None
    for now in range(int(start), int(end), 60):
        local = datetime.fromtimestamp(now, zone)
        index, past = divmod(local.toordinal() * 86400 + local.hour * 3600 + local.minute * 60, step_s)
        if last is not None and (index not in seen or (past == 0 and step_s <= 3600)):
            edges.append(now)
        seen.add(last := index)
    return edges


@pytest.mark.parametrize(("name", "day"), CHANGES)
@pytest.mark.parametrize("every", ["15m", "40m", "1h", "2h", "1d"])
def test_intervals_follow_the_wall_clock_when_it_is_changed(name, day, every):
    zone = ZoneInfo(name)
    clock, step_s = SiteClock(zone), interval_s(every)
    start, end = clock.parse(day) - 7000, clock.parse(day) + 100_000
    edges = clock.edges(start, end, step_s)
    assert edges[0] <= start < edges[1] and edges[-2] <= end < edges[-1]
    assert edges.tolist() == slow_edges(zone, edges[0] - 60, edges[-1] + 60, step_s)


def test_the_machines_zone_is_the_default(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        clock = SiteClock(None)
        hours = [
            [clock.stamp(edge)[11:] for edge in clock.edges(start, start + 7200, 3600)]
            for start in map(clock.parse, ("2027-03-28 01:00", "2027-10-31 01:00"))
        ]
    time.tzset()
    assert hours[0] == ["01:00:00+01:00", "03:00:00+02:00", "04:00:00+02:00", "05:00:00+02:00"]
    assert hours[1] == ["01:00:00+02:00", "02:00:00+02:00", "02:00:00+01:00", "03:00:00+01:00"]


def test_weeks_begin_on_monday():
    clock = SiteClock(ZoneInfo("Europe/Berlin"))
    edges = clock.edges(clock.parse("2027-03-25"), clock.parse("2027-03-26"), interval_s("week"))
    assert list(map(clock.stamp, edges)) == ["2027-03-22 00:00:00+01:00", "2027-03-29 00:00:00+02:00"]


def test_footage_is_timed_from_its_start_or_from_when_it_was_recorded():
    assert list(map(FootageClock().stamp, FootageClock().edges(0, 1800, 1800))) == [
        "0:00:00",
        "0:30:00",
        "1:00:00",
    ]
    assert FootageClock().parse("26:00:05") == 93_605
    zone = ZoneInfo("Asia/Kathmandu")
    clock = SiteClock(zone, SiteClock(zone).parse("2027-05-01 07:50"))
    np.testing.assert_array_equal(clock.edges(0, 700, 900), [-300, 600, 1500])
    assert clock.stamp(600) == "2027-05-01 08:00:00+05:45"
    assert clock.parse("2027-05-01T02:15Z") == 600


def test_intervals_and_zones_are_read_as_people_write_them():
    texts = ["30s", "15m", "15 Min", "2 hours", "day", "1w"]
    assert list(map(interval_s, texts)) == [30, 900, 900, 7200, 86_400, 604_800]
    assert zone_named("europe/berlin") == ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        *((lambda text=text: interval_s(text), "no interval") for text in ("15", "0m", "5ms", "999w", "")),
        (lambda: zone_named("../etc/passwd"), "no time zone"),
        (lambda: SiteClock(None).parse("03/04/2027"), "no date"),
        (lambda: SiteClock(None).parse("0001-01-01"), "no date"),
        (lambda: FootageClock().parse("2027-03-04"), "no time into the footage"),
        (lambda: SiteClock(None).edges(0, 100, 7 * 60), "divide a day"),
        (lambda: SiteClock(None).edges(0, 1e9, 1), "more than 600,000"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(call, words):
    with pytest.raises(StreamsceneError, match=words):
        call()
