"""Low light: denoising, and the suppression of headlight beams, which light the road and are no objects."""

import cv2
import numpy as np

from streamscene.models.background.params import Params
from streamscene.models.jit import Byte2, Byte3

LOG_STEPS = 48
"""Table entries to one unit of log luma."""
VIDEO_BLACK = 16
NEIGHBOURS = np.ones((3, 3), np.uint8)


def exposure(picture: Byte3, p: Params) -> float:
    """The scene's contrast against daylight's, up to 1. The upper quartile ignores dark vehicles."""
    samples = np.sort(picture[0, ::16, ::16], axis=None)
    brightness = samples[3 * len(samples) // 4]
    return float(np.clip((float(brightness) - VIDEO_BLACK) / p.daylight_level, p.min_exposure, 1.0))


def denoised(picture: Byte3) -> Byte3:
    out = np.empty_like(picture)
    for plane, smooth in zip(picture, out, strict=True):
        cv2.blur(plane, (3, 3), smooth)
    return out


def beams(picture: Byte3, background: Byte3, p: Params) -> Byte2:
    """255 where the picture is brighter than the background, with no sharp edge or lamp near; or else 0."""
    table = (LOG_STEPS * np.log1p(np.maximum(np.arange(256) - VIDEO_BLACK, 0) / p.beam_offset)).astype(
        np.uint8
    )
    ratio = cv2.subtract(cv2.LUT(picture[0], table), cv2.LUT(background[0], table))
    _, edges = cv2.threshold(
        cv2.morphologyEx(ratio, cv2.MORPH_GRADIENT, NEIGHBOURS),
        LOG_STEPS * p.beam_edge,
        255,
        cv2.THRESH_BINARY,
    )
    lamps = cv2.threshold(picture[0], p.lamp_level, 255, cv2.THRESH_BINARY)[1]
    for plane in 1, 2:
        lamps |= cv2.threshold(
            cv2.absdiff(picture[plane], background[plane]), p.beam_chroma, 255, cv2.THRESH_BINARY
        )[1]
    objects = cv2.dilate(edges | lamps, np.ones((2 * int(p.beam_clearance_px) + 1,) * 2, np.uint8))
    return np.asarray(
        cv2.subtract(cv2.threshold(ratio, LOG_STEPS * p.beam_min_ratio, 255, cv2.THRESH_BINARY)[1], objects),
        np.uint8,
    )
