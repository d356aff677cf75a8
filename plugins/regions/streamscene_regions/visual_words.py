"""Visual words: colours and textons, quantised by k-means on the picture itself."""

import cv2
import numpy as np

from streamscene_regions.arrays import Floats

COLOURS, TEXTONS = 48, 32
LIGHTNESS_WEIGHT = 0.5
"""Shading changes lightness within a region more than it changes hue."""
COLOUR_BLUR, TEXTON_BLUR = 3.0, 0.25
"""Words this close share their pixels, so that a plain picture's noise is not split into unlike words."""
CONTRAST_KNEE = 1.0
SAMPLES, ROUNDS = 4_000, 8


def colour_words(lab: Floats) -> Floats:
    """(COLOURS, h / 2, w / 2): each word's share of each pixel."""
    return _words(lab[::2, ::2] * np.array([LIGHTNESS_WEIGHT, 1, 1], np.float32), COLOURS, COLOUR_BLUR)


def texture_words(lab: Floats) -> Floats:
    """(TEXTONS, h / 2, w / 2), from the responses of 13 filters to lightness."""
    lightness = np.ascontiguousarray(lab[..., 0])
    responses = np.dstack([cv2.filter2D(lightness, -1, each)[::2, ::2] for each in _filters()])
    contrast = np.linalg.norm(responses, axis=2, keepdims=True) + 1e-6
    return _words(responses * np.log1p(contrast / CONTRAST_KNEE) / contrast, TEXTONS, TEXTON_BLUR)


def _filters() -> list[Floats]:
    """An edge and a bar at each of six angles, and a spot."""
    y, x = np.mgrid[-6:7, -6:7]
    bank = [(x**2 + y**2 - 3) * np.exp(-(x**2 + y**2) / 3)]
    for angle in np.arange(6) * np.pi / 6:
        across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        window = np.exp(-(across**2) / 2 - along**2 / 8)
        bank += [across * window, (across**2 - 1) * window]
    return [((each - each.mean()) / np.abs(each).sum()).astype(np.float32) for each in bank]


def _words(features: Floats, count: int, blur: float) -> Floats:
    points = features.reshape(-1, features.shape[2])
    sample = points[np.random.default_rng(0).integers(len(points), size=SAMPLES)]
    words = sample[:count].copy()
    for _ in range(ROUNDS):
        members = _closeness(words, sample).argmax(axis=0) == np.arange(count)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members.astype(np.float32) @ sample, sizes, out=words, where=sizes > 0)
    shares = _closeness(words, points) / blur**2
    shares = np.exp(np.maximum(shares - shares.max(axis=0), -20))  # Denormal numbers are slow.
    return np.asarray(shares / shares.sum(axis=0)).reshape(count, *features.shape[:2])


def _closeness(words: Floats, points: Floats) -> Floats:
    return np.asarray(words @ points.T - 0.5 * (words**2).sum(axis=1, keepdims=True))
