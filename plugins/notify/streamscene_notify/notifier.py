"""The base of both sinks: event filters, and the retry policy for poison messages."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic

import streamscene as ss
from streamscene_notify.settings import NotifierSettings

MIN_TRIES = 3
PROBE_PERIOD_S = 30.0

log = logging.getLogger(__name__)


class Outage(ss.StreamsceneError):
    """The server accepts nothing at present."""


class Rejected(ss.StreamsceneError):
    """The server refused an event, and the fault may be the event's or the server's."""


@dataclass
class RetryState:
    """It outlasts a connection."""

    tries: int = 0
    since: float = 0.0
    probe_at: float = 0.0
    deferred: list[ss.Message] = field(default_factory=list)


class Notifier(ss.Sink):
    """An event that is rejected for long is deferred, and retried once another has been delivered.

    Only the next event can show whether the fault was the event's or the server's.
    """

    config: NotifierSettings

    def deliver(self, event: ss.Message) -> None:
        """Return once the server has it, or raise Outage, Rejected or Undeliverable."""
        raise NotImplementedError

    @cached_property
    def _retry(self) -> RetryState:
        return RetryState()

    def send(self, event: ss.Message) -> None:
        if not self.config.accepts(event):
            return
        retry = self._retry
        tries, retry.tries = retry.tries, 0
        try:
            self.deliver(event)
        except Rejected as error:
            if not tries:
                retry.since = monotonic()
            # Each one in a row makes it likelier that the far end is at fault.
            patience_s = self.config.patience_s * 2 ** len(retry.deferred)
            if tries + 1 < MIN_TRIES or monotonic() - retry.since < patience_s:
                retry.tries = tries + 1
                raise
            retry.deferred.append(event)
            self.owed = retry.deferred[0]["seq"]
            raise ss.Undeliverable(f"{error}; it gets a last try once another event is through") from None
        self._retry_deferred(retry.deferred)

    def idle(self) -> None:
        """Probe with the first deferred event, since the next event may be days away."""
        retry = self._retry
        if retry.deferred and monotonic() >= retry.probe_at:
            retry.probe_at = monotonic() + min(PROBE_PERIOD_S, self.config.patience_s)
            with suppress(Outage, Rejected, ss.Undeliverable):
                self.deliver(retry.deferred[0])
                del retry.deferred[0]
                self._retry_deferred(retry.deferred)

    def _retry_deferred(self, events: list[ss.Message]) -> None:
        while events:
            try:
                self.deliver(events[0])
            except Outage:
                break
            except (Rejected, ss.Undeliverable) as error:
                log.error("sink %s: event %d is refused for good: %s", self.name, events[0]["seq"], error)
            del events[0]
        self.owed = events[0]["seq"] if events else None
