import cv2
import numpy as np

import streamscene as ss


def yard():
    labels = np.full((100, 200), 4, np.int32)
    labels[:, 150:] = 7
    labels[40:60, 50:100] = 9
    return ss.Regions(labels)


def area(ring):
    return cv2.contourArea(ring.astype(np.float32))


def test_a_point_names_its_region_even_on_the_far_edge():
    assert [yard().at(*point) for point in [(0, 0), (0.3, 0.5), (1, 1)]] == [4, 9, 7]
    assert yard().numbers == [4, 7, 9]


def test_before_any_division_there_is_nothing():
    assert (ss.Regions().numbers, ss.Regions().at(0.5, 0.5), ss.Regions().outlines([1])) == ([], 0, [])


def test_outlines_reach_the_edges_and_go_around_holes():
    outer, hole = yard().outlines([4])
    assert sorted(outer.tolist()) == [[0, 0], [0, 1], [0.75, 0], [0.75, 1]]
    assert abs(area(hole) - 0.05) < 0.003


def test_regions_taken_together_have_no_border_between_them():
    assert [area(ring) for ring in yard().outlines([4, 7, 9])] == [1]


def test_a_ragged_region_has_few_corners():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(300, 400)), (0, 0), 3)
    rings = ss.Regions((noise > 0).astype(np.int32)).outlines([1])
    assert 100 < sum(map(len, rings)) <= 200
