"""Floors for HOTA and counts. No constant may be tuned on these seeds of the junction."""

import numpy as np
import pytest

import streamscene as ss
from tests.hota import hota
from tests.street import of_kind

FPS = 10
SCENES = {
    "busy": {"seed": 9001, "per_minute": 70},
    "queues and lorries": {"seed": 9002, "per_minute": 40, "signal_cycle_s": 40, "long_share": 0.25},
    "night": {"seed": 9003, "per_minute": 35, "long_share": 0.1, "night": True},
}
# HOTA, and the error of the total count: from motion alone, and with boxes once a second.
FLOORS = {
    "busy": [(78, 0.04), (76, 0.04)],
    "queues and lorries": [(63, 0.12), (76, 0.04)],
    "night": [(53, 0.06), (63, 0.04)],
}


def flawed_boxes(truth, rng):
    """As from a detector: loose, and missing what is mostly hidden and one in ten of the rest."""
    seen = (truth.visible > 0.4) & (rng.random(len(truth)) > 0.1)
    boxes = truth.boxes[seen]
    boxes = boxes + rng.normal(0, 0.04, boxes.shape) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return ss.Detections(boxes, rng.uniform(0.75, 1, len(boxes)), list(np.array(truth.labels)[seen]))


@pytest.mark.parametrize("name", SCENES)
def test_hota_and_counts_stay_above_their_floors(name):
    scene = ss.Junction(size=(384, 288), fps=FPS, duration_s=160, wrong_way_s=None, **SCENES[name])
    pipelines = [ss.Pipeline(ss.Junction(gives=gives)) for gives in ([ss.Frame], [ss.Frame, ss.Detections])]
    rng, truths, runs = np.random.default_rng(0), list(scene.truths()), ([], [])
    for pipeline in pipelines:
        pipeline.start()
    for truth in truths:
        frame = ss.Frame.from_bgr(scene.picture(truth))
        boxes = () if truth.moment.frame % FPS else (flawed_boxes(truth, rng),)
        for pipeline, messages, values in zip(pipelines, runs, ((frame,), (frame, *boxes)), strict=True):
            messages += pipeline.step(ss.Sample(truth.moment, values))
    complete = sum(each.complete for each in scene.passages())

    for pipeline, messages, (floor, tolerance) in zip(pipelines, runs, FLOORS[name], strict=True):
        tracks = [each["data"] for each in of_kind(messages, "tracks")]
        score = hota(
            (truth.ids, truth.boxes, data["id"], np.reshape(data["box"], (-1, 4)).clip(0, (384, 288) * 2))
            for truth, data in zip(truths, tracks, strict=True)
        )
        ended = {each["data"]["track"] for each in of_kind(messages, "track.ended")}
        passed = [each["data"] for each in of_kind(messages + pipeline.close(), "flow.passed")]
        count = sum(each["counted"] and each["track"] in ended for each in passed)
        assert score >= floor
        assert count == pytest.approx(complete, rel=tolerance)
