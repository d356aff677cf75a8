"""A process that compiles the modules named as its arguments, but for those that another is at work on."""

import os
import sys
import threading
from contextlib import suppress
from importlib import import_module

from filelock import FileLock, Timeout

from streamscene.models.jit import compile_kernels
from streamscene.models.machine_code import Store, user_folder


def _end_with_the_caller() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__" and (folder := user_folder()):
    Store.assisting = True
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    with suppress(Timeout), FileLock(folder / "assistant.lock", 0):  # One is enough for all cameras.
        for name in sys.argv[1:]:
            with suppress(Timeout):
                compile_kernels(import_module(name))
