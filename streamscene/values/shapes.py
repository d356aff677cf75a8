"""What a stage draws on the overlay."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

OVERLAY = "overlay."
"""A stage's shapes are the state message of this kind, followed by its name."""
MAX_POINTS = 1_000

_POINTS = {
    "point": range(1, 2),
    "box": range(2, 3),
    "line": range(2, MAX_POINTS + 1),
    "arrow": range(2, MAX_POINTS + 1),
    "polygon": range(3, MAX_POINTS + 1),
}
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


@dataclass(frozen=True, slots=True)
class Shape:
    kind: Literal["point", "box", "line", "arrow", "polygon"]
    points: Iterable[Iterable[float]]
    """(x, y) in pixels of the source. A box has two opposite corners."""
    text: str = ""
    colour: str = "#ffd166"
    filled: bool = False
    """Whether the inside of a box or polygon is tinted."""

    def data(self) -> dict[str, Any]:
        """As it stands in a message. Raises unless it can be drawn."""
        if self.kind not in _POINTS:
            raise ValueError(f"a shape is one of {', '.join(_POINTS)}, not {self.kind!r}")
        points = [[round(float(x), 1), round(float(y), 1)] for x, y in self.points]
        if len(points) not in (allowed := _POINTS[self.kind]):
            span = f"{allowed[0]} to {allowed[-1]}" if len(allowed) > 1 else allowed[0]
            raise ValueError(f"a shape of kind {self.kind} has {span} points, not {len(points)}")
        if not all(math.isfinite(x + y) for x, y in points):
            raise ValueError("a shape's points must be finite")
        if not _COLOUR.fullmatch(self.colour):
            raise ValueError(f"a shape's colour is written as #rrggbb, not {self.colour!r}")
        text, filled = str(self.text), bool(self.filled)
        return {"kind": self.kind, "points": points, "text": text, "colour": self.colour, "filled": filled}
