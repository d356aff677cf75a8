"""The alert index: which alerts are unacknowledged, and which later events cover each."""

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamscene.bus import wire
from streamscene.bus.journal import EventQuery, JournalReader
from streamscene.monitor.web.site_state import SiteState
from streamscene.values.messages import Message

ACKNOWLEDGED = "alert.acknowledged"
MAX_ALERTS = 100_000
MAX_RECENT = 1_000
MAX_COVERED = 1_000
MAX_COVERING = 20
"""Of the events that cover an alert, the first ones and the newest are kept."""


class AlertIndex:
    """An in-memory index of the journal. It is thread-safe, and its methods may block."""

    def __init__(self, site: SiteState, journal: JournalReader) -> None:
        self.summary: dict[str, Any] = {"revision": 0, "latest": 0, "open": {}}
        """`revision` is the last event that changed it, and `open` counts by camera."""
        self._site, self._journal = site, journal
        self._lock = threading.RLock()
        self._open: dict[int, tuple[str, str, float]] = {}
        """The kind, camera and time of each alert that is not acknowledged, oldest first."""
        self._covering: dict[int, list[int]] = {}
        self._recent: dict[int, Message] = {}
        """On a full disk these are not yet in the journal."""
        self._counts: Counter[str] = Counter()
        self._revision = self._latest = 0
        self._read_for: object = None

    def alert_kinds(self, camera: str | None = None) -> dict[str, set[str]]:
        kinds: dict[str, set[str]] = {}
        for name, health in self._site.cameras.items():
            for kind in health.info.alerts if camera in (None, name) else ():
                kinds.setdefault(kind, set()).add(name)
        return kinds

    def refresh(self) -> None:
        with self._lock:
            if self._read_for is not (cameras := self._site.cameras):
                self._read_journal()
                self._read_for = cameras
            pending_alerts = self._site.pending_alerts
            for event in (pending_alerts.popleft() for _ in range(len(pending_alerts))):
                self._recent[event["seq"]] = event
                self._index(event)
            self._evict(self._journal.first_seq())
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
                found.update(seq for seq, event in recent if search.matches(seq, *_index_key(event)))
            numbers = sorted(found, reverse=True)[:limit]
            followers = {seq: list(self._covering.get(seq, ())) for seq in numbers}
            still_open = self._open.keys() & numbers
        events = self.events([*numbers, *(each for listed in followers.values() for each in listed)])
        return [
            {
                **events[seq],
                "alert": self._site.is_alert(events[seq]),
                "open": seq in still_open,
                "followers": [_without_covers(events[each]) for each in followers[seq] if each in events],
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
            wire.notice(ACKNOWLEDGED, {"covers": numbers[first : first + MAX_COVERED]}, camera)
            for camera, numbers in by_camera.items()
            for first in range(0, len(numbers), MAX_COVERED)
        ]
        for event in events:
            event["seq"] = 0
        return events

    def _open_among(self, search: EventQuery) -> list[int]:
        return [seq for seq, alert in self._open.items() if search.matches(seq, *alert)]

    def _read_journal(self) -> None:
        """At the start, and when a reload may have changed what an alert is."""
        journal, before = self._journal, self._journal.last_seq() + 1
        covering = [
            kind
            for kind in journal.kinds()
            for event in journal.read(journal.search(EventQuery({kind: None}), 1))
            if "covers" in event["data"]
        ]
        alerts = journal.search(EventQuery(self.alert_kinds(), before=before), MAX_ALERTS)
        later = EventQuery(dict.fromkeys(covering), after=alerts[-1] if alerts else 0, before=before)
        self._open, self._covering, self._counts, self._revision = {}, {}, Counter(), 0
        for event in journal.read({*alerts, *journal.search(later, 3 * MAX_ALERTS)}):
            self._index(event)
        for event in self._recent.values():
            self._index(event)

    def _index(self, event: Message) -> None:
        if (seq := event["seq"]) <= self._revision:
            return
        self._revision = seq
        if self._site.is_alert(event):
            self._latest, self._open[seq] = seq, _index_key(event)
            self._counts[event["camera"]] += 1
        for covered in _covered(event):
            (followers := self._covering.setdefault(covered, [])).append(seq)
            del followers[MAX_COVERING - 1 : -1]
            if event["kind"] == ACKNOWLEDGED:
                self._close(covered)

    def _close(self, seq: int) -> None:
        if alert := self._open.pop(seq, None):
            self._counts[alert[1]] -= 1

    def _evict(self, first_seq: int) -> None:
        """What retention has dropped, and what is past our own limits."""
        while self._open and ((seq := next(iter(self._open))) < first_seq or len(self._open) > MAX_ALERTS):
            self._close(seq)
        for table, most in ((self._covering, MAX_ALERTS), (self._recent, MAX_RECENT)):
            while table and ((seq := next(iter(table))) < first_seq or len(table) > most):
                del table[seq]


def _covered(event: Message) -> Iterable[int]:
    covers = event["data"].get("covers")
    return [each for each in covers if isinstance(each, int)] if isinstance(covers, list) else ()


def _without_covers(event: Message) -> dict[str, Any]:
    return {**event, "data": {key: value for key, value in event["data"].items() if key != "covers"}}


def _index_key(event: Message) -> tuple[str, str, float]:
    return event["kind"], event["camera"], event["wall"]
