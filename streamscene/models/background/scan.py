"""Word-at-a-time (SWAR) search of a picture that is mostly low values."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Byte1, Byte2, Int1, inlined, subkernel

EACH_BYTE = 0x0101010101010101


class Scan(NamedTuple):
    pixels: Byte1
    """In reading order. None is above 127."""
    words: Int1
    """The same memory."""


@subkernel
def scan_of(picture: Byte2) -> Scan:
    pixels = picture.reshape(-1)
    return Scan(pixels, pixels[: len(pixels) // 8 * 8].view(np.int64))


@inlined
def next_above(scan: Scan, start: int, stop: int, level: int) -> int:
    """The first place from `start` whose value is above `level`, or `stop`."""
    lift, high = EACH_BYTE * (127 - level), ~(EACH_BYTE * 127)
    place = start
    while place < stop and scan.pixels[np.uint64(place)] <= level:
        place += 1
        if place & 7 == 0:
            while place + 8 <= stop and (scan.words[np.uint64(place >> 3)] + lift) & high == 0:
                place += 8
    return place
