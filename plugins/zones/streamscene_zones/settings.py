"""The stage's settings: lines and areas."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

import streamscene as ss
from streamscene_zones.geometry import Point, Polygon, Polyline

MAX_SHAPES = 100
MAX_POINTS = 200
# Nobody clicks the last pixel, yet a box that is cut by the picture's edge stands exactly there.
EDGE = 0.01

Name = Annotated[str, Field(min_length=1, max_length=100)]


class ShapeSettings(ss.Config):
    points: list[Point] = Field(max_length=MAX_POINTS)
    labels: list[str] | None = Field(None, min_length=1)
    """Count only tracks with one of these labels, in any letter case."""

    @field_validator("labels")
    @classmethod
    def _folded(cls, labels: list[str] | None) -> list[str] | None:
        return labels and [label.casefold() for label in labels]

    def accepts(self, label: str | None) -> bool:
        return self.labels is None or (label is not None and label.casefold() in self.labels)


class Line(ShapeSettings):
    directions: tuple[Name, Name] = ("forward", "backward")
    """For someone who walks along the points: the names of a crossing to their right, and to their left."""

    @field_validator("directions")
    @classmethod
    def _differ(cls, names: tuple[str, str]) -> tuple[str, str]:
        if names[0] == names[1]:
            raise ValueError("the two directions need different names")
        return names


class Area(ShapeSettings):
    points: list[Point] = Field([], max_length=MAX_POINTS)
    regions: list[Annotated[int, Field(ge=1)]] = Field([], max_length=MAX_POINTS)
    """In place of `points`: the numbers of regions of the background, which are taken together."""
    regions_at: list[Point] = Field([], max_length=MAX_POINTS)
    """Likewise, the regions that hold these points."""
    loiter_s: float | None = Field(None, gt=0)
    """A stay this long is loitering."""

    @property
    def of_regions(self) -> bool:
        return bool(self.regions or self.regions_at)

    @model_validator(mode="after")
    def _has_one_outline(self) -> Self:
        if self.points and self.of_regions:
            raise ValueError("has both points and regions: keep one")
        return self


class ZonesSettings(ss.Config):
    lines: dict[Name, Line] = Field({}, max_length=MAX_SHAPES)
    """Lines by name, each with `points` and optionally `directions` and `labels`."""
    areas: dict[Name, Area] = Field({}, max_length=MAX_SHAPES)
    """Areas by name, each with `points`, `regions` or `regions_at`, and maybe `loiter_s` and `labels`."""
    drawn_on: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (1, 1)
    """The width and height of the picture that the points were read from. By default they are fractions."""
    margin: float = Field(0.2, ge=0, le=2)
    """How far past a line or border an object must get, as a share of its size."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        width, height = self.drawn_on
        for table, shapes in (("lines", self.lines), ("areas", self.areas)):
            for name, shape in shapes.items():
                inner = shape.regions_at if isinstance(shape, Area) else []
                if not all(0 <= x <= width and 0 <= y <= height for x, y in shape.points + inner):
                    raise ValueError(
                        f"{table}.{name} leaves the picture, which ends at [{width:g}, {height:g}]; "
                        "for points in pixels, set drawn_on = [WIDTH, HEIGHT]"
                    )
                if isinstance(shape, Area) and shape.of_regions:
                    continue
                if problem := _problem(shape, self.placed(shape, 1, 1)):
                    raise ValueError(f"{table}.{name} {problem}")
        return self

    def placed(self, shape: ShapeSettings, width: int, height: int) -> list[Point]:
        """A shape's points in a picture of this size."""
        across, down = self.drawn_on
        return [(_snapped(x / across) * width, _snapped(y / down) * height) for x, y in shape.points]


def _snapped(fraction: float) -> float:
    return 0.0 if fraction <= EDGE else 1.0 if fraction >= 1 - EDGE else fraction


def _problem(shape: ShapeSettings, points: list[Point]) -> str | None:
    if isinstance(shape, Line):
        segments = Polyline(points).segments
        if not segments:
            return "needs two different points"
        if all(any(a[axis] == b[axis] in (0, 1) for axis in (0, 1)) for a, b in segments):
            return "lies on the picture's edge, where nothing can be seen to cross it"
    elif len(points) >= 3 and Polygon(points).crosses_itself:
        return "crosses itself: list its corners in order around it"
    elif len(points) < 3 or Polygon(points).area < 1e-9:
        return "needs three corners that are not in a row, or else regions or regions_at"
    return None
