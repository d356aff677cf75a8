"""Dense optical flow by Lucas-Kanade, accumulated over time, for motion that nothing can be tracked in.

That is an escalator, a dense crowd or a river. Now and then the difference of two neighbouring frames is
added to sums per cell (4.47). Where cells have kept moving one way, and no travelling track explains it,
concurrent flows are fitted to the sums.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from streamscene.geometry.streamlines import trace_grid
from streamscene.models.flows.concurrent import BACKGROUND, ConcurrentFlows, grid_neighbours
from streamscene.models.flows.entries import Entries
from streamscene.models.flows.field import Field
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.spaces import mesh_space
from streamscene.models.jit import Bool1, Bool2, Byte2, Float2, Float3, Int1, Int2, kernel

MAX_PIXELS = 30_000
CELL = 6
FIRST_WINDOW, LATER_WINDOW = (24, 0.3), (48, 1.25)
"""So many pairs of frames, so many seconds apart."""
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
PIXEL_NOISE = 2.0
MIN_EXPLAINED = 0.3
"""A cell moves if one velocity explains this share of its change."""
MIN_COHERENCE = 0.55
"""The length of the mean of a cell's unit headings, over all pairs."""
MIN_CELLS = 6
MIN_LENGTH = 0.1
"""In diagonals."""
MAX_FLOWS = 8
MESH_CELLS, LENGTH_SCALE, RANK = 48, 0.2, 20
RELATIVE_NOISE = 0.35
EM_STEPS = 3
MAX_STROKES = 12
# Per cell: sums of the structure tensor, of gradient times change, of unit headings and of visits by tracks.
XX, XY, YY, XT, YT, EAST, SOUTH, TRACKED, SUMS = range(9)


class DenseFlowEstimator:
    def __init__(self) -> None:
        self.due = 0.0
        """The stream time at which it next wants a frame."""
        self._window = FIRST_WINDOW
        self._pairs = 0
        self._previous: tuple[float, Byte2] | None = None
        self._sums = np.zeros((0, 0, SUMS))
        self._fitting: Iterator[Float2 | None] | None = None

    def update(self, time: float, luma: Byte2, tracked: Float2) -> Float2 | None:
        """Take a frame that is due, with the boxes of the travelling tracks as shares of its size.

        Now and then this gives a flow that it has found, as strokes of a path in units of the diagonal.
        """
        if self._fitting:
            try:
                return next(self._fitting)
            except StopIteration:
                self._fitting, self._sums = None, np.zeros((0, 0, SUMS))
                self._pairs, self._window = 0, LATER_WINDOW
        picture = _downsample(luma)
        if self._previous is None or self._previous[1].shape != picture.shape:
            self._previous = time, picture
            return None
        (before, previous), self._previous = self._previous, None
        rows, columns = picture.shape[0] // CELL, picture.shape[1] // CELL
        if self._sums.shape[:2] != (rows, columns):
            self._sums, self._pairs = np.zeros((rows, columns, SUMS)), 0
        _accumulate(previous, picture, time - before, tracked, self._sums)
        self._pairs += 1
        if self._pairs < self._window[0]:
            # Uneven steps keep out of time with key frames, flicker and anything that swings.
            self.due = before + self._window[1] * (0.5 + self._pairs * GOLDEN_RATIO % 1)
        else:
            self._fitting = _fit_flows(self._sums, self._pairs, math.hypot(*picture.shape))
        return None


def _downsample(luma: Byte2) -> Byte2:
    """Blurred, so that the picture is nearly linear over a frame's motion (4.46)."""
    if luma.size <= MAX_PIXELS:
        return np.asarray(cv2.GaussianBlur(luma, (5, 5), 0), np.uint8)
    while luma.size > MAX_PIXELS:
        luma = np.asarray(cv2.pyrDown(luma), np.uint8)
    return luma


@kernel
def _accumulate(before: Byte2, after: Byte2, dt: float, tracked: Float2, sums: Float3) -> None:
    height, width = before.shape
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            u, v = (column + 0.5) * CELL / width, (row + 0.5) * CELL / height
            for box in range(len(tracked)):
                if tracked[box, 0] <= u <= tracked[box, 2] and tracked[box, 1] <= v <= tracked[box, 3]:
                    sums[row, column, TRACKED] += 1
            top, bottom = max(row * CELL, 1), min((row + 1) * CELL, height - 1)
            left, right = max(column * CELL, 1), min((column + 1) * CELL, width - 1)
            count, shift, energy = (bottom - top) * (right - left), 0.0, 0.0
            for y in range(top, bottom):
                for x in range(left, right):
                    change = 1.0 * after[y, x] - before[y, x]
                    shift, energy = shift + change, energy + change * change
            # A change of light shifts a whole cell, so only what is left after its mean counts.
            energy -= shift * shift / count
            if energy < count * PIXEL_NOISE**2 / 4:
                continue
            xx = xy = yy = xt = yt = mean_x = mean_y = 0.0
            for y in range(top, bottom):
                for x in range(left, right):
                    gx = (1.0 * before[y, x + 1] - before[y, x - 1] + after[y, x + 1] - after[y, x - 1]) / 4
                    gy = (1.0 * before[y + 1, x] - before[y - 1, x] + after[y + 1, x] - after[y - 1, x]) / 4
                    change = 1.0 * after[y, x] - before[y, x] - shift / count
                    xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
                    xt, yt = xt - gx * change, yt - gy * change
                    mean_x, mean_y = mean_x + gx / count, mean_y + gy / count
            xx, xy, yy = xx - count * mean_x**2, xy - count * mean_x * mean_y, yy - count * mean_y**2
            trace = (xx + yy) * 1.1 + 1e-6
            a, d = xx + trace / 22, yy + trace / 22
            determinant = a * d - xy * xy
            dx, dy = (d * xt - xy * yt) / determinant, (a * yt - xy * xt) / determinant
            if dx * xt + dy * yt > MIN_EXPLAINED * energy:
                # As in (4.45), strong edges count no more than weak ones.
                cell, step = sums[row, column], math.hypot(dx, dy)
                cell[XX] += xx / trace
                cell[XY] += xy / trace
                cell[YY] += yy / trace
                cell[XT] += xt / trace / dt
                cell[YT] += yt / trace / dt
                cell[EAST], cell[SOUTH] = cell[EAST] + dx / step, cell[SOUTH] + dy / step


def _fit_flows(sums: Float3, pairs: int, diagonal: float) -> Iterator[Float2 | None]:
    """A generator, so that the work is spread over frames. Lengths are in cells here."""
    rows, columns, _ = sums.shape
    headings = sums[..., EAST : SOUTH + 1] / pairs
    untracked = sums[..., TRACKED] <= pairs / 16
    steady = (np.hypot(headings[..., 0], headings[..., 1]) > MIN_COHERENCE) & untracked
    if steady.sum() < MIN_CELLS:
        return
    neighbours = grid_neighbours(rows, columns)
    seeds = _connected_components(steady.ravel(), headings.reshape(-1, 2), neighbours)
    if not seeds.any():
        return
    yield None
    cells, steady = sums.reshape(-1, SUMS), steady.ravel()
    moving = cells[steady]
    speed = float(np.median(np.hypot(*moving[:, XT : YT + 1].T) / (moving[:, XX] + moving[:, YY])))
    # Velocities are in units of that speed. Cells that did not move steadily say that they stood still.
    precisions = np.where(steady[:, None], cells[:, [XX, XY, XY, YY]] / pairs, (0.5, 0, 0, 0.5))
    information = cells[:, XT : YT + 1] * steady[:, None] / pairs / speed
    places = Mesh(float(columns), float(rows), columns, rows).centres
    variance = RELATIVE_NOISE**2
    entries = Entries.of_sums(places, precisions.reshape(-1, 2, 2) / variance, information / variance)
    space = mesh_space(Mesh.over(columns, rows, MESH_CELLS), 1.5, LENGTH_SCALE * diagonal / CELL, RANK)
    yield None
    flows = ConcurrentFlows(space, entries, seeds, neighbours)
    for _ in range(EM_STEPS):
        yield None
        flows.step()
    for flow, field in enumerate(flows.fields):
        domain = (flows.labels == flow) & (flows.beliefs[:, flow] * flows.inliers > 0.5) & (seeds == flow)
        if flow != BACKGROUND and domain.sum() >= MIN_CELLS:
            yield None
            strokes = _strokes(field, domain.reshape(rows, columns), MIN_LENGTH * diagonal / CELL)
            yield strokes * (CELL, CELL, speed) / diagonal if len(strokes) else None


def _connected_components(steady: Bool1, headings: Float2, neighbours: Int2) -> Int1:
    """Labels from 1 for the largest connected sets of steady cells that move alike, and 0 elsewhere."""
    one, other = neighbours.T
    alike = (headings[one] * headings[other]).sum(axis=1) > MIN_COHERENCE**2 / 2
    one, other = neighbours[steady[one] & steady[other] & alike].T
    roots = np.arange(len(steady))
    while (roots[one] != roots[other]).any():
        np.minimum.at(roots, one, roots[other])
        np.minimum.at(roots, other, roots[one])
        roots = roots[roots]
    sizes = np.bincount(roots)
    largest = [root for root in np.argsort(-sizes, kind="stable")[:MAX_FLOWS] if sizes[root] >= MIN_CELLS]
    labels = np.zeros(len(sizes), np.int64)
    labels[largest] = np.arange(1, len(largest) + 1)
    return labels[roots]


def _strokes(field: Field, domain: Bool2, min_length: float) -> Float2:
    """Streamlines that between them cover a domain, one after another. Each starts with a speed of zero."""
    rows, columns = domain.shape
    inside = cv2.morphologyEx(domain.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    centres = Mesh(float(columns), float(rows), columns, rows).centres
    velocity = field.velocity(centres).reshape(rows, columns, 2)
    uncovered, strokes = domain.copy(), [np.zeros((0, 3))]
    for _ in range(MAX_STROKES):
        if not uncovered.any():
            break
        cells = np.argwhere(uncovered)
        row, column = cells[len(cells) // 2]
        line = trace_grid(velocity, inside, row, column, rows + columns)
        xs, ys = line.astype(int).T
        uncovered[ys, xs] = False
        if len(line) >= min_length:
            strokes.append(np.column_stack((line, np.r_[0, np.hypot(*velocity[ys, xs][1:].T) + 1e-9])))
    return np.concatenate(strokes)
