"""The CPU and memory limits of this process, from its affinity and its cgroups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# A core's second hardware thread adds about this share of a core.
SMT_CORE_SHARE = 0.25
CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Each limit's file, and the entry of memory.stat that counts against it.
MEMORY_LIMITS = {"memory.max": "anon", "memory.high": "anon", "memory.limit_in_bytes": "total_rss"}


def cores() -> float:
    threads = psutil.cpu_count() or 1
    whole = psutil.cpu_count(logical=False) or threads
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else threads
    limits = [allowed * (whole + SMT_CORE_SHARE * (threads - whole)) / threads]
    for group in _groups("cpu"):
        for files in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # No such file, or "max".
                quota, period = (int(word) for name in files for word in (group / name).read_text().split())
                limits += [quota / period] * (quota > 0)
    return float(min(limits))


def free_memory() -> int:
    """In bytes. Cached files count as free, since they give way."""
    limits = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        for limit, used in MEMORY_LIMITS.items():
            with suppress(OSError, ValueError, KeyError):
                usage = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                limits.append(int((group / limit).read_text()) - int(usage[used]))
    return max(int(min(limits)), 0)


def _groups(controller: str) -> Iterator[Path]:
    """Our control groups of both versions, and all above them. A container sees its own as the top."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, place = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(place.lstrip("/"))
            yield from (CGROUPS / controllers / each for each in (own, *own.parents))
