"""Dividing a background into numbered regions."""

from typing import Any

import cv2
import numpy as np

import streamscene as ss
from streamscene_regions.arrays import Flags, Ints
from streamscene_regions.chart import packed, unpacked
from streamscene_regions.numbering import carried_over, landmarks, renumbered
from streamscene_regions.order import Order, Outcome
from streamscene_regions.segmentation import segment
from streamscene_regions.superpixels import grown

LEAST_WIDTH = 0.015
"""Of the square root of the picture's area."""


def divide(order: Order) -> Outcome:
    chart, marks = order.chart, landmarks(order.bgr)
    labels: Ints = segment(order.bgr, superpixels=order.superpixels, calibration=order.calibration)[0].labels
    labels = tidied(labels, order.min_share)
    old = unpacked(chart.found["map"]) if chart.found else ss.Regions()
    if chart.moved:
        before = carried_over(old.labels, chart.landmarks, marks, labels.shape)
    else:
        before = np.asarray(
            cv2.resize(old.labels, labels.shape[::-1], interpolation=cv2.INTER_NEAREST), np.int32
        )
    labels = renumbered(labels, before, chart.next_number)
    numbers = np.unique(labels).tolist()
    found = {
        "reason": "moved" if chart.moved else "asked" if chart.found else "first",
        "size": list(order.size),
        "regions": [{"number": number, **_described(labels == number, order)} for number in numbers],
        "gone": sorted(set(old.numbers) - set(numbers)),
        "map": packed(labels),
    }
    return Outcome(found, marks)


def tidied(labels: Ints, min_share: float) -> Ints:
    """What is thin or small is no ground to stand on, and goes to the regions around it."""
    window = np.ones((max(1, round(LEAST_WIDTH * labels.size**0.5)) | 1,) * 2, np.uint8)
    if min_share and (inner := np.asarray(cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, window)) == 0).any():
        labels = grown(labels, inner)
    sizes = np.bincount(labels.ravel())
    return grown(labels, (sizes >= min(min_share * labels.size, sizes.max()))[labels])


def _described(inside: Flags, order: Order) -> dict[str, Any]:
    depth = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    deepest = (np.array(cv2.minMaxLoc(depth)[3]) + 0.5) / inside.shape[::-1]
    return {
        "share": round(float(inside.mean()), 4),
        "point": (deepest * order.size).round(1).tolist(),
        "colour": "#" + order.bgr[inside].mean(axis=0).round().astype(np.uint8)[::-1].tobytes().hex(),
    }
