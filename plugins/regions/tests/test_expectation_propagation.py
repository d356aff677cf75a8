"""The prior and its estimate, against sampling from the model's definition."""

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, ndtri
from streamscene_regions.covariance import MIN_NOISE, low_rank
from streamscene_regions.expectation_propagation import GaussianProcess
from streamscene_regions.fitting import fit_pitman_yor
from streamscene_regions.stick_breaking import StickBreaking

STICKS = StickBreaking(0.17, 0.9)


def thresholds(rng, depth, size):
    a, b = STICKS.discount, STICKS.concentration
    return ndtri(rng.beta(1 - a, b + (depth + 1) * a, size))


def chain(count, length=0.35, noise=0.05):
    """Factors for points in a row."""
    bumps = np.exp(-((np.linspace(0, 1, count)[:, None] - np.linspace(0, 1, 4)) ** 2) / length**2)
    return bumps / np.linalg.norm(bumps, axis=1, keepdims=True) * np.sqrt(1 - noise)


def sampled_log_probability(factors, signs, depth, draws=300_000):
    rng = np.random.default_rng(0)
    margins = thresholds(rng, depth, (draws, 1)) - rng.normal(size=(draws, factors.shape[1])) @ factors.T
    chances = ndtr(signs * margins / np.sqrt(1 - (factors**2).sum(axis=1)))
    return np.log(chances[:, signs != 0].prod(axis=1).mean())


@pytest.mark.parametrize("depth", [0, 6])
@pytest.mark.parametrize("shape", ["++++----", "---++---", "++++++++", "00+++--0", "+-+-+---", "0000000+"])
def test_a_layers_probability_is_that_found_by_sampling(shape, depth):
    signs, factors = np.array(["-0+".index(each) - 1 for each in shape], np.int8), chain(8)
    estimate = GaussianProcess(factors).fit(signs).log_probability(STICKS, depth)
    assert estimate == pytest.approx(sampled_log_probability(factors, signs, depth), abs=0.3)


def test_many_superpixels_that_move_together_are_not_counted_many_times():
    factors, signs = chain(60, noise=MIN_NOISE), np.where(np.arange(60) < 25, 1, -1).astype(np.int8)
    estimate = GaussianProcess(factors).fit(signs).log_probability(STICKS, 0)
    assert estimate == pytest.approx(sampled_log_probability(factors, signs, 0, 100_000), abs=0.4)


def test_the_probabilities_of_all_shapes_sum_to_one():
    gp, shapes = GaussianProcess(chain(6)), np.indices([2] * 6, np.int8).reshape(6, -1).T * 2 - 1
    total = logsumexp([gp.fit(signs).log_probability(STICKS, 1) for signs in shapes])
    assert total == pytest.approx(0, abs=0.1)


def test_a_fit_from_a_similar_layer_gives_the_same_answer_for_less_work():
    gp, place = GaussianProcess(chain(400, noise=MIN_NOISE)), np.arange(400)
    first, second = (np.where(place < edge, 1, -1).astype(np.int8) for edge in (150, 160))
    cold = gp.fit(second)
    cold_work, like = gp.work, gp.fit(first)
    gp.work = 0
    assert gp.fit(second, like).log_evidence == pytest.approx(cold.log_evidence, abs=0.2)
    assert gp.work < cold_work


@pytest.mark.parametrize("correlation", [0, 0.5, 0.95])
def test_correlation_and_the_chance_of_one_region_match_sampled_layers(correlation):
    rng, draws = np.random.default_rng(1), 20_000
    layers = np.full((2, draws), -1)
    for depth in range(80):
        surface = np.sqrt(correlation) * rng.normal(size=draws)
        surface = surface + np.sqrt(1 - correlation) * rng.normal(size=(2, draws))
        layers[(layers < 0) & (surface < thresholds(rng, depth, draws))] = depth
    together = STICKS.together(np.array([correlation]))
    assert together[0] == pytest.approx(np.mean(layers[0] == layers[1]), abs=0.01)
    assert STICKS.correlation(together)[0] == pytest.approx(correlation, abs=0.001)


def test_the_projection_finds_a_low_rank_covariance_that_is_there():
    factors = chain(80, noise=0.2)
    target = (factors @ factors.T + 0.2 * np.eye(80)).astype(np.float32)
    found = low_rank(target, 4)
    assert np.abs(found @ found.T - factors @ factors.T).max() < 0.01


def test_the_projection_of_an_impossible_target_is_a_covariance():
    target = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], np.float32)
    found = low_rank(target)
    assert (found**2).sum(axis=1).max() <= 1 - MIN_NOISE + 1e-6
    assert 0.6 < found[0] @ found[1] < 0.9


def test_the_size_prior_is_recovered_from_its_own_samples():
    rng, a, b = np.random.default_rng(2), 0.3, 2.0
    partitions = []
    for _ in range(60):
        shares = rng.beta(1 - a, b + a * np.arange(1, 2001))
        weights = shares * np.cumprod([1, *(1 - shares[:-1])])
        partitions.append(rng.choice(2000, 500, p=weights / weights.sum()))
    discount, concentration = fit_pitman_yor(partitions)
    assert discount == pytest.approx(a, abs=0.05) and concentration == pytest.approx(b, abs=0.7)
