"""Suppression of false foreground: ghosts, swaying background, and stray pieces of shadow."""

import numpy as np

from streamscene.models.background.components import AREA, BOTTOM, LABEL, LEFT, RIGHT, ROW, START, STOP, TOP
from streamscene.models.background.gaussian_model import (
    FULL_SCORE,
    GaussianModel,
    is_candidate,
    promote_candidate,
)
from streamscene.models.background.params import Params
from streamscene.models.jit import Bool1, Byte2, Byte3, Int2, inlined, kernel, subkernel
from streamscene.models.records import Ref

# Of a taller blob, every other row is enough.
TALL_ROWS = 16
SWAY_PX = 3
# Beyond this many samples, a blob is sampled ever more thinly.
SWAY_SAMPLES = 12
SWAY_LUMA_MARGIN = 8
MAX_SHADOW_BLOBS = 256


@kernel
def suppress(
    model: GaussianModel,
    picture: Byte3,
    score: Byte2,
    freeze: Byte2,
    mask: Byte2,
    runs: Int2,
    blobs: Int2,
    params: Ref[Params],
) -> bool:
    """Take them out of the mask, and mend the background under ghosts. Says whether it took any."""
    p = params[0]
    ghost = _ghosts(model.quantised, picture, mask, runs, blobs, p)
    sway = _swaying(model.quantised, picture, freeze, runs, len(blobs), p)
    shadow = _shadows(score, runs, blobs, p)
    changed = False
    for run in runs:
        y, blob = run[ROW], run[LABEL]
        if ghost[blob] or sway[blob] or shadow[blob]:
            changed = True
            for x in range(run[START], run[STOP]):
                # A ghost stands still. What changes in its blob is an object that touches it.
                still = ghost[blob] and is_candidate(model.candidate, picture, y, x, p)
                if still and model.candidate_seen_s[y, x] > 0:
                    promote_candidate(model, picture, y, x)
                mask[y, x] = not (still or sway[blob] or shadow[blob])
    return changed


@subkernel
def _ghosts(mean: Byte3, picture: Byte3, mask: Byte2, runs: Int2, blobs: Int2, p: Params) -> Bool1:
    """An object's outline is an edge in the picture. Where one has left, it is an edge in the background."""
    (height, width), count = mask.shape, len(blobs)
    lead = np.zeros(count)
    for run in runs:
        y, start, stop = run[ROW], run[START], run[STOP]
        top, bottom = blobs[run[LABEL], TOP], blobs[run[LABEL], BOTTOM]
        if y % 2 and bottom - top > TALL_ROWS and top < y < bottom - 1:
            continue
        for inner, outer in ((min(start + 1, stop - 1), start - 2), (max(stop - 2, start), stop + 1)):
            if 0 <= outer < width and mask[y, outer] == 0:
                lead[run[LABEL]] += _edge_lead(mean, picture, (y, inner), (y, outer), p)
        if 2 <= y < height - 2:
            for x in range(start + y // 2 % 4, stop, 4):
                for side in range(-1, 2, 2):
                    if mask[y + side, x] == 0 and mask[y + 2 * side, x] == 0:
                        inner = y - side if mask[y - side, x] else y
                        lead[run[LABEL]] += 4 * _edge_lead(mean, picture, (inner, x), (y + 2 * side, x), p)
    ghost = np.empty(count, np.bool_)
    for blob in range(count):
        ghost[blob] = lead[blob] > 0
    return ghost


@inlined
def _edge_lead(mean: Byte3, picture: Byte3, a: tuple[int, int], b: tuple[int, int], p: Params) -> float:
    """By how much the step between two pixels is greater in the background than in the picture."""
    lead = -p.ghost_edge_ratio * p.ghost_edge_noise * p.exposure
    for plane in range(3):
        now = float(picture[plane, a[0], a[1]]) - float(picture[plane, b[0], b[1]])
        lead += abs(
            float(mean[plane, a[0], a[1]]) - float(mean[plane, b[0], b[1]])
        ) - p.ghost_edge_ratio * abs(now)
    return lead


@subkernel
def _swaying(mean: Byte3, picture: Byte3, freeze: Byte2, runs: Int2, count: int, p: Params) -> Bool1:
    """Leaves, ripples and what is left of a shake have colours that the background has close by."""
    (_, height, width), margin = picture.shape, p.exposure * SWAY_LUMA_MARGIN
    samples, lead = np.zeros(count, np.int64), np.zeros(count)
    for run in runs:
        y, blob = run[ROW], run[LABEL]
        if samples[blob] > SWAY_SAMPLES and y % 2:
            continue
        for x in range(run[START] + y % 3, run[STOP], 3 + samples[blob] // 8):
            darkest, brightest, chroma = np.inf, -np.inf, np.inf
            for i in (max(y - SWAY_PX, 0), y, min(y + SWAY_PX, height - 1)):
                for j in (max(x - SWAY_PX, 0), x, min(x + SWAY_PX, width - 1)):
                    level = float(mean[0, i, j])
                    darkest, brightest = min(darkest, level), max(brightest, level)
                    du, dv = float(picture[1, y, x]) - mean[1, i, j], float(picture[2, y, x]) - mean[2, i, j]
                    chroma = min(chroma, du * du + dv * dv)
            near = darkest - margin < picture[0, y, x] < brightest + margin
            samples[blob] += 1
            lead[blob] += (near and chroma < 2 * (p.exposure * p.chroma_floor) ** 2) - (
                p.tracked_sway_share if freeze[y, x] else p.sway_share
            )
    sway = np.empty(count, np.bool_)
    for blob in range(count):
        sway[blob] = lead[blob] > 0
    return sway


@subkernel
def _shadows(score: Byte2, runs: Int2, blobs: Int2, p: Params) -> Bool1:
    """Mere dimming near the foot of a larger, solid blob. With no caster it may be a grey object."""
    solid, shadow = np.zeros(len(blobs)), np.zeros(len(blobs), np.bool_)
    for run in runs:
        for x in range(run[START], run[STOP]):
            solid[run[LABEL]] += score[run[ROW], x] == FULL_SCORE
    for index, blob in enumerate(blobs[:MAX_SHADOW_BLOBS]):
        if solid[index] < p.solid_share * blob[AREA]:
            for other, caster in enumerate(blobs):
                across = max(blob[LEFT] - caster[RIGHT], caster[LEFT] - blob[RIGHT])
                down = max(blob[TOP] - caster[BOTTOM], caster[TOP] - blob[BOTTOM])
                shadow[index] |= (
                    solid[other] > max(blob[AREA], p.solid_share * caster[AREA])
                    and max(across, down) < caster[BOTTOM] - caster[TOP]
                    and 2 * blob[BOTTOM] > caster[TOP] + caster[BOTTOM]
                )
    return shadow
