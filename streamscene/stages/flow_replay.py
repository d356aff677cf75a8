"""Journal replay: bringing a checkpoint of the routes up to date after a crash."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from streamscene.models.routes.learner import RouteLearner
from streamscene.values.messages import Message, is_new_view


def replay(learner: RouteLearner, event: Message) -> None:
    """Do again what one event reported."""
    kind, data = event["kind"], event["data"]
    if kind == "flow.phase":
        learner.phase = data["phase"] + 1
    elif kind == "flow.died" and data["reason"] == "relearn" and learner.registry.routes:
        learner.clear()
    elif kind == "flow.born":
        learner.resize(tuple(data["size"]))
    elif is_new_view(event):
        learner.check_view()
    if kind not in ("flow.passed", "flow.born", "flow.died", "flow.edited"):
        return
    registry = learner.registry
    route = registry.find(data["flow"])
    if route is None:
        if kind == "flow.born":
            path = np.array([[x, y, max(data["speed"], 0.1)] for x, y in data["path"]])
            registry.seed(path / math.hypot(*data["size"]), data["flow"], data["source"])
    elif kind == "flow.passed":
        route.count += 1
    elif kind == "flow.born":
        registry.open(route)
    elif kind == "flow.edited":
        route.name, route.forbidden = data["name"], data["forbidden"]
    elif (target := registry.find(data["merged_into"])) and target is not route:
        registry.merge(route, target)
    else:
        registry.close(route)
    registry.take_changes()


def lost_tracks(at_checkpoint: Iterable[int], since: Iterable[Message]) -> list[int]:
    """The tracks that started and never passed."""
    balance = Counter(at_checkpoint)
    for event in since:
        if event["kind"] == "track.started":
            balance[event["data"]["track"]] += 1
        elif event["kind"] == "flow.passed":
            balance[event["data"]["track"]] -= 1
    return sorted(balance.elements())
