"""A sink's thread: a journal consumer with a stored offset, which retries with exponential backoff."""

import json
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from streamscene.bus import wire
from streamscene.bus.journal import Journal
from streamscene.pipeline.sink import Sink, Undeliverable
from streamscene.system.atomic_file import write_private
from streamscene.system.backoff import Backoff
from streamscene.values.errors import FAULTS, describe
from streamscene.values.messages import Message

FORMAT = 1
MIN_BACKOFF_S, MAX_BACKOFF_S = 0.25, 15.0
SAVE_PERIOD_S = 1.0
MAX_PAGE_ROWS, MAX_PAGE_BYTES = 100, 1 << 20

log = logging.getLogger(__name__)


class SinkWorker:
    def __init__(self, sink: Sink, journal: Journal, path: Path | None) -> None:
        """`path` is where its offset is kept. A sink that has none yet begins at the journal's end."""
        self.sink, self._journal, self._path = sink, journal, path
        self.problem: str | None = None
        """The error that it is retrying after, if any."""
        self._saved_offset = saved = self._load_offset()
        self.offset = journal.last_seq if saved is None else min(saved, journal.last_seq)
        """The last event that it has dealt with."""
        self._save_at = 0.0
        self._save_offset()
        self._states: dict[str, Message] = {}
        self._unsent: dict[str, Message] = {}
        self._lock, self._wake, self._stop = threading.Lock(), threading.Event(), threading.Event()
        self._working, self._backoff = True, Backoff(MIN_BACKOFF_S, MAX_BACKOFF_S)
        self._thread = threading.Thread(target=self._run_with_retry, name=f"sink {sink.name}", daemon=True)
        self._thread.start()

    @property
    def lag(self) -> int:
        return self._journal.last_seq - self.offset

    @property
    def idle(self) -> bool:
        with self._lock:
            return not (self.lag or self._unsent or self._working)

    def notify(self, messages: list[Message]) -> None:
        """Called on the frame path, once the events are in the journal."""
        kinds = self.sink.state_kinds
        for message in messages:
            if "seq" in message:
                self._wake.set()
            elif kinds and message["kind"].startswith(kinds if isinstance(kinds, str) else tuple(kinds)):
                with self._lock:
                    topic = wire.topic(message)
                    self._states[topic] = self._unsent[topic] = message
                self._wake.set()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)
        self._save_offset()

    def _run_with_retry(self) -> None:
        while not self._stop.is_set():
            try:
                self.sink.start()
                with self._lock:
                    self._unsent = dict(self._states)
                while not self._stop.is_set():
                    self._deliver_page()
            except FAULTS as error:
                if (problem := self._describe(error)) != self.problem and not self._stop.is_set():
                    log.error("Sink %s failed, and is tried until it works: %s", self.sink.name, problem)
                self.problem = problem
            with suppress(*FAULTS):
                self.sink.close()
            self._save_offset()
            self._stop.wait(self._backoff.next())

    def _deliver_page(self) -> None:
        self._wake.clear()
        with self._lock:
            states, self._unsent, self._working = self._unsent, {}, True
        rows = self._journal.read(self.offset, MAX_PAGE_ROWS, MAX_PAGE_BYTES)
        if (first := rows[0].seq if rows else self._first_kept()) > self.offset + 1:
            text = "Sink %s has lost events %d to %d: they are past the journal's retention."
            log.error(text, self.sink.name, self.offset + 1, first - 1)
            self.offset = first - 1
        for row in rows:
            if self._stop.is_set():
                return
            self._deliver(wire.unpack(row.body))
            self.offset = row.seq
            self._save_offset(throttled=True)
        for message in states.values():
            self._deliver(wire.unpacked(message))
        if self.problem:
            log.warning("Sink %s works again.", self.sink.name)
        self.problem, self._working = None, False
        self._backoff.reset()
        if not rows:
            self.sink.idle()
            self._save_offset(throttled=True)
            self._wake.wait(SAVE_PERIOD_S)

    def _first_kept(self) -> int:
        with self._journal.lock:
            rows = self._journal.read(self.offset, 1, 1)
            return rows[0].seq if rows else self._journal.last_seq + 1

    def _deliver(self, message: Message) -> None:
        try:
            (self.sink.send if "seq" in message else self.sink.update)(message)
        except Undeliverable as error:
            what = f"event {message['seq']}" if "seq" in message else message["kind"]
            log.error("Sink %s skips %s: %s", self.sink.name, what, self._describe(error))

    def _describe(self, error: BaseException) -> str:
        from streamscene.sources.addresses import hide_secrets

        text = describe(error)
        for _, value in self.sink.config:
            if isinstance(value, SecretStr) and (secret := value.get_secret_value()):
                text = text.replace(secret, "***")
        return hide_secrets(text)

    def _load_offset(self) -> int | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            saved = json.loads(self._path.read_bytes())
            return int(saved["seq"]) if (saved["v"], saved["journal"]) == (FORMAT, self._journal.id) else 0
        except (OSError, ValueError, KeyError, TypeError):
            log.error("%s is damaged: the sink is given the whole journal again.", self._path)
            return 0

    def _save_offset(self, throttled: bool = False) -> None:
        """An offset that cannot be written costs repeats after a restart, and no loss."""
        seq = self.offset if (owed := self.sink.owed) is None else min(self.offset, owed - 1)
        too_soon = throttled and time.monotonic() < self._save_at
        if self._path and seq != self._saved_offset and not too_soon:
            self._save_at = time.monotonic() + SAVE_PERIOD_S
            record = {"v": FORMAT, "journal": self._journal.id, "seq": seq}
            with suppress(OSError):
                write_private(self._path, json.dumps(record).encode())
                self._saved_offset = seq
