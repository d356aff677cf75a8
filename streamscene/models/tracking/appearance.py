"""A colour histogram that outlasts a change of pose: Y, U and V in horizontal stripes."""

import numpy as np

from streamscene.models.boxes import Box
from streamscene.models.jit import Byte2, Byte3, Single1, inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import BINS, STRIPES, Track

SAMPLES_ACROSS, SAMPLES_DOWN = 8, 7 * STRIPES
CHROMA_PER_BIN = 5.0
INSET = 0.15
"""The share of the width, on each side, that is mostly ground."""
BACKGROUND_WEIGHT = 0.1


@subkernel
def histogram(picture: Byte3, mask: Byte2, box: Box, out: Single1) -> None:
    """Of the middle of a box. If there is a mask, its foreground counts most."""
    _, height, width = picture.shape
    for i in range(len(out)):
        out[i] = 0
    for row in range(SAMPLES_DOWN):
        y = box[1] + (box[3] - box[1]) * (row + 0.5) / SAMPLES_DOWN
        for column in range(SAMPLES_ACROSS):
            x = box[0] + (box[2] - box[0]) * (INSET + (1 - 2 * INSET) * (column + 0.5) / SAMPLES_ACROSS)
            if not (0 <= x < width and 0 <= y < height):
                continue
            weight = BACKGROUND_WEIGHT if mask.size and not mask[int(y), int(x)] else 1.0
            for plane in range(3):
                place = _bin(float(picture[plane, int(y), int(x)]), plane)
                low, first = int(place), (row * STRIPES // SAMPLES_DOWN * 3 + plane) * BINS
                out[first + low] += weight * (low + 1 - place)
                out[first + low + 1] += weight * (place - low)
    for first in range(0, len(out), BINS):
        total = 1e-6
        for i in range(first, first + BINS):
            total += out[i]
        for i in range(first, first + BINS):
            out[i] /= total


@inlined
def _bin(value: float, plane: int) -> float:
    """Luma's bins are finer in the dark, where most clothes and cars are."""
    place = (
        (value - 128) / CHROMA_PER_BIN + (BINS - 1) / 2 if plane else np.sqrt(value / 255) * (BINS + 1) - 2
    )
    return float(min(max(place, 0.0), BINS - 1.001))


@inlined
def hellinger(a: Single1, b: Single1) -> float:
    """The squared Hellinger distance, from 0 to 1, averaged over the histograms that both have."""
    common = used = 0.0
    for first in range(0, len(a), BINS):
        both = in_a = in_b = 0.0
        for i in range(first, first + BINS):
            both, in_a, in_b = both + np.sqrt(a[i] * b[i]), in_a + a[i], in_b + b[i]
        common, used = common + both, used + np.sqrt(in_a * in_b)
    return 1 - (common + 1e-6) / (used + 1e-6)


@subkernel
def appearance_odds(track: Track, seen: Single1, p: Params) -> float:
    """The log odds that a histogram is of the track's object rather than of another."""
    return p.odds_per_hellinger * (p.even_hellinger - hellinger(seen, track.histogram))


@inlined
def learn_appearance(track: Track, seen: Single1, p: Params) -> None:
    track.histogram_s = min(track.histogram_s + p.histogram_period_s, p.histogram_memory_s)
    rate, track.histogram_age_s = p.histogram_period_s / track.histogram_s, 0.0
    for i in range(len(seen)):
        track.histogram[i] += rate * (seen[i] - track.histogram[i])
