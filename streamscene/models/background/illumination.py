"""Illumination compensation: a field of gain for clouds and dusk, and a tone curve for sudden changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamscene.models.background.gaussian_model import F, GaussianModel, fits, quantise
from streamscene.models.background.params import Params
from streamscene.models.jit import Byte2, Byte3, Single2, kernel
from streamscene.models.records import Ref

BLOCK = 24
ROW_STEP, COLUMN_STEP = 12, 4
# A block with few fitting pixels, as under an object, follows the whole picture. In units of summed luma.
PRIOR_LUMA = 500.0
MISFIT_BLOCK = 0.15
"""The share of a block's pixels that counts as many."""
TONE_BINS = 16
MIN_CORRELATION = 0.4
MAX_CONTRAST = 5.0


@kernel
def estimate_gain(
    quantised: Byte3, picture: Byte3, freeze: Byte2, lit: Single2, gain: Single2
) -> tuple[float, float, float, float]:
    """Fill `gain` with how much brighter each block is than its background, judged on the pixels that fit it.

    `lit` is the gain that each block has had already. It is their product that is smoothed, since errors in
    a smoothed increment would add up. Returns the share of the pixels outside `freeze` that do not fit, the
    share of the blocks that have many such, the gain over all, and the greatest change that `gain` asks for.
    """
    _, height, width = picture.shape
    rows, columns = gain.shape
    now, then = np.zeros((rows + 2, columns + 2)), np.zeros((rows + 2, columns + 2))
    tried, failed = np.zeros((rows, columns), np.int64), np.zeros((rows, columns), np.int64)
    samples = misfits = spread = 0
    all_now = all_lit = all_then = PRIOR_LUMA
    for y in range(ROW_STEP // 2, height, ROW_STEP):
        row = y * rows // height
        for column in range(columns):
            sum_now = sum_then = F(0)
            left, right = column * width // columns, (column + 1) * width // columns
            for x in range(left + y // ROW_STEP % COLUMN_STEP, right, COLUMN_STEP):
                if freeze[y, x]:
                    continue
                tried[row, column] += 1
                if fits(quantised, picture, y, x):
                    sum_now, sum_then = sum_now + F(picture[0, y, x]), sum_then + F(quantised[0, y, x])
                else:
                    failed[row, column] += 1
            now[row + 1, column + 1] += sum_now * lit[row, column]
            then[row + 1, column + 1] += sum_then
            all_lit += float(sum_now * lit[row, column])
            all_now, all_then = all_now + float(sum_now), all_then + float(sum_then)
    overall, greatest = all_lit / all_then, 0.0
    for row in range(rows):
        for column in range(columns):
            samples, misfits = samples + tried[row, column], misfits + failed[row, column]
            spread += failed[row, column] > MISFIT_BLOCK * tried[row, column]
            near_now, near_then = PRIOR_LUMA * overall, PRIOR_LUMA
            for i in range(3):
                for j in range(3):
                    weight = (1 + i % 2) * (1 + j % 2) / 4  # binomial: a flat kernel makes the gains ring
                    near_now += weight * now[row + i, column + j]
                    near_then += weight * then[row + i, column + j]
            gain[row, column] = near_now / near_then / lit[row, column]
            greatest = max(greatest, abs(gain[row, column] - 1.0))
    fewest = height * width / (4 * ROW_STEP * COLUMN_STEP)
    return misfits / max(samples, fewest), spread / gain.size, all_now / all_then, greatest


def fit_tone_curve(model: GaussianModel, picture: Byte3, freeze: Byte2, params: Ref[Params]) -> bool:
    """Map the background through one tone curve and one change of colour, if that explains the picture."""
    p, every = params[0], np.s_[..., 1::ROW_STEP, 1::COLUMN_STEP]
    free = freeze[every] == 0
    then, now = model.mean[every][:, free], picture[every][:, free].astype(F)
    if then.shape[1] < 4 * TONE_BINS:
        return False
    # A flat curve would explain any blank picture, and a blank background would explain half of any scene.
    (before, shared), (_, after) = np.cov(then[0], now[0])
    unrelated = shared <= MIN_CORRELATION * np.sqrt(before * after)
    if unrelated or max(before, after) > MAX_CONTRAST**2 * min(before, after):
        return False
    knots, colour = _tone_curve(then[0], now[0]), _colour_map(then[1:], now[1:])

    def mapped(planes: NDArray[Any]) -> NDArray[Any]:
        flat = planes.reshape(3, -1)
        chroma = colour[:, :2] @ (flat[1:] - 128) + colour[:, 2:] + 128
        return np.vstack([np.interp(flat[0], *knots), chroma]).clip(0, 255).reshape(planes.shape)

    def misfit(planes: NDArray[Any]) -> float:
        error = (now - planes) ** 2
        allowed = p.luma_floor**2 + p.variances * model.variance[0][every][free]
        return float(np.mean(error[0] + 2 * (error[1] + error[2]) > allowed))

    if misfit(mapped(then)) > misfit(then) / 2:
        return False
    model.mean[:], model.candidate[:] = mapped(model.mean), mapped(model.candidate)
    quantise(model, 0, 1, params)
    return True


def _tone_curve(then: NDArray[F], now: NDArray[F]) -> tuple[list[float], list[float]]:
    """Knots at the medians of each band of brightness, continued straight at both ends."""
    bands = then // (256 / TONE_BINS)
    groups = [group for band in np.unique(bands) if (group := bands == band).sum() >= 4]
    before, after = ([float(np.median(each[group])) for group in groups] for each in (then, now))
    span = before[-1] - before[0]
    slope = (after[-1] - after[0]) / span if span > 256 / TONE_BINS else after[-1] / max(before[-1], 1)
    darkest, brightest = after[0] - 256 * slope, after[-1] + 256 * slope
    return [before[0] - 256, *before, before[-1] + 256], [darkest, *after, brightest]


def _colour_map(then: NDArray[F], now: NDArray[F]) -> NDArray[np.float64]:
    """(2, 3): an affine map of chroma about grey, by reweighted least squares."""
    design, target = np.vstack([then - 128, np.ones(then.shape[1])]), now - 128
    weighted = design
    for _ in range(3):
        fit = np.linalg.solve(weighted @ design.T + np.eye(3), weighted @ target.T).T
        weighted = design / (1 + ((fit @ design - target) ** 2).sum(axis=0) / 9)
    return np.asarray(fit, np.float64)
