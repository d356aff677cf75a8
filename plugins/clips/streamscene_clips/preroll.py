"""The pre-roll buffer: the last seconds of compressed packets, from which clips are cut at key frames."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import streamscene as ss

REORDERED_PACKETS = 4
"""With B-frames, a packet comes up to this many frames before its picture."""
PACKET_OVERHEAD_BYTES = 200
ROUNDING_S = 1e-5

_time = attrgetter("time")


@dataclass
class ClipRequest:
    """A range of stream time to record, with the events that triggered it."""

    start: float
    end: float
    events: list[ss.Message]


class Segment(NamedTuple):
    packets: list[ss.Packet]
    """From a key frame on, or none if there was no key frame."""
    events: list[ss.Message]
    complete: bool
    """Whether it runs to the end that was wanted."""


def size_of(packets: list[ss.Packet]) -> int:
    return sum(len(packet.data) + PACKET_OVERHEAD_BYTES for packet in packets)


class PrerollBuffer:
    def __init__(self, before_s: float, after_s: float, max_duration_s: float, max_bytes: float) -> None:
        self._before_s, self._after_s, self._max_duration_s = before_s, after_s, max_duration_s
        self._max_bytes = max_bytes
        self._packets: list[ss.Packet] = []
        self._now = -math.inf
        self.size = 0
        self.requests: list[ClipRequest] = []

    def add_event(self, event: ss.Message) -> None:
        """Request the time around an event. It extends the last request if they overlap and fit."""
        start, end = event["time"] - self._before_s, event["time"] + self._after_s
        last = self.requests[-1] if self.requests else None
        if last and start <= last.end and end - last.start <= self._max_duration_s + ROUNDING_S:
            last.end = end
            last.events.append(event)
        else:
            self.requests.append(ClipRequest(start, end, [event]))

    def add(self, packets: list[ss.Packet]) -> list[Segment]:
        """Append packets, and return the segments that they complete."""
        segments = []
        for packet in packets:
            if packet.key:
                # From the packet before: the events since then may not be marked yet.
                starts = [self._now - self._before_s, *(request.start for request in self.requests)]
                self._drop_before(self._key_frame_before(min(starts)))
            self._now = packet.time
            if packet.key or self._packets:
                self._packets.append(packet)
                self.size += len(packet.data) + PACKET_OVERHEAD_BYTES
            if self.size > self._max_bytes:
                segments += self._evict()
        while self.requests and self._is_complete(self.requests[0]):
            segments.append(self._extract(self.requests.pop(0)))
        return segments

    def finish(self) -> list[Segment]:
        """At a break in the stream: return all open requests as they stand, and empty the buffer."""
        segments = [self._extract(request) for request in self.requests]
        self.requests, self._now = [], -math.inf
        self._drop_before(len(self._packets))
        return segments

    def _is_complete(self, request: ClipRequest) -> bool:
        """Only once no later event could join it."""
        return self._now > request.end + (self._before_s if request is self.requests[-1] else 0)

    def _key_frame_before(self, time: float) -> int:
        """The key frame to start from, to show this time."""
        packets, arrived = self._packets, bisect_left(self._packets, time, key=_time)
        index = max(0, arrived - REORDERED_PACKETS)
        # In an open group of pictures, a key frame is shown only after some of the packets that follow it.
        shown = min((each.pts or 0 for each in packets[index : arrived + 1]), default=0)
        while index and not (packets[index].key and (packets[index].pts or 0) <= shown):
            index -= 1
        return index

    def _extract(self, request: ClipRequest) -> Segment:
        packets, first = self._packets, self._key_frame_before(request.start)
        stop = bisect_right(packets, request.end + ROUNDING_S, key=_time)
        if stop == first:
            return Segment([], request.events, False)
        # The B-frames that are shown before the last picture come after it.
        latest = max((each.pts for each in packets[first:stop] if each.pts is not None), default=-math.inf)
        limit = min(len(packets), stop + 4 * REORDERED_PACKETS)
        while stop < limit and (pts := packets[stop].pts) is not None and pts < latest:
            stop += 1
        return Segment(packets[first:stop], request.events, self._now >= request.end - ROUNDING_S)

    def _evict(self) -> list[Segment]:
        """Over the memory limit: cut each request as it stands, and continue from the last key frame."""
        segments = [self._extract(request) for request in self.requests]
        self.requests = [request for request in self.requests if request.end > self._now]
        keys = [index for index, packet in enumerate(self._packets) if packet.key]
        if segments:
            self._drop_before(keys[-1] or len(self._packets))
        else:
            self._drop_before(keys[1] if len(keys) > 1 else len(self._packets))
        return segments

    def _drop_before(self, index: int) -> None:
        self.size -= size_of(self._packets[:index])
        del self._packets[:index]
