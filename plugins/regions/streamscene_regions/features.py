"""Feature extraction: superpixels, their colour and texture histograms, and boundary cues."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene_regions.arrays import Floats
from streamscene_regions.superpixels import STEP_PX, Superpixels, superpixels
from streamscene_regions.visual_words import colour_words, texture_words

SUPERPIXELS = 1_000
MAX_ASPECT = 16
MIN_WHITE = 60
"""With fewer levels than this, their steps would look like contours."""
MIN_CELLS = 150
LAB_SCALES_PX, WORD_SCALES_PX = (0.8, 2.5, 7.0), (3.0, 7.0, 16.0)


class Features(NamedTuple):
    superpixels: Superpixels
    colours: Floats
    """(n, words): each row sums to 1."""
    textures: Floats
    cues: Floats
    """(m, cues): the evidence that each border is a contour."""


def extract_features(pixels: NDArray[Any], cells: int) -> Features:
    """Measure a grey or BGR picture of 8 or 16 bits, at the size where it has about this many superpixels."""
    size = _working_size(pixels.shape[1], pixels.shape[0], cells)
    small = np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    bgr = np.broadcast_to(small, (*small.shape[:2], 3)).astype(np.float32)
    bgr = np.minimum(bgr / _white(bgr, np.iinfo(pixels.dtype).max), 1)
    lab = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab), np.float32)
    parts = superpixels(lab)
    words = colour_words(lab), texture_words(lab)
    colours, textures = (_histograms(parts, each) for each in words)
    planes = lab.transpose(2, 0, 1)
    slopes = [(_slope(part, scale), 0.3) for scale in LAB_SCALES_PX for part in (planes[:1], planes[1:])]
    slopes += [(_word_slope(each, scale), 0.02) for scale in WORD_SCALES_PX for each in words]
    cues = [np.log(parts.along_borders(slope) + floor) for slope, floor in slopes]
    first, second = parts.borders.T
    means = parts.means(planes)
    steps = means[first] - means[second]
    cues += [np.log1p(np.abs(steps[:, 0])), np.log1p(np.hypot(*steps[:, 1:].T))]
    roots = np.sqrt(colours), np.sqrt(textures)
    cues += [np.linalg.norm(each[first] - each[second], axis=1) for each in roots]
    # A border means less among many like it, as in foliage.
    cues += [np.log(parts.along_borders(_blurred(slope, 12)) + floor) for slope, floor in slopes[:2]]
    cues += [np.full(len(first), cues[index].mean()) for index in (0, 1, 8, 9)]
    return Features(parts, colours, textures, np.stack([*cues, np.log(parts.lengths)], axis=1))


def _white(bgr: Floats, top: int) -> float:
    """A dim picture is brightened by whole stops, as is one with 10 or 12 bits in a file of 16."""
    brightest = max(float(np.quantile(bgr.max(axis=2), 0.999)), MIN_WHITE)
    return top / 2.0 ** math.floor(math.log2(top / brightest))


def _working_size(width: int, height: int, cells: int) -> tuple[int, int]:
    """A small picture is enlarged only so far, and a thin one is widened."""
    cells = min(cells, max(MIN_CELLS, 4 * width * height // STEP_PX**2))
    aspect = min(max(width / height, 1 / MAX_ASPECT), MAX_ASPECT)
    columns, rows = (max(2, round(math.sqrt(cells * each))) for each in (aspect, 1 / aspect))
    return columns * STEP_PX, rows * STEP_PX


def _histograms(parts: Superpixels, words: Floats) -> Floats:
    labels, count = parts.labels[::2, ::2].ravel(), len(parts.areas)
    sums = np.stack([np.bincount(labels, word.ravel(), count) for word in words], axis=1) + 1e-6
    return np.asarray(sums / sums.sum(axis=1, keepdims=True))


def _blurred(plane: Floats, scale: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), scale), np.float32)


def _slope(planes: Floats, scale: float) -> Floats:
    return scale * _steepest([_blurred(plane, scale) for plane in planes])


def _word_slope(words: Floats, scale: float) -> Floats:
    """How fast the local histogram changes, by Hellinger's distance."""
    height, width = words.shape[1:]
    shrink = 2 if scale > 4 else 1
    size, scale = (width // shrink, height // shrink), scale / 2 / shrink
    small = [np.asarray(cv2.resize(word, size, interpolation=cv2.INTER_AREA), np.float32) for word in words]
    slope = scale * _steepest([np.sqrt(_blurred(word, scale)) for word in small])
    return np.asarray(cv2.resize(slope, (2 * width, 2 * height)), np.float32)


def _steepest(planes: list[Floats]) -> Floats:
    """The change in all the planes per pixel, in the direction of most change less that across it."""
    xx, yy, xy = np.zeros((3, *planes[0].shape), np.float32)
    for plane in planes:
        x = cv2.Sobel(plane, cv2.CV_32F, 1, 0, scale=1 / 8)
        y = cv2.Sobel(plane, cv2.CV_32F, 0, 1, scale=1 / 8)
        xx += x * x
        yy += y * y
        xy += x * y
    return np.asarray(np.sqrt(np.hypot(xx - yy, 2 * xy)))
