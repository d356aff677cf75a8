"""Superpixels by SLIC, and the borders between them."""

from typing import NamedTuple

import cv2
import numpy as np

from streamscene_regions.arrays import Flags, Floats, Ints

STEP_PX = 12
"""The side of a cell of the starting grid."""
COMPACTNESS = 12.0
"""The difference in Lab that counts as much as a step's distance."""
ROUNDS = 5
MIN_PIECE_PX = 40


class Superpixels(NamedTuple):
    labels: Ints
    """(h, w), from 0."""
    areas: Floats
    """(n,), in pixels."""
    centres: Floats
    """(n, 2): x, y."""
    borders: Ints
    """(m, 2): each pair that touches, the lower number first."""
    border_pixels: Ints
    """(3, c): for each two neighbouring pixels on a border, their flat indices and the border's number."""

    @classmethod
    def of(cls, labels: Ints) -> "Superpixels":
        flat, index = labels.ravel(), np.arange(labels.size).reshape(labels.shape)
        first = np.concatenate([index[:, :-1], index[:-1]], axis=None)
        second = np.concatenate([index[:, 1:], index[1:]], axis=None)
        differ = flat[first] != flat[second]
        first, second = first[differ], second[differ]
        areas = np.bincount(flat).astype(float)
        low, high = np.sort([flat[first], flat[second]], axis=0).astype(np.int64)
        keys, border = np.unique(low * len(areas) + high, return_inverse=True)
        centres = [np.bincount(flat, axis.ravel()) / areas for axis in np.indices(labels.shape)[::-1]]
        borders = np.stack(np.divmod(keys, len(areas)), axis=1)
        return cls(labels, areas, np.stack(centres, axis=1), borders, np.stack([first, second, border]))

    @property
    def lengths(self) -> Ints:
        """(m,): of each border, in pixels."""
        return np.bincount(self.border_pixels[2])

    def along_borders(self, plane: Floats) -> Floats:
        """(m,): the mean of an (h, w) plane on each border."""
        first, second, border = self.border_pixels
        flat = plane.ravel()
        return np.bincount(border, flat[first] + flat[second]) / (2 * self.lengths)

    def means(self, planes: Floats) -> Floats:
        """(n, k): the mean of each of (k, h, w) planes in each superpixel."""
        flat = self.labels.ravel()
        return np.stack([np.bincount(flat, plane.ravel()) / self.areas for plane in planes], axis=1)


def superpixels(lab: Floats) -> Superpixels:
    """Divide an (h, w, 3) Lab picture whose sides are multiples of STEP_PX."""
    return Superpixels.of(_connected(_clusters(lab)))


def _clusters(lab: Floats) -> Ints:
    """k-means on colour and place, in which a pixel chooses among the centres of the nine cells around it."""
    height, width = lab.shape[:2]
    rows, columns = height // STEP_PX, width // STEP_PX
    place = np.indices((height, width), np.float32).transpose(1, 2, 0) * (COMPACTNESS / STEP_PX)
    points = np.dstack([cv2.GaussianBlur(lab, (0, 0), 0.8), place])
    cells = points.reshape(rows, STEP_PX, columns, STEP_PX, 5).swapaxes(1, 2).reshape(-1, STEP_PX**2, 5)
    grid = np.pad(np.arange(len(cells)).reshape(rows, columns), 1, "edge")
    around = np.lib.stride_tricks.sliding_window_view(grid, (3, 3)).reshape(-1, 9)
    origins = cells.mean(axis=1, keepdims=True)
    centres, offsets = origins[:, 0].copy(), cells - origins
    for _ in range(ROUNDS):
        near = centres[around] - origins
        closeness = offsets @ near.swapaxes(1, 2) - 0.5 * (near**2).sum(axis=2)[:, None]
        chosen = np.take_along_axis(around, closeness.argmax(axis=2), axis=1).ravel()
        counts = np.bincount(chosen, minlength=len(cells))
        for axis in range(5):
            sums = np.bincount(chosen, cells[..., axis].ravel(), len(cells))
            np.divide(sums, counts, out=centres[:, axis], where=counts > 0)
    return chosen.reshape(rows, columns, STEP_PX, STEP_PX).swapaxes(1, 2).reshape(height, width)


def _connected(labels: Ints) -> Ints:
    """Each sizeable piece of a cluster is a superpixel, and crumbs join the nearest."""
    # On a grid of twice the size, the gap between two pixels is open only if they are of one cluster.
    fine = np.zeros((2 * labels.shape[0] - 1, 2 * labels.shape[1] - 1), np.uint8)
    fine[::2, ::2] = 1
    fine[::2, 1::2] = labels[:, 1:] == labels[:, :-1]
    fine[1::2, ::2] = labels[1:] == labels[:-1]
    pieces = np.asarray(cv2.connectedComponents(fine, connectivity=4)[1], np.int64)[::2, ::2]
    sizes = np.bincount(pieces.ravel())
    kept = sizes >= MIN_PIECE_PX
    if not kept.any():
        return np.unique(labels, return_inverse=True)[1]
    return fill_nearest(np.cumsum(kept)[pieces] - 1, kept[pieces])


def fill_nearest(labels: Ints, known: Flags) -> Ints:
    """Labels in which each pixel that is not known has that of the nearest known one."""
    unknown = (~known).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return labels[known][np.asarray(nearest, np.int64) - 1]
