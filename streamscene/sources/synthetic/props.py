"""What stands beside the roads and can hide the traffic: lamp posts, a signpost, trees and bushes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.depth import Footprint
from streamscene.sources.synthetic.figures import bgr
from streamscene.sources.synthetic.sketch import Sketch, disc
from streamscene.sources.synthetic.sprites import Sprite
from streamscene.sources.synthetic.view import EYE, SUN, Floats, Projection, cast

_IRON = bgr("27343a")
_LAMP_FEET = ((4.7, -4.7), (-4.6, 9.0), (-17.0, -4.5), (4.5, 19.0))
_LAMP_HEIGHT_M = 6.0
_GLOBE_DROP_M = 0.45

LAMP_GLOBES = tuple((x, y, _LAMP_HEIGHT_M - _GLOBE_DROP_M) for x, y in _LAMP_FEET)


class Prop(NamedTuple):
    footprint: Footprint
    sprite: Sprite


def props(view: Projection, shadows: Sketch) -> list[Prop]:
    """From back to front. Their shadows are drawn on the sketch."""
    green = partial(_tree, dark=bgr("1c4424"), bright=bgr("7fb548"))
    lime = partial(_tree, dark=bgr("2f5522"), bright=bgr("b7cf56"))
    rust = partial(_tree, dark=bgr("6e2f1a"), bright=bgr("f0a23c"))
    plan: list[tuple[Callable[[Sketch, Sketch, Floats, float], None], float, float, float]] = [
        *((_lamp, x, y, _LAMP_HEIGHT_M) for x, y in _LAMP_FEET),
        (_signpost, -4.7, -4.7, 3.0),
        (green, -13.0, -14.0, 4.4),
        (lime, 12.0, 13.5, 5.4),
        (green, 11.0, 22.0, 6.0),
        (rust, 11.5, 30.0, 5.5),
        (green, -9.2, 24.0, 4.6),
        (lime, -22.5, 9.3, 4.4),
        (green, 10.0, 41.0, 5.0),
    ]
    placed = []
    for draw, x, y, height in plan:
        foot = np.array([x, y, 0.0])
        ends = view.project([(x, y, 0), (x, y, height)])
        margin = 0.6 * height * view.px_per_m((x, y, height))
        left, top, right, bottom = np.append(ends.min(0) - margin, ends.max(0) + margin).astype(int).tolist()
        sketch = Sketch(view, (left, top, right + 1, bottom + 1))
        draw(sketch, shadows, foot, height)
        placed.append(Prop(Footprint(x, y, 0, 0.1, 0.1), sketch.sprite().trimmed()))
    return sorted(placed, key=lambda prop: -prop.footprint.range_m())


def _pole(sketch: Sketch, shadows: Sketch, foot: Floats, height: float, colour: Floats, width: float) -> None:
    ends = foot + np.array([(0, 0, 0), (0, 0, height)])
    sketch.line(ends, colour, width)
    sketch.line(ends - (width / 4, width / 6, 0), colour * 1.3 + 18, width / 4)
    shadows.line(cast(ends), colour, width)


def _lamp(sketch: Sketch, shadows: Sketch, foot: Floats, height: float) -> None:
    _pole(sketch, shadows, foot, height - 0.7, _IRON, 0.16)
    _pole(sketch, shadows, foot, 1.0, _IRON, 0.28)
    x, y, _ = foot
    sketch.polygon(disc(x, y, 0.18, height - 0.72), _IRON)
    sketch.ball((x, y, height - _GLOBE_DROP_M), bgr("fff3c9"), 0.25)
    sketch.polygon(disc(x, y, 0.34, height - 0.2), _IRON)
    sketch.ball((x, y, height - 0.1), _IRON * 1.7, 0.11)
    shadows.polygon(cast(disc(x, y, 0.34, height - 0.3)), _IRON)


def _signpost(sketch: Sketch, shadows: Sketch, foot: Floats, height: float) -> None:
    def board(x1: float, x2: float, z1: float, z2: float) -> Floats:
        corners = (x1, z1), (x2, z1), (x2, z2), (x1, z2)
        return np.array([foot + np.array([x, 0, height + z]) for x, z in corners])

    _pole(sketch, shadows, foot, height, bgr("7d858a"), 0.1)
    white = bgr("f4f6f4")
    sketch.polygon(board(-0.75, 0.75, -0.95, 0), white)
    sketch.polygon(board(-0.69, 0.69, -0.89, -0.06), bgr("1558a8"))
    for z, length in ((-0.3, 0.5), (-0.5, 0.2), (-0.7, 0.38)):
        sketch.polygon(board(-0.52, length, z, z + 0.06), white)
    shadows.polygon(cast(board(-0.75, 0.75, -0.95, 0)), white)


def _tree(sketch: Sketch, shadows: Sketch, foot: Floats, height: float, dark: Floats, bright: Floats) -> None:
    """A crown of boughs, each a ball of leaves that are lit by the way they face."""
    rng = np.random.default_rng(round(abs(foot[0] * foot[1]) * 10))
    radius = 0.36 * height
    _pole(sketch, shadows, foot, height - radius, bgr("4b3626"), 0.06 * height)
    boughs, leaves = _directions(rng, 22), _directions(rng, 22 * 60).reshape(22, 60, 3)
    offsets = (0.68 * boughs[:, None] + 0.36 * leaves).reshape(-1, 3)
    lit = 0.42 + 0.42 * offsets @ SUN + 0.22 * leaves.reshape(-1, 3) @ SUN + rng.normal(0, 0.06, len(offsets))
    middle = foot + np.array([0, 0, height - radius])
    points = middle + radius * offsets
    sketch.ball(middle, dark, 0.75 * radius)
    towards = offsets @ (EYE - middle) / np.linalg.norm(EYE - middle)
    for index in np.argsort(towards)[len(points) // 3 :]:
        sketch.ball(points[index], dark + (bright - dark) * np.clip(lit[index], 0, 1), 0.075 * radius)
    for x, y, _ in cast(points[::12]):
        shadows.polygon(disc(x, y, 0.2 * radius), dark)


def _directions(rng: np.random.Generator, count: int) -> Floats:
    vectors = rng.normal(size=(count, 3))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
