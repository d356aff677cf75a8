"""Set-up that the command and its workers share. It imports nothing heavy."""

import gc
import logging
import os
import sys
import time
from contextlib import suppress

LOG_LEVEL_VARIABLE = "STREAMSCENE_LOG_LEVEL"


def use_one_thread() -> None:
    """Each camera has a process, so more threads would only compete. Call it before importing NumPy."""
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def freeze_gc() -> None:
    """Call once all is loaded. The collector then skips Numba's many objects, which would stall a frame."""
    if not gc.get_freeze_count():
        gc.freeze()


class _Stderr(logging.Handler):
    """Writes to whatever stderr is at the time, since a progress bar replaces it."""

    timed = False

    def emit(self, record: logging.LogRecord) -> None:
        clock = time.strftime("%Y-%m-%d %H:%M:%S ") if self.timed else ""
        with suppress(OSError):  # A log on a full disk must not stop the cameras.
            print(f"{clock}{self.format(record)}", file=sys.stderr, flush=True)


def log_to_stderr(*, timed: bool = False) -> None:
    handler = _Stderr()
    handler.timed = timed
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler], force=True)
    debug = os.environ.get(LOG_LEVEL_VARIABLE, "").lower() == "debug"
    logging.getLogger("streamscene").setLevel(logging.DEBUG if debug else logging.INFO)
