import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from streamscene.models.spatial_grid import AdjacencyLists
from streamscene.models.tracking.linear_assignment import linear_assignment


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(0, 14), st.integers(0, 14), st.floats(0.1, 1), st.booleans())
def test_the_total_gain_is_that_of_scipys_assignment(seed, rows, columns, density, ties):
    rng = np.random.default_rng(seed)
    gains, listed = rng.uniform(-1, 4, (rows, columns)), rng.random((rows, columns)) < density
    gains = gains.round() if ties else gains
    options = AdjacencyLists(np.r_[0, listed.sum(axis=1).cumsum()], listed.nonzero()[1])

    chosen = linear_assignment(options, gains[listed], columns)

    matched, worth = np.flatnonzero(chosen >= 0), np.where(listed, gains.clip(0), 0)
    assert len(set(chosen[matched])) == len(matched)
    assert (worth[matched, chosen[matched]] > 0).all()
    best = worth[linear_sum_assignment(worth, maximize=True)].sum()
    assert worth[matched, chosen[matched]].sum() == pytest.approx(best)
