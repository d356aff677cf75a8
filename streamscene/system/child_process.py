"""The child process launcher: run a module in a process that Ctrl-C misses and that ends with its parent."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Process = TypeVar("Process")

PARENT_VARIABLE = "STREAMSCENE_PARENT_PID"
POLL_PERIOD_S = 0.2
_PR_SET_PDEATHSIG = 1


def launch(
    start: Callable[..., Process], module: str, *arguments: str, env: Mapping[str, str] = {}, **options: Any
) -> Process:
    """Start `python -m module` with pipes for stdin and stdout. The module calls `exit_with_parent`.

    `start` is `popen` or `asyncio.create_subprocess_exec`, and gets the `options`. `env` adds to this
    process's environment. The calling thread must outlive the child, since Linux takes it for the parent.
    """
    # A group is enough to miss Ctrl-C. A session is scheduled apart, where `nice` has no effect.
    group = {} if options.get("start_new_session") else {"process_group": 0}
    return start(
        *(sys.executable, "-P", "-m", module, *arguments),
        env={**os.environ, **env, PARENT_VARIABLE: str(os.getpid())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        **group,
        **options,
    )


def popen(*command: str, **options: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, **options)


def exit_with_parent() -> None:
    """Call it first thing in the child. On Linux it works even while hung code holds the GIL."""
    parent = int(os.environ.pop(PARENT_VARIABLE, os.getppid()))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    else:
        threading.Thread(target=_poll, args=(parent,), daemon=True).start()


def _poll(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(POLL_PERIOD_S)
    os._exit(1)
