"""Areas that are made of the background's regions, resolved to polygons."""

import zlib
from typing import NamedTuple

import numpy as np

import streamscene as ss
from streamscene_zones.geometry import Point
from streamscene_zones.settings import Area


class RegionArea(NamedTuple):
    numbers: list[int]
    rings: list[list[Point]]
    """As shares of the picture. There are none if there is a problem."""
    share: float = 0.0
    outline: str = ""
    """A checksum of the rings."""
    problem: str = ""

    def placed(self, width: int, height: int) -> list[list[Point]]:
        return [[(x * width, y * height) for x, y in ring] for ring in self.rings]


def resolve_regions(area: Area, regions: ss.Regions, drawn_on: tuple[float, float]) -> RegionArea:
    """An area that has lost any of its regions gets no polygon: a count on part of it would mislead."""
    if not regions.numbers:
        return RegionArea([], [], problem="the camera has no regions at present")
    if missing := sorted(set(area.regions) - set(regions.numbers)):
        return RegionArea([], [], problem=f"there is no region {missing[0]}")
    held = [regions.at(x / drawn_on[0], y / drawn_on[1]) for x, y in area.regions_at]
    if 0 in held:
        return RegionArea([], [], problem=f"no region holds {list(area.regions_at[held.index(0)])}")
    numbers = sorted({*area.regions, *held})
    if not (rings := regions.outlines(numbers)):
        return RegionArea([], [], problem="its regions are too thin to stand in")
    share = round(float(np.isin(regions.labels, numbers).mean()), 4)
    outline = f"{zlib.crc32(np.concatenate(rings).tobytes()):08x}"
    return RegionArea(numbers, [[(x, y) for x, y in ring.tolist()] for ring in rings], share, outline)
