"""Lucas-Kanade optical flow for one weighted patch, with a free offset of brightness.

A patch is kept until it has moved or changed, so slow motion adds up and a parked object does not drift.
Patches are flat arrays, which lets the sums vectorise.
"""

import numpy as np

from streamscene.models.jit import Byte2, Single2, inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import PATCH, Feature

F = np.float32
HALF = PATCH // 2
FIRST, END = PATCH, PATCH * (PATCH - 1)
"""The flat indices of the window's rows."""
FULL_WEIGHT = 8
TEMPLATE, WEIGHT, GX, GY, WINDOW = range(5)
"""The rows of the scratch array."""


@inlined
def fits_picture(luma: Byte2, x: float, y: float) -> bool:
    return HALF <= x < luma.shape[1] - HALF and HALF <= y < luma.shape[0] - HALF


@subkernel
def structure_tensor(feature: Feature, scratch: Single2) -> tuple[float, float, float, float, float]:
    """The weighted covariance of the patch's gradients (xx, xy, yy), its variance, and the total weight.

    It leaves the patch and its centred, weighted gradients in `scratch`.
    """
    template, weight, gx, gy = scratch[TEMPLATE], scratch[WEIGHT], scratch[GX], scratch[GY]
    for i in range(PATCH * PATCH):
        template[i], weight[i] = feature.patch[i], feature.weights[i]
    total = sx = sy = xx = xy = yy = level = squares = F(0)
    for i in range(FIRST, END):
        x = F(0.5) * (template[i + 1] - template[i - 1])
        y = F(0.5) * (template[i + PATCH] - template[i - PATCH])
        w = weight[i]
        gx[i], gy[i] = w * x, w * y
        total, sx, sy = total + w, sx + w * x, sy + w * y
        xx, xy, yy = xx + w * x * x, xy + w * x * y, yy + w * y * y
        level, squares = level + w * template[i], squares + w * template[i] * template[i]
    sx, sy, level = sx / total, sy / total, level / total
    return (
        float(xx / total - sx * sx),
        float(xy / total - sx * sy),
        float(yy / total - sy * sy),
        float(squares / total - level * level),
        float(total),
    )


@subkernel
def track_feature(feature: Feature, luma: Byte2, x: float, y: float, scratch: Single2, p: Params) -> float:
    """Find the feature from a guess of its place, and set its `step` and `information`.

    Returns the residual's variance as a share of what a match may have.
    """
    xx, xy, yy, contrast, total = structure_tensor(feature, scratch)
    template, weight, gx, gy = scratch[TEMPLATE], scratch[WEIGHT], scratch[GX], scratch[GY]
    window = scratch[WINDOW]
    # Damping keeps a patch with one straight edge from sliding along it.
    damping = p.flow_damping * (xx + yy) + 1.0
    a, c = xx + damping, yy + damping
    determinant, residual, loaded_x, loaded_y = a * c - xy * xy, 0.0, -1, -1
    for _ in range(int(p.flow_iterations)):
        if not fits_picture(luma, x, y):
            return np.inf
        column, row = int(x), int(y)
        if column != loaded_x or row != loaded_y:
            loaded_x, loaded_y = column, row
            for i in range(1, PATCH):
                for j in range(1, PATCH):
                    window[i * PATCH + j] = luma[np.uint64(row - HALF + i), np.uint64(column - HALF + j)]
        u, v = F(x - column), F(y - row)
        ex = ey = sx = sy = offset = squares = F(0)
        for i in range(FIRST, END):
            upper = window[i] + u * (window[i + 1] - window[i])
            lower = window[i + PATCH] + u * (window[i + PATCH + 1] - window[i + PATCH])
            error = upper + v * (lower - upper) - template[i]
            ex, ey, sx, sy = ex + gx[i] * error, ey + gy[i] * error, sx + gx[i], sy + gy[i]
            offset, squares = offset + weight[i] * error, squares + weight[i] * error * error
        bias = offset / total
        bx, by = (ex - sx * bias) / total, (ey - sy * bias) / total
        dx, dy = (xy * by - c * bx) / determinant, (xy * bx - a * by) / determinant
        residual = max(float(squares / total - bias * bias + bx * dx + by * dy), 0.0)
        x, y = x + float(dx), y + float(dy)
        if dx * dx + dy * dy < p.flow_converged_px**2:
            break
    feature.step[0], feature.step[1] = x - feature.x, y - feature.y
    _set_information(feature, xx, xy, yy, (residual + p.pixel_noise**2) / p.independent_pixels, p)
    return residual / (p.pixel_noise**2 * p.match_noises + p.match_contrast * contrast)


@inlined
def _set_information(feature: Feature, xx: float, xy: float, yy: float, variance: float, p: Params) -> None:
    """The inverse of (variance * tensor^-1 + floor * I), which is defined for a singular tensor too."""
    floor = p.feature_noise_px**2
    determinant = xx * yy - xy * xy
    scale = variance * variance + variance * floor * (xx + yy) + floor * floor * determinant
    feature.information[0] = (variance * xx + floor * determinant) / scale
    feature.information[1] = variance * xy / scale
    feature.information[2] = (variance * yy + floor * determinant) / scale


@inlined
def coarse_error(feature: Feature, luma: Byte2, column: int, row: int) -> float:
    """The weighted mean absolute difference of a quarter of the window, at a whole pixel."""
    total = weights = np.int64(0)
    for i in range(1, PATCH - 1, 2):
        for j in range(1 + i // 2 % 2, PATCH - 1, 2):
            seen = np.int64(luma[np.uint64(row - HALF + i), np.uint64(column - HALF + j)])
            weight = np.int64(feature.weights[i * PATCH + j])
            total += weight * abs(seen - np.int64(feature.patch[i * PATCH + j]))
            weights += weight
    return float(total / weights)
