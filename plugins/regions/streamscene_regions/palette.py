"""A colour for each region number, and a picture in those colours."""

import colorsys

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene_regions.arrays import Ints

GOLDEN = 0.618034


def colour(number: int) -> tuple[int, int, int]:
    """Red, green and blue. Numbers that are close get hues that are not."""
    channels = colorsys.hsv_to_rgb(number * GOLDEN % 1, 0.9 - 0.2 * (number % 3), 1.0)
    red, green, blue = (round(255 * each) for each in channels)
    return red, green, blue


def coloured(bgr: NDArray[np.uint8], labels: Ints) -> NDArray[np.uint8]:
    """The picture with its regions tinted and outlined."""
    colours = np.array([colour(number)[::-1] for number in range(int(labels.max()) + 1)], np.uint8)
    tinted = np.asarray(cv2.addWeighted(bgr, 0.6, colours[labels], 0.4, 0), np.uint8)
    tinted[1:][labels[1:] != labels[:-1]] = 255
    tinted[:, 1:][labels[:, 1:] != labels[:, :-1]] = 255
    return tinted
