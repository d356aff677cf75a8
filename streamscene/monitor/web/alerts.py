"""The alerts: which still wait for an operator, and which later events belong to each."""

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamscene.bus import wire
from streamscene.bus.journal import EventQuery, JournalReader
from streamscene.monitor.web.site_state import SiteState
from streamscene.values.messages import Message

ACKNOWLEDGED = "alert.acknowledged"
MOST_ALERTS = 100_000
MOST_RECENT = 1_000
MOST_COVERED = 1_000
MOST_FOLLOWERS = 20
"""Of the events that cover an alert, the first ones and the newest are kept."""


class Ledger:
    """All of it follows from the journal. Its methods may wait, and may be called from several threads."""

    def __init__(self, site: SiteState, journal: JournalReader) -> None:
        self.summary: dict[str, Any] = {"revision": 0, "latest": 0, "open": {}}
        """`revision` is the last event that changed it, and `open` counts by camera."""
        self._site, self._journal = site, journal
        self._lock = threading.RLock()
        self._open: dict[int, tuple[str, str, float]] = {}
        """The kind, camera and time of each alert that is not acknowledged, oldest first."""
        self._followers: dict[int, list[int]] = {}
        self._recent: dict[int, Message] = {}
        """On a full disk these are not yet in the journal."""
        self._counts: Counter[str] = Counter()
        self._revision = self._latest = 0
        self._read_for: object = None

    def alert_kinds(self, camera: str | None = None) -> dict[str, set[str]]:
        kinds: dict[str, set[str]] = {}
        for name, health in self._site.cameras.items():
            for kind in health.listing.alerts if camera in (None, name) else ():
                kinds.setdefault(kind, set()).add(name)
        return kinds

    def refresh(self) -> None:
        with self._lock:
            if self._read_for is not (cameras := self._site.cameras):
                self._read_journal()
                self._read_for = cameras
            news = self._site.news
            for event in (news.popleft() for _ in range(len(news))):
                self._recent[event["seq"]] = event
                self._take(event)
            self._forget(self._journal.first_seq())
            self.summary = {"revision": self._revision, "latest": self._latest, "open": dict(+self._counts)}

    def search(self, search: EventQuery, limit: int, only_open: bool) -> list[dict[str, Any]]:
        """Newest first, each with whether it is an alert and is open, and with the events that cover it."""
        self.refresh()
        found = set() if only_open else set(self._journal.search(search, limit))
        with self._lock:
            if only_open:
                found.update(self._open_among(search)[-limit:])
            else:
                recent = self._recent.items()
                found.update(seq for seq, event in recent if search.finds(seq, *_facts(event)))
            numbers = sorted(found, reverse=True)[:limit]
            followers = {seq: list(self._followers.get(seq, ())) for seq in numbers}
            still_open = self._open.keys() & numbers
        events = self.events([*numbers, *(each for listed in followers.values() for each in listed)])
        return [
            {
                **events[seq],
                "alert": self._site.is_alert(events[seq]),
                "open": seq in still_open,
                "followers": [_brief(events[each]) for each in followers[seq] if each in events],
            }
            for seq in numbers
            if seq in events
        ]

    def events(self, numbers: list[int]) -> dict[int, Message]:
        known = {seq: event for seq in numbers if (event := self._recent.get(seq))}
        return known | {event["seq"]: event for event in self._journal.read(set(numbers) - known.keys())}

    def acknowledgements(self, search: EventQuery) -> list[Message]:
        """The events that would acknowledge the open alerts among those."""
        self.refresh()
        by_camera: dict[str, list[int]] = {}
        with self._lock:
            for seq in self._open_among(search):
                by_camera.setdefault(self._open[seq][1], []).append(seq)
        events = [
            wire.notice(ACKNOWLEDGED, {"covers": numbers[first : first + MOST_COVERED]}, camera)
            for camera, numbers in by_camera.items()
            for first in range(0, len(numbers), MOST_COVERED)
        ]
        for event in events:
            event["seq"] = 0
        return events

    def _open_among(self, search: EventQuery) -> list[int]:
        return [seq for seq, alert in self._open.items() if search.finds(seq, *alert)]

    def _read_journal(self) -> None:
        """At the start, and when a reload may have changed what an alert is."""
        journal, before = self._journal, self._journal.last_seq() + 1
        covering = [
            kind
            for kind in journal.kinds()
            for event in journal.read(journal.search(EventQuery({kind: None}), 1))
            if "covers" in event["data"]
        ]
        alerts = journal.search(EventQuery(self.alert_kinds(), before=before), MOST_ALERTS)
        later = EventQuery(dict.fromkeys(covering), after=alerts[-1] if alerts else 0, before=before)
        self._open, self._followers, self._counts, self._revision = {}, {}, Counter(), 0
        for event in journal.read({*alerts, *journal.search(later, 3 * MOST_ALERTS)}):
            self._take(event)
        for event in self._recent.values():
            self._take(event)

    def _take(self, event: Message) -> None:
        if (seq := event["seq"]) <= self._revision:
            return
        self._revision = seq
        if self._site.is_alert(event):
            self._latest, self._open[seq] = seq, _facts(event)
            self._counts[event["camera"]] += 1
        for covered in _covered(event):
            (followers := self._followers.setdefault(covered, [])).append(seq)
            del followers[MOST_FOLLOWERS - 1 : -1]
            if event["kind"] == ACKNOWLEDGED:
                self._close(covered)

    def _close(self, seq: int) -> None:
        if alert := self._open.pop(seq, None):
            self._counts[alert[1]] -= 1

    def _forget(self, first_seq: int) -> None:
        """What retention has dropped, and what is past our own limits."""
        while self._open and ((seq := next(iter(self._open))) < first_seq or len(self._open) > MOST_ALERTS):
            self._close(seq)
        for table, most in ((self._followers, MOST_ALERTS), (self._recent, MOST_RECENT)):
            while table and ((seq := next(iter(table))) < first_seq or len(table) > most):
                del table[seq]


def _covered(event: Message) -> Iterable[int]:
    covers = event["data"].get("covers")
    return [each for each in covers if isinstance(each, int)] if isinstance(covers, list) else ()


def _brief(event: Message) -> dict[str, Any]:
    return {**event, "data": {key: value for key, value in event["data"].items() if key != "covers"}}


def _facts(event: Message) -> tuple[str, str, float]:
    return event["kind"], event["camera"], event["wall"]
