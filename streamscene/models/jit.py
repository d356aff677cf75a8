"""How kernels are declared, compiled ahead of their first use, and cached.

A kernel's annotations are its Numba signature, so `compile_kernels` reaches every code path with no
rehearsal on made-up data. They may be `int`, `float`, `bool`, `np.random.Generator`, an array alias
from here, a named tuple of those, or a `Record` or a `Table` of them.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from streamscene.models import machine_code
from streamscene.models.records import Record, Table, dtype_of

# C-contiguous, writable arrays. The two extras are the dtype and the number of axes.
Bool1 = Annotated[NDArray[np.bool_], np.bool_, 1]
Bool2 = Annotated[NDArray[np.bool_], np.bool_, 2]
Byte1 = Annotated[NDArray[np.uint8], np.uint8, 1]
Byte2 = Annotated[NDArray[np.uint8], np.uint8, 2]
Byte3 = Annotated[NDArray[np.uint8], np.uint8, 3]
Short2 = Annotated[NDArray[np.int16], np.int16, 2]
Int1 = Annotated[NDArray[np.int64], np.int64, 1]
Int2 = Annotated[NDArray[np.int64], np.int64, 2]
Single1 = Annotated[NDArray[np.float32], np.float32, 1]
Single2 = Annotated[NDArray[np.float32], np.float32, 2]
Single3 = Annotated[NDArray[np.float32], np.float32, 3]
Single4 = Annotated[NDArray[np.float32], np.float32, 4]
Float1 = Annotated[NDArray[np.float64], np.float64, 1]
Float2 = Annotated[NDArray[np.float64], np.float64, 2]
Float3 = Annotated[NDArray[np.float64], np.float64, 3]

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "no_cfunc_wrapper": True,
}
_MODEL_IMPORT = re.compile(rb"^from (streamscene\.models[\w.]*) import", re.MULTILINE)

KERNELS: list[Any] = []
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = machine_code.Store(_digest(function.__module__), function.__qualname__)
    KERNELS.append(compiled)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles faster."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subkernel too short to be worth a call. It counts no references, so it cannot make arrays."""
    return cast(
        Function, numba.extending.register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
    )


def compile_kernels(*modules: ModuleType) -> None:
    """Load or compile the imported kernels of these modules or packages, so that no frame waits for one.

    With no module, it takes all that are imported.
    """
    prefixes = tuple(f"{module.__name__}." for module in modules) or ""
    with event.install_listener("numba:compile", _Notice()):
        for module, group in groupby(KERNELS, lambda each: each.py_func.__module__):
            if f"{module}.".startswith(prefixes):
                kernels = list(group)
                with kernels[0]._cache.lock():
                    for each in kernels:
                        each.compile(_field_types(each.py_func))


class _Notice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, _: object) -> None:
        if not _Notice.given:
            _Notice.given = True
            again = (
                "later runs skip this"
                if machine_code.Store.installing or machine_code.user_folder()
                else "set NUMBA_CACHE_DIR to a writable folder to keep them"
            )
            log.warning("Compiling kernels, which takes about a minute; %s.", again)

    def on_end(self, _: object) -> None:
        pass


def _field_types(owner: object) -> tuple[Any, ...]:
    hints = get_type_hints(owner, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        _, dtype, axes = get_args(hint)
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C")
    if get_origin(hint) is Table:
        return numba.types.Array(_numba_type(*get_args(hint)), 1, "C")
    if issubclass(hint, Record):
        return numba.from_dtype(dtype_of(hint))
    if issubclass(hint, tuple):
        return numba.types.BaseTuple.from_types(_field_types(hint), hint)
    return numba.typeof(np.random.default_rng(0) if hint is np.random.Generator else hint())


@cache
def _digest(module: str) -> str:
    """Of a module and all the models it imports: Numba alone misses a change to a callee in another file."""
    spec = find_spec(module)
    assert spec and spec.origin
    source = Path(spec.origin).read_bytes()
    imported = [_digest(name.decode()) for name in _MODEL_IMPORT.findall(source)]
    return hashlib.sha256(source + repr((imported, numba.config.BOUNDSCHECK)).encode()).hexdigest()[:16]
