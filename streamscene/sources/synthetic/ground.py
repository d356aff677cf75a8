"""Asphalt, markings, pavements and lawns."""

from itertools import product

import cv2
import numpy as np

from streamscene.sources.synthetic.figures import bgr
from streamscene.sources.synthetic.roads import CROSSING_M, KERB_M, PAVEMENT_M, STOP_LINE_M
from streamscene.sources.synthetic.sketch import Sketch, disc, slab
from streamscene.sources.synthetic.view import Floats, Projection
from streamscene.values.frame import Pixels

_ASPHALT, _MARKING, _PAVING, _GRASS = bgr("686b70"), bgr("e6e4da"), bgr("bdb6a8"), bgr("6c9a45")
END_M = 24.0
"""Everything in view lies north and west of this, and the camera's own plane beyond it."""
_FAR_M = 110.0
_TILE_M = 0.925


def ground(view: Projection) -> Pixels:
    rng = np.random.default_rng(0)
    sketch = Sketch(view)
    sketch.canvas[:] = (*_ASPHALT, 255)
    for east, north in ((1, 0), (0, 1), (-1, 0), (0, -1)):
        length = END_M if east > 0 or north < 0 else _FAR_M
        _arm(sketch, np.array([[east, north, 0], [-north, east, 0], [0, 0, 1]], np.float64), length)
    for east, north in product((-1, 1), repeat=2):
        _corner(sketch, np.array([east, north, 1.0]), rng)
    for x, y in ((-0.4, 0.5), (-15, 2.6), (2.4, 14)):
        sketch.polygon(disc(x, y, 0.42), _ASPHALT * 0.72)
        sketch.polygon(disc(x, y, 0.32), _ASPHALT * 0.88)
    for x, y, radius in ((10.4, 9.9, 1.3), (-9.8, -9.8, 1.3), (9.6, -9.6, 1.1)):
        _flower_bed(sketch, x, y, radius, rng)
    return _weathered(sketch.sprite().colour, view, rng)


def _arm(sketch: Sketch, turn: Floats, length: float) -> None:
    """One road's markings, laid out along x. Traffic comes in at positive y."""
    for y in (-2.7, -1.1, 1.1, 2.7):
        sketch.polygon(slab(8, y - 0.3, length, y + 0.3) @ turn, _ASPHALT * 0.965)
    for y in np.arange(-3.39, 3.0, 0.9):
        sketch.polygon(slab(CROSSING_M[0], y, CROSSING_M[1], y + 0.48) @ turn, _MARKING)
    for x in np.arange(16.5, length - 2, 4.0):
        sketch.polygon(slab(x, -0.05, x + 2, 0.05) @ turn, _MARKING)
    sketch.polygon(slab(8.7, -0.05, 14.5, 0.05) @ turn, _MARKING)
    sketch.polygon(slab(8.7, 0, STOP_LINE_M, KERB_M - 0.3) @ turn, _MARKING)
    for y in (0.3 - KERB_M, KERB_M - 0.3):
        sketch.polygon(slab(8.7, y - 0.03, length, y + 0.03) @ turn, bgr("d9b84a"))
    arrow = [(0, 0), (1.2, 0.4), (1.2, 0.09), (3, 0.09), (3, -0.09), (1.2, -0.09), (1.2, -0.4)]
    sketch.polygon(np.array([(10.4 + x, 1.7 + y, 0) for x, y in arrow]) @ turn, _MARKING)


def _corner(sketch: Sketch, mirror: Floats, rng: np.random.Generator) -> None:
    """One block between two roads, laid out at positive x and y."""
    far_x, far_y = (END_M if mirror[0] > 0 else _FAR_M), (_FAR_M if mirror[1] > 0 else END_M)

    def block(edge: float, radius: float, z: float = 0.0) -> Floats:
        bend = disc(edge + radius, edge + radius, radius, z)[16:25]
        return np.vstack((bend, [(far_x, edge, z), (far_x, far_y, z), (edge, far_y, z)])) * mirror

    sketch.polygon(block(KERB_M - 0.06, 2.06, -0.1), _ASPHALT * 0.68)
    sketch.polygon(block(KERB_M, 2.0), bgr("dad6cc"))
    sketch.polygon(block(KERB_M + 0.22, 1.8), _PAVING * 0.88)
    built_up = mirror[0] < 0 < mirror[1]
    edge = PAVEMENT_M + (3.7 if built_up else 0)
    for x, y in product(*(np.arange(KERB_M + 0.25, min(far, 80), _TILE_M) for far in (far_x, far_y))):
        if min(x, y) < edge and max(x, y) > KERB_M + 1:
            tile = slab(x, y, x + _TILE_M - 0.07, y + _TILE_M - 0.07)
            sketch.polygon(tile * mirror, _PAVING * rng.uniform(0.96, 1.04))
    if not built_up:
        sketch.polygon(block(edge, 1.0), bgr("dad6cc"))
        sketch.polygon(block(edge + 0.15, 0.9), _GRASS)


def _flower_bed(sketch: Sketch, x: float, y: float, radius: float, rng: np.random.Generator) -> None:
    sketch.polygon(disc(x, y, radius + 0.14), bgr("cfc8b8"))
    sketch.polygon(disc(x, y, radius), bgr("35502a"))
    colours = [bgr(code) for code in ("4c7d35", "5f9440", "4c7d35", "e8556d", "f7d548", "f5eef2")]
    for index in range(300):
        reach, angle = 0.92 * radius * np.sqrt(rng.random()), rng.uniform(0, 2 * np.pi)
        point = (x + reach * np.cos(angle), y + reach * np.sin(angle), 0.12)
        sketch.ball(point, colours[index % 6], 0.06)


def _weathered(picture: Pixels, view: Projection, rng: np.random.Generator) -> Pixels:
    """Stains and grain that shrink with distance, strongest on the grass."""
    side, texel_m = 768, 0.07
    stains = np.zeros((side, side), np.float32)
    for cells, strength in ((12, 0.022), (48, 0.014), (192, 0.012), (side, 0.02)):
        octave = rng.normal(0, strength, (cells, cells)).astype(np.float32)
        stains += cv2.resize(octave, (side, side), interpolation=cv2.INTER_CUBIC)
    to_picture = view.matrix[:, [0, 1, 3]] * (texel_m, texel_m, 1)
    seen = cv2.warpPerspective(stains, to_picture, (view.width, view.height), borderMode=cv2.BORDER_REFLECT)
    green = picture[..., 1].astype(np.float32) - np.maximum(picture[..., 0], picture[..., 2])
    gain = 1 + seen * (1 + np.clip(green / 25, 0, 1.6))
    return np.asarray(np.clip(picture * gain[..., None], 0, 255), np.uint8)
