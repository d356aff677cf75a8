"""Inpainting the parts of a camera's background that were never uncovered."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene_restore.inpainting import Mask, inpaint
from streamscene_restore.prior import Prior

Pixels = NDArray[np.uint8]

BLANK_LEVEL = 2
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class FilledBackground:
    """The empty scene at the analysis size. Stages share it: do not write to it."""

    picture: Pixels
    """(h, w, 3) BGR."""
    filled: Mask
    """(h, w): where the picture is inferred, and was not seen."""


def blanked(picture: Pixels) -> Mask:
    """Solid black, as a privacy mask leaves it."""
    black = cv2.inRange(picture, np.zeros(3), np.full(3, float(BLANK_LEVEL)))
    return np.asarray(cv2.morphologyEx(black, cv2.MORPH_OPEN, SQUARE) > 0)


def fill_background(picture: Pixels, unseen: Mask, prior: Prior) -> FilledBackground:
    """Blanked areas stay as they are, and their black does not run into what is filled."""
    blank = blanked(picture)
    solid = cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, SQUARE)
    hole = (unseen | (cv2.dilate(solid, SQUARE) > 0)) & ~blank  # An object's outline goes with it.
    unknown = hole | (cv2.dilate(blank.view(np.uint8), SQUARE) > 0)
    if not hole.any() or unknown.all():
        return FilledBackground(picture, np.zeros_like(hole))
    return FilledBackground(np.where(hole[..., None], inpaint(picture, unknown, prior=prior), picture), hole)
