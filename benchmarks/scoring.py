"""Tracking scores of a pipeline's messages, by TrackEval's metrics."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from supervision import box_iou_batch
from trackeval.metrics import CLEAR, HOTA, Identity

import streamscene as ss


def true_rows(scene: ss.Junction) -> np.ndarray:
    """The junction's truth, as `score` takes it."""
    return np.array(
        [
            (truth.moment.frame + 1, each, x1, y1, x2 - x1, y2 - y1, 1)
            for truth in scene.truths()
            for each, (x1, y1, x2, y2) in zip(truth.ids, truth.boxes, strict=True)
        ]
    )


def score(truth: np.ndarray, messages: Iterable[dict]) -> dict[str, float]:
    """`truth` has MOTChallenge rows: frame (from 1), id, left, top, width, height, and 0 to ignore a row."""
    real = defaultdict(list)
    for row in truth[truth[:, 6] != 0]:
        real[int(row[0]) - 1].append(row)
    numbers = {"gt": {}, "tracker": {}}
    data = {"gt_ids": [], "tracker_ids": [], "similarity_scores": []}
    for message in messages:
        if message["kind"] != "tracks":
            continue
        rows = np.reshape(real[message["frame"]], (-1, truth.shape[1]))
        corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
        overlap = box_iou_batch(corners, np.reshape(message["data"]["box"], (-1, 4)))
        data["similarity_scores"].append(overlap.reshape(len(rows), len(message["data"]["id"])).astype(float))
        for side, ids in ("gt", rows[:, 1]), ("tracker", message["data"]["id"]):
            known = numbers[side]
            data[f"{side}_ids"].append(np.array([known.setdefault(each, len(known)) for each in ids], int))
    for side, known in numbers.items():
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(map(len, data[f"{side}_ids"]))
    data["num_timesteps"] = len(data["gt_ids"])
    silent = {"PRINT_CONFIG": False}
    return {
        "HOTA": 100 * float(HOTA().eval_sequence(data)["HOTA"].mean()),
        "IDF1": 100 * float(Identity(silent).eval_sequence(data)["IDF1"]),
        "switches": int(CLEAR(silent).eval_sequence(data)["IDSW"]),
    }
