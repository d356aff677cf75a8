"""Building a camera's region map: segment the background, remove small regions, and keep the numbers."""

from typing import Any

import cv2
import numpy as np

import streamscene as ss
from streamscene_regions.arrays import Flags, Ints
from streamscene_regions.job import JobResult, SegmentationJob
from streamscene_regions.numbering import landmarks, renumbered, warp_labels
from streamscene_regions.segmentation import segment
from streamscene_regions.state import run_length_decode, run_length_encode
from streamscene_regions.superpixels import fill_nearest

MIN_WIDTH = 0.015
"""Of the square root of the picture's area."""


def build_region_map(job: SegmentationJob) -> JobResult:
    state, marks = job.state, landmarks(job.bgr)
    labels: Ints = segment(job.bgr, superpixels=job.superpixels, calibration=job.calibration)[0].labels
    labels = remove_small_regions(labels, job.min_share)
    old = run_length_decode(state.found["map"]) if state.found else ss.Regions()
    if state.moved:
        before = warp_labels(old.labels, state.landmarks, marks, labels.shape)
    else:
        resized = cv2.resize(old.labels, labels.shape[::-1], interpolation=cv2.INTER_NEAREST)
        before = np.asarray(resized, np.int32)
    labels = renumbered(labels, before, state.next_number)
    numbers = np.unique(labels).tolist()
    found = {
        "reason": "moved" if state.moved else "asked" if state.found else "first",
        "size": list(job.size),
        "regions": [{"number": number, **_described(labels == number, job)} for number in numbers],
        "gone": sorted(set(old.numbers) - set(numbers)),
        "map": run_length_encode(labels),
    }
    return JobResult(found, marks)


def remove_small_regions(labels: Ints, min_share: float) -> Ints:
    """Merge thin and small regions into their neighbours, since nothing can stand in them."""
    window = np.ones((max(1, round(MIN_WIDTH * labels.size**0.5)) | 1,) * 2, np.uint8)
    if min_share and (inner := np.asarray(cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, window)) == 0).any():
        labels = fill_nearest(labels, inner)
    sizes = np.bincount(labels.ravel())
    return fill_nearest(labels, (sizes >= min(min_share * labels.size, sizes.max()))[labels])


def _described(inside: Flags, job: SegmentationJob) -> dict[str, Any]:
    depth = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    deepest = (np.array(cv2.minMaxLoc(depth)[3]) + 0.5) / inside.shape[::-1]
    return {
        "share": round(float(inside.mean()), 4),
        "point": (deepest * job.size).round(1).tolist(),
        "colour": "#" + job.bgr[inside].mean(axis=0).round().astype(np.uint8)[::-1].tobytes().hex(),
    }
