"""MCMC by the hierarchical bridging chain, with dynamic construction (6.3.4, 6.3.5).

A move climbs from the target state to a bridge by withdrawing values one by one, and descends by drawing
each anew in proportion to mu of the child (6.63): a step of the collapsed chain of Lemma 6.4. A bridge's mu
is optimistic until its descendants have been met. The move is accepted by the Metropolis-Hastings ratio of
the two paths, which is 1 once mu is exact and makes up for the optimism until then.
"""

import math
from typing import NamedTuple

import numpy as np

from streamscene.models.bridging.space import FREE, TINY, Partial, Space, allows, commit, root, withdraw
from streamscene.models.bridging.tables import (
    Bridges,
    Visits,
    splitmix64,
    tighten,
    uniform,
    valid_share,
    visit,
)
from streamscene.models.jit import Bool1, Float1, Float2, Int1, Int2, inlined, kernel, subkernel

NEIGHBOUR_TRIES = 8
NEAR_MISS = 0.1
"""A swap that is refused by less than this factor is still looked at, since its weight is worth knowing."""


class Path(NamedTuple):
    """Between a bridge and a target state, with a row for each step down."""

    values: Int1
    keys: Int1
    """Of the bridge that the step leaves."""
    siblings: Float1
    """The sum of w * valid share over the children that it does not take."""


class Move(NamedTuple):
    """A proposal's work space. Each array has room for all variables, or all values."""

    block: Int1
    """The variables that it changes, in the order in which it assigns them."""
    chosen: Bool1
    forward: Float1
    old: Path
    new: Path


@kernel
def walk(
    space: Space,
    state: Int1,
    moves: int,
    climb: float,
    rng_state: Int1,
    bridges: Bridges,
    visits: Visits,
    trace: Int2,
) -> Float2:
    """Move the valid `state` on, and fill `trace` with evenly spaced samples.

    A variable that chooses a maximum climbs with probability `climb` (b_0), and otherwise tries a swap. Any
    other always climbs: its local move, a Gibbs update, is the climb to the first level.

    Returns the marginals (K, V), as the mean forward probabilities of the first-level bridges.
    """
    variables, width = space.weights.shape
    partial = root(variables)
    for k in range(variables):
        commit(space, partial, k, state[k])
    block, chosen = np.zeros(variables, np.int64), np.zeros(variables, np.bool_)
    move = Move(block, chosen, np.zeros(width), _path(variables), _path(variables))
    marginals = np.zeros((variables, width))
    _run(space, partial, move, moves, climb, rng_state, bridges, visits, trace, marginals)
    for k in range(variables):
        state[k] = partial.values[k]
        marginals[k, state[k]] += 1e-9  # for a variable that no climb began with
        total = 0.0
        for value in range(width):
            total += marginals[k, value]
        for value in range(width):
            marginals[k, value] /= total
    return marginals


@subkernel
def _path(variables: int) -> Path:
    return Path(np.zeros(variables, np.int64), np.zeros(variables, np.int64), np.zeros(variables))


@inlined
def _run(
    space: Space,
    partial: Partial,
    move: Move,
    moves: int,
    climb: float,
    rng_state: Int1,
    bridges: Bridges,
    visits: Visits,
    trace: Int2,
    marginals: Float2,
) -> None:
    variables = len(partial.values)
    thinning = moves // len(trace) if len(trace) else 0
    k, swap, row, sampled = 0, 0, -1, 0
    for count in range(moves):
        half, key = int(2 * count >= moves), partial.key[0]
        if space.subsets[k] and len(space.swaps) and uniform(rng_state) >= climb:
            size, log_odds = _swapped(space, partial.values, swap, move.block, move.new.values)
            swap = space.swaps[swap, 3] if space.swaps[swap, 3] < len(space.swaps) else 0
            odds = _odds(log_odds, rng_state)
            if not (size and odds > NEAR_MISS and _change(space, partial, move, size)):
                size = 0
        else:
            size, odds = _propose_bridged(space, partial, move, k, rng_state, bridges, marginals)
        if size:
            visit(visits, partial.key[0], partial.values, half)
            if odds < 1:
                _restore(space, partial, move, size)
        if partial.key[0] != key or count == 0 or count == (moves + 1) // 2:
            row = visit(visits, partial.key[0], partial.values, half)
        if row >= 0:
            visits.counts[row, half] += 1
        if sampled < len(trace) and count + 1 == (sampled + 1) * thinning:
            for each in range(variables):
                trace[sampled, each] = partial.values[each]
            sampled += 1
        k = k + 1 if k + 1 < variables else 0


@inlined
def _propose_bridged(
    space: Space,
    partial: Partial,
    move: Move,
    first: int,
    rng_state: Int1,
    bridges: Bridges,
    marginals: Float2,
) -> tuple[int, float]:
    """Climb and descend. Returns the size of the block (0 if the state is back as it was) and `_odds`."""
    block, chosen, forward, old, new = move
    level = _choose_block(space, first, rng_state, block, chosen)
    log_odds = 0.0
    for step in range(level - 1, -1, -1):
        k = block[step]
        value = old.values[step] = partial.values[k]
        withdraw(space, partial, k)
        old.keys[step] = partial.key[0]
        total = _forward(space, partial, bridges, k, forward)
        old.siblings[step] = _sum_without(forward, value)
        log_odds -= space.logs[k, value] + math.log(total / forward[value])
        if step == level - 1:
            for value in range(len(forward)):
                marginals[k, value] += forward[value] / total
    depth = 0
    while depth < level:
        k, new.keys[depth] = block[depth], partial.key[0]
        total = _forward(space, partial, bridges, k, forward)
        if total == 0:
            tighten(bridges, partial.key[0], total)
            break
        value = new.values[depth] = _draw(forward, total * uniform(rng_state))
        new.siblings[depth] = _sum_without(forward, value)
        log_odds += space.logs[k, value] + math.log(total / forward[value])
        commit(space, partial, k, value)
        depth += 1
    if level > 1:
        _propagate(space, bridges, block, old, level, 1.0)
        _propagate(space, bridges, block, new, depth, 1.0 if depth == level else 0.0)
    if depth < level:
        _restore(space, partial, move, level)
        return 0, 0.0
    return level, _odds(log_odds, rng_state)


@inlined
def _swapped(space: Space, values: Int1, start: int, block: Int1, changed: Int1) -> tuple[int, float]:
    """The local move P_X on orders: two elements change places wherever one of them is on top.

    Fills in the block and its new values, and returns its size and the log ratio of the weights.
    """
    logs, swaps, size, log_odds = space.logs, space.swaps, 0, 0.0
    for row in range(start, swaps[start, 3]):
        k, one, other = swaps[row, 0], swaps[row, 1], swaps[row, 2]
        if values[k] == one or values[k] == other:
            block[size], changed[size] = k, one + other - values[k]
            log_odds += logs[k, changed[size]] - logs[k, values[k]]
            size += 1
    return size, log_odds


@inlined
def _change(space: Space, partial: Partial, move: Move, size: int) -> bool:
    """Give the block its new values, unless that breaks a constraint."""
    for step in range(size):
        move.old.values[step] = partial.values[move.block[step]]
        withdraw(space, partial, move.block[step])
    for step in range(size):
        if not allows(space, partial, move.block[step], move.new.values[step]):
            _restore(space, partial, move, size)
            return False
        commit(space, partial, move.block[step], move.new.values[step])
    return True


@inlined
def _odds(log_ratio: float, rng_state: Int1) -> float:
    """The acceptance ratio over a uniform number: a move is accepted if this reaches 1."""
    return math.exp(min(log_ratio, 0.0)) / uniform(rng_state) if log_ratio > -30 else 0.0


@inlined
def _restore(space: Space, partial: Partial, move: Move, size: int) -> None:
    for step in range(size):
        if partial.values[move.block[step]] != FREE:
            withdraw(space, partial, move.block[step])
    for step in range(size):
        commit(space, partial, move.block[step], move.old.values[step])


@inlined
def _choose_block(space: Space, first: int, rng_state: Int1, block: Int1, chosen: Bool1) -> int:
    """The variables to withdraw, grown along the constraints. Their values play no part in the choice.

    Level l or higher has probability 1 / l: the mean cost grows only as log K, yet the root is in reach.
    """
    variables, width = space.weights.shape
    level = int(min(1 / uniform(rng_state), variables))
    block[0], size = first, 1
    if level == 1:
        return size
    chosen[first] = True
    k = int(uniform(rng_state) * variables)
    if space.subsets[first]:
        # Two elements change places only if all subsets that hold both are withdrawn.
        one = _any_element(space.subsets[first], rng_state)
        two = one | _any_element(space.subsets[first] & ~one, rng_state)
        for turn in range(2 * variables):
            k = k + 1 if k + 1 < variables else 0
            wanted = two if turn < variables else one
            if space.subsets[k] & wanted == wanted and not chosen[k]:
                block[size], chosen[k], size = k, True, size + 1
                if size == level:
                    break
    while size < level:
        for _ in range(NEIGHBOUR_TRIES):
            member = block[size - 1 - int(uniform(rng_state) ** 2 * size)]
            start, end = space.starts[member * width], space.starts[(member + 1) * width]
            if start < end:
                k = space.clashes[start + int(uniform(rng_state) * (end - start)), 0]
            if start == end or not chosen[k]:
                break
        while chosen[k]:
            k = k + 1 if k + 1 < variables else 0
        block[size], chosen[k], size = k, True, size + 1
    for step in range(level):
        chosen[block[step]] = False
    return level


@inlined
def _any_element(elements: int, rng_state: Int1) -> int:
    """One of a set's bits, at random."""
    count, rest = 0, elements
    while rest:
        count, rest = count + 1, rest & (rest - 1)
    for _ in range(int(uniform(rng_state) * count)):
        elements &= elements - 1
    return elements & -elements


@inlined
def _forward(space: Space, partial: Partial, bridges: Bridges, k: int, forward: Float1) -> float:
    """Fill in mu of the children that assign variable k, up to a common factor, and return their sum."""
    total = 0.0
    for value in range(len(forward)):
        forward[value] = 0.0
        if allows(space, partial, k, value):
            child = partial.key[0] ^ splitmix64(k * len(forward) + value)
            forward[value] = space.weights[k, value] * valid_share(bridges, child)
            total += forward[value]
    return total


@inlined
def _propagate(space: Space, bridges: Bridges, block: Int1, path: Path, depth: int, share: float) -> None:
    """Carry the valid share at a path's lower end up to its bridges, by (6.63)."""
    for step in range(depth - 1, -1, -1):
        share = path.siblings[step] + space.weights[block[step], path.values[step]] * share
        share = max(share, TINY) if share else 0.0
        tighten(bridges, path.keys[step], share)


@inlined
def _sum_without(terms: Float1, left_out: int) -> float:
    total = 0.0
    for index in range(len(terms)):
        if index != left_out:
            total += terms[index]
    return total


@inlined
def _draw(weights: Float1, mark: float) -> int:
    """The index at which the running sum passes `mark`, and never one of weight 0."""
    drawn = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            drawn, mark = index, mark - weights[index]
            if mark < 0:
                break
    return drawn
