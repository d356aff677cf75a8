"""RTP depacketisation of H.264 and H.265, without waiting for the next frame to begin.

FFmpeg does not pass on RTP's end-of-frame marker, so its parser holds each frame for a frame interval. But a
sender cuts a long NAL unit into pieces of one size, and a shorter piece is therefore the last. No standard
requires that, so it is relied on only after it has held for many frames of the stream at hand. Nor does
FFmpeg document the payloads that it gives with its parser off. A source's `exact` turns all of this off.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import av

START = b"\0\0\1"
TRIAL_FRAMES = 40
# A frame given out too soon spoils the picture until the next key frame, so each makes the trial far longer.
TRIAL_GROWTH = 50


class Syntax(NamedTuple):
    """What the first bytes of a NAL unit say."""

    header_bytes: int
    type_of: Callable[[int], int]
    slices: range
    keys: range
    openers: frozenset[int]
    """The types other than slices that belong to the frame after them."""


SYNTAXES = {
    "h264": Syntax(1, lambda byte: byte & 31, range(1, 6), range(5, 6), frozenset({6, 7, 8, 9})),
    "hevc": Syntax(2, lambda byte: byte >> 1 & 63, range(32), range(16, 24), frozenset({32, 33, 34, 35, 39})),
}
# In H.264 this message marks a place to start decoding that is no IDR frame.
RECOVERY_POINT = b"\x06\x06"


class Depacketiser:
    def __init__(self, syntax: Syntax, on_mistake: Callable[[], None]) -> None:
        self._syntax, self._on_mistake = syntax, on_mistake
        self._pieces: list[bytes] = []
        self._pts: int | None = None
        self._key = self._in_slice = self._guessed = False
        self._slices = self._most_slices = 0
        self._first_size = self._full_size = 0
        """Of the current unit's first piece, and of the last first piece that had a continuation."""
        self._right, self._trial = 0, TRIAL_FRAMES

    def feed(self, piece: bytes, pts: int | None) -> Iterator["av.Packet[Any]"]:
        """Take a payload as FFmpeg unpacks it, with a start code before each unit."""
        heads = [unit[:3] for unit in piece.split(START)[1:] if unit]
        starts = bool(heads) and piece.find(START, 0, 4) >= 0
        if starts and self._opens_frame(heads[0]):
            self._right += self._guessed
            self._guessed = False
            if self._slices:
                yield self._frame()
        elif self._guessed and (not starts or self._syntax.type_of(heads[0][0]) in self._syntax.slices):
            self._guessed_wrong()
        self._add(piece, pts, heads)
        if self._ends_unit(len(piece), starts) and self._in_slice and self._slices >= self._most_slices:
            self._guessed = True
            if self._right >= self._trial:
                yield self._frame()

    def _opens_frame(self, head: bytes) -> bool:
        kind, at = self._syntax.type_of(head[0]), self._syntax.header_bytes
        # In both codecs the first bit after the header is set in a picture's first slice alone.
        return kind in self._syntax.openers or (kind in self._syntax.slices and head[at : at + 1] >= b"\x80")

    def _add(self, piece: bytes, pts: int | None, heads: list[bytes]) -> None:
        if self._pieces or heads:  # Or else it is the rest of a unit whose start is gone.
            self._pieces.append(piece)
        for head in heads:
            kind = self._syntax.type_of(head[0])
            if kind in self._syntax.keys or head.startswith(RECOVERY_POINT):
                self._key |= self._opens_frame(head)
            self._in_slice = kind in self._syntax.slices
            if self._in_slice:
                self._slices += 1
                self._pts = pts

    def _ends_unit(self, size: int, starts: bool) -> bool:
        if starts:
            self._first_size = size
            return size < self._full_size
        self._full_size = self._first_size
        # A first piece is longer than the others by a four-byte start code and the header.
        return size < self._full_size - 4 - self._syntax.header_bytes

    def _guessed_wrong(self) -> None:
        if self._right >= self._trial:
            self._trial *= TRIAL_GROWTH
            self._on_mistake()
        self._right, self._guessed = 0, False

    def _frame(self) -> "av.Packet[Any]":
        data = b"".join(self._pieces)
        packet: av.Packet[Any] = av.Packet(len(data))  # Made by size, it has the padding that decoders read.
        packet.update(data)
        packet.pts, packet.is_keyframe = self._pts, self._key
        self._most_slices = max(self._most_slices, self._slices)
        self._pieces, self._slices, self._key, self._in_slice = [], 0, False, False
        return packet
