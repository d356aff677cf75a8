"""Reading a long journal: from its file, and from a running service as a subscriber that catches up."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import streamscene as ss
from benchmarks import probes
from benchmarks.crowds import Walkers
from benchmarks.footage import base
from benchmarks.processes import cpu_seconds
from benchmarks.sites import RunningSite
from benchmarks.tables import table
from streamscene import testing
from streamscene.bus.journal import Journal

EVENTS = 200_000
RARE, RARE_EVERY = "flow.anomaly", 100
USUAL = "track.started", "track.ended", "flow.passed"


def fill(state: ss.State, events: int) -> None:
    kinds = (USUAL[seq % 3] if seq % RARE_EVERY else RARE for seq in range(1, events + 1))
    state.folder.mkdir()
    with closing(Journal(state.journal_path)) as journal:
        data = {"flow": 3, "label": "person", "box": [101.5, 220.25, 140.0, 310.75]}
        journal.append(
            [testing.event(kind, f"cam{at % 8}", track=at, **data) for at, kind in enumerate(kinds)]
        )


def section(data: Path | None, quick: bool) -> None:
    events = EVENTS // 100 if quick else EVENTS
    with RunningSite(0, ["heartbeat"]) as site:
        fill(site.state, events)
        # A source that keeps the service up and all but idle.
        idle = Walkers(1, base(quick)).detections(), "--realtime", "--fps", 0.05
        probe = "--plugin", probes.__file__, "--stages", "pulse"
        service = site.spawn("run", *idle, *probe, "--state", site.state.folder, "--publish", site.endpoint)
        site.expect("heartbeat", lambda: site.counts["heartbeat"])

        def subscribed(*topics: str):
            with ss.Subscriber(site.endpoint, topics=topics, since=0, until=events) as subscriber:
                yield from subscriber

        def row(name: str, messages: Iterable[ss.Message]) -> list:
            wall, reader, server = time.perf_counter(), time.process_time(), cpu_seconds(service.pid)
            given = sum(0 < message.get("seq", 0) <= events for message in messages)
            spent = time.process_time() - reader, cpu_seconds(service.pid) - server
            return [
                name,
                given,
                events / (time.perf_counter() - wall),
                *(1e6 * each / events for each in spent),
            ]

        readers = {
            "`State.events`": site.state.events,
            "`State.events`, filtered": lambda: site.state.events(None, RARE),
            "`Subscriber`": lambda: subscribed(""),
            "`Subscriber`, filtered": lambda: subscribed(RARE),
        }
        rounds = [[row(name, read()) for name, read in readers.items()] for _ in range(1 if quick else 2)]
    print(f"A journal of {events:,} events. Rates and costs are for each event in it, given or not:\n")
    table(
        ["Reader", "Events given", "Events a second", "Reader's CPU, µs", "Service's CPU, µs"],
        (max(tries, key=lambda row: row[2]) for tries in zip(*rounds, strict=True)),
    )
