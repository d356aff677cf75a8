"""The shapes and colours of vehicles and walkers."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, partial

import numpy as np

from streamscene.sources.synthetic.mesh import Builder, Polyhedron, patch, ring
from streamscene.sources.synthetic.view import Floats


class Paint(IntEnum):
    BODY = 0
    TRIM = 1
    SKIN = 2
    HAIR = 3
    TROUSERS = 4
    GLASS = 5
    GLINT = 6
    RUBBER = 7
    METAL = 8
    WHITE = 9
    RED = 10
    AMBER = 11


BODY, TRIM, SKIN, HAIR, TROUSERS, GLASS, GLINT, RUBBER, METAL, WHITE, RED, AMBER = Paint

_CHOICES = {
    BODY: "d8352a 1f62c9 f2f2ee f4b81c 1d9a8a e9701e 8c1f3d 62aee6 cfd6dc 1b2f66 7b4bb5 2f8f3e",
    TRIM: "f7f4ea 20242b f7f4ea ffd23f 16406e",
    SKIN: "f0c4a0 d9a179 a86f48 70462c",
    HAIR: "20170f 4a2c16 c79a4a 8a3d1a 101014",
    TROUSERS: "1d2c4d 17181c 2c4c80 3d2c22 4a1d2a",
    GLASS: "1c2a38",
    GLINT: "48647e",
    RUBBER: "17181a",
    METAL: "b9bec4",
    WHITE: "fffdf0",
    RED: "e01818",
    AMBER: "ffb020",
}
_MIN_CONTRAST = 110
"""The distance in BGR between the colours of a trailer and of what tows it."""


def bgr(code: str) -> Floats:
    """A colour from its hexadecimal RGB code."""
    return np.frombuffer(bytes.fromhex(code), np.uint8)[::-1].astype(np.float64)


def palette(rng: np.random.Generator) -> Floats:
    """(paints, 3): one figure's colours."""
    choices = [_CHOICES[paint].split() for paint in Paint]
    return np.array([bgr(codes[rng.integers(len(codes))]) for codes in choices])


def contrasting_palette(other: Floats, rng: np.random.Generator) -> Floats:
    while True:
        colours = palette(rng)
        if np.linalg.norm(colours[BODY] - other[BODY]) >= _MIN_CONTRAST:
            return colours


@cache
def figure(name: str) -> Polyhedron:
    """Its footprint's middle is the origin. A trailer's hitch is at its footprint's front."""
    builds: dict[str, Callable[[Builder], None]] = {
        "car": _saloon,
        "estate": _estate,
        "van": _van,
        "bus": _bus,
        "person": _person,
        "box-lorry": _box_lorry,
        "cab": partial(_cab, rear=-1.15),
        "semi-trailer": _semi_trailer,
        "open-trailer": _open_trailer,
        "caravan": _caravan,
    }
    shape = Builder()
    builds[name](shape)
    return shape.mesh()


def _saloon(shape: Builder) -> None:
    _chassis(shape, 2.15, 0.88, 0.92, 0.33)
    _cabin(shape, ring(0.92, -1.5, 1.0, 0.8, 0.1), ring(1.4, -0.95, 0.3, 0.64, 0.07), BODY, windows=2)
    shape.face(ring(1.45, -0.4, 0.05, 0.36, 0.04), GLASS)


def _estate(shape: Builder) -> None:
    _chassis(shape, 2.1, 0.9, 1.02, 0.37)
    _cabin(shape, ring(1.02, -1.98, 0.95, 0.82, 0.12), ring(1.6, -1.72, 0.35, 0.7, 0.08), BODY, windows=3)
    for y in (-0.48, 0.48):
        shape.face(ring(1.67, -1.5, 0.05, 0.04, 0.01, y), TRIM)


def _van(shape: Builder) -> None:
    _chassis(shape, 2.55, 0.98, 1.15, 0.38)
    shape.part(2)
    rings = [ring(1.15, -2.5, 1.8, 0.94, 0.1), ring(1.95, -2.48, 1.15, 0.88, 0.1)]
    sides, _ = shape.loft([*rings, ring(2.15, -2.4, 0.8, 0.76, 0.1)], [BODY] * 3)
    _window(shape, sides[0], 0.03, 0.97)
    _window(shape, sides[4], 0.06, 0.47)
    _window(shape, sides[4], 0.53, 0.94)
    for side in (sides[2], sides[6][[1, 0, 3, 2]]):
        turn = 1 if side is sides[2] else -1
        shape.face(patch(side, 0.02, 0.27, 0.1, 0.9)[::turn], GLASS)
        shape.face(patch(side, 0.36, 0.94, 0.16, 0.4)[::turn], TRIM)
        shape.face(patch(side, 0.36, 0.52, 0.5, 0.86)[::turn], TRIM)
    for x in (-1.9, -1.2, -0.5, 0.2):
        shape.face(ring(2.17, x - 0.05, x + 0.05, 0.68, 0.01), METAL)


def _bus(shape: Builder) -> None:
    _chassis(shape, 4.6, 1.2, 1.35, 0.48)
    top = ring(2.55, -4.5, 4.35, 1.12, 0.12)
    _cabin(shape, ring(1.35, -4.52, 4.5, 1.15, 0.14), top, WHITE, windows=6)
    shape.face(ring(2.6, 3.9, 4.15, 0.7, 0.02), AMBER)
    shape.face(ring(2.6, 2.2, 2.9, 0.4, 0.05), GLINT)
    shape.face(ring(2.6, -3.6, -2.9, 0.4, 0.05), GLINT)
    shape.part(3)
    shape.loft([ring(2.6, -1.4, 0.9, 0.75, 0.15), ring(2.85, -1.3, 0.8, 0.66, 0.15)], [METAL, BODY])


def _box_lorry(shape: Builder) -> None:
    _underframe(shape, -3.9, 1.7, 1.16, 1.0, axles=(-2.1,), wheel=0.48)
    _cab(shape, rear=1.7, length=2.2, height=2.55)
    _cargo_box(shape, -3.9, 1.55, 1.0, 3.4, TRIM, BODY)


def _semi_trailer(shape: Builder) -> None:
    """With the tractor's rear axle, which lies under it. That is right since these lorries never turn."""
    _underframe(shape, -6.2, 6.2, 1.16, 1.15, axles=(-4.7, -3.5, -2.3, 4.3), wheel=0.5)
    _cargo_box(shape, -6.2, 5.4, 1.15, 3.8, BODY, TRIM)


def _open_trailer(shape: Builder) -> None:
    _drawbar(shape, 0.8, 1.9)
    _underframe(shape, -1.9, 0.8, 0.8, 0.6, axles=(-0.5,), wheel=0.3)
    shape.part(2)
    shape.loft([ring(0.6, -1.9, 0.8, 0.8, 0.03), ring(1.05, -1.9, 0.8, 0.8, 0.03)], [BODY, METAL])
    shape.face(ring(1.05, -1.82, 0.72, 0.72, 0.03), TROUSERS)
    shape.part(3)
    shape.loft([ring(1.05, -1.4, 0.2, 0.5, 0.05), ring(1.3, -1.35, 0.15, 0.46, 0.05)], [BODY, BODY])


def _caravan(shape: Builder) -> None:
    _drawbar(shape, 1.5, 2.6)
    _underframe(shape, -2.6, 1.5, 1.02, 0.66, axles=(-0.55,), wheel=0.33)
    shape.part(2)
    shape.loft([ring(0.66, -2.6, 1.5, 1.02, 0.14), ring(1.4, -2.6, 1.5, 1.02, 0.14)], [BODY, BODY])
    _cabin(shape, ring(1.4, -2.6, 1.5, 1.02, 0.14), ring(2.05, -2.5, 1.25, 0.98, 0.14), BODY, windows=3)
    shape.part(3)
    shape.loft([ring(2.05, -2.5, 1.25, 0.98, 0.14), ring(2.4, -2.2, 0.8, 0.85, 0.14)], [BODY, BODY])
    shape.face(ring(2.42, -1.0, -0.4, 0.3, 0.04), GLINT)


def _cab(shape: Builder, rear: float, length: float = 2.3, height: float = 3.1) -> None:
    front, sill = rear + length, height - 1.15
    shape.part(2, x=rear + length / 2)
    levels = [(0.3, 0, 1.18), (0.6, 0, 1.18), (1.1, 0, 1.18), (sill, 0, 1.18), (height - 0.25, 0.15, 1.14)]
    rings = [ring(z, rear, front - rake, width, 0.12) for z, rake, width in [*levels, (height, 0.5, 1.02)]]
    _, bumper, door, upper, _ = shape.loft(rings, [RUBBER, *[BODY] * 5])
    _window(shape, upper[0], 0.02, 0.98)
    shape.face(patch(upper[2], 0.04, 0.55, 0.06, 0.92), GLASS)
    shape.face(patch(upper[6], 0.45, 0.96, 0.06, 0.92), GLASS)
    shape.face(patch(door[0], 0.15, 0.85, 0.05, 0.7), RUBBER)
    for left in (0.0, 0.8):
        shape.lamp(patch(bumper[0], left, left + 0.2, 0.3, 0.8), WHITE)
    _wheels(shape, (rear + 0.42 * length,), 1.18, 0.5)


def _cargo_box(
    shape: Builder, rear: float, front: float, floor: float, roof: float, paint: Paint, stripe: Paint
) -> None:
    shape.part(2, x=(rear + front) / 2)
    (sides,) = shape.loft([ring(z, rear, front, 1.22, 0.03) for z in (floor, roof)], [paint, paint])
    for side in (sides[2], sides[6]):
        shape.face(patch(side, 0.04, 0.96, 0.14, 0.24), stripe)
        shape.face(patch(side, 0.36, 0.64, 0.42, 0.76), stripe)
    for middle in (0.25, 0.5, 0.75):
        shape.face(patch(sides[4], middle - 0.012, middle + 0.012, 0.03, 0.97), METAL)
    for x in np.linspace(rear, front, round((front - rear) / 2.4) + 1)[1:-1]:
        shape.face(ring(roof, x - 0.03, x + 0.03, 1.2, 0.01), METAL)


def _underframe(
    shape: Builder,
    rear: float,
    front: float,
    half_width: float,
    top: float,
    axles: Sequence[float],
    wheel: float,
) -> None:
    """A narrow frame on wheels, with the tail lamps."""
    shape.part(1)
    shape.loft([ring(z, rear + 0.1, front, 0.45 * half_width, 0.02) for z in (wheel, top)], [RUBBER] * 2)
    (bar,) = shape.loft([ring(z, rear, rear + 0.1, half_width, 0.01) for z in (top / 2, top)], [RUBBER] * 2)
    for left in (0.02, 0.8):
        shape.lamp(patch(bar[4], left, left + 0.18, 0.3, 0.8), RED)
    _wheels(shape, axles, half_width, wheel)


def _drawbar(shape: Builder, rear: float, front: float) -> None:
    shape.part(0)
    for side in (-1, 1):
        arm = [(rear, 0.5 * side - 0.05), (front, -0.05), (front, 0.05), (rear, 0.5 * side + 0.05)]
        shape.face([(x, y, 0.45) for x, y in arm], RUBBER)


def _wheels(shape: Builder, axles: Sequence[float], half_width: float, radius: float) -> None:
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    for side in (1, -1):
        disc = np.column_stack((-side * np.cos(turn), np.zeros(12), np.sin(turn)))
        for axle in axles:
            for share, paint in ((1.0, RUBBER), (0.58, METAL), (0.2, RUBBER)):
                shape.face(disc * radius * share + [axle, side * half_width, radius], paint)


def _chassis(shape: Builder, half_length: float, half_width: float, waist: float, wheel: float) -> None:
    x, y = half_length, half_width
    shape.part(1)
    rings = [
        ring(0.2, 0.08 - x, x - 0.08, y - 0.03, 0.22),
        ring(0.36, -x, x, y, 0.22),
        ring(waist - 0.13, -x, x - 0.02, y, 0.22),
        ring(waist, 0.1 - x, x - 0.26, y - 0.07, 0.2),
    ]
    _, sides, shoulder = shape.loft(rings, [RUBBER, BODY, BODY, BODY])
    for end, lamp in ((0, WHITE), (4, RED)):
        shape.lamp(patch(sides[end], 0.0, 0.2, 0.6, 1), lamp)
        shape.lamp(patch(sides[end], 0.8, 1.0, 0.6, 1), lamp)
        shape.face(patch(sides[end - 1], 0.3, 1, 0.6, 1), lamp)
        shape.face(patch(sides[end + 1], 0, 0.7, 0.6, 1), lamp)
        shape.face(patch(sides[end], 0.34, 0.66, 0.1, 0.36), WHITE)
    shape.face(patch(sides[0], 0.25, 0.75, 0.5, 0.92), RUBBER)
    for index in (2, 6):
        shape.face(patch(sides[index], 0.22, 0.78, 0.3, 0.42), TRIM)
        shape.face(patch(shoulder[index], 0.38, 0.43, 0, 0.4), METAL)
    _wheels(shape, (-0.6 * x, 0.62 * x), y, wheel)


def _cabin(shape: Builder, base: Floats, top: Floats, roof: Paint, windows: int) -> None:
    middle = top.mean(axis=0)
    crown = middle + (top - middle) * [0.93, 0.84, 1] + [0, 0, 0.05]
    shape.part(2)
    sides, _ = shape.loft([base, top, crown], [BODY, BODY, roof])
    for end in (0, 4):
        _window(shape, sides[end], 0.01, 0.99)
        for index in range(windows):
            left, right = (index + 0.05) / windows, (index + 0.95) / windows
            shape.face(patch(sides[end + 2], left, right, 0.08, 0.9), GLASS)


def _window(shape: Builder, side: Floats, left: float, right: float) -> None:
    pane = patch(side, left, right, 0.06, 0.94)
    shape.face(pane, GLASS)
    shape.face(patch(pane, 0.04, 0.96, 0.62, 0.96), GLINT)


def _person(shape: Builder) -> None:
    def limb(z: float, radius: float, y: float = 0.0, toe: float = 0.0) -> Floats:
        return ring(z, -radius, radius + toe, radius, radius / 2, y)

    for side in (-1, 1):
        y = 0.11 * side
        shape.part(0, 0, y, pivot_z=0.92, swing=0.36 * side)
        leg = [limb(0, 0.07, y, 0.1), limb(0.1, 0.07, y), limb(0.92, 0.115, y)]
        shape.loft([level[::2] * [1.1, 1, 1] for level in leg], [WHITE, TROUSERS, TROUSERS])
        y = 0.28 * side
        shape.part(1, 0, y, pivot_z=1.45, swing=-0.42 * side)
        arm = [limb(0.8, 0.05, y), limb(0.98, 0.06, y), limb(1.45, 0.075, 0.9 * y)]
        shape.loft([level[::2] for level in arm], [SKIN, BODY, BODY])
    shape.part(1)
    trunk = [(0.86, 0.13, 0.21), (1.42, 0.15, 0.24), (1.5, 0.08, 0.14)]
    sides, _ = shape.loft([ring(z, -x, x, y, 0.06) for z, x, y in trunk], [BODY] * 3)
    shape.face(patch(sides[0], 0.36, 0.64, 0.1, 1), TRIM)
    shape.face(patch(sides[4], 0.1, 0.9, 0.3, 0.9), TRIM)
    shape.part(2)
    face, _ = shape.loft([limb(1.52, 0.085), limb(1.7, 0.12), limb(1.8, 0.07)], [SKIN, HAIR, HAIR])
    for back in face[3:6]:
        shape.face(back, HAIR)
