"""A constrained product space (6.18), and the three operations on a partial assignment (6.2.3)."""

from typing import NamedTuple

import numpy as np

from streamscene.models.bridging.tables import splitmix64
from streamscene.models.jit import Float2, Int1, Int2, inlined, kernel, subkernel
from streamscene.models.numba_internals import trailing_zeros

MAX_ELEMENTS = 63
"""In one partial order: a set of them is the bits of an integer."""
FREE = -1
TINY = 1e-100
"""What is possible never counts as less than this, so that no product of two rounds to 0."""


class Space(NamedTuple):
    """K variables of at most V values each. The literal k * V + v stands for x_k = v."""

    logs: Float2
    """(K, V): log w_k, where w_k sums to 1 over each variable's values."""
    weights: Float2
    """(K, V): w_k, but at least `TINY`, for proposals. A value of weight 0 is never taken."""
    starts: Int1
    """(K * V + 1,): where each literal's rows of `clashes` begin."""
    clashes: Int2
    """(rows, 3): a variable, a value, and the row after this clash's last. A literal is ruled out when
    all rows of one of its clashes hold."""
    subsets: Int1
    """(K,): the elements S_k of which the variable chooses the maximum, or 0 for a plain variable."""
    maxima: Int2
    """(K, V): the element that each value chooses."""
    swaps: Int2
    """(rows, 4), grouped by pair of elements: a variable whose subset holds both, their two values, and
    the row after the group's last. With none, the chain moves by its bridges alone."""


class Partial(NamedTuple):
    """A partial assignment, which is a bridge, and its graph of essential pairs (6.16)."""

    values: Int1
    """(K,): `FREE` where withdrawn."""
    tops: Int1
    """(K,): the chosen maximum, or `FREE`."""
    beneath: Int1
    """(MAX_ELEMENTS,): the elements directly beneath each."""
    key: Int1
    """(1,): a hash of the values."""


@subkernel
def root(variables: int) -> Partial:
    values, tops = np.full(variables, FREE), np.full(variables, FREE)
    return Partial(values, tops, np.zeros(MAX_ELEMENTS, np.int64), np.zeros(1, np.int64))


@inlined
def allows(space: Space, partial: Partial, k: int, value: int) -> bool:
    """Whether the free variable k can take this value beside the assigned ones (Algorithm 5)."""
    if space.weights[k, value] == 0:
        return False
    literal = k * space.weights.shape[1] + value
    row = space.starts[literal]
    while row < space.starts[literal + 1]:
        if partial.values[space.clashes[row, 0]] != space.clashes[row, 1]:
            row = space.clashes[row, 2]
        elif row + 1 == space.clashes[row, 2]:
            return False
        else:
            row += 1
    top = 1 << space.maxima[k, value]
    reached = pending = space.subsets[k] & ~top
    while pending:
        found = partial.beneath[trailing_zeros(pending)] & ~reached
        if found & top:
            return False
        reached |= found
        pending = (pending & (pending - 1)) | found
    return True


@inlined
def commit(space: Space, partial: Partial, k: int, value: int) -> None:
    """Algorithm 6."""
    partial.values[k] = value
    partial.key[0] ^= splitmix64(k * space.weights.shape[1] + value)
    if space.subsets[k]:
        top = partial.tops[k] = space.maxima[k, value]
        partial.beneath[top] |= space.subsets[k] & ~(1 << top)


@inlined
def withdraw(space: Space, partial: Partial, k: int) -> None:
    """Algorithm 4."""
    top = partial.tops[k]
    partial.key[0] ^= splitmix64(k * space.weights.shape[1] + partial.values[k])
    partial.values[k] = partial.tops[k] = FREE
    if top != FREE:
        still = 0
        for other in range(len(partial.tops)):
            still |= space.subsets[other] & -np.int64(partial.tops[other] == top)
        partial.beneath[top] = still & ~(1 << top)


@kernel
def solutions(space: Space, found: Int2, max_steps: int) -> int:
    """Fill `found` with valid assignments, depth first. Returns how many, or -1 if the steps ran out."""
    variables, width = space.weights.shape
    partial = root(variables)
    k = value = count = 0
    for _ in range(max_steps):
        if k == variables:
            for each in range(variables):
                found[count, each] = partial.values[each]
            count += 1
        if k == variables or value == width:
            if k == 0 or count == len(found):
                return count
            k -= 1
            value = partial.values[k] + 1
            withdraw(space, partial, k)
        elif allows(space, partial, k, value):
            commit(space, partial, k, value)
            k, value = k + 1, 0
        else:
            value += 1
    return -1
