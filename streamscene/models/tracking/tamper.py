"""Camera tamper detection: whether the camera still shows its home view.

Views are compared by the directions of their edges, which outlast changes of light and infrared.
"""

from enum import Enum

import cv2
import numpy as np

from streamscene.models.jit import Byte2, Single3

DESCRIPTOR_SIZE = 64, 48
EDGE_STRENGTH = 24.0
"""In grey levels of Sobel's filter: the gradient that counts as half an edge."""
MIN_EDGE, MIN_DETAIL = 0.2, 0.4
"""With edges in less than the second share of it, a picture is no view: darkness, fog or "no signal"."""
CHECK_PERIOD_S, RECHECK_S = 0.5, 0.25
STEADY_S = 5.0
"""How long another view must last before it is reported."""
MEMORY_S = 20.0
SAME, UNRELATED = 0.6, 0.15
"""Correlations. Between them it is the same view, unless it fits BETTER_FIT times as well somewhere else."""
BETTER_FIT = 1.5
FAINTLY_SAME = 0.3
"""The correlation by which the home view is known in the dark."""
MIN_SHIFT, MAX_NUDGE, MAX_SHIFT = 2, 5, 12
"""In cells of the descriptor. After a nudge the camera sees the same roads, so it goes on counting."""
MAX_COVERED = 0.3
"""With more of the picture under tracks, it is they that make it look different."""


class Change(Enum):
    MOVED = "moved"
    """The camera has come to rest on another view."""
    RETURNED = "returned"
    ADOPTED = "adopted"
    """That view is now the home view."""


class TamperDetector:
    def __init__(self, adopt_after_s: float, adopt_first: bool) -> None:
        """With `adopt_first`, a view that was there from the first picture is not waited out."""
        self.home: Single3 | None = None
        """The descriptor of the home view."""
        self.away = False
        """Whether the camera is turning, or looks elsewhere."""
        self.left_home = False
        """Whether MOVED has been reported, and neither RETURNED nor ADOPTED since."""
        self.due = -np.inf
        self._adopt_after_s, self._adopt_first = adopt_after_s, adopt_first
        self._other: Single3 | None = None
        """The view that has been steady since `_since`."""
        self._since, self._other_reported, self._differed = 0.0, False, False

    def check(self, luma: Byte2, time: float, covered: float) -> list[Change]:
        """Call it when it is `due`. `covered` is the share of the picture under tracks."""
        self.due, seen = time + CHECK_PERIOD_S, _describe(luma)
        if np.mean(np.abs(seen).max(axis=2) > MIN_EDGE) < MIN_DETAIL:
            return self._check_faint(seen, time)
        if self.home is None:
            self.home = seen
        if not (shift := _shift(self.home, seen)):
            self.home = _blend(self.home, seen)
            return self._settle([Change.RETURNED] * self.left_home)
        if not self._differed:  # One odd frame is no turn.
            self._differed, self.due = True, time + RECHECK_S
            return []
        other = self._other
        if other is None or (
            _shift(other, seen) if self._other_reported else _correlation(other, seen) < SAME
        ):
            other, self._since, self._other_reported = seen, time, False
        self._other, steady_s = _blend(other, seen), time - self._since
        nudged = shift <= MAX_NUDGE and not self.left_home
        if shift < np.inf or covered < MAX_COVERED or steady_s >= STEADY_S:
            self.away = not nudged
        changes = []
        if steady_s >= STEADY_S and not self._other_reported:
            self._other_reported = self.left_home = True
            changes.append(Change.MOVED)
        if self._other_reported and (nudged or self._adopt_first or steady_s >= self._adopt_after_s):
            self.home = self._other
            return self._settle([*changes, Change.ADOPTED])
        return changes

    def _check_faint(self, seen: Single3, time: float) -> list[Change]:
        """Such a picture cannot show a turn, and must not keep a camera from counting until morning."""
        if self.home is None or not self.left_home:
            self.away, self._other, self._differed = False, None, False
        elif _correlation(self.home, seen) > FAINTLY_SAME:
            return self._settle([Change.RETURNED])
        elif self._other is None:
            self._other, self._since = seen, time
        elif time - self._since >= self._adopt_after_s:
            self.home = self._other if self._other_reported else None
            return self._settle([Change.ADOPTED])
        return []

    def _settle(self, changes: list[Change]) -> list[Change]:
        """The camera is on its home view."""
        self._other = None
        self.away = self.left_home = self._other_reported = self._adopt_first = self._differed = False
        return changes


def _describe(luma: Byte2) -> Single3:
    """Gradients with their angles doubled, so that an edge is the same whichever side is brighter."""
    small = cv2.resize(cv2.resize(luma, (2 * DESCRIPTOR_SIZE[0], 2 * DESCRIPTOR_SIZE[1])), DESCRIPTOR_SIZE)
    gx, gy = cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1)
    strength = gx * gx + gy * gy + EDGE_STRENGTH**2
    across, diagonal = (gx * gx - gy * gy) / strength, 2 * gx * gy / strength
    return np.dstack([across - across.mean(), diagonal - diagonal.mean()])


def _blend(known: Single3, seen: Single3) -> Single3:
    return known + np.float32(CHECK_PERIOD_S / MEMORY_S) * (seen - known)


def _correlation(a: Single3, b: Single3) -> float:
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-9))


def _shift(known: Single3, seen: Single3) -> float:
    """How far the known view has moved: 0 if it is the same, and infinity if nothing is alike."""
    correlation = _correlation(known, seen)
    if correlation >= SAME:
        return 0.0
    fits = cv2.matchTemplate(seen, known[MAX_SHIFT:-MAX_SHIFT, MAX_SHIFT:-MAX_SHIFT], cv2.TM_CCORR_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(fits)
    shift = max(abs(x - MAX_SHIFT), abs(y - MAX_SHIFT))
    if best > BETTER_FIT * max(correlation, fits[MAX_SHIFT, MAX_SHIFT], UNRELATED) and shift >= MIN_SHIFT:
        return float(shift)
    return np.inf if correlation <= UNRELATED else 0.0
