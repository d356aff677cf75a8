"""A worker process's entry point: the set-up that must come before NumPy and the plugins are imported.

Its argument is the descriptor of a one-byte file, in which it notes which stage has the frame.
"""

import mmap
import os
import signal
import sys
import threading

from streamscene.service.process import log_to_stderr, use_one_thread
from streamscene.system.child_process import exit_with_parent


def main() -> None:
    exit_with_parent()
    use_one_thread()
    log_to_stderr(timed=True)
    # The pipes get new descriptors, so that a plugin's print goes to the log.
    pipe_in, pipe_out = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    from streamscene.service.workers.worker import Worker

    Worker(pipe_in, pipe_out, stop).run(mmap.mmap(int(sys.argv[1]), 1))


if __name__ == "__main__":
    main()
