"""Exponential backoff, without jitter."""


class Backoff:
    """The delays between retries: each is twice the one before, up to a maximum."""

    def __init__(self, minimum: float, maximum: float) -> None:
        self._minimum, self._maximum = minimum, maximum
        self._delay = minimum

    def next(self) -> float:
        """Count a failure, and give the delay before the retry."""
        delay, self._delay = self._delay, min(2 * self._delay, self._maximum)
        return delay

    def reset(self) -> None:
        """Count a success."""
        self._delay = self._minimum
