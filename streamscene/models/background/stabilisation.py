"""Video stabilisation: the shift from the background, by block matching and one Lucas-Kanade step."""

import numpy as np

from streamscene.models.background.gaussian_model import F
from streamscene.models.jit import Byte2, Byte3, Int2, kernel, subkernel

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
def find_shift(mean: Byte2, luma: Byte2, points: Int2, reach: int) -> tuple[float, float]:
    """The (dx, dy) that takes the background to the picture; zero unless that fits clearly better."""
    count, still = len(points), _mismatch(mean, luma, points, 0, 0, np.inf)
    if count < MIN_LANDMARKS or still < STEADY_MISMATCH * count:
        return 0.0, 0.0
    # Something that sways in front of the camera moves a few strong landmarks, and the camera moves them all.
    unmoved = 0
    for point in range(count):
        y, x = points[point, 0], points[point, 1]
        unmoved += abs(float(mean[y, x]) - luma[y, x]) < UNMOVED_LEVELS
    if unmoved > MAX_UNMOVED * count:
        return 0.0, 0.0
    least, best_x, best_y = still, 0, 0
    for ring in range(1, reach + 1):
        for dy in range(-ring, ring + 1):
            for dx in range(-ring, ring + 1, 1 if abs(dy) == ring else 2 * ring):
                mismatch = _mismatch(mean, luma, points, dx, dy, least)
                if mismatch < least:
                    least, best_x, best_y = mismatch, dx, dy
        if least < GOOD_MISMATCH * count and ring > max(abs(best_x), abs(best_y)) + 1:
            break
    if least > BETTER_THAN_STILL * still:
        best_x = best_y = 0
    if least > MAX_MISMATCH * count:
        return 0.0, 0.0
    shift = _refined(mean, luma, points, best_x, best_y)
    return shift if max(abs(shift[0]), abs(shift[1])) > MIN_SHIFT else (0.0, 0.0)


@subkernel
def _refined(mean: Byte2, luma: Byte2, points: Int2, dx: int, dy: int) -> tuple[float, float]:
    """One robust Lucas-Kanade step gives the fraction of a pixel."""
    xx, xy, yy, xe, ye = 1.0, 0.0, 1.0, 0.0, 0.0
    for point in range(len(points)):
        y, x = points[point, 0], points[point, 1]
        gx, gy = (float(mean[y, x + 1]) - mean[y, x - 1]) / 2, (float(mean[y + 1, x]) - mean[y - 1, x]) / 2
        error = float(mean[y, x]) - luma[y + dy, x + dx]
        weight = 1 / (gx * gx + gy * gy + error * error + 25)
        xx, xy, yy = xx + weight * gx * gx, xy + weight * gx * gy, yy + weight * gy * gy
        xe, ye = xe + weight * gx * error, ye + weight * gy * error
    determinant = xx * yy - xy * xy
    return dx + (yy * xe - xy * ye) / determinant, dy + (xx * ye - xy * xe) / determinant


@subkernel
def _mismatch(mean: Byte2, luma: Byte2, points: Int2, dx: int, dy: int, enough: float) -> float:
    total = 0.0
    for point in range(len(points)):
        y, x = points[point, 0], points[point, 1]
        total += min(abs(float(mean[y, x]) - luma[y + dy, x + dx]), MISMATCH_CAP)
        if total > enough:
            break
    return total


@kernel
def stabilised(picture: Byte3, mean: Byte3, dx: float, dy: float) -> Byte3:
    """The picture moved back onto its background, which also fills the strip that left the view."""
    _, height, width = picture.shape
    out, across, down = np.empty_like(picture), int(np.floor(dx)), int(np.floor(dy))
    right, low = F(dx - across), F(dy - down)
    first, last = max(0, -across), min(width, width - across - 1)
    for plane in range(3):
        for y in range(height):
            known, row = mean[plane, y], out[plane, y]
            for x in range(width):
                row[x] = known[x]
            if 0 <= y + down < height - 1:
                upper, lower = (
                    picture[plane, y + down, first + across :],
                    picture[plane, y + down + 1, first + across :],
                )
                row = row[first:last]
                for x in range(len(row)):
                    above = F(upper[x]) + right * (F(upper[x + 1]) - F(upper[x]))
                    below = F(lower[x]) + right * (F(lower[x + 1]) - F(lower[x]))
                    row[x] = np.uint8(np.int32(above + low * (below - above) + F(0.5)))
    return out
