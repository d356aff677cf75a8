"""The sampler's interface: a constrained problem, its exact enumeration, and its Markov chain."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from streamscene.models.bridging.chain import walk
from streamscene.models.bridging.greedy import greedy
from streamscene.models.bridging.space import MAX_ELEMENTS, TINY, Space, solutions
from streamscene.models.bridging.tables import Visits, empty_bridges, empty_visits
from streamscene.models.jit import Float1, Float2, Int1, Int2

MAX_COMBINATIONS = 1 << 20
MAX_SEARCH_STEPS = 1 << 28
MAX_TABLE_CELLS = 1 << 24


@dataclass(frozen=True)
class Distribution:
    """Distinct valid assignments with their probabilities."""

    states: Int2
    """(n, K)"""
    probability: Float1
    """(n,), summing to 1."""
    width: int
    """The most values that a variable has."""

    @property
    def mode(self) -> Int1:
        return np.array(self.states[self.probability.argmax()])

    @property
    def marginals(self) -> Float2:
        """(K, width): the probability of each value of each variable."""
        return np.array([np.bincount(column, self.probability, self.width) for column in self.states.T])


class Problem:
    """p(x) proportional to the product of w_k(x_k), over the x that meet every constraint (6.18).

    Variables and their values are numbered from 0.
    """

    def __init__(self) -> None:
        self._log_weights: list[Float1] = []
        self._subsets: dict[int, Sequence[int]] = {}
        self._forbidden: list[dict[int, int]] = []

    def __len__(self) -> int:
        return len(self._log_weights)

    def variable(self, log_weights: ArrayLike) -> int:
        """Add a variable with one log weight per value (-inf rules a value out), and return its number."""
        logs = np.array(log_weights, np.float64)
        if logs.ndim != 1 or not logs.size or not np.isfinite(logs.max()):
            raise ValueError("a variable needs a row of log weights, one at least finite, none NaN or +inf")
        self._log_weights.append(logs - np.logaddexp.reduce(logs))
        vars(self).pop("space", None)
        return len(self) - 1

    def maximum(self, elements: Sequence[int], log_weights: ArrayLike) -> int:
        """Add a variable whose value v makes `elements[v]` their maximum, in an order shared by all such."""
        if len(set(elements)) != len(elements) or np.shape(log_weights) != (len(elements),):
            raise ValueError("give distinct elements, and one log weight for each")
        if not all(0 <= each < MAX_ELEMENTS for each in elements):
            raise ValueError(f"elements are numbered from 0 to {MAX_ELEMENTS - 1}")
        number = self.variable(log_weights)
        self._subsets[number] = [int(each) for each in elements]
        return number

    def forbid(self, values: Mapping[int, int]) -> None:
        """Rule out that these variables have these values all at once."""
        if not values or not all(0 <= value < self._size(k) for k, value in values.items()):
            raise ValueError(f"{dict(values)} is not a combination of values")
        self._forbidden.append(dict(values))
        vars(self).pop("space", None)

    def require(self, variables: Sequence[int], holds: Callable[..., object]) -> None:
        """Allow only those values of these variables for which `holds(*values)` is true."""
        sizes = [self._size(k) for k in variables]
        if len(set(variables)) != len(variables):
            raise ValueError("name each variable once")
        if np.prod(sizes, dtype=float) > MAX_COMBINATIONS:
            raise ValueError(f"a constraint covers at most {MAX_COMBINATIONS} combinations: split it")
        for values in product(*map(range, sizes)):
            if not holds(*values):
                self.forbid(dict(zip(variables, values, strict=True)))

    def exact(self, max_states: int = 100_000) -> Distribution:
        """By enumeration."""
        states = _search(self.space, max_states + 1)
        if len(states) > max_states:
            raise ValueError(f"there are more than {max_states} valid states: use a Chain")
        return Distribution(states, _normalised(_log_weight(self.space, states)), self.space.weights.shape[1])

    @cached_property
    def space(self) -> Space:
        """The problem as the kernels take it."""
        if not len(self):
            raise ValueError("the problem has no variable")
        width = max(map(len, self._log_weights))
        logs, maxima = np.full((len(self), width), -np.inf), np.zeros((len(self), width), np.int64)
        subsets = np.zeros(len(self), np.int64)
        for k, row in enumerate(self._log_weights):
            logs[k, : len(row)] = row
        for k, elements in self._subsets.items():
            maxima[k, : len(elements)], subsets[k] = elements, sum(1 << each for each in elements)
        by_literal: list[list[dict[int, int]]] = [[] for _ in range(logs.size)]
        for values in self._forbidden:
            for k, value in values.items():
                by_literal[k * width + value].append(values)
                if len(values) == 1:
                    logs[k, value] = -np.inf
        starts, clashes = [0], list[tuple[int, int, int]]()
        for literal, forbidden in enumerate(by_literal):
            for values in forbidden:
                end = len(clashes) + len(values) - 1
                clashes += [(k, value, end) for k, value in values.items() if k != literal // width]
            starts.append(len(clashes))
        weights = np.where(logs > -np.inf, np.exp(logs).clip(TINY), 0)
        clash_rows = np.array(clashes, np.int64).reshape(-1, 3)
        return Space(logs, weights, np.array(starts), clash_rows, subsets, maxima, self._swaps())

    def _swaps(self) -> Int2:
        by_pair = defaultdict(list)
        for k, elements in self._subsets.items():
            for one, other in combinations(range(len(elements)), 2):
                by_pair[frozenset((elements[one], elements[other]))].append((k, one, other))
        swaps = list[tuple[int, ...]]()
        for rows in by_pair.values():
            swaps += [(*row, len(swaps) + len(rows)) for row in rows]
        return np.array(swaps, np.int64).reshape(-1, 4)

    def _size(self, variable: int) -> int:
        if not 0 <= variable < len(self):
            raise ValueError(f"there is no variable {variable}")
        return len(self._log_weights[variable])


class Chain:
    """A bridging chain on a problem as it now stands. It keeps its state and its bridges between calls."""

    def __init__(
        self,
        problem: Problem,
        start: ArrayLike | None = None,
        *,
        seed: int = 0,
        climb: float = 0.02,
        bridges: int = 1 << 14,
    ) -> None:
        """Without a `start` it takes the greedy one, or else searches.

        `climb` is b_0 for the variables that choose a maximum, and `bridges` how many it may remember.
        """
        if not 0 < climb <= 1:
            raise ValueError("climb is a probability above 0")
        self._climb = float(climb)
        self._space = problem.space
        allowed = self._space if start is None else _pinned(self._space, start)
        guess = greedy(allowed)
        self.state: Int1 = _search(allowed, 1)[0] if guess is None else guess
        self._rng_state = np.array([(seed << 40) % (1 << 62)])
        self._bridges = empty_bridges(bridges)

    def sample(self, count: int, thinning: int | None = None) -> Int2:
        """(count, K): the state after every `thinning` moves, by default as many as there are variables."""
        thinning = len(self.state) if thinning is None else thinning
        if thinning < 1:
            raise ValueError("thinning must be at least 1")
        trace = np.empty((count, len(self.state)), np.int64)
        self._walk(count * thinning, 0, trace)
        return trace

    def estimate(self, moves: int) -> Distribution:
        """The distribution over the states that these moves meet, each weighed exactly where that is safe."""
        if not moves >= 2:
            raise ValueError("an estimate takes at least 2 moves")
        capacity = min(moves + 1, MAX_TABLE_CELLS // len(self.state))
        visits = self._walk(moves, capacity, np.empty((0, len(self.state)), np.int64))
        size = visits.size[0]
        if size == capacity <= moves:
            raise ValueError(f"the chain met more than {capacity} states: make fewer moves, or use sample")
        states, counts = visits.states[:size], visits.counts[:size]
        # The states met in one half of the run share out by their exact weights the time that the other half
        # spent among them. The other states have their own time. So what was never met biases nothing.
        logs, time = _log_weight(self._space, states), np.maximum(counts - 1.0, 0)
        for half in range(2):
            known = counts[:, 1 - half] > 0
            time[known, half] = time[known, half].sum() * _normalised(logs[known])
        return Distribution(states, time.sum(axis=1) / moves, self._space.weights.shape[1])

    def _walk(self, moves: int, capacity: int, trace: Int2) -> Visits:
        visits = empty_visits(capacity, len(self.state))
        walk(self._space, self.state, int(moves), self._climb, self._rng_state, self._bridges, visits, trace)
        return visits


def _search(space: Space, count: int) -> Int2:
    states = np.empty((count, len(space.weights)), np.int64)
    found = solutions(space, states, MAX_SEARCH_STEPS)
    if found < 0:
        raise ValueError("the search for valid states took too long: give a Chain a valid start")
    if found == 0:
        raise ValueError("no state meets the constraints, or the given start does not")
    return states[:found]


def _pinned(space: Space, state: ArrayLike) -> Space:
    """The space with no values but this state's."""
    values = np.asarray(state)
    if values.shape != (len(space.weights),):
        raise ValueError(f"a start has {len(space.weights)} values")
    return space._replace(weights=space.weights * (np.arange(space.weights.shape[1]) == values[:, None]))


def _log_weight(space: Space, states: Int2) -> Float1:
    logs: Float1 = space.logs[np.arange(states.shape[1]), states].sum(axis=1)
    return logs


def _normalised(logs: Float1) -> Float1:
    weights: Float1 = np.exp(logs - logs.max())
    return weights / float(weights.sum())
