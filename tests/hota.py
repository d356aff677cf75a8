"""HOTA (Luiten and others, 2021), from its definition. TrackEval needs another build of OpenCV."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from supervision import box_iou_batch

THRESHOLDS = np.arange(0.05, 0.99, 0.05)


def hota(frames):
    """Each frame is the true ids and boxes, then the tracker's ids and boxes. From 0 to 100."""
    frames = [
        (np.array(a, int), np.reshape(p, (-1, 4)), np.array(b, int), np.reshape(q, (-1, 4)))
        for a, p, b, q in frames
    ]
    true, found = (np.bincount(np.concatenate([frame[side] for frame in frames])) for side in (0, 2))
    overlaps = [(a, b, box_iou_batch(p, q)) for a, p, b, q in frames if len(a) and len(b)]
    shared = np.zeros((len(true), len(found)))
    for a, b, iou in overlaps:
        shared[a[:, None], b] += iou / (iou.sum(axis=0) + iou.sum(axis=1)[:, None] - iou + 1e-9)
    alignment, matches = shared / (true[:, None] + found - shared + 1e-9), []
    for a, b, iou in overlaps:
        i, j = linear_sum_assignment(-alignment[a[:, None], b] * iou)
        matches += zip(a[i], b[j], iou[i, j], strict=True)
    a, b, iou = map(np.array, zip(*matches, strict=True))
    scores = []
    for threshold in THRESHOLDS:
        hits = np.zeros_like(shared)
        np.add.at(hits, (a[iou >= threshold], b[iou >= threshold]), 1)
        association = (hits**2 / np.maximum(true[:, None] + found - hits, 1)).sum()
        scores.append(np.sqrt(association / (true.sum() + found.sum() - hits.sum())))
    return 100 * float(np.mean(scores))
