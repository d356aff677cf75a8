import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from streamscene.models.routes import likelihood
from streamscene.models.routes import statistics as sums
from streamscene.models.routes.family import RouteFamily

FAMILY = RouteFamily(0.8, 0.6)


def path(start, end, bend=0.0, speed=0.1, points=120):
    along = np.linspace(0, 1, points)
    places = np.array(start) + along[:, None] * np.subtract(end, start)
    places[:, 1] += bend * np.sin(np.pi * along)
    return np.column_stack((places, np.full(points, speed)))


def total(*paths):
    statistics = np.zeros(FAMILY.size)
    for each in paths:
        datum = FAMILY.datum(each)
        statistics[datum.where] += datum.amount
    return statistics


def motion_only(statistics):
    return np.where(np.arange(FAMILY.size) < FAMILY.layout.starts[0], statistics, 0)


def entries(each):
    """For a path whose steps are so short that each is one entry: base flows, headings and variances."""
    steps = np.diff(each[:, :2], axis=0)
    spans = np.linalg.norm(steps, axis=1)
    variances = sums.HEADING_NOISE**2 / sums.HEADING_SAMPLES * spans.sum() / spans
    return FAMILY.mesh.weights(each[1:, :2] - steps / 2), steps / spans[:, None], variances


CURVE = path((0.1, 0.1), (0.5, 0.3), bend=0.08)


def test_the_field_is_the_gaussian_process_posterior_mean():
    weights, headings, variances = entries(CURVE)
    covariance = FAMILY.field_root @ FAMILY.field_root.T
    kriged = (
        covariance
        @ weights.T
        @ np.linalg.solve(weights @ covariance @ weights.T + np.diag(variances), headings)
    )
    field = FAMILY.field(total(CURVE))
    assert_allclose(field[:, :2], kriged, atol=1e-7)
    assert_allclose(field[:, 2], np.log(0.1), atol=1e-7)


def test_the_evidence_of_the_headings_is_their_tempered_joint_density():
    weights, headings, variances = entries(CURVE)
    design = weights @ FAMILY.evidence_root
    density = multivariate_normal(cov=design @ design.T + np.diag(variances))
    evidence = density.logpdf(headings.T).sum() + np.log(2 * np.pi * variances).sum()
    tempered = evidence * likelihood.HEADING_N_EFF / sums.HEADING_SAMPLES
    assert FAMILY.log_marginal(motion_only(total(CURVE))) == pytest.approx(tempered)


def test_the_predictive_of_a_repeated_path_is_a_ratio_of_marginals():
    before = np.array([np.zeros(FAMILY.size), total(CURVE), total(*[CURVE] * 7)])
    for row, statistics in enumerate(before):
        said = FAMILY.log_predictive(before, np.array([row]), FAMILY.datum(CURVE))
        assert said[0] == pytest.approx(
            FAMILY.log_marginal(statistics + total(CURVE)) - FAMILY.log_marginal(statistics)
        )


def test_the_gate_keeps_the_best_route():
    routes = np.array(
        [total(*[path((0.1, y), (0.7, y))[::way]] * 5) for y in (0.1, 0.13, 0.4) for way in (1, -1)]
    )
    datum = FAMILY.datum(path((0.7, 0.125), (0.1, 0.125)))
    alone = [FAMILY.log_predictive(routes, np.array([row]), datum)[0] for row in range(6)]
    together = FAMILY.log_predictive(routes, np.arange(6), datum)
    assert together.argmax() == np.argmax(alone) == 3
    assert together[3] == pytest.approx(alone[3])


def test_a_stretch_is_nested_in_its_route_but_not_in_the_opposite_one_or_the_next():
    whole, stretch = path((0.1, 0.3), (0.7, 0.3)), path((0.1, 0.3), (0.4, 0.3))
    nested = [
        FAMILY.nested(total(*[stretch] * 5), total(*[other] * 9))
        for other in (whole, whole[::-1], whole + 0.06)
    ]
    assert nested == [True, False, False]


def test_nothing_is_drawn_between_two_strokes():
    upper, lower = path((0.1, 0.1), (0.7, 0.1)), path((0.1, 0.5), (0.7, 0.5))
    lower[0, 2] = 0
    statistics = total(np.concatenate((upper, lower)))
    assert statistics[sums.LENGTH_SUM] == pytest.approx(0.6)
    assert not FAMILY.cover(statistics)[12:36].any()
