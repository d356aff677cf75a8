"""Learning a prior from pictures (thesis 3.3)."""

from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np

import streamscene as ss
from streamscene_restore import planes
from streamscene_restore.base_image import BaseImage
from streamscene_restore.patches import Floats, gather
from streamscene_restore.prior import MAX_PLANES, SIDES, Prior
from streamscene_restore.variational_em import fit_manifold

SCALES = (1, 0.7, 0.5)
MIN_SIDE, MAX_SIDE, MAX_PICTURES = 32, 640, 100
RANKS = {"fine": 32, "coarse": 48}
PATCHES_PER_PLANE, MAX_PATCHES = 1500, 50_000


def train(images: Iterable[planes.Image], *, hyperplanes: int = 24, rounds: int = 16, seed: int = 0) -> Prior:
    """A prior for pictures like these. Of many pictures, or large ones, a fair sample is used."""
    if not (1 <= hyperplanes <= MAX_PLANES and rounds >= 1):
        raise ss.StreamsceneError(f"hyperplanes must be from 1 to {MAX_PLANES}, and rounds at least 1")
    rng = np.random.default_rng(seed)
    samples: list[list[Floats]] = []
    for count, image in enumerate(images, 1):
        samples.append(_views(image, rng))
        if count > MAX_PICTURES:  # Reservoir sampling.
            samples.pop(min(int(rng.integers(count)), MAX_PICTURES))
    if not samples:
        raise ss.StreamsceneError("there are no pictures to learn from")
    views = [view for each in samples for view in each]
    if not any(np.ptp(view) for view in views):
        raise ss.StreamsceneError("the pictures are blank, so there is nothing to learn from")
    count = min(hyperplanes * PATCHES_PER_PLANE, MAX_PATCHES)
    manifolds = (
        fit_manifold(partial(_draw, views, side, count, rng), hyperplanes, RANKS[name], rounds)
        for name, side in SIDES.items()
    )
    return Prior(BaseImage.fit([each[0] for each in samples], rng), *manifolds)


def _views(image: planes.Image, rng: np.random.Generator) -> list[Floats]:
    """The brightness at each scale, cropped at random."""
    planes.check(image)
    planes.check_values(image)
    if min(image.shape[:2]) < MIN_SIDE:
        raise ss.StreamsceneError(f"a picture to learn from must be at least {MIN_SIDE} pixels each way")
    grey, views = planes.levels_of(image).mean(2), []
    for scale in SCALES:
        view = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        top, left = rng.integers(0, np.maximum(np.subtract(view.shape, MAX_SIDE), 0) + 1)
        views.append(view[top : top + MAX_SIDE, left : left + MAX_SIDE].astype(np.float32))
    return views


def _draw(views: list[Floats], side: int, count: int, rng: np.random.Generator) -> Floats:
    areas = np.array([view.size for view in views])
    drawn = []
    for view, share in zip(views, rng.multinomial(count, areas / areas.sum()), strict=True):
        places = rng.integers(0, np.subtract(view.shape, side - 1), (share, 2))
        drawn.append(gather(view, places @ (view.shape[1], 1), side))
    patches = np.concatenate(drawn)
    return np.asarray(patches - patches.mean(1, keepdims=True))
