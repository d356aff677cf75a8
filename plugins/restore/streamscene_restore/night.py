"""Cleaning the snapshot of an alert."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from streamscene_restore.backdrop import Pixels, blanked
from streamscene_restore.denoising import denoise
from streamscene_restore.noise import estimate_noise
from streamscene_restore.prior import Prior

MOST_PIXELS = 1920 * 1088
VISIBLE_SIGMA = 1.0
INFRARED_TINT = 3
"""Under infrared light, the channels of nearly all pixels are within so many levels of each other."""
JPEG_QUALITY = 90


class Noisy(NamedTuple):
    picture: Pixels
    sigma: float
    brightness: float


class Cleaned(NamedTuple):
    jpeg: bytes
    sigma: float
    brightness: float


def judge(picture: Pixels, dark: float, noisy: float) -> Noisy | None:
    """None where the picture is clean, or is of the day and has less noise than `noisy`."""
    if (scale := math.sqrt(MOST_PIXELS / picture[..., 0].size)) < 1:
        picture = np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    blank = blanked(picture)
    if blank.all():
        return None
    brightness = float(np.median(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[~blank]))
    sigma = estimate_noise(picture)
    night = brightness < dark or np.quantile(np.ptp(picture[~blank][::17], axis=1), 0.95) <= INFRARED_TINT
    if sigma < (min(VISIBLE_SIGMA, noisy) if night else noisy):
        return None
    return Noisy(picture, round(sigma, 1), brightness)


def clean(noisy: Noisy, prior: Prior, quick: bool) -> Cleaned:
    cleaned = denoise(noisy.picture, prior=prior, quick=quick)
    cleaned[blanked(noisy.picture)] = 0
    jpeg = cv2.imencode(".jpg", cleaned, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return Cleaned(jpeg.tobytes(), noisy.sigma, noisy.brightness)
