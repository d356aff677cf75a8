"""One sink at work: a thread that reads the journal and keeps its place in it."""

import json
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from streamscene.bus import wire
from streamscene.bus.journal import Journal
from streamscene.pipeline.plugins import FAULTS, describe
from streamscene.pipeline.sink import Sink, Undeliverable
from streamscene.system.atomic_file import write_private
from streamscene.values.messages import Message

FORMAT = 1
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 15.0
SAVE_PERIOD_S = 1.0
PAGE_ROWS, PAGE_BYTES = 100, 1 << 20

log = logging.getLogger(__name__)


class SinkWorker:
    def __init__(self, sink: Sink, journal: Journal, path: Path | None) -> None:
        """`path` is where its place is kept. A sink that has none yet begins at the journal's end."""
        self.sink, self._journal, self._path = sink, journal, path
        self.problem: str | None = None
        """Why it is held up, while it is."""
        self._saved, self._save_at = self._load(), 0.0
        self.seq = journal.last_seq if self._saved is None else min(self._saved, journal.last_seq)
        """The last event that it has dealt with."""
        self._save()
        self._states: dict[str, Message] = {}
        self._unsent: dict[str, Message] = {}
        self._lock, self._news, self._stop = threading.Lock(), threading.Event(), threading.Event()
        self._working, self._pause_s = True, FIRST_PAUSE_S
        self._thread = threading.Thread(target=self._run, name=f"sink {sink.name}", daemon=True)
        self._thread.start()

    @property
    def behind(self) -> int:
        return self._journal.last_seq - self.seq

    @property
    def idle(self) -> bool:
        with self._lock:
            return not (self.behind or self._unsent or self._working)

    def hear(self, messages: list[Message]) -> None:
        """Called on the frame path, once the events are in the journal."""
        kinds = self.sink.state_kinds
        for message in messages:
            if "seq" in message:
                self._news.set()
            elif kinds and message["kind"].startswith(kinds if isinstance(kinds, str) else tuple(kinds)):
                with self._lock:
                    topic = wire.topic(message)
                    self._states[topic] = self._unsent[topic] = message
                self._news.set()

    def stop(self) -> None:
        self._stop.set()
        self._news.set()

    def join(self, patience_s: float) -> None:
        self._thread.join(patience_s)
        self._save()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self.sink.start()
                with self._lock:
                    self._unsent = dict(self._states)
                while not self._stop.is_set():
                    self._round()
            except FAULTS as error:
                if (problem := self._explain(error)) != self.problem and not self._stop.is_set():
                    log.error("Sink %s failed, and is tried until it works: %s", self.sink.name, problem)
                self.problem = problem
            with suppress(*FAULTS):
                self.sink.close()
            self._save()
            self._stop.wait(self._pause_s)
            self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S)

    def _round(self) -> None:
        self._news.clear()
        with self._lock:
            states, self._unsent, self._working = self._unsent, {}, True
        rows = self._journal.read(self.seq, PAGE_ROWS, PAGE_BYTES)
        if (first := rows[0].seq if rows else self._first_kept()) > self.seq + 1:
            text = "Sink %s has lost events %d to %d: they are past the journal's retention."
            log.error(text, self.sink.name, self.seq + 1, first - 1)
            self.seq = first - 1
        for row in rows:
            if self._stop.is_set():
                return
            self._deliver(wire.unpack(row.body))
            self.seq = row.seq
            self._save(eventually=True)
        for message in states.values():
            self._deliver(wire.unpacked(message))
        if self.problem:
            log.warning("Sink %s works again.", self.sink.name)
        self.problem, self._pause_s, self._working = None, FIRST_PAUSE_S, False
        if not rows:
            self.sink.idle()
            self._save(eventually=True)
            self._news.wait(SAVE_PERIOD_S)

    def _first_kept(self) -> int:
        with self._journal.lock:
            rows = self._journal.read(self.seq, 1, 1)
            return rows[0].seq if rows else self._journal.last_seq + 1

    def _deliver(self, message: Message) -> None:
        try:
            (self.sink.send if "seq" in message else self.sink.update)(message)
        except Undeliverable as error:
            what = f"event {message['seq']}" if "seq" in message else message["kind"]
            log.error("Sink %s skips %s: %s", self.sink.name, what, self._explain(error))

    def _explain(self, error: BaseException) -> str:
        from streamscene.sources.addresses import hide_secrets

        text = describe(error)
        for _, value in self.sink.config:
            if isinstance(value, SecretStr) and (secret := value.get_secret_value()):
                text = text.replace(secret, "***")
        return hide_secrets(text)

    def _load(self) -> int | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            place = json.loads(self._path.read_bytes())
            return int(place["seq"]) if (place["v"], place["journal"]) == (FORMAT, self._journal.id) else 0
        except (OSError, ValueError, KeyError, TypeError):
            log.error("%s is damaged: the sink is given the whole journal again.", self._path)
            return 0

    def _save(self, eventually: bool = False) -> None:
        """A place that cannot be written costs repeats after a restart, and no loss."""
        seq = self.seq if (owed := self.sink.owed) is None else min(self.seq, owed - 1)
        if self._path and seq != self._saved and not (eventually and time.monotonic() < self._save_at):
            self._save_at = time.monotonic() + SAVE_PERIOD_S
            with suppress(OSError):
                write_private(
                    self._path, json.dumps({"v": FORMAT, "journal": self._journal.id, "seq": seq}).encode()
                )
                self._saved = seq
