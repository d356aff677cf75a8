"""A Gaussian background model per pixel in YUV, with one candidate mode that may take the mean's place."""

from typing import NamedTuple

import numpy as np

from streamscene.models.background.params import Params
from streamscene.models.background.scan import next_above, scan_of
from streamscene.models.jit import Byte2, Byte3, Single2, Single3, inlined, kernel, subkernel
from streamscene.models.records import Ref

F = np.float32
U = np.uint16

BLACK, MID_GREY = F(12), F(110)
GREY_RANGE = 4
"""A picture whose chroma varies by no more than this is taken to be infrared."""
FULL_SCORE, SHADOW_SCORE = 16, 4
CHUNK = 32
STALE = F(-1e-3)
"""In `candidate_seen_s`: the mean has been seen since, so the next lamp of that colour starts afresh."""
LIT = 1
"""In a freeze mask: under a headlight's beam. Objects have more."""
FREEZE_STEP_S, FROZEN = 0.1, 255
"""A freeze mask says for how many such steps a pixel must stay the same before it may become background."""

# The quantised model holds UNIT over each tolerance. 16-bit whole numbers go twice as fast as floats.
LUMA_INVERSE, CHROMA_INVERSE = 3, 4
UNIT, STEPS = 1024, 64


class GaussianModel(NamedTuple):
    mean: Single3
    """(3, h, w)"""
    variance: Single3
    """(2, h, w): of luma, and of both chroma planes together."""
    seen_s: Single2
    """(h, w): for how long the mean has been seen, up to `mean_memory_s`."""
    candidate: Single3
    """(3, h, w): the colour seen most where the mean was not."""
    candidate_seen_s: Single2
    quantised: Byte3
    """(5, h, w): the mean, LUMA_INVERSE and CHROMA_INVERSE. Each frame is compared with this."""


class RowUpdate(NamedTuple):
    """Which rows to update, and how much."""

    first_row: int
    row_step: int
    dt: float
    """Since these rows were last updated."""
    age_s: float
    gain: float
    """How much brighter the picture is than the background, over all."""


def new_model(picture: Byte3, params: Ref[Params]) -> GaussianModel:
    p, shape = params[0], picture.shape[1:]
    variance = np.empty((2, *shape), F)
    variance[0], variance[1] = p.start_luma_variance, p.start_chroma_variance
    seen_s, quantised = np.zeros(shape, F), np.empty((5, *shape), np.uint8)
    model = GaussianModel(picture.astype(F), variance, seen_s, picture.astype(F), seen_s.copy(), quantised)
    quantise(model, 0, 1, params)
    return model


@kernel
def quantise(model: GaussianModel, first_row: int, row_step: int, params: Ref[Params]) -> None:
    """tolerance^2 = floor^2 + variances * variance + (misregistration * gradient)^2, for these rows."""
    p = params[0]
    _, height, width = model.quantised.shape
    variances = F(p.variances)
    slip = F(p.misregistration_px**2 / 4)
    chroma_floor = F((p.exposure * p.chroma_floor) ** 2)
    dark, bright = F(p.exposure * p.dark_luma_floor), F(p.exposure * p.luma_floor)
    squares = np.zeros(width, F)
    for y in range(first_row, height, row_step):
        for plane in range(3):
            mean, out = model.mean[plane, y], model.quantised[plane, y]
            for x in range(width):
                out[x] = np.uint8(np.int32(min(mean[x] + F(0.5), F(255))))
        above = model.mean[0, max(y - 1, 0)]
        mean = model.mean[0, y]
        below = model.mean[0, min(y + 1, height - 1)]
        for x in range(width - 2):
            squares[x + 1] = (mean[x + 2] - mean[x]) ** 2
        variance, out = model.variance[0, y], model.quantised[LUMA_INVERSE, y]
        for x in range(width):
            floor = dark + (bright - dark) * min(mean[x] / MID_GREY, F(1))
            gradient = squares[x] + (below[x] - above[x]) ** 2
            tolerance = floor * floor + variances * variance[x] + slip * gradient
            out[x] = np.uint8(np.int32(min(F(UNIT) / np.sqrt(tolerance) + F(0.5), F(255))))
        variance, out = model.variance[1, y], model.quantised[CHROMA_INVERSE, y]
        for x in range(width):
            out[x] = np.uint8(
                np.int32(min(F(UNIT) / np.sqrt(chroma_floor + variances * variance[x]) + F(0.5), F(255)))
            )


@kernel
def foreground_score(quantised: Byte3, picture: Byte3, score: Byte2, params: Ref[Params]) -> None:
    """Fill `score` with each pixel's squared Mahalanobis distance: half of FULL_SCORE at the tolerance."""
    p = params[0]
    _, height, width = picture.shape
    luma, u, v, out = picture[0].ravel(), picture[1].ravel(), picture[2].ravel(), score.ravel()
    mean_luma, mean_u, mean_v = quantised[0].ravel(), quantised[1].ravel(), quantised[2].ravel()
    luma_inverse, chroma_inverse = quantised[LUMA_INVERSE].ravel(), quantised[CHROMA_INVERSE].ravel()
    for i in range(height * width):
        squares = U(
            _squared_steps(luma[i], mean_luma[i], luma_inverse[i])
            + _squared_steps(u[i], mean_u[i], chroma_inverse[i])
            + _squared_steps(v[i], mean_v[i], chroma_inverse[i])
        )
        out[i] = min(U(squares // U(2 * STEPS * STEPS // FULL_SCORE)), U(FULL_SCORE))
    if not is_grey(picture):  # Infrared is lit from the camera, and shows no shadows.
        _discount_shadows(quantised, picture, score, p)


@subkernel
def _discount_shadows(quantised: Byte3, picture: Byte3, score: Byte2, p: Params) -> None:
    """A shadow dims a surface and its colour by one ratio.

    Such a pixel never gets the full score, and gets little if its neighbours have the same ratio.
    """
    scan, total, darkest, smooth = scan_of(score), score.size, F(p.shadow_darkest), F(p.shadow_texture)
    now, then, out, ratios = picture.reshape(-1), quantised.reshape(-1), scan.pixels, np.empty(CHUNK + 2, F)
    first = next_above(scan, 1, total, SHADOW_SCORE) if total > CHUNK + 2 else total
    while first < total:
        # A chunk at a time, with no branch, so that it vectorises.
        start = np.uint64(min(first, total - CHUNK - 1))
        for k in range(np.uint64(CHUNK + 2)):
            i = start + k - np.uint64(1)
            ratios[k] = (F(now[i]) - BLACK) / max(F(then[i]) - BLACK, F(1))
        for k in range(np.uint64(CHUNK)):
            i, ratio = start + k, ratios[k + np.uint64(1)]
            u, v = i + np.uint64(total), i + np.uint64(2 * total)
            du = F(now[u]) - F(128) - ratio * (F(then[u]) - F(128))
            dv = F(now[v]) - F(128) - ratio * (F(then[v]) - F(128))
            inverse = F(then[i + np.uint64(CHROMA_INVERSE * total)])
            dimmed = (
                (darkest < ratio)
                & (ratio < F(1))
                & ((du * du + dv * dv) * inverse * inverse < F(UNIT**2 / 2))
            )
            even = abs(ratios[k + np.uint64(2)] - ratios[k]) < smooth
            limit = np.uint8(SHADOW_SCORE) if even else np.uint8(FULL_SCORE - 1)
            out[i] = min(out[i], limit if dimmed else np.uint8(FULL_SCORE))
        first = next_above(scan, first + CHUNK, total, SHADOW_SCORE)


@inlined
def _squared_steps(value: np.uint8, mean: np.uint8, inverse: np.uint8) -> U:
    """A difference in STEPS to the tolerance, capped so that three squares fit 16 bits."""
    steps = U(U(U(np.uint8(max(value, mean) - min(value, mean))) * U(inverse)) // U(UNIT // STEPS))
    capped = min(steps, U(100))
    return U(capped * capped)


@inlined
def fits(quantised: Byte3, picture: Byte3, y: int, x: int) -> bool:
    squares = np.int64(0)
    for plane in range(3):
        inverse = quantised[CHROMA_INVERSE if plane else LUMA_INVERSE, y, x]
        squares += np.int64(_squared_steps(picture[plane, y, x], quantised[plane, y, x], inverse))
    return bool(squares < STEPS**2)


@kernel
def is_grey(picture: Byte3) -> bool:
    for plane in range(1, 3):
        for y in range(0, picture.shape[1], 16):
            for x in range(0, picture.shape[2], 16):
                if abs(F(picture[plane, y, x]) - F(picture[plane, 0, 0])) > GREY_RANGE:
                    return False
    return True


@kernel
def majority_filter(score: Byte2, watched: Byte2, mask: Byte2) -> None:
    """Set `mask` where the 3x3 neighbourhood is mostly for an object: specks go, and pinholes close."""
    height, width = score.shape
    column = np.empty(width + 2, np.uint8)
    for y in range(height):
        above, row, below = score[max(y - 1, 0)], score[y], score[min(y + 1, height - 1)]
        allowed, out = watched[y], mask[y]
        for x in range(width):
            column[x + 1] = above[x] + row[x] + below[x]
        column[0], column[width + 1] = column[1], column[width]
        for x in range(width):
            total = np.uint8(column[x] + column[x + 1] + column[x + 2])
            out[x] = (total > np.uint8(9 * FULL_SCORE // 2)) & allowed[x]


@kernel
def update(
    model: GaussianModel, picture: Byte3, mask: Byte2, freeze: Byte2, step: RowUpdate, params: Ref[Params]
) -> None:
    """Update some rows. Under the objects in `freeze`, the mean only follows the light around them."""
    p = params[0]
    _, height, width = picture.shape
    dt, scan = F(step.dt), scan_of(mask)
    variance_rate = F(min(0.5, step.dt / min(step.age_s + p.variance_prior_s, p.variance_memory_s)))
    drift = F((step.gain - 1) * min(1.0, step.dt / p.mean_memory_s))
    memory_s, decay, outlier_rate = F(p.mean_memory_s), F(p.candidate_decay * dt), F(p.foreground_in_variance)
    luma_floor, chroma_floor = F((p.exposure * p.luma_floor) ** 2), F((p.exposure * p.chroma_floor) ** 2)
    variances = F(p.variances)
    covered = F(1 - min(1.0, p.covered_decay * step.dt))
    for y in range(step.first_row, height, step.row_step):
        luma, u, v, found, frozen = picture[0, y], picture[1, y], picture[2, y], mask[y], freeze[y]
        mean_luma, mean_u, mean_v = model.mean[0, y], model.mean[1, y], model.mean[2, y]
        luma_variance, chroma_variance = model.variance[0, y], model.variance[1, y]
        seen, candidate_seen = model.seen_s[y], model.candidate_seen_s[y]
        for x in range(width):
            dy, du, dv = F(luma[x]) - mean_luma[x], F(u[x]) - mean_u[x], F(v[x]) - mean_v[x]
            free, plain = F(1) if frozen[x] == 0 else F(0), F(1) if found[x] == 0 else F(0)
            rate = free * plain * dt / (seen[x] + dt + dt)
            mean_luma[x] += rate * dy + (F(1) - free) * drift * mean_luma[x]
            mean_u[x] += rate * du
            mean_v[x] += rate * dv
            # Where an object looks like a background that is still new, that may well be the object.
            doubted = (frozen[x] > LIT) & (plain > 0) & (seen[x] < memory_s)
            seen[x] = seen[x] * covered if doubted else min(seen[x] + plain * free * dt, memory_s)
            candidate_seen[x] = max(candidate_seen[x] - plain * decay, STALE)
            rate = free * variance_rate * (outlier_rate if found[x] else F(1))
            luma_variance[x] = _revised(luma_variance[x], dy * dy, luma_floor, variances, rate)
            chroma_variance[x] = _revised(
                chroma_variance[x], du * du + dv * dv, chroma_floor, variances, rate
            )
        place, end = y * width, (y + 1) * width
        while True:
            place = next_above(scan, place, end, 0) + 1
            if place > end:
                break
            x = place - 1 - y * width
            if candidate_seen[x] < 0 or not is_candidate(model.candidate, picture, y, x, p):
                candidate_seen[x] = max(candidate_seen[x] - dt, F(0))
                if candidate_seen[x] == 0:
                    for plane in range(3):
                        model.candidate[plane, y, x] = picture[plane, y, x]
            elif frozen[x] == FROZEN:
                candidate_seen[x] = dt
            else:
                candidate_seen[x] += dt
                standing_s = seen[x] if seen[x] > p.established_s else p.young_standing * seen[x]
                needed_s = min(standing_s + p.candidate_lead_s, p.absorb_s)
                if candidate_seen[x] > max(needed_s, frozen[x] * FREEZE_STEP_S):
                    promote_candidate(model, picture, y, x)
    quantise(model, step.first_row, step.row_step, params)


@inlined
def _revised(variance: F, squared_error: F, floor: F, variances: F, rate: F) -> F:
    """An outlier counts as if it were within the tolerance. The least value avoids slow denormal numbers."""
    return max(
        variance + rate * (min(squared_error, F(0.5) * (floor + variances * variance)) - variance), F(0.01)
    )


@inlined
def is_candidate(candidate: Single3, picture: Byte3, y: int, x: int, p: Params) -> bool:
    du, dv = picture[1, y, x] - candidate[1, y, x], picture[2, y, x] - candidate[2, y, x]
    luma = (picture[0, y, x] - candidate[0, y, x]) ** 2
    return bool(luma / p.luma_floor**2 + (du * du + dv * dv) / p.chroma_floor**2 < p.exposure**2)


@inlined
def promote_candidate(model: GaussianModel, picture: Byte3, y: int, x: int) -> None:
    """The old mean becomes the candidate, so a wrong promotion is soon undone."""
    for plane in range(3):
        model.candidate[plane, y, x], model.mean[plane, y, x] = model.mean[plane, y, x], picture[plane, y, x]
        model.quantised[plane, y, x] = picture[plane, y, x]
    seen, candidate_seen = model.seen_s[y, x], model.candidate_seen_s[y, x]
    model.seen_s[y, x], model.candidate_seen_s[y, x] = candidate_seen, min(seen, candidate_seen)
