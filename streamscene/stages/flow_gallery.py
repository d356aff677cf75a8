"""How the living flows are shown: to the `flow` stage, and to whoever draws them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamscene.models.flows.atlas import MAX_FLOWS
from streamscene.models.flows.chart import Chart, Draughtsman
from streamscene.models.flows.register import Flow, Register
from streamscene.models.flows.route_sums import PATHS
from streamscene.values.flows import Routes

REDRAW_SHARE = 0.04
"""A flow's tables are made again when it has this many more paths, or fewer."""


class Gallery:
    """The flows as `Routes`, and the living ones as the data of `flow.field`, redone as they change."""

    def __init__(self, register: Register, epoch: int) -> None:
        self._register, self.epoch = register, epoch
        self._draughtsman = Draughtsman(register.learner.family)
        self._charts: dict[Flow, Chart] = {}
        self._drawings: dict[Flow, tuple[Chart, float, dict[str, Any]]] = {}
        self._added: dict[Flow, int] = {}
        self.trusted = True
        self.rehang(())

    def rehang(self, changed: Iterable[Flow]) -> None:
        """Give `routes` a new value, for a new list of flows or new names."""
        # A route that has closed still has a right way, and to take it again is not odd.
        family, known = self._register.learner.family, self._register.known[:MAX_FLOWS]
        stale = set(changed)
        self._charts = {
            flow: self._chart(flow) if flow in stale or flow not in self._charts else self._charts[flow]
            for flow in known
        }
        self._drawings = {
            flow: drawing for flow, drawing in self._drawings.items() if flow.alive and flow.atom.row
        }
        self._added = {flow: self._added.get(flow, 0) for flow in known}
        charts, mesh, raster = self._charts.values(), family.mesh, family.raster
        self.routes = Routes(
            self.epoch,
            (mesh.width, mesh.height),
            np.array([flow.id for flow in known], np.int64),
            [flow.name for flow in known],
            np.array([flow.forbidden for flow in known], bool),
            np.array([self._register.one_way(flow) for flow in known], bool),
            np.array([chart.paths for chart in charts], np.float64),
            np.array([chart.cover for chart in charts], np.float32).reshape(-1, raster.rows, raster.columns),
            np.array([chart.field for chart in charts], np.float32).reshape(
                -1, mesh.rows + 1, mesh.columns + 1, 3
            ),
            np.array([not flow.alive for flow in known], bool),
            self.trusted,
        )

    def note(self, flow: Flow) -> None:
        """The flow has another path. In a full window that leaves its size as it was."""
        if flow in self._added:
            self._added[flow] += 1

    def touch_up(self) -> bool:
        """Redo in place the tables of one flow that has changed enough, if there is one."""
        statistics = self._register.learner.mixture.statistics
        for index, (flow, chart) in enumerate(self._charts.items()):
            change = max(self._added[flow], abs(statistics[flow.atom.row, PATHS] - chart.paths))
            if flow.alive and change > REDRAW_SHARE * chart.paths:
                chart = self._charts[flow] = self._chart(flow)
                self.routes.paths[index], self.routes.cover[index] = chart.paths, chart.cover
                self.routes.field[index].flat = chart.field
                return True
        return False

    def drawing(self, flow: Flow, size: tuple[int, int]) -> dict[str, Any]:
        chart, scale, old = (
            self._charts.get(flow) or self._chart(flow),
            math.hypot(*size),
            self._drawings.get(flow),
        )
        if not old or old[0] is not chart or old[1] != scale:
            old = self._drawings[flow] = chart, scale, self._draughtsman.draw(chart, scale)
        return old[2]

    def field(self, size: tuple[int, int]) -> dict[str, Any]:
        flows = [
            {
                "id": flow.id,
                "name": flow.name,
                "forbidden": flow.forbidden,
                "share": round(self._register.share(flow), 3),
                "count": flow.count,
                "source": flow.source,
                **self.drawing(flow, size),
            }
            for flow in self._charts
            if flow.alive
        ]
        grid = self._draughtsman.grid
        return {"size": list(size), "grid": [grid.columns, grid.rows], "flows": flows}

    def _chart(self, flow: Flow) -> Chart:
        learner = self._register.learner
        self._added[flow] = 0
        return Chart.of(learner.family, learner.mixture.statistics[flow.atom.row])
