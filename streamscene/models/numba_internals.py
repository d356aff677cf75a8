"""Every use of Numba's private API. `pyproject.toml` bounds Numba to the releases it is tested on."""

import pickle
from typing import Any

from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros

NO_REFERENCE_COUNTING = {"_nrt": False}


class ByteCache(NullCache):  # type: ignore[misc]
    """Takes the place of a compiled function's cache. A subclass stores the code, as bytes."""

    def __init__(self, dispatcher: Any) -> None:
        dispatcher._cache = self

    def read(self, signature: Any) -> list[bytes]:
        """The candidates, best first."""
        raise NotImplementedError

    def write(self, signature: Any, code: bytes) -> None:
        raise NotImplementedError

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Not context.refresh(), which imports all that compiling needs.
        for code in self.read(signature):
            try:
                return CompileResult._rebuild(context, *pickle.loads(code))
            except (EOFError, pickle.UnpicklingError):  # A truncated file is compiled again.
                continue
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            self.write(signature, dumps(result._reduce()))


def compile_target() -> tuple[str, ...]:
    """The system, the CPU and its features that Numba compiles for."""
    return tuple(cpu_target.target_context.codegen().magic_tuple())
