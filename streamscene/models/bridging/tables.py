"""Hash tables of the bridges and states visited, by Zobrist hash (6.3.5), and the random generator."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Float1, Int1, Int2, inlined


class Bridges(NamedTuple):
    """A cache whose size is a power of two. A bridge that is evicted is optimistic again."""

    keys: Int1
    valid: Float1
    """An upper bound on mu(y) (6.66), over what it would be if all of y's descendants were valid."""


class Visits(NamedTuple):
    """The distinct target states, up to a capacity, which may be 0."""

    slots: Int1
    """(a power of two above the capacity,): a state's row plus 1, or 0."""
    size: Int1
    """(1,)"""
    keys: Int1
    """(capacity,)"""
    states: Int2
    """(capacity, K)"""
    counts: Int2
    """(capacity, 2): per half of the run, 0 if it was not met, else 1 plus the moves that ended there."""


def empty_bridges(capacity: int) -> Bridges:
    size = 1 << max(capacity - 1, 0).bit_length()
    return Bridges(np.zeros(size, np.int64), np.ones(size))


def empty_visits(capacity: int, variables: int) -> Visits:
    return Visits(
        np.zeros(2 << capacity.bit_length(), np.int64),
        np.zeros(1, np.int64),
        np.empty(capacity, np.int64),
        np.empty((capacity, variables), np.int64),
        np.empty((capacity, 2), np.int64),
    )


@inlined
def splitmix64(number: int) -> int:
    """SplitMix64 (Steele, Lea and Flood): a hash, and over successive numbers a random sequence."""
    z = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def uniform(rng_state: Int1) -> float:
    """The next random number in (0, 1)."""
    rng_state[0] += 1
    return ((splitmix64(~rng_state[0]) & (2**40 - 1)) + 0.5) / 2.0**40


@inlined
def valid_share(bridges: Bridges, key: int) -> float:
    slot = key & (len(bridges.keys) - 1)
    return bridges.valid[slot] if bridges.keys[slot] == key else 1.0


@inlined
def tighten(bridges: Bridges, key: int, share: float) -> None:
    if share < valid_share(bridges, key) - 1e-12 * share:
        slot = key & (len(bridges.keys) - 1)
        bridges.keys[slot], bridges.valid[slot] = key, share


@inlined
def visit(visits: Visits, key: int, values: Int1, half: int) -> int:
    """The state's row, or -1 if it is new and there is no room."""
    last = len(visits.slots) - 1
    slot = key & last
    while visits.slots[slot] and visits.keys[visits.slots[slot] - 1] != key:
        slot = (slot + 1) & last
    row: int = visits.slots[slot] - 1
    if row < 0:
        row = visits.size[0]
        if row == len(visits.keys):
            return -1
        visits.size[0] = visits.slots[slot] = row + 1
        visits.keys[row] = key
        visits.counts[row, 0] = visits.counts[row, 1] = 0
        for k in range(len(values)):
            visits.states[row, k] = values[k]
    visits.counts[row, half] = max(visits.counts[row, half], 1)
    return row
