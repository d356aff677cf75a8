"""A function call in a short-lived subprocess of low priority. Run as a program, this is that process."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from streamscene.system.child_process import exit_with_parent, launch, popen
from streamscene.values.errors import StreamsceneError

TIMEOUT_S = 1800.0
NICENESS = 19
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Cancelled(Exception):
    """The job was dropped."""


class SubprocessCall:
    """One job's calls in subprocesses. Any thread may cancel them."""

    def __init__(self) -> None:
        self.started = False
        self.cpu_s = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._cancelled = threading.Event()

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...], wait_s: float) -> Any:
        self.started = True
        if self._cancelled.wait(wait_s):
            raise Cancelled
        request = pickle.dumps((function, arguments))
        env = ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with launch(popen, __name__, env=env, stderr=subprocess.PIPE) as self._process:
            if self._cancelled.is_set():
                self._process.kill()
            try:
                reply, stderr = self._process.communicate(request, TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
                raise StreamsceneError(f"its slow work took over {TIMEOUT_S:g} s") from None
        if self._cancelled.is_set():
            raise Cancelled
        if code := self._process.returncode:
            lines = stderr.decode(errors="replace").splitlines() if code > 0 else []
            reason = lines[-1] if lines else f"its process ended with {code}"
            raise StreamsceneError(f"its slow work failed: {reason}")
        result, self.cpu_s = pickle.loads(reply)
        return result

    def cancel(self) -> None:
        self._cancelled.set()
        if self._process:
            self._process.kill()


def main() -> None:
    exit_with_parent()
    os.nice(NICENESS)
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # So that a print cannot spoil the reply.
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump((function(*arguments), time.process_time()), reply)


if __name__ == "__main__":
    main()
