"""Noise estimation from the DCT of flat blocks, and the correction for clipping at black and white."""

import math

import numpy as np

from streamscene_restore import planes
from streamscene_restore.patches import Floats

SIDE, MAX_BLOCKS, PLAINEST_SHARE = 8, 20_000, 0.08
ROUNDS, EXPLAINED = 5, 1.4
_ORDER = np.arange(SIDE)
_COSINES = np.cos(np.outer(_ORDER, _ORDER + 0.5) * np.pi / SIDE)
_COSINES /= np.linalg.norm(_COSINES, axis=1, keepdims=True)
DCT = np.kron(_COSINES, _COSINES).astype(np.float32)
FREQUENCY = np.add.outer(_ORDER, _ORDER).ravel()
MEASURED = (FREQUENCY >= 3) & (FREQUENCY <= 5) & (np.arange(SIDE * SIDE) // SIDE % 2 == FREQUENCY // 4 % 2)
"""Half of the middle frequencies: compression leaves little of a camera's noise in the high ones."""
JUDGED = ~MEASURED & (FREQUENCY > 0) & (FREQUENCY <= 7)
MEDIAN_OF_CHI_SQUARE = (1 - 2 / (9 * MEASURED.sum())) ** 3

_Z = np.linspace(-8, 8, 1601)
_DENSITY = np.exp(-(_Z**2) / 2) / math.sqrt(2 * math.pi)
_BELOW = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _Z])
# The mean and variance of max(z + ε, 0), for a standard normal ε.
_CLIPPED_MEAN = _Z * _BELOW + _DENSITY
_CLIPPED_VARIANCE = _Z * _CLIPPED_MEAN + _BELOW - _CLIPPED_MEAN**2


def estimate_noise(image: planes.Image) -> float:
    """The standard deviation of the noise, in grey levels of 0 to 255."""
    planes.check(image)
    planes.check_values(image)
    return float(np.linalg.norm(noise_of_planes(image)))


def noise_of_planes(image: planes.Image) -> Floats:
    """The plainest blocks are found by some frequencies and measured by others, so the choice is no bias."""
    pixels = np.atleast_3d(image)
    height, width, channels = pixels.shape
    if min(height, width) < SIDE:
        return np.zeros(channels, np.float32)
    step = max(1, round(math.sqrt(height * width / MAX_BLOCKS))) | 1  # Odd, to straddle a codec's blocks.
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (SIDE, SIDE), (0, 1))[::step, ::step]
    levels = planes.levels_of(np.moveaxis(windows, 2, -1).reshape(-1, SIDE * SIDE, channels))
    # Masks, bars and overlays are level in places, and what is clipped has lost some of its noise.
    squares = levels.reshape(-1, SIDE, SIDE, channels)
    level = sum((np.diff(squares, axis=axis) == 0).all(3).sum((1, 2)) for axis in (1, 2))
    clipped = (levels == 0).sum((1, 2)) + (levels == 255).sum((1, 2))
    usable = np.asarray(level < SIDE * (SIDE - 1) * 1.5)
    if usable.mean() < 0.15:
        return np.zeros(channels, np.float32)
    usable &= clipped <= np.quantile(clipped[usable], 0.4)
    powers = np.square(planes.split(levels[usable]) @ DCT.T)
    details, measures = powers[..., JUDGED].mean(2), powers[..., MEASURED].mean(2)
    lost = clipped[usable] / (SIDE * SIDE * channels)
    return np.array([_level(*each, lost) for each in zip(details, measures, strict=True)], np.float32)


def _level(detail: Floats, measure: Floats, clipped_share: np.ndarray) -> float:
    """Begin with the plainest blocks, and take in all those that the noise so far explains."""
    least = float(np.quantile(detail, min(1, max(PLAINEST_SHARE, 8 / len(detail)))))
    variance = 0.0
    for _ in range(ROUNDS):
        plain = detail <= max(least, EXPLAINED * variance)
        variance = float(np.median(measure[plain]) / MEDIAN_OF_CHI_SQUARE)
    kept = np.interp(1 - min(clipped_share[plain].mean(), 0.5), _BELOW, _CLIPPED_VARIANCE)
    return math.sqrt(variance / kept)


def unclipped(noisy: Floats, smooth: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Undo clipping in a noisy picture and in a denoised copy, which it has drawn towards grey."""
    true = np.arange(256.0)
    raised, lowered = np.interp([-true / sigma, (true - 255) / sigma], _Z, _CLIPPED_MEAN)
    seen = true + sigma * (raised - lowered)
    smooth, noisy = np.interp(smooth, seen, true).astype(np.float32), noisy.copy()
    for limit, sign in ((0, -1), (255, 1)):
        at = noisy == limit
        beyond = np.interp(sign * (smooth[at] - limit) / sigma, _Z, _Z + _DENSITY / _BELOW)
        noisy[at] += sign * sigma * beyond
    return noisy, smooth
