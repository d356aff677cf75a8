"""A cache of each route's rasters, which are derived from its statistics again once those have changed."""

import math
from collections.abc import Collection
from typing import Any

import cv2
import numpy as np

from streamscene.geometry.routes import Routes
from streamscene.models.flows.mesh import Mesh
from streamscene.models.jit import Float1
from streamscene.models.routes.centreline import DOMAIN_SHARE, centreline
from streamscene.models.routes.family import RouteFamily
from streamscene.models.routes.registry import Route, RouteRegistry
from streamscene.models.routes.statistics import PATHS
from streamscene.models.routes.table import HEADING_X, HEADING_Y, LOG_SPEED, MAX_ROUTES

ONE_PATH_BLUR = 2.5
"""In raster cells, for a route of one path. More paths show its true width."""
TAIL_SHARE, TAIL_BLUR = 0.03, 3.0
STALE_SHARE = 0.04
"""A raster is stale when its route has this many more paths, or fewer."""


class RouteRaster:
    def __init__(self, family: RouteFamily, statistics: Float1) -> None:
        self.paths, passed = float(statistics[PATHS]), family.cover(statistics).astype(np.float32).clip(0)
        core = cv2.GaussianBlur(passed, (0, 0), ONE_PATH_BLUR / math.sqrt(self.paths))
        tail = cv2.GaussianBlur(passed, (0, 0), TAIL_BLUR)
        self.cover = np.asarray(cv2.addWeighted(core, 1 - TAIL_SHARE, tail, TAIL_SHARE, 0), np.float32)
        self.field = family.field(statistics)
        self.new_paths = 0
        self.drawing: tuple[float, dict[str, Any]] | None = None
        """With the scale that it was made for."""


class RouteCache:
    def __init__(self, registry: RouteRegistry, epoch: int) -> None:
        self._registry, self._family, self.epoch = registry, registry.clusterer.family, epoch
        raster = self._family.raster
        self.grid = Mesh(raster.width, raster.height, (raster.columns + 1) // 2, (raster.rows + 1) // 2)
        """Of the drawings."""
        self._grid_weights = self._family.mesh.weights(self.grid.centres)
        self.rasters: dict[Route, RouteRaster] = {}
        self.trusted = True
        self.rebuild()

    def rebuild(self, stale: Collection[Route] = ()) -> None:
        """Give `routes` a new value, for a new list of routes or new names."""
        # A route that has closed still has a right way, and to take it again is no anomaly.
        known, old = self._registry.known[:MAX_ROUTES], self.rasters
        self.rasters = {r: old[r] if r in old and r not in stale else self._rasterise(r) for r in known}
        rasters, mesh, cells = self.rasters.values(), self._family.mesh, self._family.raster
        fields = np.array([raster.field for raster in rasters], np.float32)
        self.routes = Routes(
            self.epoch,
            (mesh.width, mesh.height),
            np.array([route.id for route in known], np.int64),
            [route.name for route in known],
            np.array([route.forbidden for route in known], bool),
            np.array([self._registry.one_way(route) for route in known], bool),
            np.array([raster.paths for raster in rasters], np.float64),
            np.array([raster.cover for raster in rasters], np.float32).reshape(-1, cells.rows, cells.columns),
            fields.reshape(-1, mesh.rows + 1, mesh.columns + 1, 3),
            np.array([not route.alive for route in known], bool),
            self.trusted,
        )

    def count_path(self, route: Route) -> None:
        """In a full window a new path leaves a route's size as it was, so they are counted here."""
        if route in self.rasters:
            self.rasters[route].new_paths += 1

    def refresh_one(self) -> bool:
        """Update one stale route of `routes` in place, and say whether there was one."""
        for row, (route, raster) in enumerate(self.rasters.items()):
            change = max(raster.new_paths, abs(self._registry.statistics(route)[PATHS] - raster.paths))
            if route.alive and change > STALE_SHARE * raster.paths:
                raster = self.rasters[route] = self._rasterise(route)
                self.routes.paths[row], self.routes.cover[row] = raster.paths, raster.cover
                self.routes.field[row].flat = raster.field
                return True
        return False

    def drawing(self, route: Route, size: tuple[int, int]) -> dict[str, Any]:
        """A route's domain, velocities and centreline, in pixels of a picture of this size."""
        raster, scale = self.rasters.get(route) or self._rasterise(route), math.hypot(*size)
        if not raster.drawing or raster.drawing[0] != scale:
            raster.drawing = scale, self._draw(raster, scale)
        return raster.drawing[1]

    def _rasterise(self, route: Route) -> RouteRaster:
        return RouteRaster(self._family, self._registry.statistics(route))

    def _draw(self, raster: RouteRaster, scale: float) -> dict[str, Any]:
        use = cv2.resize(raster.cover, (self.grid.columns, self.grid.rows), interpolation=cv2.INTER_AREA)
        use = use.ravel().astype(np.float64) / (use.max() + 1e-9)
        cells = np.flatnonzero(use >= DOMAIN_SHARE)
        motion = self._grid_weights[cells] @ raster.field
        speed, heading = np.exp(motion[:, LOG_SPEED]) * scale, motion[:, HEADING_X : HEADING_Y + 1]
        velocity = heading * (speed / (np.hypot(*heading.T) + 1e-9))[:, None]
        return {
            "cells": cells.tolist(),
            "velocity": velocity.round(1).tolist(),
            "weight": use[cells].round(2).tolist(),
            "path": (centreline(self._family.mesh, raster.cover, raster.field) * scale).round(1).tolist(),
            "speed": round(float(speed @ use[cells] / (use[cells].sum() + 1e-9)), 1),
        }
