"""The covariance of the layers' surfaces, from distance and intervening contours."""

import numpy as np

from streamscene_regions.arrays import Floats
from streamscene_regions.contours import MergeTree, strongest_between
from streamscene_regions.features import Features

RANK = 48
MIN_NOISE = 0.01
"""The least share of a superpixel's variance that is its own."""
STEPS = 8


def pair_cues(features: Features, odds: Floats, tree: MergeTree) -> Floats:
    """(n, n, cues): the basis in which the log odds that two superpixels are in one region are linear."""
    parts = features.superpixels
    x, y = (parts.centres.T / np.sqrt(parts.labels.size)).astype(np.float32)
    distance = np.log(np.hypot(x[:, None] - x, y[:, None] - y) + np.float32(0.02))
    straight = strongest_between(features, odds)
    closed = tree.levels.astype(np.float32)[tree.meetings()]
    planes = np.stack([distance, distance**2, straight, closed, straight * distance, closed * distance])
    return planes.transpose(1, 2, 0)


def low_rank(target: Floats, rank: int = RANK) -> Floats:
    """(n, rank) factors A for which A Aᵀ is near the target off its diagonal, and no row is longer than 1.

    Pairs are calibrated one at a time, so the target is not positive definite. This begins at its leading
    eigenvectors, and takes projected gradient steps that are scaled by (AᵀA)⁻¹.
    """
    count = len(target)
    basis = np.random.default_rng(0).standard_normal((count, min(count, 2 * rank)), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(target @ basis).Q
    values, vectors = np.linalg.eigh(basis.T @ target @ basis)
    factors = _shortened(basis @ vectors[:, -rank:] * np.sqrt(np.maximum(values[-rank:], 0)))
    for _ in range(STEPS):
        gram = factors.T @ factors
        own = np.diagonal(target) - (factors**2).sum(axis=1)
        descent = target @ factors - factors @ gram - own[:, None] * factors
        inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32))
        factors = _shortened(factors + 0.5 * descent @ inverse)
    return factors.astype(float)


def _shortened(factors: Floats) -> Floats:
    lengths = np.sqrt((factors**2).sum(axis=1, keepdims=True) / (1 - MIN_NOISE))
    return np.asarray(factors / np.maximum(lengths, 1))
