"""NumPy structured records, declared as annotated classes so that the type checker knows their fields.

A kernel gets a record by reference, and arrays inside one need no reference counting.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, Protocol, TypeVar, cast, get_args, get_origin, get_type_hints, overload

import numpy as np


class Record:
    """A field is an `int`, `float`, `bool` or `IntEnum`, a record, or `Annotated[array or Table, shape]`.

    Kernels take what `new_ref` and `new_table` make, and not the class's own instances.
    """


R = TypeVar("R", bound=Record)


class Table(Protocol[R]):
    """A one-dimensional array of records."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[R]: ...
    @overload
    def __getitem__(self, row: int, /) -> R: ...
    @overload
    def __getitem__(self, rows: slice, /) -> "Table[R]": ...
    @overload
    def __setitem__(self, row: int, value: R, /) -> None: ...
    @overload
    def __setitem__(self, rows: slice, value: "Table[R]", /) -> None: ...


Ref = Table
"""A table of one row. Numba takes an array from Python many times as fast as a bare record."""


@cache
def dtype_of(kind: type) -> np.dtype[Any]:
    fields = [(name, *_layout(hint)) for name, hint in get_type_hints(kind, include_extras=True).items()]
    return np.dtype((np.record, np.dtype(fields, align=True)))


def new_table(kind: type[R], length: int) -> Table[R]:
    """Filled with zeros."""
    return cast(Table[R], np.zeros(length, dtype_of(cast(type, kind))))


def new_ref(values: R) -> Ref[R]:
    """With the attributes that this instance or its class has, and zeros elsewhere."""
    ref = new_table(type(values), 1)
    for name in np.asarray(ref).dtype.names or ():
        if hasattr(values, name):
            setattr(ref[0], name, getattr(values, name))
    return ref


def _layout(hint: Any) -> tuple[Any, ...]:
    if get_origin(hint) is Annotated:
        array, *extras, shape = get_args(hint)
        return (extras[0] if extras else dtype_of(*get_args(array))), shape
    return (dtype_of(hint) if issubclass(hint, Record) else int if issubclass(hint, IntEnum) else hint,)
