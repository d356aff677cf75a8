"""Denoising an alert's snapshot, if it is dark or noisy."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from streamscene_restore.background import Pixels, blanked
from streamscene_restore.denoising import denoise
from streamscene_restore.noise import estimate_noise
from streamscene_restore.prior import Prior

MAX_PIXELS = 1920 * 1088
VISIBLE_SIGMA = 1.0
INFRARED_TINT = 3
"""Under infrared light, the channels of nearly all pixels are within so many levels of each other."""
JPEG_QUALITY = 90


class NoisySnapshot(NamedTuple):
    picture: Pixels
    sigma: float
    brightness: float


class CleanedSnapshot(NamedTuple):
    jpeg: bytes
    sigma: float
    brightness: float


def assess_noise(picture: Pixels, dark: float, noisy: float) -> NoisySnapshot | None:
    """None where the picture is clean, or is of the day and has less noise than `noisy`."""
    if (scale := math.sqrt(MAX_PIXELS / picture[..., 0].size)) < 1:
        picture = np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    blank = blanked(picture)
    if blank.all():
        return None
    brightness = float(np.median(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[~blank]))
    sigma = estimate_noise(picture)
    night = brightness < dark or np.quantile(np.ptp(picture[~blank][::17], axis=1), 0.95) <= INFRARED_TINT
    if sigma < (min(VISIBLE_SIGMA, noisy) if night else noisy):
        return None
    return NoisySnapshot(picture, round(sigma, 1), brightness)


def clean(noisy: NoisySnapshot, prior: Prior, quick: bool) -> CleanedSnapshot:
    cleaned = denoise(noisy.picture, prior=prior, quick=quick)
    cleaned[blanked(noisy.picture)] = 0
    jpeg = cv2.imencode(".jpg", cleaned, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return CleanedSnapshot(jpeg.tobytes(), noisy.sigma, noisy.brightness)
