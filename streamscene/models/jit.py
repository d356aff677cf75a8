"""Decorators for Numba kernels, and their compilation ahead of the first call.

A kernel's annotations are its Numba signature, so `compile_kernels` reaches every code path with no
warm-up call. They may be `int`, `float`, `bool`, `np.random.Generator`, an array alias
from here, a named tuple of those, or a `Record` or a `Table` of them.
"""

import logging
from collections.abc import Callable
from itertools import groupby
from types import ModuleType
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from streamscene.models.kernel_cache import KernelCache, user_folder
from streamscene.models.numba_internals import NO_REFERENCE_COUNTING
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

KERNELS: dict[Any, KernelCache] = {}
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    KERNELS[compiled] = KernelCache(compiled)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles faster."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subkernel too short to be worth a call. It counts no references, so it cannot make arrays."""
    options = {"forceinline": True, **NO_REFERENCE_COUNTING, **_OPTIONS}
    return cast(Function, numba.extending.register_jitable(**options)(function))


def compile_kernels(*modules: ModuleType) -> None:
    """Load or compile the imported kernels of these modules or packages, so that no frame waits for one.

    With no module, it takes all that are imported.
    """
    prefixes = tuple(f"{module.__name__}." for module in modules) or ""
    with event.install_listener("numba:compile", _CompileNotice()):
        for module, group in groupby(list(KERNELS), lambda each: each.py_func.__module__):
            if f"{module}.".startswith(prefixes):
                kernels = list(group)
                with KERNELS[kernels[0]].lock():
                    for each in kernels:
                        each.compile(_field_types(each.py_func))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, _: object) -> None:
        if not _CompileNotice.given:
            _CompileNotice.given = True
            again = (
                "later runs skip this"
                if KernelCache.installing or user_folder()
                else "set NUMBA_CACHE_DIR to a writable folder to keep them"
            )
            log.warning("Compiling kernels, which takes a minute or two; %s.", again)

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
