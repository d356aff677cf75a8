"""Searching the journal by kind, camera and time, beside its writer."""

import heapq
import math
import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from streamscene.bus import wire
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

LAST_SEQ = 2**63 - 1
BATCH_ROWS = 200
REST_S = 0.002

# The index holds all that a search tests, so no search reads an event that it does not return.
_SEARCH = """
SELECT seq FROM events INDEXED BY by_kind
WHERE kind = ?1 AND seq > ?2 AND seq < ?3 AND wall >= ?4 AND wall < ?5 {} ORDER BY seq DESC LIMIT ?6
"""


@dataclass(frozen=True)
class Search:
    kinds: Mapping[str, Collection[str] | None]
    """For each kind the cameras, or None for all."""
    after: int = 0
    before: int = LAST_SEQ
    start: float = -math.inf
    end: float = math.inf

    def finds(self, seq: int, kind: str, camera: str, wall: float) -> bool:
        cameras = self.kinds.get(kind, ())
        in_time = self.after < seq < self.before and self.start <= wall < self.end
        return in_time and (cameras is None or camera in cameras)


class Archive:
    """It may be used from several threads."""

    def __init__(self, path: Path) -> None:
        self._uri = f"{path.resolve().as_uri()}?mode=rw"
        self._own = threading.local()
        self._connections: list[sqlite3.Connection] = []

    def close(self) -> None:
        for db in self._connections:
            db.close()

    def kinds(self) -> list[str]:
        kinds = [""]
        while rows := self._ask("SELECT kind FROM events WHERE kind > ? ORDER BY kind LIMIT 1", kinds[-1]):
            kinds.append(rows[0][0])
        return kinds[1:]

    def first_seq(self) -> int:
        query = "SELECT coalesce((SELECT min(seq) FROM events), last_seq + 1) FROM journal"
        return int(self._ask(query)[0][0])

    def last_seq(self) -> int:
        return int(self._ask("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def search(self, search: Search, limit: int) -> list[int]:
        """The numbers of the newest matches, newest first."""
        found: list[int] = []
        for kind, cameras in search.kinds.items():
            after = found[-1] if len(found) == limit else search.after
            test, names = "", list[str]()
            if cameras is not None and len(names := list(cameras)) == 1:
                test = "AND camera = ?7"
            elif cameras is not None:
                test, names = "AND camera IN (SELECT value FROM json_each(?7))", [_json(names)]
            bounds = after, search.before, search.start, search.end
            rows = self._ask(_SEARCH.format(test), kind, *bounds, limit, *names)
            found = heapq.nlargest(limit, [*found, *(seq for (seq,) in rows)])
        return found

    def read(self, numbers: Iterable[int]) -> Iterator[Message]:
        """Those that are still kept, oldest first. A long reading rests, to let the hub's thread run."""
        query = "SELECT body FROM events WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
        ordered = sorted(numbers)
        for first in range(0, len(ordered), BATCH_ROWS):
            if first:
                time.sleep(REST_S)
            for (body,) in self._ask(query, _json(ordered[first : first + BATCH_ROWS])):
                yield wire.unpack(body)

    def _ask(self, query: str, *values: object) -> list[Any]:
        try:
            if not hasattr(self._own, "db"):
                self._own.db = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
                self._connections.append(self._own.db)
            rows: list[Any] = self._own.db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise StreamsceneError(f"the journal cannot be read: {error}") from error
        return rows


def _json(values: list[Any]) -> str:
    return msgspec.json.encode(values).decode()
