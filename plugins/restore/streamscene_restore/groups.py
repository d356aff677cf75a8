"""Non-local denoising: block matching, and ridge regression of each patch on its group."""

import cv2
import numpy as np

from streamscene_restore.patches import Floats, Indices, pixels_of, scatter, starts

REACH, BATCH = 14, 64
NOISE_KEPT = (0.55, 0.3, 0.0)
"""The share of the noise that is still there after each round."""
FAR = 1e6


def similar(guide: Floats, side: int, size: int, turn: int) -> Indices:
    """(n, size): for each patch of a grid, the corners of those within reach that are most like it."""
    (height, width), step = guide.shape, side - 2
    corners = np.add.outer(starts(height, side, step, turn) * width, starts(width, side, step, turn)).ravel()
    padded = np.pad(guide, REACH, constant_values=FAR)
    shifts = np.indices((2 * REACH + 1,) * 2).reshape(2, -1).T
    distances, box = np.empty((len(shifts), len(corners)), np.float32), np.ones(side, np.float32)
    for row, (down, across) in zip(distances, shifts, strict=True):
        squares = np.square(guide - padded[down : down + height, across : across + width])
        cv2.sepFilter2D(squares, -1, box, box, anchor=(0, 0)).take(corners, out=row)
    distances[len(shifts) // 2] = -1  # Every patch is in its own group, and so every pixel is covered.
    nearest = np.argpartition(distances.T, size)[:, :size]
    return np.asarray(corners[:, None] + ((shifts - REACH) @ (width, 1))[nearest])


def refine(noisy: Floats, estimate: Floats, sigmas: Floats, side: int, size: int) -> Floats:
    """A better estimate of (channels, h, w) planes. The noise is taken out a part at a time."""
    scale = sigmas[:, None, None]
    noisy, estimate = noisy / scale, estimate / scale
    current = noisy.copy()
    for turn, kept in enumerate(NOISE_KEPT):
        # Patches that match in a smooth estimate share its faults, so half of the noise is put back.
        groups = similar((noisy[0] + estimate[0]) / 2, side, size, 2 * turn)
        channels = 1 if kept else len(noisy)  # Colour, which is smooth, needs only the last round.
        for planes in zip(noisy[:channels], current, estimate, strict=False):
            _round(*planes, groups, side, kept)
    return estimate * scale


def _round(noisy: Floats, current: Floats, estimate: Floats, groups: Indices, side: int, kept: float) -> None:
    """Renew `estimate`, and move `current` towards it until `kept` of the noise, which is 1, is left."""
    total, weights, shares = np.zeros((3, *noisy.shape), np.float32)
    removed, identity = noisy - current, np.eye(groups.shape[1], dtype=np.float32)
    for first in range(0, len(groups), BATCH):
        pixels = pixels_of(groups[first : first + BATCH], side, noisy.shape[1])
        left = np.maximum(1 - removed.take(pixels).std((1, 2), keepdims=True), kept + 0.01)
        spans, patches = estimate.take(pixels), current.take(pixels)
        spans -= spans.mean(1, keepdims=True)
        # Ridge regression of each patch on its group.
        ridge = np.square(left) * side**2
        gram = np.matmul(spans, spans.swapaxes(1, 2), dtype=np.float64)
        mixing = (identity - ridge * np.linalg.inv(gram + ridge * identity)).astype(np.float32)
        mean = patches.mean(1, keepdims=True)
        noise_let_by = np.square(mixing).sum(2, keepdims=True) + 1 / len(identity)
        weight = np.broadcast_to(1 / noise_let_by, pixels.shape)
        scatter(total, pixels, (mixing @ (patches - mean) + mean) * weight)
        scatter(weights, pixels, weight)
        if kept:
            scatter(shares, pixels, weight * (kept / left))
    estimate[:] = total / weights
    current[:] = estimate + shares / weights * (current - estimate)
