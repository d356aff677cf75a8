"""Starting the command, and what it and its children use. Linux only."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from testbed.ports import free_port
from testbed.running import COMMAND, free_endpoint

__all__ = ["Memory", "cpu_seconds", "footprint", "free_endpoint", "free_port", "memory", "running"]


class Memory(NamedTuple):
    pss_mb: float
    """Each shared page is divided among the processes that share it."""
    uss_mb: float
    """Only the pages that no other process has."""


@contextmanager
def running(*arguments: object, **options) -> Iterator[subprocess.Popen]:
    """`streamscene` with these arguments and `Popen`'s options. It is killed on the way out."""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def cpu_seconds(pid: int, children: bool = True) -> float:
    """Of all the threads of a process and its living descendants."""
    pids = [each.pid for each in _process_tree(pid)] if children else [pid]
    # The id that clock_getcpuclockid(3) gives. That clock counts nanoseconds, and /proc only ticks of 10 ms.
    return sum(time.clock_gettime(~each << 3 | 2) for each in pids)


def memory(pid: int) -> Memory:
    """Summed over a process and its descendants. Resident sizes would count each shared page many times."""
    parts = [each.memory_full_info() for each in _process_tree(pid)]
    return Memory(sum(each.pss for each in parts) / 1e6, sum(each.uss for each in parts) / 1e6)


def footprint(pids: list[int]) -> tuple[list[float], list[int]]:
    """Resident megabytes and open descriptors of each process."""
    processes = list(map(psutil.Process, pids))
    return [each.memory_info().rss / 1e6 for each in processes], [each.num_fds() for each in processes]


def _process_tree(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]
