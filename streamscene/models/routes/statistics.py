"""A route's sufficient statistics, and what one path adds to them.

Neighbouring samples of a path are far from independent, so a path counts as a few effective samples (N_EFF),
however long it is. Splitting a route costs each path the entropy of its label, and gains at most that much
per effective sample. So their numbers say how different two routes must be.
"""

import math
from typing import NamedTuple

from streamscene.models.flows.mesh import Mesh, locate
from streamscene.models.jit import Float1, Float2, Int1, kernel, subkernel
from streamscene.models.routes.paths import SIZE, SPEED, X, Y

RASTER_RADIUS = 1.3
"""In cells: how far to each side a path is drawn."""

# The domain is three occupancy grids, each sheared its own way so that no straight lane runs along the
# border between two cells. Lanes differ on the first two. On the last a path also passes the cells next to
# it: that ignores small offsets, and so can have many effective samples, which separate routes that fork.
# It is divided by heading too, because one smooth field can serve two lanes that run opposite ways.
GRID_CELL = (0.018, 0.045, 0.035)
GRID_MARGIN = (0, 0, 1)
GRID_SECTORS = (1, 1, 4)
GRID_SHEAR = (0.23, -0.37, 0.55)
GRID_N_EFF = (1.8, 2.0, 8.0)
SIZE_BLUR = 0.25
"""A bus and a car on one lane stand at different places, by about this share of their size."""
END_EMPHASIS = 3.0
"""How much more a path's ends count than its middle: routes are told apart by where they lead."""
HEADING_SAMPLES = 50.0
"""What a path is worth to the estimate of a field. As evidence it is tempered down to HEADING_N_EFF."""
HEADING_NOISE = 0.4

# The vector of statistics: these totals, then per vertex, then per grid cell, then the raster.
PATHS, LENGTH_SUM, LOG_SPEED_SUM, PRECISION_SUM, TOTALS = range(5)
# Per vertex: EᵀE with itself and with its neighbours to the right, below and across; then Eᵀy.
DIAGONAL, RIGHT, BELOW, ACROSS, EAST, SOUTH, LOG_SPEED, PER_VERTEX = range(8)
# Per grid cell: the paths that passed it, and the effective samples that fell on it.
PASSED, N_EFF, PER_CELL = range(3)
SKETCH_POINTS = 5


class Layout(NamedTuple):
    mesh: Mesh
    raster: Mesh
    starts: Int1
    """Where each grid's statistics start, then where the raster's do."""


@kernel
def summarise(layout: Layout, path: Float2, statistics: Float1, sketch: Float1) -> None:
    length, strokes, done = 0.0, 1, 0.0
    for i in range(1, len(path)):
        if path[i, SPEED]:
            length += math.hypot(path[i, X] - path[i - 1, X], path[i, Y] - path[i - 1, Y])
        else:
            strokes += 1
    statistics[PATHS], statistics[LENGTH_SUM] = 1.0, length / strokes
    for i in range(1, len(path)):
        if not path[i, SPEED]:
            continue
        dx, dy = path[i, X] - path[i - 1, X], path[i, Y] - path[i - 1, Y]
        span, log_speed = math.hypot(dx, dy), math.log(path[i, SPEED])
        turns = math.atan2(dy, dx) / (2 * math.pi)
        blur = SIZE_BLUR * path[i, SIZE] if path.shape[1] > SIZE else 0.0
        steps = math.ceil(3 * span / GRID_CELL[0])
        for step in range(steps):
            part = (step + 0.5) / steps
            x, y = path[i - 1, X] + part * dx, path[i - 1, Y] + part * dy
            share, progress = span / steps / length, (done + part * span) / length
            emphasis = (1 + END_EMPHASIS * (2 * progress - 1) ** 2) / (1 + END_EMPHASIS / 3)
            _add_motion(layout.mesh, statistics, x, y, dx / span, dy / span, log_speed, share)
            _add_occupancy(layout, statistics, x, y, turns, blur, share * emphasis)
            for point in range(SKETCH_POINTS):
                if point >= (progress - share) * (SKETCH_POINTS - 1):
                    sketch[2 * point], sketch[2 * point + 1] = x, y
        done += span


@subkernel
def _add_motion(
    mesh: Mesh,
    statistics: Float1,
    x: float,
    y: float,
    east: float,
    south: float,
    log_speed: float,
    share: float,
) -> None:
    """One observation entry (4.49), whose three outputs share their base flows."""
    a, b, c, wa, wb, wc = locate(mesh, x, y)
    precision = share * HEADING_SAMPLES / HEADING_NOISE**2
    statistics[LOG_SPEED_SUM] += share * log_speed
    statistics[PRECISION_SUM] += precision
    for vertex, weight in ((a, wa), (b, wb), (c, wc)):
        at = TOTALS + PER_VERTEX * vertex
        statistics[at + DIAGONAL] += precision * weight * weight
        statistics[at + EAST] += precision * weight * east
        statistics[at + SOUTH] += precision * weight * south
        statistics[at + LOG_SPEED] += precision * weight * log_speed
    upper = b == a + 1
    statistics[TOTALS + PER_VERTEX * a + (RIGHT if upper else BELOW)] += precision * wa * wb
    statistics[TOTALS + PER_VERTEX * b + (BELOW if upper else RIGHT)] += precision * wb * wc
    statistics[TOTALS + PER_VERTEX * a + ACROSS] += precision * wa * wc


@subkernel
def _add_occupancy(
    layout: Layout, statistics: Float1, x: float, y: float, turns: float, blur: float, share: float
) -> None:
    raster = layout.raster
    for grid in range(len(GRID_CELL)):
        cell, shear = GRID_CELL[grid], GRID_SHEAR[grid]
        columns, rows = math.ceil(raster.width / cell), math.ceil(raster.height / cell)
        column, row = math.floor((x + shear * y) / cell), math.floor((y - shear * x) / cell)
        margin, sectors = GRID_MARGIN[grid], GRID_SECTORS[grid]
        n_eff = share * GRID_N_EFF[grid] / (1.0 if margin else 1 + (blur / cell) ** 2)
        for sector in range(math.floor(turns * sectors), math.floor(turns * sectors) + 2):
            for down in range(-margin, margin + 1):
                for right in range(-margin, margin + 1):
                    place = (row + down) % rows * columns + (column + right) % columns
                    at = layout.starts[grid] + PER_CELL * (place * sectors + sector % sectors)
                    statistics[at + PASSED] = 1.0
                    if down == right == 0 and sector == round(turns * sectors):
                        statistics[at + N_EFF] += n_eff
    u, v = x / raster.width * raster.columns - 0.5, y / raster.height * raster.rows - 0.5
    for row in range(max(round(v) - 1, 0), min(round(v) + 2, raster.rows)):
        for column in range(max(round(u) - 1, 0), min(round(u) + 2, raster.columns)):
            at = layout.starts[-1] + row * raster.columns + column
            statistics[at] = max(statistics[at], 1 - ((u - column) ** 2 + (v - row) ** 2) / RASTER_RADIUS**2)
