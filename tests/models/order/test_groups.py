from graphlib import TopologicalSorter
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import expit

from streamscene.models.order.belief import Pairs
from streamscene.models.order.groups import MAX_MOVES, marginals
from streamscene.models.order.topological_sort import depths


def as_pairs(layers, log_odds):
    return Pairs(layers, np.arange(len(layers)), log_odds, (log_odds < 0).astype(np.int64))


def random_graph(rng, count, density):
    layers = np.array(list(combinations(range(count), 2)))
    return layers[rng.random(len(layers)) < density]


def exact(layers, log_odds, count):
    """Over the distinct ways in which a total order can turn the pairs."""
    places = np.array(list(permutations(range(count))))
    states = np.unique(places[:, layers[:, 0]] < places[:, layers[:, 1]], axis=0)
    weights = np.exp(states @ log_odds)
    return weights @ states / weights.sum()


@pytest.mark.parametrize("seed", range(20))
def test_small_groups_are_exact_and_larger_ones_are_right_on_average(seed):
    rng, rng_state = np.random.default_rng(seed), np.zeros(1, np.int64)
    layers = random_graph(rng, 7, rng.uniform(0.25, 0.8))
    log_odds = rng.normal(0, 2, len(layers)).clip(-6, 6)
    truth = exact(layers, log_odds, 7)
    pairs = as_pairs(layers, log_odds)
    found, sampled = marginals(pairs, 7, rng_state)
    assert found[~sampled] == pytest.approx(truth[~sampled])
    mean = np.mean([marginals(pairs, 7, rng_state)[0] for _ in range(1000)], axis=0)
    assert mean == pytest.approx(truth, abs=0.04)


def test_a_pair_that_shows_nothing_follows_from_the_others():
    found, _ = marginals(
        as_pairs(np.array([[0, 1], [0, 2], [1, 2]]), np.array([8.0, 0, 8])), 3, np.zeros(1, int)
    )
    assert found[1] > 0.99


def test_the_chain_does_bounded_work_in_a_crowd_and_gets_round_to_every_group():
    one = np.array(list(combinations(range(5), 2)))
    layers = np.concatenate([one + 5 * group for group in range(40)])
    pairs, rng_state = as_pairs(layers, np.full(len(layers), 0.3)), np.zeros(1, np.int64)
    found = np.array([marginals(pairs, 200, rng_state)[0] for _ in range(60)]).reshape(60, 40, -1)
    served = (abs(found - expit(0.3)) > 1e-9).any(axis=2)
    assert served.sum(axis=1).max() * len(one) <= MAX_MOVES / 10
    assert served.any(axis=0).all()


@pytest.mark.parametrize("seed", range(30))
def test_only_a_pair_on_a_cycle_of_surer_pairs_may_be_turned_round(seed):
    rng = np.random.default_rng(seed)
    layers = random_graph(rng, 9, 0.5)
    first_in_front = rng.random(len(layers))
    depth = depths(layers, first_in_front, 9)
    assert sorted(depth) == list(range(9))
    likelier, sure = (
        np.where(first_in_front[:, None] >= 0.5, layers, layers[:, ::-1]),
        abs(first_in_front - 0.5),
    )
    for (front, back), least in zip(likelier, sure, strict=True):
        if depth[front] > depth[back]:
            graph = TopologicalSorter()
            for edge in likelier[sure >= least]:
                graph.add(*edge)
            with pytest.raises(ValueError, match="cycle"):
                graph.prepare()
