"""The houses on the far corner, where they hide no traffic."""

from typing import NamedTuple

import cv2
import numpy as np

from streamscene.sources.synthetic.figures import bgr
from streamscene.sources.synthetic.mesh import patch
from streamscene.sources.synthetic.sketch import Sketch, slab
from streamscene.sources.synthetic.sprites import light
from streamscene.sources.synthetic.view import Floats, cast

_STOREY_M = 3.0
_BAY_M = 2.3
_FRAME, _GLASS, _SKY = bgr("f5f1e6"), bgr("2a3d4f"), bgr("6f93ad")


class _House(NamedTuple):
    west: float
    south: float
    east: float
    north: float
    storeys: int
    wall: str
    awning: str


_BACK_TO_FRONT = [
    _House(-21, 68, -10.5, 84, 3, "c98f6b", "28507d"),
    _House(-21, 54, -10.5, 68, 2, "e9c77b", "2b5d4b"),
    _House(-21, 40, -10.5, 54, 3, "d8c9a8", "7a2f3a"),
    _House(-21, 29, -10.5, 40, 3, "9fb7c4", "28507d"),
    _House(-52, 11, -39, 21, 3, "c98f6b", "2b5d4b"),
    _House(-39, 11, -29, 21, 2, "a9bfa3", "c98a1e"),
    _House(-21, 20, -10.8, 29, 3, "ead9b0", "2b6b55"),
    _House(-29, 11.3, -20, 20, 3, "e9c77b", "28507d"),
    _House(-20, 10.5, -10.2, 20, 2, "c4674c", "b8322c"),
]


def draw_buildings(sketch: Sketch, shadows: Sketch) -> None:
    for house in _BACK_TO_FRONT:
        base, top = slab(*house[:4]), slab(*house[:4], house.storeys * _STOREY_M + 0.5)
        reach = np.vstack((base, cast(top)))
        hull = cv2.convexHull(reach[:, :2].astype(np.float32), returnPoints=False)
        shadows.polygon(reach[hull.ravel().astype(int)], _SKY)
        for corner, normal in ((0, (0, -1, 0)), (1, (1, 0, 0))):
            wall = np.array([base[corner], base[corner + 1], top[corner + 1], top[corner]])
            _facade(sketch, house, wall, np.array(normal, np.float64))
        _roof(sketch, top)


def _facade(sketch: Sketch, house: _House, wall: Floats, normal: Floats) -> None:
    lit, width, height = light(normal) * 1.12, float(np.linalg.norm(wall[1] - wall[0])), wall[2, 2]

    def part(left: float, right: float, low: float, high: float) -> Floats:
        return patch(wall, left / width, right / width, low / height, high / height)

    colour = bgr(house.wall) * lit
    sketch.polygon(wall, colour)
    for course in np.arange(0.6, height, 0.3):
        sketch.line(part(0, width, course, course)[:2], colour * 0.93, 0.02)
    sketch.polygon(part(0, width, 0, 0.4), colour * 0.62)
    sketch.polygon(part(0, width, height - 0.3, height), _FRAME * lit)
    bays = round(width / _BAY_M)
    for bay in range(bays):
        x = (bay + 0.5) * width / bays
        upper = [(0.5, _STOREY_M * floor + 0.8, _STOREY_M * floor + 2.4) for floor in range(1, house.storeys)]
        panes = [(0.85, 0.1 if bay == 1 else 0.6, 2.4), *upper]
        for half, low, high in panes:
            sketch.polygon(part(x - half - 0.1, x + half + 0.1, low - 0.12, high + 0.1), _FRAME * lit)
            sketch.polygon(part(x - half, x + half, low, high), _GLASS)
            sketch.polygon(part(x - half, x + half, low, (low + high) / 2)[[0, 1, 2]], (_SKY + _GLASS) / 2)
            sketch.polygon(part(x - 0.02, x + 0.02, low, high), _FRAME * lit)
    edges = np.linspace(0.4, width - 0.4, 2 * round(width) + 2)
    for stripe in range(len(edges) - 1):
        cloth = _FRAME if stripe % 2 else bgr(house.awning)
        slope = part(edges[stripe], edges[stripe + 1], 2.55, 3.1)
        slope[:2] += 0.9 * normal
        sketch.polygon(slope, cloth)
        sketch.polygon(part(edges[stripe], edges[stripe + 1], 2.35, 2.55) + 0.9 * normal, cloth * lit * 0.85)


def _roof(sketch: Sketch, eaves: Floats) -> None:
    """A hipped roof, tiled in courses."""
    middle = eaves.mean(axis=0)
    eaves = middle + (eaves - middle) * 1.05
    ridge = middle + (eaves - middle) * 0.3 + (0, 0, 1.9)
    for side in (2, 3, 0, 1):
        slope = np.array([eaves[side], eaves[(side + 1) % 4], ridge[(side + 1) % 4], ridge[side]])
        normal = np.cross(slope[1] - slope[0], slope[3] - slope[0])
        slate = bgr("66707e") * light(normal / np.linalg.norm(normal))
        for course in range(10):
            tiles = patch(slope, 0, 1, course / 10, (course + 1) / 10)
            sketch.polygon(tiles, slate * (1 - course % 2 * 0.08))
    sketch.polygon(ridge, bgr("8a929c"))
