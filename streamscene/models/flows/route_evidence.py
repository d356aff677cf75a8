"""What a route's sums say: its field, and how well it explains a path or another route."""

import math

import numpy as np

from streamscene.models.flows.cholesky import eliminate, substitute
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.route_sums import (
    ACROSS,
    BELOW,
    EAST,
    GRID_CELL,
    HEADING_SAMPLES,
    LOOKS,
    PACE,
    PASSED,
    PATHS,
    PER_CELL,
    PER_VERTEX,
    RIGHT,
    SELF,
    SOUTH,
    SQUARES,
    TOTALS,
    Layout,
)
from streamscene.models.jit import Float1, Float2, Int1, kernel, subkernel

PRIOR_PATHS = 0.2
PRIOR_PASSED = (PRIOR_PATHS * 0.03, PRIOR_PATHS * 0.07, PRIOR_PATHS * 0.1)
"""How many of those pass a cell: about the share of each grid that one path covers."""
HEADING_LOOKS = 4.0
SHORTLIST_NATS = 6.0


@subkernel
def _normal_equations(mesh: Mesh, root: Float2, statistics: Float1, pace: float) -> Float2:
    """(4.40) in the prior's coordinates: I + Rᵀ EᵀE R, above Rᵀ Eᵀy for each output. `pace` is taken off."""
    rank, stride = root.shape[1], mesh.columns + 1
    system, row = np.zeros((rank + 3, rank)), np.zeros(rank)
    for k in range(rank):
        system[k, k] = 1.0
    for vertex in range(len(root)):
        at = TOTALS + PER_VERTEX * vertex
        if statistics[at + SELF] < 1e-9:
            continue
        total = statistics[at + SELF]
        for k in range(rank):
            row[k] = total * root[vertex, k]
        for slot, offset in ((RIGHT, 1), (BELOW, stride), (ACROSS, stride + 1)):
            for other in (vertex - offset, vertex + offset):
                if 0 <= other < len(root):
                    shared = statistics[TOTALS + PER_VERTEX * min(vertex, other) + slot]
                    total += shared
                    for k in range(rank):
                        row[k] += shared * root[other, k]
        for j in range(rank):
            factor = root[vertex, j]
            for k in range(j + 1):
                system[j, k] += factor * row[k]
            system[rank, j] += factor * statistics[at + EAST]
            system[rank + 1, j] += factor * statistics[at + SOUTH]
            system[rank + 2, j] += factor * (statistics[at + PACE] - pace * total)
    return system


@kernel
def solve(mesh: Mesh, root: Float2, statistics: Float1, pace: float) -> Float2:
    system = _normal_equations(mesh, root, statistics, pace)
    eliminate(system)
    substitute(system)
    return system[root.shape[1] :]


@subkernel
def _heading_evidence(mesh: Mesh, root: Float2, statistics: Float1) -> float:
    """The log marginal likelihood of the headings, tempered, and but for a constant per path."""
    system, rank = _normal_equations(mesh, root, statistics, 0.0), root.shape[1]
    evidence = -eliminate(system) - statistics[SQUARES] / 2
    for k in range(rank):
        evidence += (system[rank, k] ** 2 + system[rank + 1, k] ** 2) / 2
    return float(evidence) * HEADING_LOOKS / HEADING_SAMPLES


@subkernel
def _mean_log_rise(start: float, count: float) -> float:
    """The mean of log(start), log(start + 1), ... over `count` terms."""
    count = max(count, 1.0)
    return (math.lgamma(start + count) - math.lgamma(start)) / count


@kernel
def log_marginal(layout: Layout, root: Float2, statistics: Float1) -> float:
    """Each look asks what share of the route's earlier paths passed its cell, averaged over their orders.

    Cells that a path missed are not held against it, so a fragment is as good as a whole path.
    """
    evidence = _heading_evidence(layout.mesh, root, statistics)
    everyone = _mean_log_rise(PRIOR_PATHS, statistics[PATHS])
    for grid in range(len(GRID_CELL)):
        prior = PRIOR_PASSED[grid]
        for at in range(layout.starts[grid], layout.starts[grid + 1], PER_CELL):
            if statistics[at + LOOKS] > 1e-9:
                evidence += statistics[at + LOOKS] * (
                    _mean_log_rise(prior, statistics[at + PASSED]) - everyone
                )
    return evidence


@subkernel
def _domain_fit(layout: Layout, statistics: Float1, where: Int1, amount: Float1) -> float:
    fit, grid, scale = 0.0, 0, 1 / (statistics[PATHS] + PRIOR_PATHS)
    for i in range(len(where)):
        at = where[i]
        if (
            layout.starts[0] <= at < layout.starts[-1]
            and (at - layout.starts[0]) % PER_CELL == LOOKS
            and amount[i]
        ):
            while at >= layout.starts[grid + 1]:
                grid += 1
            passed = statistics[at - LOOKS + PASSED] + PRIOR_PASSED[grid]
            fit += amount[i] * math.log(passed * scale)
    return fit


@kernel
def log_predictive(
    layout: Layout, root: Float2, statistics: Float2, rows: Int1, where: Int1, amount: Float1
) -> Float1:
    """The headings can only lower a fit, so routes that the domain alone rules out are given -inf."""
    bounds, fits = np.zeros(len(rows)), np.full(len(rows), -np.inf)
    for k in range(len(rows)):
        bounds[k] = _domain_fit(layout, statistics[rows[k]], where, amount)
    joined, best = np.zeros(layout.starts[0]), -np.inf
    for _ in range(len(rows)):
        k = 0
        for other in range(len(rows)):
            k = other if bounds[other] > bounds[k] else k
        if bounds[k] < best - SHORTLIST_NATS:
            break
        own = statistics[rows[k]]
        for at in range(len(joined)):
            joined[at] = own[at]
        for i in range(len(where)):
            if where[i] < len(joined):
                joined[where[i]] += amount[i]
        heading = _heading_evidence(layout.mesh, root, joined) - _heading_evidence(layout.mesh, root, own)
        fits[k], bounds[k] = bounds[k] + heading, -np.inf
        best = max(best, fits[k])
    return fits


@kernel
def misfit(layout: Layout, root: Float2, part: Float1, whole: Float1) -> float:
    """The nats that each path of one route loses by being explained as another."""
    where, joined = np.zeros(len(part), np.int64), np.zeros(layout.starts[0])
    for at in range(len(part)):
        where[at] = at
    for at in range(len(joined)):
        joined[at] = part[at] + whole[at]
    domain = _domain_fit(layout, part, where, part) - _domain_fit(layout, whole, where, part)
    apart = _heading_evidence(layout.mesh, root, part) + _heading_evidence(layout.mesh, root, whole)
    heading = apart - _heading_evidence(layout.mesh, root, joined)
    return float(domain / part[PATHS] + max(heading, 0.0) / min(part[PATHS], whole[PATHS]))
