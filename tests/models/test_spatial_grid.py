from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamscene.models.layers.overlaps import intersecting
from streamscene.models.spatial_grid import candidate_pairs


def scattered(rng, count):
    """On whole numbers, so that many just touch. A few are huge, far off, flat or broken."""
    corners = rng.integers(0, 60, (count, 2)).astype(float)
    boxes = np.c_[corners, corners + rng.integers(0, 9, (count, 2))]
    for odd in [
        (-50, -50, 500, 500),
        (1e7, 5, 1e7 + 5, 9),
        (0, np.nan, 9, 9),
        (-np.inf, 3, np.inf, 5),
        (9, 9, 2, 2),
    ]:
        if rng.random() < 0.3:
            boxes[rng.integers(count)] = odd
    return boxes


def sharing(these, those):
    return (np.minimum(these[:, None, 2:], those[:, 2:]) > np.maximum(these[:, None, :2], those[:, :2])).all(
        2
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 10**6), st.integers(21, 60), st.integers(21, 60))
def test_among_many_boxes_each_lists_just_those_that_it_shares_area_with(seed, some, others):
    rng = np.random.default_rng(seed)
    these, those = scattered(rng, some), scattered(rng, others)
    first, items = candidate_pairs(these, those)
    assert [items[a:b].tolist() for a, b in pairwise(first)] == [
        np.flatnonzero(row).tolist() for row in sharing(these, those)
    ]


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_compiled_it_finds_every_intersecting_pair(seed, count):
    boxes = scattered(np.random.default_rng(seed), count)
    assert intersecting(boxes).tolist() == np.argwhere(np.triu(sharing(boxes, boxes), 1)).tolist()


@pytest.mark.parametrize("box", [(5, 5, 5, 5), (np.nan,) * 4])
def test_many_boxes_without_area_intersect_none(box):
    assert not len(intersecting(np.tile(np.array(box, float), (50, 1))))
