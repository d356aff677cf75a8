"""Stable region numbers: match by IoU with the last map, through a homography if the camera has moved."""

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene_regions.agreement import overlaps
from streamscene_regions.arrays import Floats, Ints

MIN_MATCHES = 25
MIN_IOU = 0.5
"""Of the union of two regions. Over a half, so no region can be the same as two others."""


def landmarks(bgr: NDArray[np.uint8]) -> Floats:
    """(n, 34): x, y and an ORB descriptor. They let a later view be laid over this one."""
    if min(bgr.shape[:2]) < 64:
        return np.empty((0, 34), np.float32)
    grey = cv2.equalizeHist(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
    points, descriptors = cv2.ORB.create(800, nlevels=4, edgeThreshold=15).detectAndCompute(grey, None)
    rows = [[*point.pt, *descriptors[index]] for index, point in enumerate(points)]
    return np.array(rows, np.float32).reshape(-1, 34)


def warp_labels(labels: Ints, old: Floats, new: Floats, shape: tuple[int, ...]) -> Ints:
    """The old view's labels as they lie in the new one: 0 where it was not seen, or if the two do not fit."""
    if min(len(old), len(new)) >= MIN_MATCHES:
        descriptors = (each[:, 2:].astype(np.uint8) for each in (old, new))
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(*descriptors)
        if len(matches) >= MIN_MATCHES:
            source, target = old[[m.queryIdx for m in matches], :2], new[[m.trainIdx for m in matches], :2]
            turn, fitting = cv2.findHomography(source, target, cv2.RANSAC, 2.0)
            if turn is not None and fitting.sum() >= MIN_MATCHES:
                moved = cv2.warpPerspective(labels.astype(float), turn, shape[::-1], flags=cv2.INTER_NEAREST)
                return moved.astype(np.int32)
    return np.zeros(shape, np.int32)


def renumbered(labels: Ints, before: Ints, first_new: int) -> NDArray[np.int32]:
    """Regions that are new get numbers from `first_new`, the largest first. Only known ground is compared."""
    sizes = np.bincount(labels.ravel())
    numbers = np.zeros(len(sizes), np.int32)
    if (known := before > 0).any():
        old, index = np.unique(before[known], return_inverse=True)
        shared = overlaps(labels[known], index)
        union = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        matched_new, matched_old = np.nonzero(shared > MIN_IOU * union)
        numbers[matched_new] = old[matched_old]
    fresh = [each for each in np.argsort(-sizes, kind="stable") if sizes[each] and not numbers[each]]
    numbers[fresh] = first_new + np.arange(len(fresh))
    return numbers[labels]
