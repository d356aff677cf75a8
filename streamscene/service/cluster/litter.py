"""The files that Ray makes for each actor, and never deletes."""

import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

KEEP_S = 86_400
_OF_A_PROCESS = re.compile(
    r"(?:worker-|python-core-(?:worker|driver)-|event_CORE_WORKER|event_EXPORT_TASK)"
    r".*[-_](?P<pid>\d{1,7})\.(?:out|err|log)(?:\.\d+)?"
)


def sweep(logs: Path) -> None:
    """A camera that keeps failing starts an actor every minute."""
    before = time.time() - KEEP_S
    for path in logs.rglob("*"):
        if (match := _OF_A_PROCESS.fullmatch(path.name)) and not psutil.pid_exists(int(match["pid"])):
            with suppress(OSError):
                if path.stat().st_mtime < before:
                    path.unlink()
