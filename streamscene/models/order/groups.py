"""Marginals of the posterior over acyclic orders (6.18): enumerated in small groups, by MCMC in large ones.

Every two intersecting layers are a subset S_k. All that ties the subsets together is that no cycle may form,
so a pair that lies on no possible cycle stands alone.
"""

import math

import numpy as np

from streamscene.models.bridging.chain import walk
from streamscene.models.bridging.space import Space, allows, commit, root, solutions
from streamscene.models.bridging.tables import empty_bridges, empty_visits
from streamscene.models.jit import Bool1, Float1, Int1, Int2, kernel, subkernel
from streamscene.models.order.belief import Pairs, logistic

CERTAIN_LOG_ODDS = 6.5
"""Log odds past which a pair's other way round is not counted as a way to close a cycle."""
MAX_LAYERS = 12
"""In a group. A larger one is cut, at its surer pairs first."""
MAX_ENUMERATED_PAIRS = 9
MOVES_PER_PAIR = 12
MAX_MOVES = 800
"""In a frame. Groups take turns, and one that waits goes by its pairs' own odds."""
PRUNING_ROUNDS = 6

_NO_VISITS, _NO_TRACE = empty_visits(0, 0), np.empty((0, 0), np.int64)


def marginals(pairs: Pairs, count: int, rng_state: Int1, sampling: bool = True) -> tuple[Float1, Bool1]:
    """That each pair's first layer is in front, and which of these are sampled and not exact.

    This advances `pairs.state` and `rng_state`. Without `sampling`, no chain runs.
    """
    probability, sampled, local, members, large = _solve_small(pairs, count)
    moves, first = 0, int(rng_state[0])
    for turn in range(len(large) if sampling else 0):
        start, end = large[(first + turn) % len(large)]
        group = members[start:end]
        group_moves = MOVES_PER_PAIR * len(group)
        moves += group_moves
        if moves > MAX_MOVES:
            break
        space, state = _warm_start(pairs, local, group)
        found = walk(space, state, group_moves, 1.0, rng_state, empty_bridges(256), _NO_VISITS, _NO_TRACE)
        probability[group], pairs.state[group] = found[:, 0], state
    return probability, sampled


@kernel
def _solve_small(pairs: Pairs, count: int) -> tuple[Float1, Bool1, Int1, Int1, Int2]:
    """Also returns each layer's number in its group, the pairs by group, and the large groups' spans."""
    layers, size = pairs.layers, len(pairs.layers)
    probability, sampled = np.zeros(size), np.zeros(size, np.bool_)
    for pair in range(size):
        probability[pair] = logistic(pairs.log_odds[pair])
    parent = _union_find(pairs, _cycle_candidates(pairs, count))
    local, sizes, ends = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    for layer in range(count):
        local[layer] = sizes[parent[layer]]
        sizes[parent[layer]] += 1
    for pair in range(size):
        ends[parent[layers[pair, 0]] + 1] += parent[layers[pair, 0]] == parent[layers[pair, 1]]
    for group in range(count):
        ends[group + 1] += ends[group]
    members = np.zeros(size, np.int64)
    for pair in range(size):
        group = parent[layers[pair, 0]]
        if group == parent[layers[pair, 1]]:
            members[ends[group]] = pair
            ends[group] += 1
    large, waiting, start = np.empty((count, 2), np.int64), 0, 0
    for group in range(count):
        end = ends[group]
        if end - start > MAX_ENUMERATED_PAIRS:
            large[waiting, 0], large[waiting, 1], waiting = start, end, waiting + 1
            for member in range(start, end):
                sampled[members[member]] = True
        elif end - start >= sizes[group] > 0:
            _enumerate(pairs, local, members[start:end], probability)
        start = end
    return probability, sampled, local, members, large[:waiting]


@subkernel
def _cycle_candidates(pairs: Pairs, count: int) -> Bool1:
    """The layers that may lie on a cycle. Any other has one neighbour, or is surely over or under all."""
    kept = np.zeros(count, np.bool_)
    ways = np.empty((count, 3), np.int64)
    for turn in range(PRUNING_ROUNDS):
        for layer in range(count):
            ways[layer, 0] = ways[layer, 1] = ways[layer, 2] = 0
        for pair in range(len(pairs.layers)):
            if turn == 0 or (kept[pairs.layers[pair, 0]] and kept[pairs.layers[pair, 1]]):
                for side in range(2):
                    layer = pairs.layers[pair, side]
                    ways[layer, side] += pairs.log_odds[pair] > -CERTAIN_LOG_ODDS
                    ways[layer, 1 - side] += pairs.log_odds[pair] < CERTAIN_LOG_ODDS
                    ways[layer, 2] += 1
        for layer in range(count):
            kept[layer] = ways[layer, 0] > 0 and ways[layer, 1] > 0 and ways[layer, 2] > 1
    return kept


@subkernel
def _union_find(pairs: Pairs, candidates: Bool1) -> Int1:
    """Each layer's group, as its root. The least certain pairs are joined first."""
    parent, sizes = np.zeros(len(candidates), np.int64), np.zeros(len(candidates), np.int64)
    for layer in range(len(parent)):
        parent[layer], sizes[layer] = layer, 1
    for limit in (1.5, 4.0, np.inf):
        for pair in range(len(pairs.layers)):
            a, b = pairs.layers[pair, 0], pairs.layers[pair, 1]
            if candidates[a] and candidates[b] and abs(pairs.log_odds[pair]) < limit:
                a, b = _find(parent, a), _find(parent, b)
                if a != b and sizes[a] + sizes[b] <= MAX_LAYERS:
                    parent[b] = a
                    sizes[a] += sizes[b]
    for layer in range(len(parent)):
        parent[layer] = _find(parent, layer)
    return parent


@subkernel
def _find(parent: Int1, layer: int) -> int:
    while parent[layer] != layer:
        layer = parent[layer]
    return layer


@subkernel
def _space(pairs: Pairs, local: Int1, group: Int1) -> Space:
    size = len(group)
    logs = np.zeros((size, 2))
    weights, maxima, subsets = np.zeros((size, 2)), np.empty((size, 2), np.int64), np.zeros(size, np.int64)
    for k in range(size):
        for side in range(2):
            weights[k, side] = logistic((1 - 2 * side) * pairs.log_odds[group[k]])
            logs[k, side] = math.log(weights[k, side])
            maxima[k, side] = local[pairs.layers[group[k], side]]
            subsets[k] |= 1 << maxima[k, side]
    none = np.empty((0, 4), np.int64)
    return Space(logs, weights, np.zeros(2 * size + 1, np.int64), none, subsets, maxima, none)


@subkernel
def _enumerate(pairs: Pairs, local: Int1, group: Int1, probability: Float1) -> None:
    space = _space(pairs, local, group)
    states = np.empty((1 << len(group), len(group)), np.int64)
    first, total = np.zeros(len(group)), 0.0
    for state in range(solutions(space, states, 16 * len(states))):
        weight = 1.0
        for k in range(len(group)):
            weight *= space.weights[k, states[state, k]]
        total += weight
        for k in range(len(group)):
            first[k] += weight * (1 - states[state, k])
    for k in range(len(group)):
        probability[group[k]] = first[k] / total


@kernel
def _warm_start(pairs: Pairs, local: Int1, group: Int1) -> tuple[Space, Int1]:
    """A group's space, and the nearest valid state to the last frame's."""
    space, partial = _space(pairs, local, group), root(len(group))
    for k in range(len(group)):
        value = pairs.state[group[k]]
        commit(space, partial, k, value if allows(space, partial, k, value) else 1 - value)
    return space, partial.values
