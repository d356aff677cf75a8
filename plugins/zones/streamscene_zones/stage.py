"""The `zones` stage."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import streamscene as ss
from streamscene_zones.drawing import area_shapes, line_shapes
from streamscene_zones.geometry import Point, Polygon, Polyline
from streamscene_zones.grounds import Ground, ground_of
from streamscene_zones.settings import Settings, Shape
from streamscene_zones.tally import Tally
from streamscene_zones.watches import AreaWatch, LineWatch

LEAST_SIZE = 0.04
"""Of the picture's height. Smaller boxes, and bare points, wobble as if they were this large."""
INSET_PX = 1e-3
REPUBLISH_S = 1.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Stay:
    since: float
    loitering: bool = False


@dataclass(slots=True)
class Visitor:
    """A track, as it was last seen."""

    id: int
    position: Point
    time: float
    label: str | None
    lines: dict[str, LineWatch]
    areas: dict[str, AreaWatch]
    stays: dict[str, Stay] = field(default_factory=dict)
    travelled: float = 0.0
    clear_until: float = -math.inf
    """It cannot reach any outline before it has travelled this far."""

    def data(self) -> dict[str, Any]:
        return {"track": self.id, "label": self.label, "position": [round(v, 1) for v in self.position]}


class Zones(ss.Stage):
    """Counts what crosses lines, and reports who enters, loiters in and leaves areas."""

    Config = Settings
    config: Settings

    @classmethod
    def requires(cls, config: Settings) -> dict[type, str]:
        advice = "install streamscene-regions, and add the stage regions before zones"
        name = next((name for name, area in config.areas.items() if area.of_regions), None)
        return (
            {ss.Regions: f"areas.{name} is made of regions, and no stage gives them: {advice}"}
            if name
            else {}
        )

    def start(self) -> None:
        self._regions: ss.Regions | None = None
        self._grounds: dict[str, Ground] = {}
        self._areas: dict[str, Polygon] = {}
        self._tally = Tally()
        self._visitors: dict[int, Visitor] = {}
        self._size = 0, 0
        self._publish_at = -math.inf
        self._drawn: list[ss.Shape] = []
        self._warned = self._labelled = False

    def process(self, moment: ss.Moment, tracks: ss.Tracks, regions: ss.Regions | None) -> None:
        _, time, width, height = moment
        if regions is not self._regions and regions is not None:
            self._follow(regions)
            self._place(width, height)
        elif (width, height) != self._size:
            self._place(width, height)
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
                size = max(math.sqrt(abs((x2 - x1) * (y2 - y1))), LEAST_SIZE * height)
                self._see(track, (x, y), time, label, self.config.margin * size)
        if time >= self._publish_at:
            self._publish()
            self._publish_at = time + REPUBLISH_S

    def reset(self) -> None:
        self._end_all("interrupted")

    def close(self) -> None:
        self._end_all("closed")

    def save(self) -> dict[str, Any]:
        return self._tally.save()

    def restore(self, saved: dict[str, Any] | None, since: Sequence[ss.Message]) -> None:
        if saved:
            self._tally.load(saved)
        for event in since:
            self._tally.apply(event["kind"], event["data"])
        for name, tracks in self._tally.inside.items():
            for track in sorted(tracks):
                self._left(name, {"track": track, "label": None, "position": None}, None, "restart")

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        """`reset` sets the counts of `name` to zero, or with no name all counts."""
        if action != "reset":
            return super().handle(action, arguments)
        if unknown := arguments.keys() - {"name"}:
            raise ss.StreamsceneError(f"reset takes only name, and not {', '.join(sorted(unknown))}")
        name, tally = arguments.get("name"), self._tally
        if name not in (None, *self.config.lines, *self.config.areas, *tally.crossed, *tally.entered):
            raise ss.StreamsceneError(f"camera {self.camera} has no line or area named {name!r}")
        self._say("zone.reset", name=name)

    def _follow(self, regions: ss.Regions) -> None:
        """Find the ground of each area that is made of regions, and tell of every change."""
        self._regions = regions
        for name, area in self.config.areas.items():
            if not area.of_regions:
                continue
            ground = self._grounds[name] = ground_of(area, regions, self.config.drawn_on)
            told = self._tally.placed.get(name)
            if ground.rings and told != ground.outline:
                self._say(
                    "zone.placed",
                    area=name,
                    regions=ground.numbers,
                    share=ground.share,
                    outline=ground.outline,
                )
            elif not ground.rings and told != ground.problem and (told or regions.numbers):
                log.warning("%s: area %s counts nothing: %s", self.camera, name, ground.problem)
                self._say("zone.lost", area=name, reason=ground.problem)

    def _place(self, width: int, height: int) -> None:
        config, self._size = self.config, (width, height)
        self._lines = {name: Polyline(config.placed(s, width, height)) for name, s in config.lines.items()}
        rings = {name: [config.placed(s, width, height)] for name, s in config.areas.items() if s.points}
        rings |= {
            name: ground.placed(width, height) for name, ground in self._grounds.items() if ground.rings
        }
        self._areas = {name: Polygon(*each) for name, each in rings.items()}
        self._line_points = {
            name: _rounded(config.placed(s, width, height)) for name, s in config.lines.items()
        }
        self._area_places: dict[str, dict[str, Any]] = {}
        for name, area in config.areas.items():
            first, *others = map(_rounded, rings.get(name, [[]]))
            self._area_places[name] = {"points": first}
            if area.of_regions:
                numbers = self._grounds[name].numbers if first else []
                self._area_places[name] |= {"other_rings": others, "regions": numbers}
        self._publish_at = -math.inf
        for visitor in self._visitors.values():
            for name in sorted(visitor.stays.keys() - self._areas.keys()):
                self._left(name, visitor.data(), visitor.time - visitor.stays.pop(name).since, "interrupted")
            visitor.areas = {
                name: AreaWatch(area, name in visitor.stays) for name, area in self._areas.items()
            }
            visitor.clear_until = -math.inf

    def _see(self, track: int, position: Point, time: float, label: str | None, margin: float) -> None:
        if (visitor := self._visitors.get(track)) is None:
            lines = {name: LineWatch(line) for name, line in self._lines.items()}
            areas = {name: AreaWatch(area) for name, area in self._areas.items()}
            visitor = self._visitors[track] = Visitor(track, position, time, label, lines, areas)
        start, visitor.position, visitor.time = visitor.position, position, time
        visitor.travelled += math.dist(start, position)
        reach = visitor.travelled + 2 * margin if label == visitor.label else math.inf
        if visitor.clear_until <= reach:
            visitor.label = label
            self._judge(visitor, start, margin, reach)
        for name, stay in visitor.stays.items():
            limit_s = self.config.areas[name].loiter_s
            if limit_s and not stay.loitering and time - stay.since >= limit_s:
                stay.loitering = True
                count, duration_s = self._tally.loitered[name] + 1, round(time - stay.since, 3)
                self._say("zone.loitering", area=name, **visitor.data(), duration_s=duration_s, count=count)

    def _judge(self, visitor: Visitor, start: Point, margin: float, reach: float) -> None:
        """Look at the shapes that the track may have come near."""

        def clear_until(distance: float) -> float:
            # An outline that is near now may be holding a verdict back, even if the box shrinks next.
            return visitor.travelled + distance if distance > 2 * margin else -math.inf

        for name, line in visitor.lines.items():
            if line.clear_until <= reach:
                self._crossed(name, visitor, line.step(start, visitor.position, margin))
                line.clear_until = clear_until(line.distance)
        for name, area in visitor.areas.items():
            if area.clear_until > reach:
                continue
            area.step(visitor.position, visitor.time, margin)
            area.clear_until = clear_until(area.distance)
            if name in visitor.stays:
                if not area.inside:
                    self._left(name, visitor.data(), visitor.time - visitor.stays.pop(name).since, "left")
            elif area.inside and self._takes(self.config.areas[name], visitor):
                visitor.stays[name] = Stay(visitor.time)
                occupancy, count = len(self._tally.inside[name]) + 1, self._tally.entered[name] + 1
                self._say("zone.entered", area=name, **visitor.data(), occupancy=occupancy, count=count)
        watches: list[LineWatch | AreaWatch] = [*visitor.lines.values(), *visitor.areas.values()]
        visitor.clear_until = min([watch.clear_until for watch in watches], default=math.inf)

    def _takes(self, shape: Shape, visitor: Visitor) -> bool:
        # With a detector too, motion may find an object before it has a label.
        if shape.labels and visitor.label is None and not (self._warned or self._labelled):
            self._warned = True
            log.warning("%s: zones with `labels` skip tracks that no detector has labelled", self.camera)
        return shape.takes(visitor.label)

    def _crossed(self, name: str, visitor: Visitor, sign: int) -> None:
        if sign and self._takes(line := self.config.lines[name], visitor):
            direction = line.directions[sign < 0]
            count = self._tally.crossed[name].get(direction, 0) + 1
            self._say("zone.crossed", line=name, direction=direction, **visitor.data(), count=count)

    def _left(self, name: str, who: dict[str, Any], duration_s: float | None, reason: str) -> None:
        occupancy, duration_s = len(self._tally.inside[name]) - 1, duration_s and round(duration_s, 3)
        self._say("zone.left", area=name, **who, duration_s=duration_s, reason=reason, occupancy=occupancy)

    def _end(self, track: int, reason: str) -> None:
        if visitor := self._visitors.pop(track, None):
            for name, line in visitor.lines.items():
                self._crossed(name, visitor, line.settle(visitor.position))
            for name, stay in visitor.stays.items():
                self._left(name, visitor.data(), visitor.time - stay.since, reason)

    def _end_all(self, reason: str) -> None:
        for track in list(self._visitors):
            self._end(track, reason)
        if any(self._size):
            self._publish()

    def _say(self, kind: str, **data: Any) -> None:
        self.emit(kind, **data)
        self._tally.apply(kind, data)
        self._publish_at = -math.inf

    def _publish(self) -> None:
        config, tally = self.config, self._tally
        lines = {
            name: {
                "points": self._line_points[name],
                "counts": {each: tally.crossed[name].get(each, 0) for each in line.directions},
            }
            for name, line in config.lines.items()
        }
        areas = {
            name: {
                **place,
                "occupancy": len(tally.inside[name]),
                "tracks": sorted(tally.inside[name]),
                "loitering": sorted(
                    track for track in tally.inside[name] if self._visitors[track].stays[name].loitering
                ),
                "entered": tally.entered[name],
                "loitered": tally.loitered[name],
            }
            for name, place in self._area_places.items()
        }
        self.publish("zone.counts", lines=lines, areas=areas)
        shapes = [shape for name, area in areas.items() for shape in area_shapes(name, area)]
        shapes += (shape for name, line in lines.items() for shape in line_shapes(name, line, self._size[1]))
        if shapes != self._drawn:
            self._drawn = shapes
            self.draw(*shapes)


def _rounded(points: list[Point]) -> list[list[float]]:
    return [[round(x, 1), round(y, 1)] for x, y in points]
