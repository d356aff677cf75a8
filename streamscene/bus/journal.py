"""The journal: an append-only log of numbered events in SQLite, with its writer and its readers.

An event is written here before it is published. All SQL for this schema is in this file.
"""

import heapq
import json
import logging
import math
import sqlite3
import threading
import time
import uuid
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from streamscene.bus import wire
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

FORMAT = 1
BACKLOG_EVENTS = 100_000
RESERVE_STEP = 1_000
RETRY_S = 1.0
PRUNE_ROWS = 500
READ_ROWS = 1_000
ROW_OVERHEAD_BYTES = 96
MAX_SEQ = 2**63 - 1
FETCH_ROWS = 200
FETCH_PAUSE_S = 0.002

_SCHEMA = """
CREATE TABLE journal (id TEXT NOT NULL, last_seq INTEGER NOT NULL, bytes INTEGER NOT NULL, retention TEXT);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, camera TEXT NOT NULL, wall REAL NOT NULL,
    bytes INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX by_camera ON events (camera);
CREATE INDEX by_kind ON events (kind, seq, camera, wall);
-- The runs of numbers whose events a full disk kept from being written.
CREATE TABLE gaps (after INTEGER NOT NULL, through INTEGER PRIMARY KEY);
"""
# The index holds all that a search tests, so no search reads an event that it does not return.
_SEARCH = """
SELECT seq FROM events INDEXED BY by_kind
WHERE kind = ?1 AND seq > ?2 AND seq < ?3 AND wall >= ?4 AND wall < ?5 {} ORDER BY seq DESC LIMIT ?6
"""

log = logging.getLogger(__name__)


class Row(NamedTuple):
    seq: int
    kind: str
    camera: str
    wall: float
    size: int
    """The bytes it takes on disk, with its snapshot."""
    body: bytes


class Journal:
    """The writer. It is thread-safe."""

    id: str
    last_seq: int
    retention: str | None
    """Its owner's limits, kept here so that a run that has none of its own prunes no further."""

    def __init__(self, path: Path | None) -> None:
        """Without a path it lasts as long as this object."""
        self.problem: str | None = None
        """Why events are waiting in memory, while they are."""
        self._path = path
        self.lock = threading.RLock()
        self._backlog: deque[Row] = deque(maxlen=BACKLOG_EVENTS)
        self._retry_at = 0.0
        with _translate_errors(path):
            self._db = sqlite3.connect(path or "", timeout=0.1, check_same_thread=False)
            try:
                self._open()
            except BaseException:
                self._db.close()
                raise
        self._reserved = max((int(mark.suffix[1:]) for mark in self._reservation_files()), default=0)
        if self._reserved > self.last_seq:
            log.warning("The last run ended on a full disk: the events that it could not write are lost.")
            self.last_seq = self._reserved

    def _open(self) -> None:
        if not _check_format(self._db, self._path):
            self._db.executescript(
                f"PRAGMA auto_vacuum = FULL; BEGIN; {_SCHEMA} PRAGMA user_version = {FORMAT};"
                f"INSERT INTO journal VALUES ('{uuid.uuid4().hex}', 0, 0, NULL); COMMIT;"
            )
        # FULL: an event that was published outlives a power cut too, so its number is never used twice.
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304;"
        )
        query = "SELECT id, last_seq, retention FROM journal"
        self.id, self.last_seq, self.retention = self._db.execute(query).fetchone()
        self._written_seq = self.last_seq

    def note_retention(self, text: str) -> None:
        if text != self.retention:
            # On a full disk it holds for this run, and the next start notes it.
            with suppress(sqlite3.Error), self.lock, self._db:
                self._db.execute("UPDATE journal SET retention = ?", (text,))
            self.retention = text

    def append(self, events: Sequence[Message], extra_bytes: Sequence[int] = ()) -> None:
        """Number the events and write them. `extra_bytes` is what each has stored elsewhere."""
        with self.lock:
            for event, extra in zip(events, extra_bytes or [0] * len(events), strict=True):
                event["seq"] = self.last_seq = self.last_seq + 1
                body = wire.pack(event)
                names = 2 * len(event["kind"]) + 3 * len(event["camera"].encode())  # With the indexes.
                size = len(body) + names + ROW_OVERHEAD_BYTES + extra
                row = Row(self.last_seq, event["kind"], event["camera"], event["wall"], size, body)
                self._backlog.append(row)
                # A batch may be longer than the backlog.
                if len(self._backlog) == BACKLOG_EVENTS:
                    self.flush()
            self.flush()
            if self.problem:
                self._reserve()

    def flush(self) -> None:
        """Write what is waiting. On a full disk it goes on waiting, and is still served."""
        with self.lock:
            if not self._backlog or time.monotonic() < self._retry_at:
                return
            try:
                with self._db:
                    if (through := self._backlog[0].seq - 1) > self._written_seq:
                        self._db.execute("INSERT INTO gaps VALUES (?, ?)", (self._written_seq, through))
                    self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", self._backlog)
                    totals = self.last_seq, sum(row.size for row in self._backlog)
                    self._db.execute("UPDATE journal SET last_seq = ?, bytes = bytes + ?", totals)
            except sqlite3.Error as error:
                if not self.problem:
                    log.error("The journal cannot be written (%s): events wait in memory.", error)
                self.problem, self._retry_at = str(error), time.monotonic() + RETRY_S
                return
            self._backlog.clear()
            self._written_seq = self.last_seq
            if self.problem:
                log.warning("The journal is being written again.")
            self.problem = None
            if self._reserved:
                self._reserved = 0
                for mark in self._reservation_files():
                    mark.unlink()

    def read(self, after: int, max_rows: int, max_bytes: int) -> list[Row]:
        """The first events above a number, up to the first gap. The last one may pass `max_bytes`."""
        rows: list[Row] = []
        query = "SELECT * FROM events WHERE seq > ? ORDER BY seq"
        with self.lock, closing(self._db.execute(query, (after,))) as written:
            waiting = dropwhile(lambda row: row.seq <= after, self._backlog)
            for row in islice(chain(map(Row._make, written), waiting), max_rows):
                if max_bytes <= 0 or (rows and row.seq != rows[-1].seq + 1):
                    break
                rows.append(row)
                max_bytes -= len(row.body)
        return rows

    def latest(self, camera: str, after: int, limit: int) -> list[Message]:
        """A camera's last events above a number, oldest first. Others may write between its pages."""
        query = (
            "SELECT seq, body FROM events WHERE seq > ? AND seq < ? AND camera = ? ORDER BY seq DESC LIMIT ?"
        )
        with self.lock:
            below, waiting = self._written_seq + 1, list(self._backlog)
        events: list[Message] = []
        while page := min(READ_ROWS, limit - len(events)):
            with self.lock, _translate_errors(self._path):
                rows = self._db.execute(query, (after, below, camera, page)).fetchall()
            if not rows:
                break
            events += (wire.unpack(body) for _, body in rows)
            below = rows[-1][0]
        unwritten = [wire.unpack(row.body) for row in waiting if row.seq > after and row.camera == camera]
        return events[::-1] + unwritten

    def count_lost(self, after: int) -> int:
        """How many numbers above this one went to events that a full disk kept from being written."""
        with self.lock, _translate_errors(self._path):
            gaps = self._db.execute("SELECT after, through FROM gaps").fetchall()
            gaps.append((self._written_seq, self._backlog[0].seq - 1 if self._backlog else self.last_seq))
        return sum(max(0, through - max(after, start)) for start, through in gaps)

    def prune(self, max_age_s: float, max_bytes: float) -> list[int]:
        """Retention: delete a batch of the oldest events past either limit, and return their numbers."""
        dropped: list[int] = []
        oldest_wall, freed = time.time() - max_age_s, 0
        query = "SELECT seq, wall, bytes FROM events ORDER BY seq LIMIT ?"
        try:
            with self.lock, self._db:
                (total,) = self._db.execute("SELECT bytes FROM journal").fetchone()
                with closing(self._db.execute(query, (PRUNE_ROWS,))) as rows:
                    for seq, wall, size in rows:
                        if wall >= oldest_wall and total - freed <= max_bytes:
                            break
                        dropped.append(seq)
                        freed += size
                if dropped:
                    self._db.execute("DELETE FROM events WHERE seq <= ?", dropped[-1:])
                    self._db.execute("DELETE FROM gaps WHERE through <= ?", dropped[-1:])
                    self._db.execute("UPDATE journal SET bytes = bytes - ?", (freed,))
        except sqlite3.Error:  # Writing events meets the same fault, and reports it.
            return []
        return dropped

    def close(self) -> None:
        with self.lock:
            self._retry_at = 0.0
            self.flush()
            self._db.close()

    def _reserve(self) -> None:
        """Record the used numbers in the name of an empty file, for which a full disk still has room."""
        if self._path and self.last_seq > self._reserved:
            older, self._reserved = self._reservation_files(), self.last_seq + RESERVE_STEP
            with suppress(OSError):
                self._path.with_suffix(f".reserved.{self._reserved}").touch(0o600)
                for mark in older:
                    mark.unlink()

    def _reservation_files(self) -> list[Path]:
        return list(self._path.parent.glob(f"{self._path.stem}.reserved.[0-9]*")) if self._path else []


@dataclass(frozen=True)
class EventQuery:
    kinds: Mapping[str, Collection[str] | None]
    """For each kind the cameras, or None for all."""
    after: int = 0
    before: int = MAX_SEQ
    start: float = -math.inf
    end: float = math.inf

    def matches(self, seq: int, kind: str, camera: str, wall: float) -> bool:
        cameras = self.kinds.get(kind, ())
        in_time = self.after < seq < self.before and self.start <= wall < self.end
        return in_time and (cameras is None or camera in cameras)


class JournalReader:
    """Indexed queries beside the writer, on a connection for each thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []

    def close(self) -> None:
        for db in self._connections:
            db.close()

    def kinds(self) -> list[str]:
        kinds = [""]
        while rows := self._query("SELECT kind FROM events WHERE kind > ? ORDER BY kind LIMIT 1", kinds[-1]):
            kinds.append(rows[0][0])
        return kinds[1:]

    def first_seq(self) -> int:
        query = "SELECT coalesce((SELECT min(seq) FROM events), last_seq + 1) FROM journal"
        return int(self._query(query)[0][0])

    def last_seq(self) -> int:
        return int(self._query("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def search(self, search: EventQuery, limit: int) -> list[int]:
        """The numbers of the newest matches, newest first."""
        found: list[int] = []
        for kind, cameras in search.kinds.items():
            after = found[-1] if len(found) == limit else search.after
            test, names = "", list[str]()
            if cameras is not None and len(names := list(cameras)) == 1:
                test = "AND camera = ?7"
            elif cameras is not None:
                test, names = "AND camera IN (SELECT value FROM json_each(?7))", [json.dumps(names)]
            bounds = after, search.before, search.start, search.end
            rows = self._query(_SEARCH.format(test), kind, *bounds, limit, *names)
            found = heapq.nlargest(limit, [*found, *(seq for (seq,) in rows)])
        return found

    def read(self, numbers: Iterable[int]) -> Iterator[Message]:
        """The events with these numbers that are still kept, oldest first. It pauses to release the GIL."""
        query = "SELECT body FROM events WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
        ordered = sorted(numbers)
        for first in range(0, len(ordered), FETCH_ROWS):
            if first:
                time.sleep(FETCH_PAUSE_S)
            for (body,) in self._query(query, json.dumps(ordered[first : first + FETCH_ROWS])):
                yield wire.unpack(body)

    def _query(self, query: str, *values: object) -> list[Any]:
        try:
            if not hasattr(self._local, "db"):
                self._local.db = _connect_reader(self._path)
                self._connections.append(self._local.db)
            rows: list[Any] = self._local.db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise StreamsceneError(f"the journal cannot be read: {error}") from error
        return rows


def read_events(
    path: Path,
    *,
    camera: str | None = None,
    kinds: Sequence[str] = (),
    start: float | None = None,
    end: float | None = None,
    after: int = 0,
) -> Iterator[Message]:
    """Read beside the writer, in pages, so that a slow reader never keeps its log from being reused."""
    tests = {"camera = ?": camera, "wall >= ?": start, "wall < ?": end}
    clauses = [clause for clause, value in tests.items() if value is not None]
    values = [value for value in tests.values() if value is not None]
    if kinds:
        clauses.append(f"kind IN ({', '.join('?' * len(kinds))})")
    query = f"SELECT seq, body FROM events WHERE {' AND '.join(['seq > ?', *clauses])} ORDER BY seq LIMIT ?"
    with _translate_errors(path), closing(_connect_reader(path)) as db:
        if _check_format(db, path):
            while rows := db.execute(query, (after, *values, *kinds, READ_ROWS)).fetchall():
                yield from (wire.unpack(body) for _, body in rows)
                after = rows[-1][0]


def _connect_reader(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, check_same_thread=False)


def _check_format(db: sqlite3.Connection, path: Path | None) -> bool:
    """False for a new file."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version not in (0, FORMAT):
        raise StreamsceneError(
            f"{path} has format {version}, and this streamscene reads {FORMAT}: upgrade it"
        )
    return bool(version)


@contextmanager
def _translate_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StreamsceneError(f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise StreamsceneError(f"{path} is damaged ({error}): move it away to begin a new one") from error
