import numba
import numpy as np

from streamscene.models.rounding import rounded


def test_numbers_rounded_under_fast_mathematics_are_written_with_one_decimal():
    to_tenths = numba.njit(fastmath=True)(lambda value: rounded(value, 10.0))
    values = np.random.default_rng(0).uniform(0, 2000, 500).tolist()
    assert list(map(to_tenths, values)) == [round(each, 1) for each in values]
