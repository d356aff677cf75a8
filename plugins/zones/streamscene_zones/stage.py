"""The `zones` stage: line crossing counts, area occupancy and loitering."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import streamscene as ss
from streamscene_zones.counts import Counts
from streamscene_zones.drawing import area_shapes, line_shapes
from streamscene_zones.geometry import Point, Polygon, Polyline
from streamscene_zones.hysteresis import CrossingDetector, PresenceDetector
from streamscene_zones.region_areas import RegionArea, resolve_regions
from streamscene_zones.settings import ShapeSettings, ZonesSettings

MIN_SIZE = 0.04
"""Of the picture's height. Smaller boxes, and bare points, wobble as if they were this large."""
INSET_PX = 1e-3
REPUBLISH_S = 1.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Stay:
    since: float
    loitering: bool = False


@dataclass(slots=True)
class ZoneTrack:
    """A track, as it was last seen."""

    id: int
    position: Point
    time: float
    label: str | None
    lines: dict[str, CrossingDetector]
    areas: dict[str, PresenceDetector]
    stays: dict[str, Stay] = field(default_factory=dict)
    travelled: float = 0.0
    clear_until: float = -math.inf
    """It cannot reach any outline before it has travelled this far."""

    def data(self) -> dict[str, Any]:
        return {"track": self.id, "label": self.label, "position": [round(v, 1) for v in self.position]}


class Zones(ss.Stage):
    """Counts what crosses lines, and reports who enters, loiters in and leaves areas."""

    Config = ZonesSettings
    config: ZonesSettings

    @classmethod
    def requires(cls, config: ZonesSettings) -> dict[type, str]:
        advice = "install streamscene-regions, and add the stage regions before zones"
        for name, area in config.areas.items():
            if area.of_regions:
                return {ss.Regions: f"areas.{name} is made of regions, and no stage gives them: {advice}"}
        return {}

    def start(self) -> None:
        self._regions: ss.Regions | None = None
        self._region_areas: dict[str, RegionArea] = {}
        self._areas: dict[str, Polygon] = {}
        self._counts = Counts()
        self._tracks: dict[int, ZoneTrack] = {}
        self._size = 0, 0
        self._publish_at = -math.inf
        self._drawn: list[ss.Shape] = []
        self._warned = self._labelled = False

    def process(self, moment: ss.Moment, tracks: ss.Tracks, regions: ss.Regions | None) -> None:
        _, time, width, height = moment
        if regions is not self._regions and regions is not None:
            self._resolve_regions(regions)
            self._scale_shapes(width, height)
        elif (width, height) != self._size:
            self._scale_shapes(width, height)
        for track in tracks.ended.tolist():
            self._end(track, "ended")
        self._labelled = self._labelled or any(tracks.labels)
        away = "moved" in tracks.doubt  # The shapes were drawn on another view.
        rows = zip(tracks.ids.tolist(), tracks.boxes.tolist(), tracks.labels, tracks.measured, strict=True)
        for track, (x1, y1, x2, y2), label, measured in rows:
            # A coasting track is a guess, and guesses cross lines that their objects never reach.
            if measured and not away and math.isfinite(x1 + y1 + x2 + y2):
                x = min(max((x1 + x2) / 2, INSET_PX), width - INSET_PX)
                y = min(max(y2, INSET_PX), height - INSET_PX)
                size = max(math.sqrt(abs((x2 - x1) * (y2 - y1))), MIN_SIZE * height)
                self._update_track(track, (x, y), time, label, self.config.margin * size)
        if time >= self._publish_at:
            self._publish()
            self._publish_at = time + REPUBLISH_S

    def reset(self) -> None:
        self._end_all("interrupted")

    def close(self) -> None:
        self._end_all("closed")

    def save(self) -> dict[str, Any]:
        return self._counts.save()

    def restore(self, saved: dict[str, Any] | None, since: Sequence[ss.Message]) -> None:
        if saved:
            self._counts.load(saved)
        for event in since:
            self._counts.apply(event["kind"], event["data"])
        for name, tracks in self._counts.inside.items():
            for track in sorted(tracks):
                self._left(name, {"track": track, "label": None, "position": None}, None, "restart")

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        """`reset` sets the counts of `name` to zero, or with no name all counts."""
        if action != "reset":
            return super().handle(action, arguments)
        if unknown := arguments.keys() - {"name"}:
            raise ss.StreamsceneError(f"reset takes only name, and not {', '.join(sorted(unknown))}")
        name, counts = arguments.get("name"), self._counts
        if name not in (None, *self.config.lines, *self.config.areas, *counts.crossed, *counts.entered):
            raise ss.StreamsceneError(f"camera {self.camera} has no line or area named {name!r}")
        self._commit("zone.reset", name=name)

    def _resolve_regions(self, regions: ss.Regions) -> None:
        """Resolve each area that is made of regions, and emit an event for every change."""
        self._regions = regions
        for name, area in self.config.areas.items():
            if not area.of_regions:
                continue
            found = self._region_areas[name] = resolve_regions(area, regions, self.config.drawn_on)
            last_announced = self._counts.placed.get(name)
            if found.rings and last_announced != found.outline:
                self._commit(
                    "zone.placed", area=name, regions=found.numbers, share=found.share, outline=found.outline
                )
            elif not found.rings and last_announced != found.problem and (last_announced or regions.numbers):
                log.warning("%s: area %s counts nothing: %s", self.camera, name, found.problem)
                self._commit("zone.lost", area=name, reason=found.problem)

    def _scale_shapes(self, width: int, height: int) -> None:
        config, self._size = self.config, (width, height)
        lines = {name: config.placed(line, width, height) for name, line in config.lines.items()}
        self._lines = {name: Polyline(points) for name, points in lines.items()}
        rings = {name: [config.placed(s, width, height)] for name, s in config.areas.items() if s.points}
        rings |= {name: each.placed(width, height) for name, each in self._region_areas.items() if each.rings}
        self._areas = {name: Polygon(*each) for name, each in rings.items()}
        self._line_points = {name: _rounded(points) for name, points in lines.items()}
        self._area_places: dict[str, dict[str, Any]] = {}
        for name, area in config.areas.items():
            first, *others = map(_rounded, rings.get(name, [[]]))
            self._area_places[name] = {"points": first}
            if area.of_regions:
                numbers = self._region_areas[name].numbers if first else []
                self._area_places[name] |= {"other_rings": others, "regions": numbers}
        self._publish_at = -math.inf
        for state in self._tracks.values():
            for name in sorted(state.stays.keys() - self._areas.keys()):
                self._left(name, state.data(), state.time - state.stays.pop(name).since, "interrupted")
            state.areas = {
                name: PresenceDetector(area, name in state.stays) for name, area in self._areas.items()
            }
            state.clear_until = -math.inf

    def _update_track(
        self, track: int, position: Point, time: float, label: str | None, margin: float
    ) -> None:
        if (state := self._tracks.get(track)) is None:
            lines = {name: CrossingDetector(line) for name, line in self._lines.items()}
            areas = {name: PresenceDetector(area) for name, area in self._areas.items()}
            state = self._tracks[track] = ZoneTrack(track, position, time, label, lines, areas)
        start, state.position, state.time = state.position, position, time
        state.travelled += math.dist(start, position)
        reach = state.travelled + 2 * margin if label == state.label else math.inf
        if state.clear_until <= reach:
            state.label = label
            self._test_shapes(state, start, margin, reach)
        for name, stay in state.stays.items():
            limit_s = self.config.areas[name].loiter_s
            if limit_s and not stay.loitering and time - stay.since >= limit_s:
                stay.loitering = True
                count, duration_s = self._counts.loitered[name] + 1, round(time - stay.since, 3)
                self._commit("zone.loitering", area=name, **state.data(), duration_s=duration_s, count=count)

    def _test_shapes(self, state: ZoneTrack, start: Point, margin: float, reach: float) -> None:
        """Look at the shapes that the track may have come near."""

        def clear_until(distance: float) -> float:
            # An outline that is near now may be holding a verdict back, even if the box shrinks next.
            return state.travelled + distance if distance > 2 * margin else -math.inf

        for name, line in state.lines.items():
            if line.clear_until <= reach:
                self._crossed(name, state, line.step(start, state.position, margin))
                line.clear_until = clear_until(line.distance)
        for name, area in state.areas.items():
            if area.clear_until > reach:
                continue
            area.step(state.position, state.time, margin)
            area.clear_until = clear_until(area.distance)
            if name in state.stays:
                if not area.inside:
                    self._left(name, state.data(), state.time - state.stays.pop(name).since, "left")
            elif area.inside and self._accepts(self.config.areas[name], state):
                state.stays[name] = Stay(state.time)
                occupancy, count = len(self._counts.inside[name]) + 1, self._counts.entered[name] + 1
                self._commit("zone.entered", area=name, **state.data(), occupancy=occupancy, count=count)
        detectors: list[CrossingDetector | PresenceDetector] = [*state.lines.values(), *state.areas.values()]
        state.clear_until = min([detector.clear_until for detector in detectors], default=math.inf)

    def _accepts(self, shape: ShapeSettings, state: ZoneTrack) -> bool:
        # With a detector too, motion may find an object before it has a label.
        if shape.labels and state.label is None and not (self._warned or self._labelled):
            self._warned = True
            log.warning("%s: zones with `labels` skip tracks that no detector has labelled", self.camera)
        return shape.accepts(state.label)

    def _crossed(self, name: str, state: ZoneTrack, sign: int) -> None:
        if sign and self._accepts(line := self.config.lines[name], state):
            direction = line.directions[sign < 0]
            count = self._counts.crossed[name].get(direction, 0) + 1
            self._commit("zone.crossed", line=name, direction=direction, **state.data(), count=count)

    def _left(self, name: str, who: dict[str, Any], duration_s: float | None, reason: str) -> None:
        occupancy, duration_s = len(self._counts.inside[name]) - 1, duration_s and round(duration_s, 3)
        self._commit("zone.left", area=name, **who, duration_s=duration_s, reason=reason, occupancy=occupancy)

    def _end(self, track: int, reason: str) -> None:
        if state := self._tracks.pop(track, None):
            for name, line in state.lines.items():
                self._crossed(name, state, line.flush(state.position))
            for name, stay in state.stays.items():
                self._left(name, state.data(), state.time - stay.since, reason)

    def _end_all(self, reason: str) -> None:
        for track in list(self._tracks):
            self._end(track, reason)
        if any(self._size):
            self._publish()

    def _commit(self, kind: str, **data: Any) -> None:
        self.emit(kind, **data)
        self._counts.apply(kind, data)
        self._publish_at = -math.inf

    def _publish(self) -> None:
        config, counts = self.config, self._counts
        lines: dict[str, dict[str, Any]] = {}
        for name, line in config.lines.items():
            totals = {each: counts.crossed[name].get(each, 0) for each in line.directions}
            lines[name] = {"points": self._line_points[name], "counts": totals}
        areas = {}
        for name, place in self._area_places.items():
            inside = sorted(counts.inside[name])
            areas[name] = place | {
                "occupancy": len(inside),
                "tracks": inside,
                "loitering": [track for track in inside if self._tracks[track].stays[name].loitering],
                "entered": counts.entered[name],
                "loitered": counts.loitered[name],
            }
        self.publish("zone.counts", lines=lines, areas=areas)
        shapes = [shape for name, area in areas.items() for shape in area_shapes(name, area)]
        shapes += (shape for name, line in lines.items() for shape in line_shapes(name, line, self._size[1]))
        if shapes != self._drawn:
            self._drawn = shapes
            self.draw(*shapes)


def _rounded(points: list[Point]) -> list[list[float]]:
    return [[round(x, 1), round(y, 1)] for x, y in points]
