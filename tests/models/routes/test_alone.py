"""The learner and the matcher without a pipeline, and without each other's help."""

import numpy as np
import pytest

import streamscene as ss
from streamscene.models.routes.learner import Listener, RouteLearner
from streamscene.models.routes.matcher import RouteMatcher

SIZE, DIAGONAL = (640, 480), 800
EAST = np.linspace(20, 620, 51)
"""At 10 frames a second, that is 120 px/s."""


def learned(listener=None):
    path = np.column_stack(np.broadcast_arrays(EAST, 300, 120)) / DIAGONAL
    learner = RouteLearner(listener=listener)
    learner.update(0.0, SIZE, ss.Passages([ss.Passage(track, path) for track in range(1, 21)]))
    learner.close()
    return learner


def drive(matcher, track, xs):
    ids, measured = np.array([track]), np.array([True])
    matches = [
        matcher.update(10 * track + i / 10, SIZE, ids, np.array([[x - 10, 280, x + 10, 300]]), measured)
        for i, x in enumerate(xs)
    ]
    matcher.finish(track)
    return matches


def test_the_learner_counts_paths_on_a_route_and_loads_its_own_state():
    passed = []

    class Counts(Listener):
        def passed(self, passage, route, counted, trusted=True):
            passed.append((route.id, counted))

    learner, copy = learned(Counts()), RouteLearner()
    copy.load_state(learner.state_dict())
    assert passed == [(1, True)] * 20
    assert [(each["id"], each["count"]) for each in copy.field()["flows"]] == [(1, 20)]


def test_the_matcher_forecasts_along_a_route_and_detects_the_wrong_way():
    matcher = RouteMatcher()
    matcher.set_routes(learned().routes)
    for track in range(1, 16):
        midway = drive(matcher, track, EAST)[25]
    assert midway.route_ids.tolist() == [1]
    assert midway.forecast[0] == pytest.approx([320 + 240, 300], abs=10)
    alerts = [alert for each in drive(matcher, 16, EAST[::-1]) for alert in each.alerts]
    assert [(alert.reason, alert.route_id) for alert in alerts] == [("wrong_way", 1)]
    assert [each.against for each in matcher.passages.finished] == [0] * 15 + [1]
