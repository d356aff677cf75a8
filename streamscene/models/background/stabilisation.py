"""Video stabilisation: the shift and roll from the background, by block matching and Lucas-Kanade."""

import numpy as np

from streamscene.models.background.gaussian_model import U
from streamscene.models.jit import Byte2, Byte3, Int2, inlined, kernel, subkernel

CELL = 16
MIN_SLOPE = 16.0
"""In grey levels over two pixels, in daylight."""
MIN_LANDMARKS = 12
# In grey levels per landmark.
MISMATCH_CAP, MAX_MISMATCH, GOOD_MISMATCH, STEADY_MISMATCH = 30.0, 21.0, 15.0, 5.0
BETTER_THAN_STILL = 0.8
UNMOVED_LEVELS, MAX_UNMOVED = 3.0, 0.5
"""With this share of the landmarks as they were, the camera stands still."""
MIN_SHIFT = 0.3
MAX_ROLL = 0.03
REFINEMENTS = 3
WHOLE = 16
"""Steps to a pixel, so that interpolation fits 16 bits."""
STRIP = 64
"""The width over which a roll is taken to be one shift."""

Motion = tuple[float, float, float]
"""What takes the background to the picture: dx, dy, and a roll about the middle, in radians."""
STILL = 0.0, 0.0, 0.0


@kernel
def landmarks(mean: Byte2, reach: int, exposure: float) -> Int2:
    """(n, 2) as y, x: the steepest point of each cell, across and down by turns."""
    height, width = mean.shape
    points, count, margin = np.empty((mean.size // CELL**2 + 1, 2), np.int64), 0, reach + 3
    for top in range(margin, height - margin - CELL + 1, CELL):
        for left in range(margin, width - margin - CELL + 1, CELL):
            down = (top + left) // CELL % 2
            steepest = exposure * MIN_SLOPE
            for y in range(top, top + CELL, 2):
                for x in range(left, left + CELL, 2):
                    slope = abs(float(mean[y + down, x + 1 - down]) - mean[y - down, x - 1 + down])
                    if slope > steepest:
                        steepest, points[count, 0], points[count, 1] = slope, y, x
            count += steepest > exposure * MIN_SLOPE
    return points[:count]


@kernel
def find_motion(
    mean: Byte2, luma: Byte2, points: Int2, reach: int, dx: float, dy: float, roll: float
) -> Motion:
    """From the last frame's motion. It is STILL unless another fits clearly better."""
    count, still = len(points), _mismatch(mean, luma, points, STILL, np.inf)
    if count < MIN_LANDMARKS or still < STEADY_MISMATCH * count:
        return STILL
    # Something that sways in front of the camera moves a few strong landmarks, and the camera moves them all.
    unmoved = 0
    for point in range(count):
        y, x = points[point, 0], points[point, 1]
        unmoved += abs(float(mean[y, x]) - luma[y, x]) < UNMOVED_LEVELS
    if unmoved > MAX_UNMOVED * count:
        return STILL
    best = _refined(mean, luma, points, (dx, dy, roll))
    least = _mismatch(mean, luma, points, best, np.inf)
    if least > GOOD_MISMATCH * count:
        other = _refined(mean, luma, points, _block_match(mean, luma, points, reach, roll))
        mismatch = _mismatch(mean, luma, points, other, least)
        if mismatch < least:
            best, least = other, mismatch
    size = max(abs(best[0]), abs(best[1]), abs(best[2]) * max(luma.shape) / 2)
    if least > min(BETTER_THAN_STILL * still, MAX_MISMATCH * count) or not MIN_SHIFT < size <= reach + 1:
        return STILL
    return best


@subkernel
def _block_match(mean: Byte2, luma: Byte2, points: Int2, reach: int, roll: float) -> Motion:
    """The best whole shift, in rings from the middle."""
    (height, width), count = luma.shape, len(points)
    levels, places = np.empty(count, np.int64), np.empty(count, np.int64)
    for point in range(count):
        y, x = points[point, 0], points[point, 1]
        to_x, to_y = _moved(luma, x, y, (0.5, 0.5, roll))
        to_x, to_y = min(max(to_x, reach), width - 1 - reach), min(max(to_y, reach), height - 1 - reach)
        levels[point], places[point] = mean[y, x], int(to_y) * width + int(to_x)
    flat, least, best_x, best_y = luma.reshape(-1), np.inf, 0, 0
    for ring in range(reach + 1):
        for dy in range(-ring, ring + 1):
            for dx in range(-ring, ring + 1, 1 if abs(dy) == ring else 2 * ring):
                total = 0
                for point in range(count):
                    seen = flat[np.uint64(places[point] + dy * width + dx)]
                    total += min(abs(levels[point] - seen), int(MISMATCH_CAP))
                if total < least:
                    least, best_x, best_y = total, dx, dy
        if least < GOOD_MISMATCH * count and ring > max(abs(best_x), abs(best_y)) + 1:
            break
    return float(best_x), float(best_y), roll


@subkernel
def _refined(mean: Byte2, luma: Byte2, points: Int2, motion: Motion) -> Motion:
    """Robust Gauss-Newton steps, on the shift and the roll by turns."""
    for _ in range(REFINEMENTS):
        xx, xy, yy, xe, ye, rr, re = 1.0, 0.0, 1.0, 0.0, 0.0, float(luma.size), 0.0
        for point in range(len(points)):
            y, x = points[point, 0], points[point, 1]
            gx = (float(mean[y, x + 1]) - mean[y, x - 1]) / 2
            gy = (float(mean[y + 1, x]) - mean[y - 1, x]) / 2
            gr = gy * (x - luma.shape[1] / 2) - gx * (y - len(luma) / 2)
            error = mean[y, x] - _sample(luma, x, y, motion)
            weight = 1 / (gx * gx + gy * gy + error * error + 25)
            xx, xy, yy = xx + weight * gx * gx, xy + weight * gx * gy, yy + weight * gy * gy
            xe, ye = xe + weight * gx * error, ye + weight * gy * error
            rr, re = rr + weight * gr * gr, re + weight * gr * error
        determinant = xx * yy - xy * xy
        motion = (
            motion[0] + (yy * xe - xy * ye) / determinant,
            motion[1] + (xx * ye - xy * xe) / determinant,
            min(max(motion[2] + re / rr, -MAX_ROLL), MAX_ROLL),
        )
    return motion


@subkernel
def _mismatch(mean: Byte2, luma: Byte2, points: Int2, motion: Motion, enough: float) -> float:
    total = 0.0
    for point in range(len(points)):
        y, x = points[point, 0], points[point, 1]
        total += min(abs(mean[y, x] - _sample(luma, x, y, motion)), MISMATCH_CAP)
        if total > enough:
            break
    return total


@inlined
def _moved(luma: Byte2, x: float, y: float, motion: Motion) -> tuple[float, float]:
    dx, dy, roll = motion
    return x + dx - roll * (y - len(luma) / 2), y + dy + roll * (x - luma.shape[1] / 2)


@inlined
def _sample(luma: Byte2, x: int, y: int, motion: Motion) -> float:
    """Bilinear, of where a point of the background is in the picture."""
    to_x, to_y = _moved(luma, x, y, motion)
    column, row = int(min(max(to_x, 0), luma.shape[1] - 2)), int(min(max(to_y, 0), len(luma) - 2))
    u, v = min(max(to_x - column, 0.0), 1.0), min(max(to_y - row, 0.0), 1.0)
    upper = (1 - u) * luma[row, column] + u * luma[row, column + 1]
    lower = (1 - u) * luma[row + 1, column] + u * luma[row + 1, column + 1]
    return float(upper + v * (lower - upper))


@kernel
def stabilised(picture: Byte3, mean: Byte3, dx: float, dy: float, roll: float) -> Byte3:
    """The picture moved back onto its background, which also fills the strip that left the view."""
    _, height, width = picture.shape
    out, strip = np.empty_like(picture), STRIP if roll else width
    for plane in range(3):
        source, known, target = picture[plane].reshape(-1), mean[plane].reshape(-1), out[plane].reshape(-1)
        for i in range(len(target)):
            target[i] = known[i]
        for y in range(height):
            for start in range(0, width, strip):
                to_x, to_y = _moved(picture[0], start + strip / 2, y, (dx - start - strip / 2, dy, roll))
                across, row = int(np.floor(to_x)), int(np.floor(to_y))
                right, low = U(WHOLE * (to_x - across) + 0.5), U(WHOLE * (to_y - row) + 0.5)
                left, high = U(WHOLE - right), U(WHOLE - low)
                first, end = max(start, -across), min(start + strip, width, width - across - 1)
                if not 0 <= row < height - 1:
                    continue
                to, above = np.uint64(y * width + first), np.uint64(row * width + first + across)
                below, one = above + np.uint64(width), np.uint64(1)
                for k in range(np.uint64(max(end - first, 0))):
                    upper = U(left * U(source[above + k]) + right * U(source[above + k + one]))
                    lower = U(left * U(source[below + k]) + right * U(source[below + k + one]))
                    target[to + k] = U(U(high * upper) + U(low * lower) + U(WHOLE**2 // 2)) // U(WHOLE**2)
    return out
