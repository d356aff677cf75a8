"""Kinematics of one road user: a rigid body on its route, and perhaps a trailer hinged to its tail."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamscene.sources.synthetic.figures import figure
from streamscene.sources.synthetic.following import Trajectory
from streamscene.sources.synthetic.roads import Route
from streamscene.sources.synthetic.view import Floats

LONG_KINDS = ("box-lorry", "articulated-lorry", "car-with-trailer")

_LABELS = {"estate": "car", "car-with-trailer": "car", "box-lorry": "truck", "articulated-lorry": "truck"}
_STRIDE_M = 1.45
_AXLE = 0.6
"""From a trailer's hitch to its axle, as a share of its length."""


class Body(NamedTuple):
    """A rigid part of a road user."""

    shape: str
    palette: Floats


@dataclass(slots=True)
class Actor:
    """Its place on the route is that of its first body's middle."""

    route: Route
    kind: str
    speed_m_s: float
    """On a straight and empty road."""
    aside_m: float
    scale: float
    bodies: tuple[Body, ...]
    """Itself, and then its trailer if it has one."""
    start_s: float = 0.0
    """When it reaches the start of its span."""
    trajectory: Trajectory | None = None
    """None for one who never brakes but for bends."""

    @property
    def label(self) -> str:
        return _LABELS.get(self.kind, self.kind)

    @property
    def is_long(self) -> bool:
        return self.kind in LONG_KINDS

    @property
    def half_sizes(self) -> Floats:
        """(bodies, 2): half the length and half the width."""
        return np.array([figure(body.shape).half_size for body in self.bodies]) * self.scale

    @property
    def overhang_m(self) -> tuple[float, float]:
        """From its place to its nose, and to its tail."""
        halves = self.half_sizes[:, 0]
        return float(halves[0]), float(2 * halves.sum() - halves[0])

    @property
    def run_out_m(self) -> tuple[float, float]:
        """How far its span reaches beyond each end of the route, so that it begins and ends out of view."""
        return self.overhang_m if self.is_long else (0.0, 0.0)

    @property
    def end_s(self) -> float:
        if self.trajectory is not None:
            return self.trajectory.end_s
        return self.start_s + (float(self.route.effort_m[-1]) + sum(self.run_out_m)) / self.speed_m_s

    def poses(self, times: Floats) -> Floats:
        """(bodies, t, 4): x, y, heading, and the stride from -1 to 1."""
        route = self.route
        if self.trajectory is None:
            before, after = self.run_out_m
            effort = (times - self.start_s) * self.speed_m_s - before
            stride = np.sin(2 * np.pi * effort / _STRIDE_M)
        else:
            before = after = np.inf
            distance, speed = self.trajectory.at(times)
            effort = route.effort_at(distance)
            stride = np.sin(2 * np.pi * effort / _STRIDE_M) * speed / self.speed_m_s
        effort = np.clip(effort, -before, route.effort_m[-1] + after)
        if len(self.bodies) == 1:
            return np.column_stack((*route.poses_at(effort, self.aside_m), stride))[None]
        towing = self._towing(route.distance_at(effort))
        return np.array([np.column_stack((*pose, stride)) for pose in towing])

    def placements(self, poses: Floats) -> Floats:
        """From (t, 4) poses of a body to (t, 4, 5) matrices that take its mesh's points into the world."""
        cos, sin = self.scale * np.cos(poses[:, 2]), self.scale * np.sin(poses[:, 2])
        matrix = np.zeros((len(poses), 4, 5))
        matrix[:, 0] = np.array([cos, -sin, 0 * cos, poses[:, 0], cos * poses[:, 3]]).T
        matrix[:, 1] = np.array([sin, cos, 0 * cos, poses[:, 1], sin * poses[:, 3]]).T
        matrix[:, 2, 2], matrix[:, 3, 3] = self.scale, 1
        return matrix

    def _towing(self, distance_m: Floats) -> list[tuple[Floats, Floats, Floats]]:
        """x, y and heading of both bodies. Each lies along a chord of the route, so they cut its corners."""
        half, trailer_half = self.half_sizes[:, 0]
        nose, tail, axle = (
            np.array(self.route.poses_at(self.route.effort_at(distance_m + ahead), self.aside_m)[:2])
            for ahead in (half, -half, -half - 2 * _AXLE * trailer_half)
        )
        forward = (nose - tail) / np.hypot(*(nose - tail))
        hitch = nose - 2 * half * forward
        pull = (hitch - axle) / np.hypot(*(hitch - axle))
        bodies = (nose - half * forward, forward), (hitch - trailer_half * pull, pull)
        return [(x, y, np.arctan2(dy, dx)) for (x, y), (dx, dy) in bodies]
