"""Frame dropping under backpressure: a drop-oldest queue before the stages, and a skip to a key frame
before the decoder.
"""

import math
from collections import deque
from threading import Condition
from time import monotonic, sleep

from streamscene.values.source import IDLE_PERIOD_S, Idle, Item, Link, Sample

# Frames wait this long for a caller who was held up, so that a short stall costs none.
MAX_QUEUE_DELAY_S = 0.2
MAX_QUEUE_ITEMS = 12
# A caller who was away this long may have starved the reader of the GIL.
STALL_S = 0.01
READER_POLL_S = 0.002

MAX_DECODE_LAG_S = 1.0
KEY_FRAME_TIMEOUT_S = 10.0


class FrameQueue:
    """From the reading thread to the caller. It drops the oldest frames and counts them."""

    def __init__(self) -> None:
        self.dropped = 0
        self.reading_since: float | None = 0.0
        """When the reader began to wait for its next packet, or None while it works on one."""
        self._items: deque[tuple[Sample | Link, float]] = deque()
        self._filled = Condition()
        self._taken = monotonic()

    def put(self, item: Sample | Link, skipped: int = 0) -> None:
        with self._filled:
            self.dropped += skipped
            if len(self._items) >= MAX_QUEUE_ITEMS:
                self._drop_oldest()
            self._items.append((item, monotonic()))
            self._filled.notify()

    def take(self) -> Item:
        if monotonic() - self._taken > STALL_S:
            self._let_reader_catch_up()
        with self._filled:
            if not self._items:
                self._filled.wait(IDLE_PERIOD_S)
            if len(self._items) > 1:
                self._skip_if_late()
            self._taken = monotonic()
            return self._items.popleft()[0] if self._items else Idle()

    def _let_reader_catch_up(self) -> None:
        """Wait until the reader has nothing to read.

        PyAV takes the GIL several times for each network packet. Beside a stage that is busy in
        Python the reader all but stands still, and the frames pile up in the socket, where none is dropped.
        """
        deadline = monotonic() + MAX_QUEUE_DELAY_S
        while monotonic() < deadline:
            before = self.reading_since
            sleep(READER_POLL_S)
            if before is not None and before == self.reading_since:
                return

    def _skip_if_late(self) -> None:
        times = [(item.moment.time, put) for item, put in self._items if isinstance(item, Sample)]
        if not times:
            return
        late_s = max(times[-1][0] - times[0][0], monotonic() - times[0][1])
        if late_s > MAX_QUEUE_DELAY_S or len(self._items) >= MAX_QUEUE_ITEMS:
            for _ in times[1:]:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        """A change of link goes only when no frame is left to go."""
        frames = (index for index, (item, _) in enumerate(self._items) if isinstance(item, Sample))
        oldest = next(frames, None)
        self.dropped += oldest is not None
        del self._items[oldest or 0]


class DecodeThrottle:
    """Says which packets to decode. When decoding falls behind, it skips to a key frame.

    The delay grows by each packet's decoding time and shrinks by the stream time that the packet covers, so
    it does not depend on the camera's clock agreeing with ours.
    """

    def __init__(self, unit_s: float, interval_s: float) -> None:
        self._unit_s, self._interval_s = unit_s, interval_s
        self._stamp_s = math.nan
        self._behind_s = self._skipped_s = 0.0
        self._skipped = 0
        self._skipping = True  # What comes before a first key frame decodes to grey smears.

    def admits(self, stamp: int | None, key_frame: bool, waited_s: float) -> bool:
        before, self._stamp_s = self._stamp_s, math.nan if stamp is None else stamp * self._unit_s
        step_s = self._stamp_s - before if 0 < self._stamp_s - before < 2 else self._interval_s
        self._behind_s = max(0.0, self._behind_s - max(step_s, waited_s))
        if self._behind_s > MAX_DECODE_LAG_S:
            self._skipping = True
        elif self._skipping and self._behind_s < MAX_DECODE_LAG_S / 2:
            # Streams that refresh a strip at a time may never mark a key frame.
            self._skipping = not key_frame and self._skipped_s < KEY_FRAME_TIMEOUT_S
        if self._skipping:
            self._skipped += 1
            self._skipped_s += step_s
        return not self._skipping

    def skip_to_key_frame(self) -> None:
        self._skipping = True

    def spent(self, decoding_s: float) -> None:
        self._behind_s += decoding_s

    def take_skipped(self) -> tuple[int, float]:
        """How many packets were skipped since the last call, and how much stream time."""
        skipped = self._skipped, self._skipped_s
        self._skipped, self._skipped_s = 0, 0.0
        return skipped
