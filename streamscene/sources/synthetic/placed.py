"""A road user's geometry and boxes in each frame, and the painter's algorithm's order for several."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.actor import Actor
from streamscene.sources.synthetic.depth import Footprint, back_to_front
from streamscene.sources.synthetic.figures import figure
from streamscene.sources.synthetic.sprites import Solid
from streamscene.sources.synthetic.view import EYE, Floats, Projection

_IN_PICTURE = 0.3
"""The share of an object's box that must be in the picture for it to count.

With a trailer either body's box will do, or a lorry's cab could stand in full view and not count.
"""
_VELOCITY_SPAN_S = 0.24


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


class ProjectedActor:
    """Everything about one passage, worked out for all its frames at once."""

    def __init__(self, id: int, actor: Actor, view: Projection, fps: float) -> None:
        self.id, self.actor = id, actor
        self.frames = range(math.ceil(actor.start_s * fps), math.floor(actor.end_s * fps) + 1)
        """While it is on its route, in the picture or not."""
        poses = actor.poses(np.array(self.frames) / fps)
        # A wait at the signal may last minutes, and is projected and kept only once.
        moved = np.diff(poses[0], axis=0, prepend=np.nan).any(axis=1)
        self._pose_rows, self._poses = np.cumsum(moved) - 1, poses[:, moved]
        self._placements = np.array([actor.placements(body) for body in self._poses])
        shapes = zip(actor.bodies, self._placements, strict=True)
        parts = np.array([_boxes(view, body.shape, placements) for body, placements in shapes])
        self._whole = np.hstack((parts[..., :2].min(axis=0), parts[..., 2:].max(axis=0)))
        edges = (view.width, view.height) * 2
        boxes = np.clip(self._whole, 0, edges)[self._pose_rows]
        area, whole = ((box[..., 2:] - box[..., :2]).prod(axis=2) for box in (parts.clip(0, edges), parts))
        seen = np.flatnonzero((area >= _IN_PICTURE * whole).any(axis=0)[self._pose_rows])
        self.counted = self.frames[seen[0] : seen[-1] + 1] if len(seen) else range(0)
        """The frames in which it is part of the truth."""
        feet = np.column_stack(((boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]))
        span, now = math.ceil(_VELOCITY_SPAN_S * fps / 2), np.arange(len(feet))
        before, after = np.maximum(now - span, 0), np.minimum(now + span, len(feet) - 1)
        velocity = (feet[after] - feet[before]) * fps / np.maximum(after - before, 1)[:, None]
        self.rows = np.hstack((boxes, velocity))
        """(frames, 6): the box and the velocity."""

    def placed(self, frame: int) -> Placed:
        row = self._pose_rows[frame - self.frames.start]
        return Placed(self.id, self.actor, self._poses[:, row], self._placements[:, row], self._whole[row])


def _boxes(view: Projection, shape: str, placements: Floats) -> Floats:
    """(t, 4): round a body, not cut to the picture."""
    image = view.matrix @ placements @ figure(shape).outline.T
    pixels = image[:, :2] / image[:, 2:]
    return np.hstack((pixels.min(axis=2), pixels.max(axis=2)))


def painting_order(users: Sequence[Placed]) -> list[Placed]:
    boxes = np.array([placed.box for placed in users]).reshape(-1, 4)
    return [users[index] for index in back_to_front([placed.footprint for placed in users], boxes)]
