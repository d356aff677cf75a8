"""A road user's boxes and velocity, projected into each frame."""

import math

import numpy as np

from streamscene.sources.synthetic.actor import Actor
from streamscene.sources.synthetic.figures import figure
from streamscene.sources.synthetic.placed import Placed
from streamscene.sources.synthetic.view import Floats, Projection

_IN_PICTURE = 0.3
"""The share of an object's box that must be in the picture for it to count.

With a trailer either body's box will do, or a lorry's cab could stand in full view and not count.
"""
_VELOCITY_SPAN_S = 0.24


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
