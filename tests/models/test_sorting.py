import numba
import numpy as np
import pytest

from streamscene.models.sorting import argsort

compiled = numba.njit(lambda keys: argsort(keys))


@pytest.mark.parametrize("count", [0, 1, 9, 10, 1000])
def test_it_sorts_as_numpy_does_and_keeps_ties_in_order(count):
    keys = np.random.default_rng(count).choice([-1.5, 0, 2, 7, np.inf], count)
    assert np.array_equal(compiled(keys), np.argsort(keys, kind="stable"))
