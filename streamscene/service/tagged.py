"""Tagged unions over msgpack: a struct travels as [its class's name, *its fields]."""

from typing import Any

import msgpack
import msgspec


class Tagged(msgspec.Struct, tag=True, array_like=True):
    """`msgspec.convert(unpacked, A | B)` gives the struct back, with its fields checked."""

    def pack(self) -> bytes:
        # By msgpack, as on the bus: msgspec's own encoder refuses such floats as NumPy's.
        packed: bytes = msgpack.packb(self, default=_as_list)
        return packed


def _as_list(value: object) -> list[Any]:
    if not isinstance(value, Tagged):
        raise TypeError(f"cannot send a {type(value).__name__}")
    return [type(value).__name__, *msgspec.structs.astuple(value)]
