"""One flow as tables, for following tracks and for drawing."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from streamscene.models.flows.atlas import Atlas, cover_at, motion_at
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.route import RouteFamily
from streamscene.models.flows.route_sums import LENGTH, PATHS
from streamscene.models.jit import Float1, Float2, Single2, kernel

YOUNG_BLUR = 2.5
"""In raster cells, for a flow of one path. More paths show its true width."""
HALO, HALO_BLUR = 0.03, 3.0
DOMAIN_SHARE = 0.15
"""A flow's domain is where it is used at least this much, relative to its busiest place."""
SPINE_STEP, SPINE_STEPS = 0.02, 80
RIDGE_PULL = 0.5
MAX_TURN = 1.2 * math.pi
"""More than a U-turn is an eddy, left by people who wander."""


class Chart(NamedTuple):
    paths: float
    length: float
    """Of its mean path."""
    cover: Single2
    field: Float2

    @classmethod
    def of(cls, family: RouteFamily, statistics: Float1) -> "Chart":
        paths, passed = float(statistics[PATHS]), family.cover(statistics).astype(np.float32).clip(0)
        core = cv2.GaussianBlur(passed, (0, 0), YOUNG_BLUR / math.sqrt(paths))
        cover = cv2.addWeighted(core, 1 - HALO, cv2.GaussianBlur(passed, (0, 0), HALO_BLUR), HALO, 0)
        return cls(paths, statistics[LENGTH] / paths, np.asarray(cover, np.float32), family.field(statistics))


class Draughtsman:
    """Draws charts in pixels, on a grid half as fine as their rasters."""

    def __init__(self, family: RouteFamily) -> None:
        raster = family.raster
        self._mesh = family.mesh
        self.grid = Mesh(raster.width, raster.height, (raster.columns + 1) // 2, (raster.rows + 1) // 2)
        self._weights = family.mesh.weights(self.grid.centres)

    def draw(self, chart: Chart, scale: float) -> dict[str, Any]:
        use = cv2.resize(
            chart.cover, (self.grid.columns, self.grid.rows), interpolation=cv2.INTER_AREA
        ).ravel()
        use = use.astype(np.float64) / (use.max() + 1e-9)
        cells = np.flatnonzero(use >= DOMAIN_SHARE)
        motion = self._weights[cells] @ chart.field
        speed = np.exp(motion[:, 2]) * scale
        velocity = motion[:, :2] * (speed / (np.hypot(motion[:, 0], motion[:, 1]) + 1e-9))[:, None]
        return {
            "cells": cells.tolist(),
            "velocity": velocity.round(1).tolist(),
            "weight": use[cells].round(2).tolist(),
            "path": (_spine(self._atlas(chart)) * scale).round(1).tolist(),
            "speed": round(float(speed @ use[cells] / (use[cells].sum() + 1e-9)), 1),
        }

    def _atlas(self, chart: Chart) -> Atlas:
        flags, field = np.zeros(1, bool), chart.field[None].astype(np.float32)
        return Atlas(self._mesh, np.ones(1), flags, flags, chart.cover[None], field)


@kernel
def _spine(atlas: Atlas) -> Float2:
    """The streamline through the busiest place, kept to the domain's ridge, as far as that goes each way."""
    cover, mesh = atlas.cover[0], atlas.mesh
    row = column = 0
    for i in range(cover.shape[0]):
        for j in range(cover.shape[1]):
            row, column = (i, j) if cover[i, j] > cover[row, column] else (row, column)
    points, ends = np.zeros((2 * SPINE_STEPS + 1, 2)), np.full(2, SPINE_STEPS)
    for side in range(2):
        x, y = (column + 0.5) * mesh.width / cover.shape[1], (row + 0.5) * mesh.height / cover.shape[0]
        way, dx, dy, turned = 2 * side - 1, 0.0, 0.0, 0.0
        for step in range(SPINE_STEPS + 1):
            ends[side] = SPINE_STEPS + way * step
            points[ends[side], 0], points[ends[side], 1] = x, y
            east, south, _ = motion_at(atlas, 0, x + dx / 2, y + dy / 2)
            if step:
                turned += math.atan2(way * (dx * south - dy * east), way * (dx * east + dy * south))
            dx, dy = way * SPINE_STEP * east, way * SPINE_STEP * south
            left = cover_at(atlas, 0, x + dx + dy, y + dy - dx)
            right = cover_at(atlas, 0, x + dx - dy, y + dy + dx)
            ahead = cover_at(atlas, 0, x + dx, y + dy)
            lean = RIDGE_PULL * (left - right) / (left + ahead + right + 1e-9)
            x, y = x + dx + lean * dy, y + dy - lean * dx
            inside = 0 <= x <= mesh.width and 0 <= y <= mesh.height and abs(turned) < MAX_TURN
            if step and not (inside and ahead > DOMAIN_SHARE * cover[row, column]):
                break
    return points[ends[0] : ends[1] + 1]
