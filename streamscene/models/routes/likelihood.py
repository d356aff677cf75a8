"""Gaussian process regression of a route's field, and its marginal and predictive likelihoods."""

import math

import numpy as np

from streamscene.models.flows.mesh import Mesh
from streamscene.models.jit import Float1, Float2, Int1, kernel, subkernel
from streamscene.models.routes import statistics as st
from streamscene.models.routes.cholesky import eliminate, substitute
from streamscene.models.routes.statistics import Layout

PRIOR_PATHS = 0.2
PRIOR_PASSED = (PRIOR_PATHS * 0.03, PRIOR_PATHS * 0.07, PRIOR_PATHS * 0.1)
"""How many of those pass a cell: about the share of each grid that one path covers."""
HEADING_N_EFF = 4.0
GATE_NATS = 6.0


@subkernel
def _normal_equations(mesh: Mesh, root: Float2, sums: Float1, log_speed: float) -> Float2:
    """(4.40) in the prior's coordinates: I + Rᵀ EᵀE R, above Rᵀ Eᵀy for each output, less `log_speed`."""
    rank, stride = root.shape[1], mesh.columns + 1
    system, row = np.zeros((rank + 3, rank)), np.zeros(rank)
    for k in range(rank):
        system[k, k] = 1.0
    for vertex in range(len(root)):
        at = st.TOTALS + st.PER_VERTEX * vertex
        if sums[at + st.DIAGONAL] < 1e-9:
            continue
        total = sums[at + st.DIAGONAL]
        for k in range(rank):
            row[k] = total * root[vertex, k]
        for slot, offset in ((st.RIGHT, 1), (st.BELOW, stride), (st.ACROSS, stride + 1)):
            for other in (vertex - offset, vertex + offset):
                if 0 <= other < len(root):
                    shared = sums[st.TOTALS + st.PER_VERTEX * min(vertex, other) + slot]
                    total += shared
                    for k in range(rank):
                        row[k] += shared * root[other, k]
        for j in range(rank):
            factor = root[vertex, j]
            for k in range(j + 1):
                system[j, k] += factor * row[k]
            system[rank, j] += factor * sums[at + st.EAST]
            system[rank + 1, j] += factor * sums[at + st.SOUTH]
            system[rank + 2, j] += factor * (sums[at + st.LOG_SPEED] - log_speed * total)
    return system


@kernel
def solve(mesh: Mesh, root: Float2, sums: Float1, log_speed: float) -> Float2:
    system = _normal_equations(mesh, root, sums, log_speed)
    eliminate(system)
    substitute(system)
    return system[root.shape[1] :]


@subkernel
def _heading_evidence(mesh: Mesh, root: Float2, sums: Float1) -> float:
    """The log marginal likelihood of the headings, tempered, and but for a constant per path."""
    system, rank = _normal_equations(mesh, root, sums, 0.0), root.shape[1]
    evidence = -eliminate(system) - sums[st.PRECISION_SUM] / 2
    for k in range(rank):
        evidence += (system[rank, k] ** 2 + system[rank + 1, k] ** 2) / 2
    return float(evidence) * HEADING_N_EFF / st.HEADING_SAMPLES


@subkernel
def _mean_log_rising(start: float, count: float) -> float:
    """The mean of log(start), log(start + 1), ... over `count` terms."""
    count = max(count, 1.0)
    return (math.lgamma(start + count) - math.lgamma(start)) / count


@kernel
def log_marginal(layout: Layout, root: Float2, sums: Float1) -> float:
    """Per effective sample, the log share of the earlier paths that passed its cell, over all their orders.

    Cells that a path missed are not held against it, so a fragment is as good as a whole path.
    """
    evidence = _heading_evidence(layout.mesh, root, sums)
    all_paths = _mean_log_rising(PRIOR_PATHS, sums[st.PATHS])
    for grid in range(len(st.GRID_CELL)):
        prior = PRIOR_PASSED[grid]
        for at in range(layout.starts[grid], layout.starts[grid + 1], st.PER_CELL):
            if sums[at + st.N_EFF] > 1e-9:
                evidence += sums[at + st.N_EFF] * (_mean_log_rising(prior, sums[at + st.PASSED]) - all_paths)
    return evidence


@subkernel
def _occupancy_score(layout: Layout, sums: Float1, where: Int1, amount: Float1) -> float:
    fit, grid, scale = 0.0, 0, 1 / (sums[st.PATHS] + PRIOR_PATHS)
    for i in range(len(where)):
        at = where[i]
        in_grids = layout.starts[0] <= at < layout.starts[-1]
        if in_grids and (at - layout.starts[0]) % st.PER_CELL == st.N_EFF and amount[i]:
            while at >= layout.starts[grid + 1]:
                grid += 1
            passed = sums[at - st.N_EFF + st.PASSED] + PRIOR_PASSED[grid]
            fit += amount[i] * math.log(passed * scale)
    return fit


@kernel
def log_predictive(
    layout: Layout, root: Float2, sums: Float2, rows: Int1, where: Int1, amount: Float1
) -> Float1:
    """The headings can only lower a fit, so routes that the domain alone rules out are given -inf."""
    bounds, fits = np.zeros(len(rows)), np.full(len(rows), -np.inf)
    for k in range(len(rows)):
        bounds[k] = _occupancy_score(layout, sums[rows[k]], where, amount)
    joined, best = np.zeros(layout.starts[0]), -np.inf
    for _ in range(len(rows)):
        k = 0
        for other in range(len(rows)):
            k = other if bounds[other] > bounds[k] else k
        if bounds[k] < best - GATE_NATS:
            break
        own = sums[rows[k]]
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
def log_loss(layout: Layout, root: Float2, part: Float1, whole: Float1) -> float:
    """The nats that each path of one route loses by being explained as another."""
    where, joined = np.zeros(len(part), np.int64), np.zeros(layout.starts[0])
    for at in range(len(part)):
        where[at] = at
    for at in range(len(joined)):
        joined[at] = part[at] + whole[at]
    domain = _occupancy_score(layout, part, where, part) - _occupancy_score(layout, whole, where, part)
    apart = _heading_evidence(layout.mesh, root, part) + _heading_evidence(layout.mesh, root, whole)
    heading = apart - _heading_evidence(layout.mesh, root, joined)
    return float(domain / part[st.PATHS] + max(heading, 0.0) / min(part[st.PATHS], whole[st.PATHS]))
