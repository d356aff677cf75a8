"""Reconnect backoff: fixed schedules, a short one for outages and a long one for refused logins."""

from streamscene.sources.ffmpeg.containers import LoginRefused, OpenTimeout, Unreadable

# The last wait repeats. With a key frame every 2 s, frames resume within 5 s of a camera's return.
BACKOFF_S = (0.1, 0.25, 0.5, 1.0, 1.5)
# A handful of wrong passwords locks some cameras for half an hour.
REFUSED_BACKOFF_S = (30.0, 120.0, 600.0, 1860.0)
# A connection that lasted this long resets the backoff.
STABLE_S = 5.0
# Short timeouts find a returning camera soon, but would never reach a slow one: now and then wait longer.
LONG_TIMEOUT_EVERY = 20


class ReconnectPolicy:
    def __init__(self) -> None:
        self.refusals = 0
        self.long_timeout = False
        """Whether the next attempt should wait long for an answer."""
        self._failures = self._timeouts = 0

    def connected(self, lasted_s: float) -> None:
        self.refusals = self._timeouts = 0
        if lasted_s >= STABLE_S:
            self._failures = 0

    def wait_s(self, problem: Unreadable) -> float:
        """Count a failure, and give the time to wait after it."""
        self._timeouts += isinstance(problem, OpenTimeout)
        self.long_timeout = isinstance(problem, OpenTimeout) and self._timeouts % LONG_TIMEOUT_EVERY == 1
        if isinstance(problem, LoginRefused):
            self.refusals += 1
            return REFUSED_BACKOFF_S[min(self.refusals, len(REFUSED_BACKOFF_S)) - 1]
        self._failures += 1
        return BACKOFF_S[min(self._failures, len(BACKOFF_S)) - 1]
