"""A route as a mixture component (thesis 5.5.2): a geometric flow, and the domain where it is used.

An observation is a whole path, which may have several strokes and so cover a broad stream. The flow is
learned as a field of headings and one of log speeds, so that queues and haste split no route. Only the
headings and the domain count as evidence.
"""

import math

import numpy as np

from streamscene.models.ddp.family import Datum
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.prior import gp_root
from streamscene.models.jit import Float1, Float2, Int1
from streamscene.models.routes import statistics as st
from streamscene.models.routes.likelihood import log_loss, log_marginal, log_predictive, solve
from streamscene.models.routes.statistics import Layout, summarise

MESH_CELLS = 192
RASTER_CELLS = 3072
MAX_INHERITED = 64.0
NESTED_LENGTH, NESTED_NATS = 0.8, 9.0
"""A stretch is this much shorter than its route, about half of whose paths run along all of it."""

HEADING_DEVIATION = 0.7
FIELD_LENGTH_SCALE = 0.1
EVIDENCE_RANK = 36
FIELD_RANK = 96


def mean_length(statistics: Float1) -> float:
    return float(statistics[st.LENGTH_SUM] / statistics[st.PATHS])


class RouteFamily:
    def __init__(self, width: float, height: float) -> None:
        """The picture's size, in units of its diagonal."""
        self.mesh = Mesh.over(width, height, MESH_CELLS)
        self.raster = Mesh.over(width, height, RASTER_CELLS)
        sites = self.mesh.sites
        grids = [
            st.PER_CELL * sectors * math.ceil(width / cell) * math.ceil(height / cell)
            for cell, sectors in zip(st.GRID_CELL, st.GRID_SECTORS, strict=True)
        ]
        starts = np.cumsum([st.TOTALS + st.PER_VERTEX * len(sites), *grids])
        self.layout = Layout(self.mesh, self.raster, starts)
        self.size = int(starts[-1]) + self.raster.rows * self.raster.columns
        self.field_root = gp_root(sites, HEADING_DEVIATION, FIELD_LENGTH_SCALE, FIELD_RANK)
        self.evidence_root = self.field_root[:, :EVIDENCE_RANK].copy()

    def datum(self, path: Float2) -> Datum:
        statistics, sketch = np.zeros(self.size), np.zeros(2 * st.SKETCH_POINTS)
        summarise(self.layout, path, statistics, sketch)
        where = (statistics != 0).nonzero()[0]
        return Datum(where, statistics[where], sketch)

    def log_marginal(self, statistics: Float1) -> float:
        return log_marginal(self.layout, self.evidence_root, statistics)

    def log_predictive(self, statistics: Float2, rows: Int1, datum: Datum) -> Float1:
        return log_predictive(self.layout, self.evidence_root, statistics, rows, datum.where, datum.amount)

    def transition(self, statistics: Float1, mass: float) -> tuple[Float1, float]:
        """A route drifts by use and not by the clock: old paths fade only as new ones come in."""
        if mass <= MAX_INHERITED:
            return statistics, mass
        return statistics * (MAX_INHERITED / mass), MAX_INHERITED

    def nested(self, one: Float1, other: Float1) -> bool:
        """Whether one route is just a stretch of the other, as the pieces of broken tracks are."""
        part, whole = sorted((one, other), key=mean_length)
        if mean_length(part) > NESTED_LENGTH * mean_length(whole):
            return False
        return log_loss(self.layout, self.evidence_root, part, whole) < NESTED_NATS

    def outside_share(self, statistics: Float1, datum: Datum, own: int) -> float:
        """The share of a path that runs where most of a route's others do not. `own` is 1 for a member."""
        where, (start, end) = datum.where, self.layout.starts[-2:]
        sampled = (start <= where) & (where < end) & ((where - start) % st.PER_CELL == st.N_EFF)
        others = statistics[where[sampled] - st.N_EFF + st.PASSED] - own
        return float(datum.amount[sampled] @ (2 * others <= statistics[st.PATHS] - own)) / st.GRID_N_EFF[-1]

    def field(self, statistics: Float1) -> Float2:
        """(vertices, 3): the posterior mean of the heading's two parts and of the log speed."""
        mean_log_speed = statistics[st.LOG_SPEED_SUM] / statistics[st.PATHS]
        field: Float2 = self.field_root @ solve(self.mesh, self.field_root, statistics, mean_log_speed).T
        field[:, -1] += mean_log_speed
        return field

    def cover(self, statistics: Float1) -> Float2:
        """(rows, columns) of the raster: how many paths passed each place."""
        return statistics[self.layout.starts[-1] :].reshape(self.raster.rows, self.raster.columns)
