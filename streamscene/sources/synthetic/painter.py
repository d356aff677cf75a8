"""The renderer: composites the traffic into the picture of the empty junction."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from streamscene.sources.synthetic.buildings import draw_buildings
from streamscene.sources.synthetic.depth import in_front, intersecting
from streamscene.sources.synthetic.ground import ground
from streamscene.sources.synthetic.night import Night
from streamscene.sources.synthetic.placed import Placed
from streamscene.sources.synthetic.props import props
from streamscene.sources.synthetic.sketch import Sketch
from streamscene.sources.synthetic.sprites import Sprite, darken, shaded, shadow
from streamscene.sources.synthetic.view import Projection
from streamscene.values.frame import Pixels

OPAQUE = 128
"""The alpha from which a pixel belongs to a sprite."""

_SHADOW_DEPTH = 0.36
_AREA_SIDE_PX = 400
"""The size at which a cropped sprite is drawn again in whole, to find its area."""


class SceneRenderer:
    def __init__(self, view: Projection, night: bool) -> None:
        self._view = view
        shadows, houses = Sketch(view), Sketch(view)
        draw_buildings(houses, shadows)
        self._props = props(view, shadows)
        self._prop_boxes = np.array([prop.sprite.box for prop in self._props], np.float64)
        self._standing = houses.sprite()
        self._empty = ground(view)
        self._night = self._dim() if night else None
        if not night:
            shade = cv2.GaussianBlur(shadows.sprite().alpha, (0, 0), view.focal_px / 700)
            darken(self._empty, (shade * _SHADOW_DEPTH).astype(np.uint8))
        self._standing.paste(self._empty)
        for prop in self._props:
            prop.sprite.paste(self._empty)
            if shared := prop.sprite.within(*self._standing.box):
                cover = self._standing.alpha[shared[0]]
                np.maximum(cover, prop.sprite.alpha[shared[1]], out=cover)
        self.backdrop = self.paint([]) if night else self._empty
        self.backdrop.flags.writeable = False

    def paint(self, users: Sequence[Placed]) -> Pixels:
        """The road users are in painting order."""
        picture = self._empty.copy()
        if self._night:
            self._night.add_beams(picture, users)
        for placed in users:
            for solid in placed.solids:
                shade = shadow(self._view, solid, cropped=placed.actor.is_long)
                if shared := shade.within(*self._standing.box):
                    amount = cv2.subtract(shade.alpha[shared[1]], self._standing.alpha[shared[0]])
                    darken(picture[shared[0]], np.asarray(amount, np.uint8))
        for placed in users:
            hiding = list(self.props_before(placed))
            for sprite in self._layers(placed):
                for prop in hiding:
                    sprite.hide_behind(prop)
                sprite.paste(picture)
        for glow in self._night.street_glows if self._night else ():
            glow.paste(picture)
        return picture

    def sprite(self, placed: Placed) -> Sprite:
        # A long vehicle's far end passes close to the camera, where it would take many times the picture.
        return shaded(self._view, placed.solids, cropped=placed.actor.is_long)

    def area(self, placed: Placed, sprite: Sprite) -> float:
        """In pixels, of the whole road user whose sprite this is, and at least 1."""
        area = max(1, int(np.count_nonzero(sprite.alpha >= OPAQUE)))
        inside = (placed.box == placed.box.clip(0, (self._view.width, self._view.height) * 2)).all()
        if inside or not placed.actor.is_long:
            return area
        factor = _AREA_SIDE_PX / float((placed.box[2:] - placed.box[:2]).max())
        whole = shaded(self._view.scaled(factor), placed.solids)
        return max(area, int(np.count_nonzero(whole.alpha >= OPAQUE)) / factor**2)

    def props_before(self, placed: Placed) -> Iterator[Sprite]:
        for index in np.flatnonzero(intersecting(placed.box[None], self._prop_boxes)).tolist():
            if in_front(self._props[index].footprint, placed.footprint):
                yield self._props[index].sprite

    def _layers(self, placed: Placed) -> list[Sprite]:
        sprite, night = self.sprite(placed), self._night
        if not night:
            return [sprite]
        night.dim_user(sprite)
        return [*night.glows(placed, in_front=False), sprite, *night.glows(placed, in_front=True)]

    def _dim(self) -> Night:
        """Turn the ground, the houses and the props to night, before they are put together."""
        open_ground = Sprite(0, 0, self._empty.copy(), np.zeros_like(self._standing.alpha))
        for sprite in (self._standing, *(prop.sprite for prop in self._props)):
            open_ground.hide_behind(sprite)
        night = Night(self._view, open_ground.colour)
        night.dim_ground(self._empty)
        night.dim_standing(self._standing)
        for prop in self._props:
            night.dim_standing(prop.sprite, prop.footprint[:2])
        return night


@lru_cache(maxsize=4)
def painter(width: int, height: int, night: bool) -> SceneRenderer:
    return SceneRenderer(Projection.of(width, height), night)
