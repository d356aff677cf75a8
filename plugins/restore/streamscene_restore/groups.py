"""Denoising with a hyperplane for each group of similar patches, spanned by a first estimate of them."""

import cv2
import numpy as np

from streamscene_restore.patches import Floats, Indices, gather, pixels_of, scatter, starts

SIZE, REACH, BATCH = 32, 14, 64
NOISE_KEPT = (0.55, 0.3, 0.0)
"""The share of the noise that is still there after each round."""
FAR = 1e6


def similar(guide: Floats, side: int, step: int, turn: int) -> Indices:
    """(n, SIZE): for each patch of a grid, the corners of those within reach that are most like it."""
    height, width = guide.shape
    corners = np.add.outer(starts(height, side, step, turn) * width, starts(width, side, step, turn)).ravel()
    padded = np.pad(guide, REACH, constant_values=FAR)
    shifts = np.indices((2 * REACH + 1,) * 2).reshape(2, -1).T
    distances, box = np.empty((len(shifts), len(corners)), np.float32), np.ones(side, np.float32)
    for row, (down, across) in zip(distances, shifts, strict=True):
        squares = np.square(guide - padded[down : down + height, across : across + width])
        cv2.sepFilter2D(squares, -1, box, box, anchor=(0, 0)).take(corners, out=row)
    distances[len(shifts) // 2] = -1  # Every patch is in its own group, and so every pixel is covered.
    nearest = np.argpartition(distances.T, SIZE)[:, :SIZE]
    return np.asarray(corners[:, None] + ((shifts - REACH) @ (width, 1))[nearest])


def refine(noisy: Floats, estimate: Floats, sigmas: Floats, side: int) -> Floats:
    """A better estimate of (channels, h, w) planes. The noise is taken out a part at a time."""
    scale = sigmas[:, None, None]
    noisy, estimate = noisy / scale, estimate / scale
    current = noisy
    for turn, kept in enumerate(NOISE_KEPT):
        # Patches that match in a smooth estimate share its faults, so half of the noise is put back.
        groups = similar((noisy[0] + estimate[0]) / 2, side, side - 2, 2 * turn)
        estimate, shares = _round(noisy, current, estimate, groups, side, kept)
        current = estimate + shares * (current - estimate)
    return estimate * scale


def _round(
    noisy: Floats, current: Floats, estimate: Floats, groups: Indices, side: int, kept: float
) -> tuple[Floats, Floats]:
    """The new estimate, and what share of the difference from it leaves `kept` of the noise, which is 1."""
    totals, (weights, shares) = np.zeros_like(noisy), np.zeros((2, *noisy.shape[1:]), np.float32)
    removed, identity = noisy[0] - current[0], np.eye(SIZE, dtype=np.float32)
    for first in range(0, len(groups), BATCH):
        corners = groups[first : first + BATCH]
        left = np.maximum(1 - gather(removed, corners, side).std((1, 2), keepdims=True), kept + 0.01)
        spans = np.concatenate([gather(plane, corners, side) for plane in estimate], 2)
        spans -= spans.mean(1, keepdims=True)
        # Ridge regression of each patch on its group.
        ridge = np.square(left) * spans.shape[2]
        gram = np.matmul(spans, spans.swapaxes(1, 2), dtype=np.float64)
        mixing = (identity - ridge * np.linalg.inv(gram + ridge * identity)).astype(np.float32) + 1 / SIZE
        # The mixing now keeps a group's mean too, and the squares of a row say how much noise it lets by.
        pixels = pixels_of(corners, side, noisy.shape[2])
        weight = np.broadcast_to(1 / np.square(mixing).sum(2, keepdims=True), pixels.shape)
        for total, plane in zip(totals, current, strict=True):
            patches = gather(plane, corners, side)
            mean = patches.mean(1, keepdims=True)
            scatter(total, pixels, (mixing @ (patches - mean) + mean) * weight)
        scatter(weights, pixels, weight)
        if kept:
            scatter(shares, pixels, weight * (kept / left))
    return totals / weights, shares / weights
