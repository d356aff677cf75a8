"""Slow work, done beside the frame loop."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from streamscene.pipeline.errand import CalledOff, Errand
from streamscene.values.source import Moment

T = TypeVar("T")
R = TypeVar("R")

STUCK_S = 60.0
CLOSE_WAIT_S = 5.0


@dataclass(frozen=True, slots=True)
class Done(Generic[T]):
    value: T
    moment: Moment
    """The frame at which the job was submitted."""


class Beside(Generic[T]):
    """Runs one job at a time on a thread. A stage makes it with `Stage.beside`."""

    def __init__(self, function: Callable[..., T], lag: int, live: bool) -> None:
        if lag < 0:
            raise ValueError("lag must not be negative")
        self._function, self._lag, self._live = function, lag, live
        self._job: tuple[Future[T], Moment] | None = None
        self._unwanted = False
        self._errand = self._running = Errand()
        self._rested_at = 0.0
        self._queue: queue.SimpleQueue[tuple[Future[T], Errand, tuple[Any, ...]] | None] = queue.SimpleQueue()
        # Unlike an executor's thread, a daemon that is stuck does not keep the program from ending.
        self._thread = threading.Thread(target=self._work, name="beside", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        """Whether a job has been submitted and not yet taken."""
        return self._job is not None

    def submit(self, moment: Moment, *arguments: Any) -> bool:
        """Begin a job on this frame, unless busy. Return whether it began."""
        if self._job:
            return False
        self._job, self._errand = (Future(), moment), Errand()
        self._queue.put((self._job[0], self._errand, arguments))
        return True

    def apart(self, function: Callable[..., R], *arguments: Any, share: float = 1.0) -> R:
        """From within a job, make a call in a process of low priority, which ends if the job is dropped.

        On a live camera such calls are spaced so that they take at most `share` of a core.
        """
        if not 0 < share <= 1:
            raise ValueError("share must be over 0 and at most 1")
        began = max(self._rested_at, now := time.monotonic())
        result: R = self._running.run(function, arguments, began - now)
        if self._live:
            self._rested_at = began + self._running.cpu_s / share
        return result

    def take(self, moment: Moment) -> Done[T] | None:
        """The job's result if it is due, or what the job raised.

        On a live camera it is due when it is ready. In a file it is due `lag` frames on, and is waited for.
        """
        if self._job is None:
            return None
        future, since = self._job
        if not self._live:
            if moment.frame - since.frame < self._lag:
                return None
        elif not future.done():
            if moment.time - since.time > STUCK_S and not self._errand.begun:  # That has a limit of its own.
                raise TimeoutError(f"its slow work has not come back in {STUCK_S:g} s")
            return None
        unwanted, self._job, self._unwanted = self._unwanted, None, False
        if unwanted or isinstance(future.exception(), CalledOff):
            return None
        return Done(future.result(), since)

    def drop(self) -> None:
        """Forget the job in flight. A live camera stays busy until it ends, so that none pile up."""
        self._errand.call_off()
        if self._live:
            self._unwanted = self.busy
        else:
            self._job = None

    def close(self) -> None:
        """End the thread after its job, which is cut short if it works apart."""
        self._errand.call_off()
        self._queue.put(None)
        self._thread.join(CLOSE_WAIT_S)

    def _work(self) -> None:
        while job := self._queue.get():
            future, self._running, arguments = job
            try:
                future.set_result(self._function(*arguments))
            except BaseException as error:
                future.set_exception(error)
