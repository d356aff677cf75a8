"""A route's centreline: the streamline through its busiest place, steered towards the ridge of its domain."""

import math

import numpy as np

from streamscene.geometry.streamlines import Point, trace
from streamscene.models.flows.mesh import Mesh
from streamscene.models.jit import Float2, Single2, kernel
from streamscene.models.routes.table import RouteTable, cover_at, motion_at

DOMAIN_SHARE = 0.15
"""A route's domain is where it is used at least this much, relative to its busiest place."""
STEP, MAX_STEPS = 0.02, 80
RIDGE_GAIN = 0.5
MAX_TURN = 1.2 * math.pi
"""More than a U-turn is a loop, left by people who wander."""


def centreline(mesh: Mesh, cover: Single2, field: Float2) -> Float2:
    flags, (rows, columns) = np.zeros(1, bool), cover.shape
    table = RouteTable(mesh, np.ones(1), flags, flags, cover[None], field[None].astype(np.float32))
    row, column = divmod(int(cover.argmax()), columns)
    min_cover = DOMAIN_SHARE * float(cover[row, column])

    def step(point: Point, direction: int) -> Point | None:
        x, y, dx, dy, turned, ahead = _step(table, direction, *point)
        inside = 0 <= x <= mesh.width and 0 <= y <= mesh.height and abs(turned) < MAX_TURN
        return (x, y, dx, dy, turned) if point is seed or (inside and ahead > min_cover) else None

    seed = (column + 0.5) * mesh.width / columns, (row + 0.5) * mesh.height / rows, 0.0, 0.0, 0.0
    return trace(seed, step, MAX_STEPS + 1)


@kernel
def _step(
    table: RouteTable, direction: int, x: float, y: float, dx: float, dy: float, turned: float
) -> Point:
    """From a place, the step before and the angle turned so far: the same a step on, and the cover there."""
    east, south, _ = motion_at(table, 0, x + dx / 2, y + dy / 2)
    if dx or dy:
        turned += math.atan2(direction * (dx * south - dy * east), direction * (dx * east + dy * south))
    dx, dy = direction * STEP * east, direction * STEP * south
    left, right = cover_at(table, 0, x + dx + dy, y + dy - dx), cover_at(table, 0, x + dx - dy, y + dy + dx)
    ahead = cover_at(table, 0, x + dx, y + dy)
    steer = RIDGE_GAIN * (left - right) / (left + ahead + right + 1e-9)
    return x + dx + steer * dy, y + dy - steer * dx, dx, dy, turned, ahead
