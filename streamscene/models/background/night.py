"""Low light: denoising, and the suppression of headlight beams, which light the road and are no objects."""

import cv2
import numpy as np

from streamscene.models.background.gaussian_model import FULL_SCORE
from streamscene.models.background.params import Params
from streamscene.models.jit import Byte2, Byte3

LOG_STEPS = 48
"""Table entries to one unit of log luma."""
VIDEO_BLACK = 16
NEIGHBOURS = np.ones((3, 3), np.uint8)


def brightness(picture: Byte3) -> float:
    """The upper quartile of luma above black, which dark vehicles do not move."""
    samples = np.sort(picture[0, ::16, ::16], axis=None)
    return float(samples[3 * len(samples) // 4]) - VIDEO_BLACK


def denoised(picture: Byte3) -> Byte3:
    out = np.empty_like(picture)
    for plane, smooth in zip(picture, out, strict=True):
        cv2.blur(plane, (3, 3), smooth)
    return out


def beams(picture: Byte3, background: Byte3, edge: float, chroma: float, lamp: float, p: Params) -> Byte2:
    """255 where the picture is brighter than the background, with no mark of an object near; or else 0.

    The marks are a step in log luma over `edge`, a change of colour over `chroma`, and luma over `lamp`.
    """
    levels = np.maximum(np.arange(256) - VIDEO_BLACK, 0)
    table = (LOG_STEPS * np.log1p(levels / p.beam_offset)).astype(np.uint8)
    ratio = cv2.subtract(cv2.LUT(picture[0], table), cv2.LUT(background[0], table))
    objects = _above(cv2.morphologyEx(ratio, cv2.MORPH_GRADIENT, NEIGHBOURS), LOG_STEPS * edge)
    objects |= _above(picture[0], lamp)
    for plane in 1, 2:
        objects |= _above(cv2.absdiff(picture[plane], background[plane]), chroma)
    near = cv2.dilate(objects, np.ones((2 * int(p.beam_clearance_px) + 1,) * 2, np.uint8))
    return np.asarray(cv2.subtract(_above(ratio, LOG_STEPS * p.beam_min_ratio), near), np.uint8)


class StreetLighting:
    """Tells a lit street at night, which the exposure makes as bright as a dull day, by its beams.

    An object's outline is sharp. A beam's is soft, and brighter than the background.
    """

    def __init__(self, params: Params) -> None:
        self.on = False
        self._params, self._soft, self._outline = params, 0.0, 0.0

    def observe(self, picture: Byte3, background: Byte3, score: Byte2) -> None:
        p = self._params
        mask = _above(cv2.blur(score, (3, 3)), FULL_SCORE / 2)
        outline = mask ^ _above(cv2.erode(mask, NEIGHBOURS), 0)
        if length := cv2.countNonZero(outline) / sum(score.shape):
            lit = beams(picture, background, p.soft_edge, p.lit_beam_chroma, p.soft_level, p)
            soft = cv2.countNonZero(outline & lit) / sum(score.shape)
            keep = np.exp(-length / p.lit_memory)
            self._soft, self._outline = keep * self._soft + soft, keep * self._outline + length
            share = self._soft / (self._outline + p.lit_prior)
            self.on = share > (p.lit_release if self.on else p.lit_share)


def _above(plane: cv2.typing.MatLike, level: float) -> Byte2:
    return np.asarray(cv2.threshold(plane, level, 255, cv2.THRESH_BINARY)[1], np.uint8)
