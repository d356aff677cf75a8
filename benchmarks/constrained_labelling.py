"""Binary labels on a 5 x 5 grid under random constraints (thesis 6.4.1).

Usage: python -m benchmarks.constrained_labelling [--problems N]
"""

import argparse
from collections import Counter
from functools import partial
from time import process_time

import numba
import numpy as np

from streamscene.models.bridging import Chain, Distribution, Problem

SIDE = 5
NODES = SIDE * SIDE
EDGES = np.array(
    [(k, k + 1) for k in range(NODES) if (k + 1) % SIDE] + [(k, k + SIDE) for k in range(NODES - SIDE)]
)
# Equal, different, the four that rule out one combination, and none. Rows are the first label.
RULES = np.array([0b1001, 0b0110, 0b0111, 0b1011, 0b1101, 0b1110, 0b1111])[:, None] >> np.arange(4) & 1
RULE_ODDS = np.array([1.5, 1.5, 1, 1, 1, 1, 7])
VIOLATION_COSTS = (2.0, 3.0, 4.0)
ITERATIONS = 20_000
LAGS = (5, 50, 500)
CHECKED = (200, 2000, ITERATIONS)


def make_problem(rng: np.random.Generator) -> tuple[Problem, np.ndarray, np.ndarray]:
    """Also its log weights and each edge's table. The rules all admit one planted labelling."""
    logs, planted, problem = rng.normal(size=(NODES, 2)), rng.integers(0, 2, NODES), Problem()
    for row in logs:
        problem.variable(row)
    tables = []
    for i, j in EDGES.tolist():
        odds = RULE_ODDS * RULES[:, 2 * planted[i] + planted[j]]
        tables.append(RULES[rng.choice(len(RULES), p=odds / odds.sum())].reshape(2, 2))
        problem.require((i, j), lambda a, b: tables[-1][a, b])
    return problem, logs, np.array(tables)


@numba.njit
def violations(tables, state, edges):
    count = 0
    for edge in edges:
        if edge >= 0:
            count += 1 - tables[edge, state[EDGES[edge, 0]], state[EDGES[edge, 1]]]
    return count


@numba.njit
def gibbs(logs, tables, incident, start, cost, jumps, rng):
    """The last valid state after each sweep. With `jumps`, a sweep ends with a draw from the product."""
    state, jump, every = start.copy(), start.copy(), np.arange(len(EDGES))
    trace = np.empty((ITERATIONS, NODES), np.int64)
    for sweep in range(ITERATIONS):
        for k in range(NODES):
            log_odds = logs[k, 1] - logs[k, 0]
            for value in range(2):
                state[k] = value
                log_odds += cost * (1 - 2 * value) * violations(tables, state, incident[k])
            state[k] = rng.random() * (1 + np.exp(-log_odds)) < 1
        if jumps:
            for k in range(NODES):
                jump[k] = rng.random() * (1 + np.exp(logs[k, 0] - logs[k, 1])) < 1
            if violations(tables, jump, every) == 0:
                state, jump = jump, state
        last = state if violations(tables, state, every) == 0 else trace[sweep - 1] if sweep else start
        for k in range(NODES):
            trace[sweep, k] = last[k]
    return trace


def bridging(problem: Problem, start: np.ndarray) -> np.ndarray:
    return Chain(problem, start).sample(ITERATIONS)


def figures(trace: np.ndarray, logs: np.ndarray, exact: Distribution) -> list[float]:
    energy = -logs[np.arange(NODES), trace].sum(axis=1)
    # About the true mean, or a chain that is stuck would look well mixed.
    energies = -logs[np.arange(NODES), exact.states].sum(axis=1)
    energy -= energies @ exact.probability
    memory = [energy[lag:] @ energy[:-lag] / (energy[:-lag] @ energy[:-lag]) for lag in LAGS]
    errors = [abs(trace[:count].mean(axis=0) - exact.marginals[:, 1]).max() for count in CHECKED]
    counts = Counter((trace @ (1 << np.arange(NODES))).tolist())
    found = np.array([counts[code] for code in (exact.states @ (1 << np.arange(NODES))).tolist()])
    return [
        *memory,
        *errors,
        found @ exact.probability / np.linalg.norm(found) / np.linalg.norm(exact.probability),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=20)
    rng, rows, sizes = np.random.default_rng(0), {}, []
    incident = np.full((NODES, 4), -1)
    for k in range(NODES):
        edges = np.flatnonzero((k == EDGES).any(axis=1))
        incident[k, : len(edges)] = edges
    for _ in range(parser.parse_args().problems):
        problem, logs, tables = make_problem(rng)
        exact = problem.exact(1_000_000)
        start = rng.choice(exact.states)
        baseline = partial(gibbs, logs, tables, incident, start)
        methods = {
            "GS-Jump": partial(baseline, 1e3, True, rng),
            **{f"Relaxed-GS, c = {cost:g}": partial(baseline, cost, False, rng) for cost in VIOLATION_COSTS},
            "HBMC": partial(bridging, problem, start),
        }
        for name, method in methods.items():
            started, trace = process_time(), method()
            spent_us = 1e6 * (process_time() - started) / ITERATIONS
            rows.setdefault(name, []).append([*figures(trace, logs, exact), spent_us])
        sizes.append(len(exact.states))
    print(f"Medians over problems of {min(sizes)} to {max(sizes)} states. An iteration is {NODES} moves.")
    print(f"Columns: the energy's autocorrelation at lags {LAGS}; the worst marginal's error after {CHECKED}")
    print("iterations; the correlation with the exact distribution; microseconds an iteration.")
    for name, row in rows.items():
        print(f"{name:20}" + "".join(f"{each:9.3f}" for each in np.median(row, axis=0)))


if __name__ == "__main__":
    main()
