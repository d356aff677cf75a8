"""A call that is made in a short-lived process of low priority. Run as a program, this is that process."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from streamscene.values.errors import StreamsceneError

PATIENCE_S = 1800.0
NICENESS = 19
WATCH_S = 0.2
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class CalledOff(Exception):
    """Nobody wants the result any more."""


class Errand:
    """What one job does in other processes. Any thread may call it off."""

    def __init__(self) -> None:
        self.begun = False
        self.cpu_s = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._called_off = threading.Event()

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...], wait_s: float) -> Any:
        self.begun = True
        if self._called_off.wait(wait_s):
            raise CalledOff
        order = pickle.dumps((function, arguments))
        command, pipe = [sys.executable, "-P", "-m", __name__, str(os.getpid())], subprocess.PIPE
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        # In a group of its own, Ctrl-C does not reach it and look like a failure.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, process_group=0
        ) as self._process:
            if self._called_off.is_set():
                self._process.kill()
            try:
                answer, complaint = self._process.communicate(order, PATIENCE_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
                raise StreamsceneError(f"its slow work took over {PATIENCE_S:g} s") from None
        if self._called_off.is_set():
            raise CalledOff
        if code := self._process.returncode:
            lines = complaint.decode(errors="replace").splitlines() if code > 0 else []
            reason = lines[-1] if lines else f"its process ended with {code}"
            raise StreamsceneError(f"its slow work failed: {reason}")
        result, self.cpu_s = pickle.loads(answer)
        return result

    def call_off(self) -> None:
        self._called_off.set()
        if self._process:
            self._process.kill()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(WATCH_S)
    os._exit(1)


def main() -> None:
    os.nice(NICENESS)
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # So that a print cannot spoil the answer.
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump((function(*arguments), time.process_time()), answer)


if __name__ == "__main__":
    main()
