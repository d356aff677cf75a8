"""Night by light maps: surfaces are multiplied by the light that reaches them, and glow is added on top."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np

from streamscene.sources.synthetic.figures import bgr, figure
from streamscene.sources.synthetic.ground import END_M
from streamscene.sources.synthetic.placed import Placed
from streamscene.sources.synthetic.props import LAMP_GLOBES
from streamscene.sources.synthetic.sketch import slab
from streamscene.sources.synthetic.sprites import Sprite, darken
from streamscene.sources.synthetic.view import EYE, Floats, Projection
from streamscene.values.frame import Pixels

# All chosen by eye. Light is BGR, as a share of daylight.
_AMBIENT = np.array([0.2, 0.15, 0.125])
_STREET_LIGHT = np.array([0.26, 0.47, 0.62])
"""Straight below a lamp."""
_BEAM_LIGHT = np.array([0.85, 1.0, 1.05])
_BODY_SHARE = 0.7
"""Of the light on the ground, since most of it misses a body's sides."""
_BODY_HEIGHT_M = 1.0
_BEAM_M = (18.0, 8.0)
"""Length and width."""
_BEAM_TEXEL_M = 0.1
_FADE_IN_M = 6.0
"""A beam reaches the picture before its vehicle's span begins, and must not appear all at once."""
_GLOBE, _HEAD, _TAIL = (bgr("ffd9a0"), 1.5), (bgr("fff2d8"), 0.95), (bgr("ff2412"), 0.65)
"""Each glow's colour, and its radius in metres."""
_SPILL = 0.3
"""The strength of the glow round a body from a lamp on its far side."""
_LAMP_SPLAY = 0.7
"""Lamps wrap round the corners: the tangent of the angle by which they face outwards."""


class Night:
    def __init__(self, view: Projection, ground: Pixels) -> None:
        """The ground is as by day, and black where something stands in front of it."""
        self._view = view
        self._in_beam = np.asarray(cv2.transform(ground, np.diag(_BEAM_LIGHT)), np.uint8)
        self._to_ground = np.linalg.inv(view.matrix[:, [0, 1, 3]])
        self._body_light = _light_map(view, _BODY_HEIGHT_M, _BODY_SHARE)
        self.street_glows = [self._glow(np.array(globe), *_GLOBE) for globe in LAMP_GLOBES]

    def dim_ground(self, ground: Pixels) -> None:
        cv2.multiply(ground, _light_map(self._view, 0, 1), ground, 1 / 255)

    def dim_standing(self, sprite: Sprite, foot: tuple[float, float] | None = None) -> None:
        """Without a place on the ground, it is out of the street lamps' reach."""
        light = _AMBIENT + (_STREET_LIGHT * _BODY_SHARE * _irradiance(*np.array(foot)) if foot else 0)
        sprite.colour[:] = sprite.colour * light

    def dim_user(self, sprite: Sprite) -> None:
        if shared := sprite.within(0, 0, self._view.width, self._view.height):
            colour = sprite.colour[shared[1]]
            cv2.multiply(colour, self._body_light[shared[0]], colour, 1 / 255)

    def add_beams(self, picture: Pixels, users: Sequence[Placed]) -> None:
        beams = np.zeros(picture.shape[:2], np.uint8)
        for placed in users:
            if not placed.actor.route.on_foot:
                self._add_beam(beams, placed)
        lit = self._in_beam.copy()
        darken(lit, np.asarray(cv2.bitwise_not(beams), np.uint8))
        cv2.add(picture, lit, picture)

    def glows(self, placed: Placed, *, in_front: bool) -> Iterator[Sprite]:
        """Of its lamps: what is seen in front of it, or what is seen round it."""
        for index, (body, placement) in enumerate(zip(placed.actor.bodies, placed.placements, strict=True)):
            for x, y, z in figure(body.shape).lamps.tolist():
                if index != (0 if x > 0 else len(placed.actor.bodies) - 1):
                    continue
                point = placement[:3, :4] @ (x, y, z, 1)
                normal = placement[:2, :2] @ (math.copysign(1, x), math.copysign(_LAMP_SPLAY, y))
                sight = (EYE - point)[:2]
                facing = normal @ sight / (np.linalg.norm(normal) * np.linalg.norm(sight))
                seen = min(max(2.5 * facing + 0.25, 0), 1)
                colour, radius_m = _HEAD if x > 0 else _TAIL
                strength = seen if in_front else _SPILL * (1 - seen)
                if strength > 0 and point[0] < END_M and point[1] > -END_M:
                    yield self._glow(point, colour, radius_m, strength)

    def _add_beam(self, beams: Pixels, placed: Placed) -> None:
        actor, (x, y, heading, _) = placed.actor, placed.poses[0].tolist()
        (length, width), cos, sin = _BEAM_M, math.cos(heading), math.sin(heading)
        to_body = np.array([[length, 0, actor.overhang_m[0]], [0, width, -width / 2], [0, 0, 1]])
        to_world = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ to_body
        corners = (slab(0, 0, 1, 1, 1) @ to_world.T)[:, :2].clip((-np.inf, -END_M), (END_M, np.inf))
        pixels = self._view.project(slab(*corners.min(axis=0), *corners.max(axis=0)))
        pixels = pixels.clip(0, beams.shape[::-1])
        left, top, right, bottom = np.append(pixels.min(axis=0), pixels.max(axis=0)).astype(int).tolist()
        if left == right or top == bottom:
            return
        to_texture = np.diag([length / _BEAM_TEXEL_M, width / _BEAM_TEXEL_M, 1]) @ np.linalg.inv(to_world)
        matrix = to_texture @ self._to_ground @ np.array([[1, 0, left + 0.5], [0, 1, top + 0.5], [0, 0, 1]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        beam = cv2.warpPerspective(_beam_texture(), matrix, (right - left, bottom - top), flags=flags)
        region = beams[top:bottom, left:right]
        # The brighter of two beams wins, since in a queue each one ends at the vehicle ahead.
        np.maximum(region, cv2.convertScaleAbs(beam, alpha=_fade_in(placed)), out=region)

    def _glow(self, point: Floats, colour: Floats, radius_m: float, strength: float = 1.0) -> Sprite:
        """A core that saturates, in a halo. It has no alpha, so pasting adds it."""
        (x, y), radius = self._view.project(point).tolist(), radius_m * self._view.px_per_m(point)
        left, top, side = math.floor(x - radius), math.floor(y - radius), math.ceil(2 * radius) + 1
        steps = np.arange(side, dtype=np.float32) + 0.5
        away = np.hypot(steps + (left - x), steps[:, None] + (top - y)) / radius
        glow = strength * (2.6 * np.exp(-((away / 0.16) ** 2)) + 0.5 * np.maximum(1 - away, 0) ** 2.5)
        pixels = np.minimum(glow[..., None] * colour, 255).astype(np.uint8)
        return Sprite(left, top, pixels, np.zeros((side, side), np.uint8))


def _fade_in(placed: Placed) -> float:
    """From 0 at the start of a vehicle's span up to 1."""
    (x, y, _, _), (first_x, first_y, heading) = placed.poses[0], placed.actor.route.poses[:, 0]
    come_m = (x - first_x) * math.cos(heading) + (y - first_y) * math.sin(heading) + placed.actor.run_out_m[0]
    return float(np.clip(come_m / _FADE_IN_M, 0, 1))


def _irradiance(x: Floats, y: Floats) -> Floats:
    """From the street lamps, 1 straight below one. A shade makes it fall faster than a bare bulb's cos^3."""
    return np.asarray(sum((1 + ((x - a) ** 2 + (y - b) ** 2) / z**2) ** -2.5 for a, b, z in LAMP_GLOBES))


def _light_map(view: Projection, height_m: float, share: float) -> Pixels:
    """(height, width, 3): the light on a level plane, where 255 is daylight. It is smooth, so made coarse."""
    plane = view.matrix[:, [0, 1, 3]] + np.outer(view.matrix[:, 2], (0, 0, height_m))
    u, v = np.meshgrid(*((np.arange(256) + 0.5) * side / 256 for side in (view.width, view.height)))
    x, y, w = np.tensordot(np.linalg.inv(plane), [u, v, np.ones_like(u)], 1)
    light = share * (_AMBIENT + _irradiance(x / w, y / w)[..., None] * _STREET_LIGHT)
    coarse = np.rint(255 * np.minimum(light, 1)).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, (view.width, view.height)), np.uint8)


@cache
def _beam_texture() -> Pixels:
    """Two dipped beams from above, which widen and fade towards rising x."""
    length, width = _BEAM_M
    x, y = np.meshgrid(np.arange(0, length, _BEAM_TEXEL_M), np.arange(-width / 2, width / 2, _BEAM_TEXEL_M))
    across = sum(np.exp(-(((y - lamp) / (0.3 + 0.13 * x)) ** 2)) for lamp in (-0.65, 0.65))
    along = (1 - np.exp(-((x / 1.3) ** 2))) * (1 - x / length) ** 2 * (1 - (2 * y / width) ** 2)
    return np.asarray(255 * np.minimum(0.95 * across * along, 1), np.uint8)
