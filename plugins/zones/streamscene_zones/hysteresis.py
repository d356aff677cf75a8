"""Line crossing and area presence with hysteresis: nothing counts until a track is clear of the outline."""

import math

from streamscene_zones.geometry import Point, Polygon, Polyline

STEADY_S = 1.0
"""This long inside an area without a break is an entry, however near the border."""


class CrossingDetector:
    """Sums a track's signed crossings while it is near the line, so that those of jitter cancel."""

    def __init__(self, line: Polyline) -> None:
        self._line = line
        self._net = 0
        self._was_clear = False
        self.distance = 0.0
        self.clear_until = -math.inf
        """The track cannot reach the outline before it has come this far in all."""

    def step(self, start: Point, end: Point, margin: float) -> int:
        """The crossing that is now certain: 1 to the right, -1 to the left, or 0."""
        self._net += self._line.crossings(start, end)
        self.distance = self._line.distance(end)
        if self.distance <= margin:
            return 0
        self._was_clear = True
        return self.flush(end)

    def flush(self, position: Point) -> int:
        """The crossing so far, if there is one. A track that never left the line has made none."""
        net, self._net = self._net, 0
        if not (net and self._was_clear):
            return 0
        # A wobble at the line's tip can go over it and back around it, so the side must agree.
        direction = 1 if self._line.has_on_right(position) else -1
        return direction if direction * net > 0 else 0


class PresenceDetector:
    """Whether a track is in an area. It must get well out to leave, so a wobble on the border is one stay."""

    def __init__(self, area: Polygon, inside: bool = False) -> None:
        self._area = area
        self._within_since: float | None = None
        self.inside = inside
        self.distance = 0.0
        self.clear_until = -math.inf

    def step(self, position: Point, time: float, margin: float) -> None:
        self.distance = self._area.distance(position)
        # A narrow area has no point that is a margin deep. What is not asked on the way in is on the way out.
        depth = min(margin, self._area.thickness / 4)
        if not self._area.contains(position):
            self._within_since = None
            self.inside = self.inside and self.distance <= 2 * margin - depth
            return
        if self._within_since is None:
            self._within_since = time
        self.inside = self.inside or self.distance >= depth or time - self._within_since >= STEADY_S
