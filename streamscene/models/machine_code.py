"""Where kernels' machine code is kept.

Numba's own cache is tied to one install path and one model of CPU, and will not read a folder that it cannot
write. An image needs the opposite: code that is compiled once, read by any user, and run on other machines.
"""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import uuid
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from llvmlite import binding as llvm
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

FORMAT = 1
INSTALLED = Path(__file__).with_name("__kernels__")
"""What `streamscene compile --install` leaves for every user. It is only ever read at run time."""

# For each architecture, the CPU that portable code is compiled for and the features that it then needs.
PORTABLE = {
    "x86_64": ("x86-64-v3", "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse4.2 ssse3 xsave"),
    "aarch64": ("generic", ""),
}


class Store(NullCache):  # type: ignore[misc]
    """One kernel's code, in the place of Numba's cache: a file for each signature and target."""

    installing = False
    """Whether new code goes to INSTALLED."""
    assisting = False
    """Whether this process only compiles for another."""

    def __init__(self, digest: str, name: str) -> None:
        """The digest is of all the source that the code depends on."""
        self._digest, self._name = digest, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Not context.refresh(), which imports all that compiling needs.
        for path in (self._path(root, target, signature) for root, target in _places()):
            # What a power cut has left unfinished is compiled again.
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        if not (self.installing or self.assisting):
            _call_assistant()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        root = INSTALLED if self.installing else user_folder()
        if root is None or result.library.has_dynamic_globals:
            return
        path = self._path(root, _own_target(), signature)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(dumps(result._reduce()))
                file.flush()
                os.fsync(file.fileno())  # Or a power cut may leave holes in code that still loads.
            draft.replace(path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            if self.installing:  # A camera, though, starts on a full disk too.
                raise

    def lock(self) -> AbstractContextManager[object]:
        """When many cameras start together, one compiles and the others load its work."""
        root = None if self.installing else user_folder()
        return FileLock(root / f"{self._digest}.lock", 0 if self.assisting else -1) if root else nullcontext()

    def _path(self, root: Path, target: tuple[str, ...], signature: Any) -> Path:
        key = repr((FORMAT, target, numba.__version__, sys.implementation.cache_tag, *map(str, signature)))
        return root / self._digest / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.code"


def install_from_now_on() -> str:
    """Compile for as many CPUs as can run fast code, and name them. Call it before importing any kernel."""
    INSTALLED.mkdir(exist_ok=True)
    Store.installing = True
    if numba.config.CPU_NAME is None and (target := _portable_target()):
        os.environ.update(NUMBA_CPU_NAME=target[1], NUMBA_CPU_FEATURES=target[2])
        numba.config.reload_config()
    return _own_target()[1]


@cache
def user_folder() -> Path | None:
    """None on a machine with nowhere to write."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("streamscene")) / "kernels"
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


@cache
def _call_assistant() -> None:
    """Have a second core compile the models that this process has imported and not yet come to."""
    if user_folder() and (os.cpu_count() or 1) > 1:
        modules = sorted(name for name in sys.modules if name.startswith("streamscene.models."))
        command = [sys.executable, "-P", "-m", "streamscene.models.assistant", *modules]
        quiet = subprocess.DEVNULL
        with suppress(OSError):
            # It ends when this pipe closes, so it goes even if this process is killed.
            assistant = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            atexit.register(assistant.communicate)


def _places() -> list[tuple[Path, tuple[str, ...]]]:
    """Code for this very CPU comes first."""
    own, portable = _own_target(), _portable_target()
    if Store.installing:
        return [(INSTALLED, own)]
    places = (user_folder(), own), (INSTALLED, own), (INSTALLED, portable)
    return [(root, target) for root, target in places if root and target]


def _own_target() -> tuple[str, ...]:
    """The system, the CPU and its features that Numba compiles for."""
    return tuple(cpu_target.target_context.codegen().magic_tuple())


@cache
def _portable_target() -> tuple[str, ...] | None:
    """None if this CPU could not run the portable code."""
    system = llvm.get_process_triple()
    name, needed = PORTABLE.get(system.partition("-")[0], ("", ""))
    if name and all(llvm.get_host_cpu_features().get(feature) for feature in needed.split()):
        return system, name, ""
    return None
