"""Denoising with the patch prior, by half-quadratic splitting (thesis 3.4.1)."""

import math
from collections.abc import Callable, Iterable

import cv2
import numpy as np

import streamscene as ss
from streamscene_restore import groups, noise, planes
from streamscene_restore.manifold import Manifold
from streamscene_restore.patches import Floats, gather, grid, pixels_of, scatter
from streamscene_restore.prior import Prior

COUPLINGS = (1, 4, 8, 16)
"""Round by round, how much more the patches count than the noisy picture."""
MARGIN, MIN_SIDE = 24, 32
MIN_SIGMA, MAX_SIGMA, HEAVY_SIGMA = 0.2, 255.0, 80.0
GROUPS = {40.0: (7, 32), HEAVY_SIGMA: (8, 48), math.inf: (9, 64)}
"""Up to each level of noise: the side of a group's patches, and their number."""


def denoise(
    image: planes.Image,
    sigma: float | None = None,
    *,
    prior: Prior | None = None,
    quick: bool = False,
    progress: Callable[[list[planes.Tile]], Iterable[planes.Tile]] = iter,
) -> planes.Image:
    """A copy without its noise, whose standard deviation `sigma` is in grey levels of 0 to 255.

    With no `sigma`, that of brightness and of colour are estimated. `quick` uses the prior alone, and no
    groups of similar patches. `progress` wraps the list of tiles, as `tqdm` does.
    """
    planes.check(image)
    planes.check_values(image)
    if sigma is not None and not 0 <= sigma <= MAX_SIGMA:
        raise ss.StreamsceneError(f"sigma must be from 0 to {MAX_SIGMA:g} grey levels, not {sigma:g}")
    if planes.is_grey_in_colour(image):
        return np.dstack([denoise(image[..., 0], sigma, prior=prior, quick=quick, progress=progress)] * 3)
    channels = np.atleast_3d(image).shape[2]
    sigmas = noise.noise_of_planes(image) if sigma is None else np.full(channels, sigma / math.sqrt(channels))
    result = image.copy()
    if sigmas.max() >= MIN_SIGMA:
        # Compression leaves the noise of colour in blotches that are too wide to be measured.
        sigmas = np.maximum(sigmas, max(sigmas[0], MIN_SIGMA)).astype(np.float32)
        prior = prior or Prior.shipped()
        for tile in progress(list(planes.tiles(image.shape, MARGIN))):
            levels = _tile(planes.levels_of(image[tile.wide]), sigmas, prior, quick)
            result[tile.core] = planes.like(image, levels[tile.inner])
    return result


def _tile(levels: Floats, sigmas: Floats, prior: Prior, quick: bool) -> Floats:
    height, width, _ = levels.shape
    short = (0, max(0, MIN_SIDE - height)), (0, max(0, MIN_SIDE - width)), (0, 0)
    levels = np.pad(levels, short, "symmetric")
    (brightness, sigma), *colours = zip(planes.split(levels), sigmas.tolist(), strict=True)
    first = by_prior(brightness, sigma, prior.coarse if sigma > HEAVY_SIGMA else prior.fine, sparse=quick)
    estimate = planes.join(np.array([first, *(_colour(*each, prior.fine) for each in colours)]))
    if levels.min() == 0 or levels.max() == 255:
        levels, estimate = noise.unclipped(levels, estimate, float(np.linalg.norm(sigmas)))
    if not quick:
        side, size = next(each for level, each in GROUPS.items() if sigma <= level)
        refined = groups.refine(planes.split(levels), planes.split(estimate), sigmas, side, size)
        estimate = planes.join(refined)
    return estimate[:height, :width]


def _colour(noisy: Floats, sigma: float, manifold: Manifold) -> Floats:
    """A colour difference is mostly smooth: the prior sees it at half size, and a Wiener filter the rest."""

    def enlarged(plane: Floats) -> Floats:
        doubled = cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        return np.asarray(doubled[: noisy.shape[0], : noisy.shape[1]], np.float32)

    small = planes.halve(noisy)
    detail = noisy - enlarged(small)
    power = np.maximum(cv2.blur(np.square(detail), (7, 7)), sigma**2)
    smooth = by_prior(small, sigma / 2, manifold, sparse=True)
    return np.asarray(enlarged(smooth) + detail * (1 - sigma**2 / power))


def by_prior(noisy: Floats, sigma: float, manifold: Manifold, *, sparse: bool = False) -> Floats:
    """Alternate between each patch's configuration and the MRF's mean given them all (3.52 to 3.55)."""
    side, current = manifold.side, noisy
    for turn, coupling in enumerate(COUPLINGS):
        corners = grid(noisy.shape, side, side // 2 + sparse, turn * side // 8)
        patches = gather(current, corners, side)
        means = patches.mean(1, keepdims=True)
        cleaned, variances = manifold.clean(patches - means, sigma**2 / coupling)
        pixels = pixels_of(corners, side, noisy.shape[1])
        weight = np.broadcast_to(np.reciprocal(variances[:, None]), pixels.shape)
        total, weights = np.zeros((2, *noisy.shape), np.float32)
        scatter(total, pixels, (cleaned + means) * weight)
        scatter(weights, pixels, weight)
        estimate: Floats = total / weights
        current = (noisy + coupling * estimate) / (1 + coupling)
    return estimate
