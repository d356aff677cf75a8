"""A road user's geometry in one frame, and the painter's algorithm's order for several."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.actor import Actor
from streamscene.sources.synthetic.depth import Footprint, back_to_front
from streamscene.sources.synthetic.figures import figure
from streamscene.sources.synthetic.sprites import Solid
from streamscene.sources.synthetic.view import EYE, Floats


class Placed(NamedTuple):
    id: int
    actor: Actor
    poses: Floats
    """(bodies, 4)"""
    placements: Floats
    """(bodies, 4, 5)"""
    box: Floats
    """Not cut to the picture."""

    @property
    def footprint(self) -> Footprint:
        """From nose to tail, which on a bend only approximates a car and its trailer."""
        halves = self.actor.half_sizes
        if len(halves) == 1:
            return Footprint(*self.poses[0, :3].tolist(), *halves[0].tolist())
        nose, tail = self._point(0, halves[0, 0]), self._point(1, -halves[1, 0])
        (x, y), (dx, dy) = ((nose + tail) / 2).tolist(), (nose - tail).tolist()
        return Footprint(x, y, math.atan2(dy, dx), math.hypot(dx, dy) / 2, float(halves[:, 1].max()))

    @property
    def solids(self) -> list[Solid]:
        """Its bodies, from back to front."""
        bodies = zip(self.actor.bodies, self.placements, strict=True)
        solids = [Solid(figure(body.shape), placement, body.palette) for body, placement in bodies]
        if len(solids) > 1:
            hitch = self._point(0, -self.actor.half_sizes[0, 0])
            if (EYE[:2] - hitch) @ (self.poses[0, :2] - hitch) > 0:
                solids.reverse()
        return solids

    def _point(self, body: int, ahead_m: float) -> Floats:
        x, y, heading, _ = self.poses[body].tolist()
        return np.array([x + ahead_m * math.cos(heading), y + ahead_m * math.sin(heading)])


def painting_order(users: Sequence[Placed]) -> list[Placed]:
    boxes = np.array([placed.box for placed in users]).reshape(-1, 4)
    return [users[index] for index in back_to_front([placed.footprint for placed in users], boxes)]
