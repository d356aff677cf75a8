"""Interpolated look-up of the routes' cover and motion, for kernels."""

import math
from typing import NamedTuple

from streamscene.geometry.routes import Routes
from streamscene.models.flows.mesh import Mesh, locate
from streamscene.models.jit import Bool1, Float1, Single3, subkernel

MAX_ROUTES = 64
# The channels of a field.
HEADING_X, HEADING_Y, LOG_SPEED = range(3)


class RouteTable(NamedTuple):
    """The arrays of `Routes`, shared and not copied."""

    mesh: Mesh
    paths: Float1
    forbidden: Bool1
    one_way: Bool1
    cover: Single3
    field: Single3
    """(k, vertices, 3)"""

    @classmethod
    def of(cls, routes: Routes) -> "RouteTable":
        count, rows, columns, channels = routes.field.shape
        if count > MAX_ROUTES:
            raise ValueError(f"it can follow {MAX_ROUTES} flows, and was given {count}")
        mesh = Mesh(*routes.size, columns - 1, rows - 1)
        field = routes.field.reshape(count, rows * columns, channels)
        return cls(mesh, routes.paths, routes.forbidden, routes.one_way, routes.cover, field)


@subkernel
def cover_at(table: RouteTable, route: int, x: float, y: float) -> float:
    cover = table.cover
    rows, columns = cover.shape[1], cover.shape[2]
    u = min(max(x / table.mesh.width * columns - 0.5, 0.0), columns - 1.001)
    v = min(max(y / table.mesh.height * rows - 0.5, 0.0), rows - 1.001)
    column, row = int(u), int(v)
    u, v = u - column, v - row
    above = (1 - u) * cover[route, row, column] + u * cover[route, row, column + 1]
    below = (1 - u) * cover[route, row + 1, column] + u * cover[route, row + 1, column + 1]
    return float((1 - v) * above + v * below)


@subkernel
def motion_at(table: RouteTable, route: int, x: float, y: float) -> tuple[float, float, float]:
    """A route's unit heading and its log speed."""
    a, b, c, wa, wb, wc = locate(table.mesh, x, y)
    f = table.field
    east = wa * f[route, a, HEADING_X] + wb * f[route, b, HEADING_X] + wc * f[route, c, HEADING_X]
    south = wa * f[route, a, HEADING_Y] + wb * f[route, b, HEADING_Y] + wc * f[route, c, HEADING_Y]
    log_speed = wa * f[route, a, LOG_SPEED] + wb * f[route, b, LOG_SPEED] + wc * f[route, c, LOG_SPEED]
    norm = math.sqrt(east * east + south * south) + 1e-9
    return east / norm, south / norm, log_speed
