"""Layered segmentation under a spatially dependent Pitman-Yor process: the public `segment`."""

import os
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

import streamscene as ss
from streamscene_regions.agreement import Agreement, overlaps
from streamscene_regions.appearance import Appearance
from streamscene_regions.arrays import Ints
from streamscene_regions.calibration import Calibration, log_odds, shipped
from streamscene_regions.contours import grow_tree
from streamscene_regions.covariance import low_rank, pair_cues
from streamscene_regions.expectation_propagation import GaussianProcess
from streamscene_regions.features import SUPERPIXELS, Features, extract_features
from streamscene_regions.posterior import Posterior
from streamscene_regions.search import LocalSearch
from streamscene_regions.stick_breaking import StickBreaking
from streamscene_regions.superpixels import Superpixels
from streamscene_regions.tuning import TUNED, Tuning

MAX_COUNT = 20
SUPERPIXEL_RANGE = range(50, 2_001)
DISTINCT_BITS = 0.25
"""Segmentations with less variation of information between them are the same one."""
SMOOTHING_PX = 1.5


@dataclass(frozen=True)
class Segmentation:
    labels: NDArray[np.uint8] | NDArray[np.uint16]
    """(h, w): region numbers from 1, the front layer's first. They have 16 bits only if over 255."""
    score: float
    """In nats, and comparable only between segmentations of one picture."""

    @property
    def count(self) -> int:
        return int(self.labels.max())


def segment(
    picture: "str | os.PathLike[str] | NDArray[Any]",
    count: int = 1,
    *,
    superpixels: int = SUPERPIXELS,
    calibration: Calibration | None = None,
    tuning: Tuning = TUNED,
) -> list[Segmentation]:
    """The most probable segmentation, and after it up to `count` - 1 that clearly differ from those before.

    The picture is a file, or a grey, BGR or BGRA array of 8 or 16 bits, or of floats from 0 to 1.
    """
    if not 1 <= count <= MAX_COUNT:
        raise ss.StreamsceneError(f"count must be from 1 to {MAX_COUNT}")
    if superpixels not in SUPERPIXEL_RANGE:
        raise ss.StreamsceneError(f"superpixels must be from {SUPERPIXEL_RANGE[0]} to {SUPERPIXEL_RANGE[-1]}")
    pixels = _pixels(picture)
    features = extract_features(pixels, superpixels)
    parts = features.superpixels
    chosen: list[tuple[float, Ints]] = []
    search = search_of(features, calibration or shipped(), tuning)
    found = search.run(tuning.effort)
    if count > 1:
        found += [each for each in search.neighbours(found[0][1]) if each[0] < found[0][0]]
    for score, layers in sorted(found, key=lambda each: -each[0]):
        regions = _pieces(layers, parts.borders)
        variations = (Agreement.of(overlaps(regions, each, parts.areas)).variation for _, each in chosen)
        if all(bits > DISTINCT_BITS for bits in variations):
            chosen.append((score, regions))
            if len(chosen) == count:
                break
    painted: list[Segmentation] = []
    for score, regions in chosen:
        labels = _painted(regions, parts, pixels.shape[:2])
        if not any(np.array_equal(labels, each.labels) for each in painted):  # In a tiny picture they may be.
            painted.append(Segmentation(labels, score))
    return painted


def search_of(features: Features, calibration: Calibration, tuning: Tuning) -> LocalSearch:
    odds = log_odds(calibration.border, features.cues)
    tree = grow_tree(features, odds, lambda cues, _: log_odds(calibration.contour, cues))
    together = log_odds(calibration.pair, pair_cues(features, odds, tree))
    sticks = StickBreaking(calibration.discount, calibration.concentration)
    factors = low_rank(sticks.correlation(expit(tuning.sharpness * together)))
    shares = (features.superpixels.areas / features.superpixels.labels.size).astype(np.float32)
    ties = tuning.rand_weight * np.tanh(together / 2) * np.outer(shares, shares)
    np.fill_diagonal(ties, 0)
    appearance = Appearance(features, tuning.draws, tuning.pseudo_draws)
    posterior = Posterior(GaussianProcess(factors), sticks, appearance, ties, tuning.credit)
    return LocalSearch(posterior, tree, features.superpixels.borders, factors)


def visible(picture: ss.Picture) -> NDArray[Any]:
    """The pixels as they look over mid-grey, so that colours hidden by alpha make no regions."""
    if picture.alpha is None:
        return picture.pixels
    top = np.iinfo(picture.pixels.dtype).max
    shown = picture.alpha / np.float32(top)
    planes = np.atleast_3d(picture.pixels).copy()
    for plane in planes.transpose(2, 0, 1):
        plane[:] = ((plane - np.float32(top / 2)) * shown + top / 2).round()
    return planes


def _pixels(picture: "str | os.PathLike[str] | NDArray[Any]") -> NDArray[Any]:
    if isinstance(picture, str | os.PathLike):
        return visible(ss.read_picture(picture))
    pixels = np.asarray(picture)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ss.StreamsceneError(f"a picture's shape is (h, w), (h, w, 3) or (h, w, 4), not {pixels.shape}")
    if pixels.dtype.kind in "fb" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = (pixels.astype(np.float32) * 65535).round().astype(np.uint16)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ss.StreamsceneError("a picture's values are uint8, uint16, or floats from 0 to 1")
    return visible(ss.Picture(pixels[..., :3], pixels[..., 3])) if pixels.shape[2:] == (4,) else pixels


def _pieces(layers: Ints, borders: Ints) -> Ints:
    """A layer may show in several places, and each is a region."""
    first, second = borders[layers[borders[:, 0]] == layers[borders[:, 1]]].T
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(layers), len(layers)))
    components = connected_components(graph, directed=False)[1]
    return np.unique(layers * len(layers) + components, return_inverse=True)[1]


def _painted(regions: Ints, parts: Superpixels, shape: tuple[int, ...]) -> NDArray[Any]:
    """Labels at the picture's own size, with smooth outlines in place of enlarged steps."""
    small = regions[parts.labels]
    labels, most = np.zeros(shape, np.uint16), np.zeros(shape, np.uint8)
    for region in range(regions.max() + 1):
        share = cv2.GaussianBlur((small == region).astype(np.uint8) * 255, (0, 0), SMOOTHING_PX)
        share = cv2.resize(share, shape[::-1])
        labels[share > most] = region
        np.maximum(most, share, out=most)
    shown = np.zeros(regions.max() + 1, bool)
    shown[labels] = True
    return np.cumsum(shown).astype(np.uint8 if shown.sum() < 256 else np.uint16)[labels]
