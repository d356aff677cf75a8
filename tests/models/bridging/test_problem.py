import operator
from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest

from streamscene.models.bridging import Chain, Problem


def random_problem(seed, variables=6):
    """A problem that the zeros satisfy, and its distribution by trying everything."""
    rng, problem = np.random.default_rng(seed), Problem()
    logs = [rng.normal(size=rng.integers(2, 4)) for _ in range(variables)]
    for row in logs:
        problem.variable(row)
    tables = []
    for _ in range(variables):
        scope = rng.choice(variables, rng.integers(1, 4), replace=False).tolist()
        table = rng.random([len(logs[k]) for k in scope]) < 0.7
        table.flat[0] = True
        problem.require(scope, lambda *values, table=table: table[values])
        tables.append((scope, table))
    weights = {
        state: np.exp(sum(row[value] for row, value in zip(logs, state, strict=True)))
        for state in product(*(range(len(row)) for row in logs))
        if all(table[tuple(state[k] for k in scope)] for scope, table in tables)
    }
    return problem, normalised(weights)


def random_order(seed, layers=5, spread=1.0):
    """The distribution has a state for each choice of maxima that some total order makes."""
    rng, problem = np.random.default_rng(seed), Problem()
    subsets = [rng.choice(layers, rng.integers(2, 5), replace=False).tolist() for _ in range(9)]
    logs = [rng.normal(0, spread, len(subset)) for subset in subsets]
    for subset, row in zip(subsets, logs, strict=True):
        problem.maximum(subset, row)
    states = {
        tuple(int(np.argmax([height[each] for each in subset])) for subset in subsets)
        for height in permutations(range(layers))
    }
    totals = {state: sum(row[value] for row, value in zip(logs, state, strict=True)) for state in states}
    return problem, normalised(
        {state: np.exp(total - max(totals.values())) for state, total in totals.items()}
    )


def normalised(weights):
    total = sum(weights.values())
    return {state: weight / total for state, weight in weights.items()}


def as_dict(distribution):
    return dict(zip(map(tuple, distribution.states.tolist()), distribution.probability, strict=True))


def frequencies(samples):
    return normalised(Counter(map(tuple, samples.tolist())))


def distance(found, truth):
    """Total variation, between distributions of which the first must have only valid states."""
    assert found.keys() <= truth.keys()
    return sum(abs(found.get(state, 0) - p) for state, p in truth.items()) / 2


def binary(count, log_odds=0.0):
    problem = Problem()
    for _ in range(count):
        problem.variable([0, log_odds])
    return problem


@pytest.mark.parametrize("make", [random_problem, random_order])
@pytest.mark.parametrize("seed", range(6))
def test_enumeration_samples_and_estimates_agree_with_trying_everything(make, seed):
    problem, truth = make(seed)
    assert as_dict(problem.exact()) == pytest.approx(truth)
    assert distance(frequencies(Chain(problem, seed=seed).sample(30_000)), truth) < 0.04
    assert distance(as_dict(Chain(problem, seed=seed).estimate(50_000)), truth) < 0.01


@pytest.mark.parametrize("bridges", [1, 1 << 14])
def test_bridges_alone_sample_an_order_exactly_however_few_are_remembered(bridges):
    problem, truth = random_order(1)
    assert distance(frequencies(Chain(problem, climb=1, bridges=bridges).sample(30_000)), truth) < 0.04


def test_the_chain_crosses_between_two_states_that_differ_everywhere():
    problem = binary(20, log_odds=0.05)
    for k in range(19):
        problem.require((k, k + 1), operator.eq)
    assert Chain(problem).sample(5000).mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)


def test_the_chain_samples_permutations_where_no_single_value_can_change():
    logs, problem = np.random.default_rng(0).normal(size=(4, 4)), Problem()
    for row in logs:
        problem.variable(row)
    for pair in combinations(range(4), 2):
        problem.require(pair, operator.ne)
    truth = normalised({state: np.exp(logs[range(4), state].sum()) for state in permutations(range(4))})
    assert distance(frequencies(Chain(problem).sample(20_000)), truth) < 0.03


def test_an_estimate_is_unbiased_in_a_space_far_too_large_to_visit():
    problem = binary(60, log_odds=0.5)
    for k in range(0, 60, 2):
        problem.require((k, k + 1), operator.eq)
    marginals = Chain(problem).estimate(60_000).marginals
    assert marginals[:, 1].mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.01)


def test_weights_beyond_the_range_of_floats_keep_their_meaning():
    problem = Problem()
    for logs in ([0, -5000], [-5001, 0]):
        problem.variable(logs)
    problem.require((0, 1), operator.eq)
    truth = {(0, 0): 1 / (1 + np.e), (1, 1): np.e / (1 + np.e)}
    assert as_dict(problem.exact()) == pytest.approx(truth)
    assert distance(frequencies(Chain(problem).sample(20_000)), truth) < 0.03
    problem, truth = random_order(0, spread=3000)
    assert distance(as_dict(Chain(problem).estimate(20_000)), truth) < 0.01


def test_an_order_and_other_constraints_hold_together():
    problem, truth = random_order(2)
    problem.require((0, 1), operator.ne)
    truth = normalised({state: p for state, p in truth.items() if state[0] != state[1]})
    assert distance(frequencies(Chain(problem).sample(30_000)), truth) < 0.04


def test_a_seed_fixes_the_samples():
    problem, _ = random_problem(0)
    first, again, other = (Chain(problem, seed=seed).sample(50).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_chain_begins_at_its_start_and_finds_one_where_greedy_search_fails():
    problem = binary(3, log_odds=1)
    problem.require((0, 2), operator.eq)
    problem.require((1, 2), operator.ne)
    assert Chain(problem, [1, 0, 1]).state.tolist() == [1, 0, 1]
    assert Chain(problem).state.tolist() in ([1, 0, 1], [0, 1, 0])
    assert problem.exact().mode.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: p.variable([0, np.nan]), "log weights"),
        (lambda p: p.variable([]), "log weights"),
        (lambda p: p.maximum([0, 63], [0, 0]), "0 to 62"),
        (lambda p: p.maximum([1, 1], [0, 0]), "distinct"),
        (lambda p: p.forbid({0: 2}), "not a combination"),
        (lambda p: p.require((0, 30), operator.eq), "no variable 30"),
        (lambda p: p.require(range(30), max), "split it"),
        (lambda p: p.exact(), "use a Chain"),
        (lambda p: Chain(p, [0]), "30 values"),
        (lambda p: Chain(p, [2] * 30), "given start"),
        (lambda p: (p.require((0, 1), lambda a, b: False), Chain(p)), "no state meets"),
        (lambda p: Chain(Problem()), "no variable"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(binary(30))
