"""The on-disk cache of kernels' machine code, keyed by a hash of their source.

An image needs code that is compiled once, read by any user, and run on other machines. Numba's own cache
loads code only for the very CPU that it would compile for, and its cache locator hook cannot change that.
"""

import ast
import hashlib
import inspect
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from llvmlite import binding as llvm

from streamscene.models.numba_internals import ByteCache, compile_target
from streamscene.system.atomic_file import atomic_write

MODELS = "streamscene.models"
_DEFINITION = re.compile(rb"^(@|def |class )", re.MULTILINE)
FORMAT = 1
INSTALLED = Path(__file__).with_name("__kernels__")
"""What `streamscene compile --install` leaves for every user. It is only ever read at run time."""

# For each architecture, the CPU that portable code is compiled for and the features that it then needs.
PORTABLE = {
    "x86_64": ("x86-64-v3", "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse4.2 ssse3 xsave"),
    "aarch64": ("generic", ""),
}


class KernelCache(ByteCache):
    """One kernel's code: a file for each signature and target."""

    installing = False
    """Whether new code goes to INSTALLED."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher)
        function = dispatcher.py_func
        self.digest = _digest(function.__module__, Path(inspect.getfile(function)))
        self._name = function.__qualname__

    def read(self, signature: Any) -> list[bytes]:
        found = []
        for root, target in _search_path():
            with suppress(OSError):
                found.append(self._path(root, target, signature).read_bytes())
        return found

    def write(self, signature: Any, code: bytes) -> None:
        if root := INSTALLED if self.installing else user_folder():
            path = self._path(root, compile_target(), signature)
            with nullcontext() if self.installing else suppress(OSError):  # A camera starts on a full disk.
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as partial:
                    partial.write_bytes(code)

    def lock(self) -> AbstractContextManager[object]:
        """When many cameras start together, one compiles and the others load its work."""
        root = None if self.installing else user_folder()
        return FileLock(root / f"{self.digest}.lock") if root else nullcontext()

    def _path(self, root: Path, target: tuple[str, ...], signature: Any) -> Path:
        key = repr((FORMAT, target, numba.__version__, sys.implementation.cache_tag, *map(str, signature)))
        return root / self.digest / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.code"


def install_from_now_on() -> str:
    """Compile for as many CPUs as can run fast code, and name them. Call it before importing any kernel."""
    INSTALLED.mkdir(exist_ok=True)
    KernelCache.installing = True
    if numba.config.CPU_NAME is None and (target := _portable_target()):
        os.environ.update(NUMBA_CPU_NAME=target[1], NUMBA_CPU_FEATURES=target[2])
        numba.config.reload_config()
    return compile_target()[1]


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
def _digest(module: str, file: Path) -> str:
    """Of a module and all that it imports, however indirectly, from the models or from its own plugin.

    Numba's own key misses a change to a callee in another file.
    """
    packages = {MODELS: Path(__file__).parent}
    if (top := module.partition(".")[0]) != "streamscene" and hasattr(sys.modules.get(top), "__path__"):
        packages[top] = Path(next(iter(sys.modules[top].__path__)))
    files, pending = {module: file}, [module]
    while pending:
        importer = pending.pop()
        for name in _imported_names(importer, files[importer]):
            if name not in files and (found := _locate(name, *packages.items())):
                files[name] = found
                pending.append(name)
    sources = b"".join(hashlib.sha256(files[name].read_bytes()).digest() for name in sorted(files))
    return hashlib.sha256(sources + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]


@cache
def _imported_names(module: str, file: Path) -> list[str]:
    """For `from a import b` they are both `a` and `a.b`, since `b` may be a module."""
    package, names = module if file.stem == "__init__" else module.rpartition(".")[0], []
    for node in _statements(_parse_head(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names


def _parse_head(source: bytes) -> ast.AST:
    """Up to the first definition after the last import. Parsing whole files would add 0.2 s to each start."""
    if definition := _DEFINITION.search(source, source.rfind(b"import")):
        with suppress(SyntaxError):  # The cut fell inside a statement.
            return ast.parse(source[: definition.start()])
    return ast.parse(source)


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """Those outside functions, where a kernel's globals are bound."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef | ast.expr):
            yield node
            yield from _statements(node)


@cache
def _locate(name: str, *packages: tuple[str, Path]) -> Path | None:
    """The file of a module in one of these packages, found without importing it."""
    for package, folder in packages:
        if f"{name}.".startswith(f"{package}."):
            path = folder.joinpath(*name.removeprefix(package).split("."))
            return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)
    return None


def _search_path() -> list[tuple[Path, tuple[str, ...]]]:
    """Code for this very CPU comes first."""
    own, portable = compile_target(), _portable_target()
    if KernelCache.installing:
        return [(INSTALLED, own)]
    places = (user_folder(), own), (INSTALLED, own), (INSTALLED, portable)
    return [(root, target) for root, target in places if root and target]


@cache
def _portable_target() -> tuple[str, ...] | None:
    """None if this CPU could not run the portable code."""
    system = llvm.get_process_triple()
    name, needed = PORTABLE.get(system.partition("-")[0], ("", ""))
    if name and all(llvm.get_host_cpu_features().get(feature) for feature in needed.split()):
        return system, name, ""
    return None
