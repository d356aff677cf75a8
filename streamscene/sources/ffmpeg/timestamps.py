"""Monotonic stream time, from timestamps that may be missing, shuffled, stray or reset."""

import math

from av import VideoFrame
from av.video.stream import VideoStream

from streamscene.values.source import DEFAULT_FPS

MIN_STEP_S = 1e-4


def frame_interval_s(stream: VideoStream) -> float:
    """The nominal time between frames."""
    for rate in (stream.guessed_rate, stream.average_rate):
        if rate and float(rate) <= 1000:
            return 1 / float(rate)
    return 1 / DEFAULT_FPS


class TimestampReader:
    """Reads each decoded picture's timestamp in seconds.

    AVI stores only decoding times, and the presentation times made up for it come out of order, also in files
    that were made from it. Of the two kinds, the one that has gone backwards less often is used.
    """

    def __init__(self, stream: VideoStream) -> None:
        self._unit_s = float(stream.time_base or 0)
        self._pts = self._dts = -math.inf
        self._pts_faults = int(stream.container.format.name == "avi")

    def of(self, picture: VideoFrame) -> float | None:
        pts, dts = picture.pts, picture.dts
        if pts is not None and dts is not None:
            self._pts_faults += (pts <= self._pts) - (dts <= self._dts)
            self._pts, self._dts = pts, dts
        stamp = dts if self._pts_faults > 0 else pts
        return None if stamp is None else stamp * self._unit_s


class StreamClock:
    """Follows the stamps while they are plausible, and counts on from the last frame while they are not."""

    def __init__(self) -> None:
        self.time = -math.inf
        self._offset = math.nan
        self._outlier = math.nan

    def step_to(self, stamp: float | None) -> float:
        """How far a stamp lies ahead of the last frame: NaN where that cannot be said."""
        return math.nan if stamp is None else stamp + self._offset - self.time

    def tick(self, stamp: float | None, guess_s: float, max_step_s: float) -> float:
        """The next frame's time: by its stamp if that is at most `max_step_s` on, or else `guess_s` on."""
        step = self.step_to(stamp)
        if MIN_STEP_S <= step <= max_step_s:
            self.time += step
            self._outlier = math.nan
            return self.time
        self.time = max(0.0, self.time + max(guess_s, MIN_STEP_S))
        if stamp is not None:
            # One stray stamp changes nothing. Two in a row that agree mean that the clock was set.
            if math.isnan(self._offset) or 0 < stamp - self._outlier <= max_step_s:
                self._offset, self._outlier = self.time - stamp, math.nan
            else:
                self._outlier = stamp
        return self.time

    def reset_origin(self) -> None:
        """The stamps that follow have a new origin."""
        self._offset = self._outlier = math.nan
