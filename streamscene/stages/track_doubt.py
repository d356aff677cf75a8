"""Accounting for the time in which the tracker could not see, by reason."""

import logging
import math
from collections import Counter

from streamscene.pipeline.stage import Stage

REPORT_PERIOD_S = 60.0
REPEAT_S = 1.0
"""Doubt is repeated while it lasts, since a publisher forgets it at each reconnect."""
MAX_FRAME_S = 5.0
"""The rest of a longer step is a gap in the stream, and was not watched."""
WARN_AFTER_S, WARNING_PERIOD_S = 5.0, 3600.0
ADVICE = {
    "background": "the background does not fit the picture, so moving objects are missed",
    "crowd": "objects overlap too much to be told apart by their motion; a detector would help",
    "detector": "the detector gives no boxes, or gives them too late, so new tracks get no label",
    "frame_rate": "the frame rate is too low for how fast things move, so counts are wrong",
    "moved": "the camera has turned away from its usual view, and counts nothing meanwhile",
}

log = logging.getLogger(__name__)


class DoubtLog:
    _end: float
    _watched_s: float
    _doubt_s: float

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._reasons: tuple[str, ...] = ()
        self._published_at = -math.inf
        self._warned: dict[str, float] = {}
        self._begin(math.nan)

    def note(self, time: float, reasons: tuple[str, ...]) -> None:
        """The reasons hold since the frame before."""
        dt, self._end = time - self._end, time
        if math.isnan(dt):
            self._start, dt = time, 0.0
        dt = min(dt, MAX_FRAME_S)
        self._watched_s += dt
        if reasons:
            self._doubt_s += dt
            self._by_reason.update(dict.fromkeys(reasons, dt))
        if reasons != self._reasons or (reasons and time - self._published_at >= REPEAT_S):
            self._reasons, self._published_at = reasons, time
            self._stage.publish("track.doubt", reasons=list(reasons))
        if time - self._start >= REPORT_PERIOD_S:
            self._report()
            self._begin(time)

    def close(self) -> None:
        """At a break in the stream, or its end."""
        self._report()
        self._begin(math.nan)

    def _begin(self, time: float) -> None:
        self._start = self._end = time
        self._watched_s = self._doubt_s = 0.0
        self._by_reason: Counter[str] = Counter()

    def _report(self) -> None:
        if not self._doubt_s:
            return
        self._stage.emit(
            "track.doubt_report",
            start=round(self._start, 3),
            end=round(self._end, 3),
            watched_s=round(self._watched_s, 3),
            doubt_s=round(self._doubt_s, 3),
            reasons={reason: round(seconds, 3) for reason, seconds in sorted(self._by_reason.items())},
        )
        for reason, seconds in self._by_reason.items():
            quiet_s = self._end - self._warned.get(reason, -math.inf)
            if seconds >= WARN_AFTER_S and quiet_s >= WARNING_PERIOD_S:
                self._warned[reason] = self._end
                log.warning(
                    "%s: in doubt for %.0f of the last %.0f s: %s",
                    *(self._stage.camera, seconds, self._watched_s, ADVICE[reason]),
                )
