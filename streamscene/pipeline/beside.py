"""The background worker: a thread and a bounded queue of jobs, for work too slow for the frame loop."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from streamscene.pipeline.subprocess_call import Cancelled, SubprocessCall
from streamscene.values.source import Moment

T = TypeVar("T")
R = TypeVar("R")

JOB_TIMEOUT_S = 60.0
CLOSE_TIMEOUT_S = 5.0


@dataclass(frozen=True, slots=True)
class Done(Generic[T]):
    value: T
    moment: Moment
    """The frame at which the job was submitted."""


@dataclass(slots=True)
class _Job(Generic[T]):
    moment: Moment
    future: Future[T] = field(default_factory=Future)
    call: SubprocessCall = field(default_factory=SubprocessCall)
    dropped: bool = False


class Beside(Generic[T]):
    """Runs jobs in turn on a thread, with up to `depth` not yet taken. `Stage.beside` makes one."""

    def __init__(self, function: Callable[..., T], lag: int, live: bool, depth: int = 1) -> None:
        if lag < 0 or depth < 1:
            raise ValueError("lag must not be negative, and depth must be at least 1")
        self._function, self._lag, self._live, self._depth = function, lag, live, depth
        self._jobs: deque[_Job[T]] = deque()
        self._call = SubprocessCall()
        self._next_call_at = 0.0
        self._queue: queue.SimpleQueue[tuple[_Job[T], tuple[Any, ...]] | None] = queue.SimpleQueue()
        # Unlike an executor's thread, a daemon that is stuck does not keep the program from ending.
        self._thread = threading.Thread(target=self._work, name="beside", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        """Whether `depth` jobs have been submitted and not yet taken."""
        return len(self._jobs) >= self._depth

    def submit(self, moment: Moment, *arguments: Any) -> bool:
        """Queue a job for this frame, unless busy. Return whether it was queued."""
        if self.busy:
            return False
        job: _Job[T] = _Job(moment)
        self._jobs.append(job)
        self._queue.put((job, arguments))
        return True

    def apart(self, function: Callable[..., R], *arguments: Any, share: float = 1.0) -> R:
        """From within a job, make a call in a subprocess of low priority, which ends if the job is dropped.

        On a live camera such calls are spaced so that they take at most `share` of a core.
        """
        if not 0 < share <= 1:
            raise ValueError("share must be over 0 and at most 1")
        began = max(self._next_call_at, now := time.monotonic())
        result: R = self._call.run(function, arguments, began - now)
        if self._live:
            self._next_call_at = began + self._call.cpu_s / share
        return result

    def take(self, moment: Moment) -> Done[T] | None:
        """The oldest job's result if it is due, or what the job raised.

        On a live camera it is due when it is ready. In a file it is due `lag` frames on, and is waited for.
        """
        if not self._jobs:
            return None
        job = self._jobs[0]
        if not self._live:
            if moment.frame - job.moment.frame < self._lag:
                return None
        elif not job.future.done():
            # A subprocess has a timeout of its own.
            if moment.time - job.moment.time > JOB_TIMEOUT_S and not job.call.started:
                raise TimeoutError(f"its slow work has not come back in {JOB_TIMEOUT_S:g} s")
            return None
        self._jobs.popleft()
        if job.dropped or isinstance(job.future.exception(), Cancelled):
            return None
        return Done(job.future.result(), job.moment)

    def drain(self, timeout_s: float | None = None) -> list[Done[T]]:
        """Wait for all jobs, and take those that end in time, due or not. One that raised is left out."""
        wait([job.future for job in self._jobs], timeout_s)
        results = []
        while self._jobs and self._jobs[0].future.done():
            if not ((job := self._jobs.popleft()).dropped or job.future.exception()):
                results.append(Done(job.future.result(), job.moment))
        return results

    def drop(self) -> None:
        """Discard all results to come. On a live camera the jobs count until they end, so none pile up."""
        for job in self._jobs:
            job.call.cancel()
            job.dropped = True
        if not self._live:
            self._jobs.clear()

    def close(self) -> None:
        """End the thread after its jobs. Their subprocesses are killed."""
        for job in self._jobs:
            job.call.cancel()
        self._queue.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _work(self) -> None:
        while item := self._queue.get():
            job, arguments = item
            self._call = job.call
            try:
                job.future.set_result(self._function(*arguments))
            except BaseException as error:
                job.future.set_exception(error)
