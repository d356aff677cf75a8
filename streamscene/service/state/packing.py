"""A stage's saved state as bytes: deflated msgpack, with NumPy arrays in NumPy's own format and no pickle."""

import io
import zlib
from typing import Any

import msgpack
import numpy as np

_ARRAY, _LONG_INTEGER = 1, 2


def pack_state(state: dict[str, Any]) -> bytes:
    return zlib.compress(msgpack.packb(state, default=_extend), 1)


def unpack_state(packed: bytes | None) -> dict[str, Any] | None:
    if packed is None:
        return None
    state: dict[str, Any] = msgpack.unpackb(zlib.decompress(packed), ext_hook=_restore, strict_map_key=False)
    return state


def _extend(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, int):  # A random generator's state has 128 bits.
        return msgpack.ExtType(_LONG_INTEGER, hex(value).encode())
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        return msgpack.ExtType(_ARRAY, buffer.getvalue())
    raise TypeError(f"{type(value).__name__} cannot be saved: use plain values and NumPy arrays")


def _restore(code: int, data: bytes) -> Any:
    return int(data, 16) if code == _LONG_INTEGER else np.load(io.BytesIO(data), allow_pickle=False)
