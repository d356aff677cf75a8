import numpy as np
import pytest

from streamscene.models.routes.anomaly import AdaptiveThresholds
from streamscene.models.routes.state import OFF_ROUTE, SPEEDING, WRONG_WAY


def fitted(share, peaks):
    thresholds = AdaptiveThresholds(share)
    for peak in peaks:
        thresholds.record(peak)
    return thresholds


def test_it_is_silent_at_first():
    assert np.isinf(fitted(0.01, np.zeros((10, 4))).values[[WRONG_WAY, OFF_ROUTE, SPEEDING]]).all()


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_false_alerts_keep_to_their_share_in_a_noisy_scene(share):
    past, future = np.split(np.random.default_rng(0).exponential(4, (42_000, 4)) * (1, 1, 1, 0), [2000])
    assert share / 4 < (future > fitted(share, past).values).any(axis=1).mean() < 1.5 * share


def test_real_wrong_way_drivers_do_not_raise_the_threshold():
    peaks = np.zeros((1000, 4))
    peaks[::15, WRONG_WAY] = np.random.default_rng(0).uniform(8, 40, 67)
    assert fitted(0.01, peaks).values[WRONG_WAY] == fitted(0.01, 0 * peaks).values[WRONG_WAY]
