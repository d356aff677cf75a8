"""Placing each object by its layer's template, front to back, on the pixels that nothing nearer covers."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import (
    Byte2,
    Byte3,
    Int1,
    Int2,
    Single2,
    Single3,
    Single4,
    inlined,
    kernel,
    subkernel,
)
from streamscene.models.nearby import list_of
from streamscene.models.tracking.motion import observe_part, spread
from streamscene.models.tracking.occluders import occluded_share
from streamscene.models.tracking.table import CENTRE, Table, Track, box_of, gap, neighbours, row_of, scale_of

F = np.float32

MAX_DEPTH = 5
# In a map of cover, 1 is a static occluder.
LAYER_COVER = 2
MIN_CELLS, MAX_CELLS = 4, 64
# The rows of a table of cells: the template's part, then the picture's.
X, Y, COLOUR, PRECISION, WEIGHT = 0, 1, 2, 5, 6
SEEN, OPEN, MISSING = 7, 10, 11
MIN_MASK = 0.4
LUMA_NOISE = 60.0
MAX_LUMA_VARIANCE = 600.0
CHROMA_NOISE = 40.0
# Neighbouring cells err together: a whole template counts as this many independent ones.
INDEPENDENT_CELLS = 10.0
MIN_MATCH = 0.15
PLACE_NOISE = 0.05
CLEARANCE = 0.2


class Templates(NamedTuple):
    """The last frame's layers, as in `Layers`."""

    ids: Int1
    mask: Single3
    colour: Single4
    variance: Single3
    pairs: Int2
    """The ids in front and behind, as in `Order`."""


@kernel
def place(tracks: Table, templates: Templates, picture: Byte3, mask: Byte2, occluders: Byte2) -> None:
    """Move the tracks that have no detection yet to where their templates fit.

    `mask` is the foreground, or empty where there is none.
    """
    depth, hides = np.zeros(len(templates.ids), np.int64), np.zeros(len(templates.ids), np.bool_)
    for _ in range(MAX_DEPTH):
        for pair in templates.pairs:
            front, back = row_of(templates.ids, pair[0]), row_of(templates.ids, pair[1])
            if front >= 0 and back >= 0:
                depth[back], hides[front] = min(max(depth[back], depth[front] + 1), MAX_DEPTH), True
    cells, cover = (
        np.empty((MISSING + 1, MAX_CELLS), F),
        occluders.copy() if len(templates.pairs) else occluders,
    )
    near, layers = neighbours(tracks), np.full(len(tracks), -1)
    for index, track in enumerate(tracks):
        layers[index] = row_of(templates.ids, track["id"]) if track["shown"] else -1
    for level in range(MAX_DEPTH + 1):
        for index, layer in enumerate(layers):
            if layer >= 0 and depth[layer] == level:
                track = tracks[index]
                count = _gather(track, templates, layer, cells) if track["undetected_s"] > 0 else 0
                if count >= MIN_CELLS:
                    clear = mask.size > 0 and _is_clear(tracks, list_of(near, index), track, occluders)
                    _search(track, cells, count, clear, picture, mask, cover)
                if hides[layer]:
                    _paint(track, templates.mask[layer], cover)


@subkernel
def _is_clear(tracks: Table, near: Int1, track: Track, occluders: Byte2) -> bool:
    box, reach, close = box_of(track), CLEARANCE * scale_of(track), 0
    for other in near:
        close += gap(box, box_of(tracks[other])) < reach
    return close == 1 and occluded_share(occluders, box) == 0


@subkernel
def _gather(track: Track, templates: Templates, layer: int, cells: Single2) -> int:
    """An even sample of the layer's domain. Returns the number of columns of `cells` that it fills."""
    left, top, right, bottom = box_of(track)
    domain, colour, variance = templates.mask[layer], templates.colour[layer], templates.variance[layer]
    rows, columns = domain.shape
    inside = 0
    for value in domain.flat:
        inside += value > MIN_MASK
    share, credit, count = min(1.0, MAX_CELLS / (inside + 1)), 0.0, 0
    for row in range(rows):
        for column in range(columns):
            if domain[row, column] > MIN_MASK:
                credit += share
                if credit >= 1:
                    credit -= 1
                    cells[X, count] = left + (right - left) * (column + 0.5) / columns
                    cells[Y, count] = top + (bottom - top) * (row + 0.5) / rows
                    for plane in range(3):
                        cells[COLOUR + plane, count] = colour[plane, row, column]
                    cells[PRECISION, count] = 1 / (LUMA_NOISE + min(variance[row, column], MAX_LUMA_VARIANCE))
                    cells[WEIGHT, count] = domain[row, column]
                    count += 1
    return count


@inlined
def _fit(
    cells: Single2, count: int, dx: float, dy: float, picture: Byte3, mask: Byte2, cover: Byte2
) -> float:
    """From -1 where nothing fits to 1 where all does. A cell that cannot be seen counts for nothing.

    Branches on the picture are hard to predict, so the pixels are fetched first and judged together.
    """
    _, height, width = picture.shape
    for cell in range(count):
        place_x, place_y = cells[X, cell] + F(dx), cells[Y, cell] + F(dy)
        x, y = (
            np.uint64(min(max(int(place_x), 0), width - 1)),
            np.uint64(min(max(int(place_y), 0), height - 1)),
        )
        for plane in range(3):
            cells[SEEN + plane, cell] = picture[plane, y, x]
        within = (place_x >= 0) & (place_x < width) & (place_y >= 0) & (place_y < height)
        empty = mask[y, x] == 0 if mask.size else False
        cells[OPEN, cell] = within & (not empty) & (cover[y, x] < LAYER_COVER)
        cells[MISSING, cell] = within & empty & (cover[y, x] == 0)
    total = weights = F(0)
    for cell in range(count):
        dl = cells[SEEN, cell] - cells[COLOUR, cell]
        du = cells[SEEN + 1, cell] - cells[COLOUR + 1, cell]
        dv = cells[SEEN + 2, cell] - cells[COLOUR + 2, cell]
        distance = dl * dl * cells[PRECISION, cell] + (du * du + dv * dv) * F(1 / CHROMA_NOISE)
        fit = F(1.6) / (F(1) + distance * F(0.25)) - F(0.6)
        total += cells[WEIGHT, cell] * (cells[OPEN, cell] * fit - cells[MISSING, cell])
        weights += cells[WEIGHT, cell]
    return float(total / weights)


@subkernel
def _search(
    track: Track, cells: Single2, count: int, clear: bool, picture: Byte3, mask: Byte2, cover: Byte2
) -> None:
    """A diamond of offsets, then two finer rings around the best, each weighed against the prediction.

    An object in the `clear` is also placed by the edges of its blob, so two small rings are enough for it.
    """
    scale = scale_of(track)
    noise = PLACE_NOISE * scale + 0.3
    sigma_x, sigma_y = spread(track, 0) + noise, spread(track, 1) + noise
    best, best_x, best_y, match = -np.inf, 0.0, 0.0, 0.0
    step_x, step_y = min(sigma_x, 0.3 * scale), min(sigma_y, 0.3 * scale)
    for level in range(2 if clear else 3):
        around_x, around_y, reach = best_x, best_y, 2 if level == 0 and not clear else 1
        for i in range(-reach, reach + 1):
            for j in range(-reach, reach + 1):
                if (level and i == j == 0) or abs(i) + abs(j) > (1 if level == 2 or clear else 2):
                    continue
                dx, dy = around_x + j * step_x, around_y + i * step_y
                prior = ((dx / sigma_x) ** 2 + (dy / sigma_y) ** 2) / 2
                fit = _fit(cells, count, dx, dy, picture, mask, cover)
                score = INDEPENDENT_CELLS * fit - prior
                if score > best:
                    best, best_x, best_y, match = score, dx, dy, fit
        step_x, step_y = step_x / 2, step_y / 2
    track["match"] = match
    if match > MIN_MATCH:
        variance = noise**2 * 0.5 / match**2
        observe_part(track, 0, CENTRE, track["state"][0, CENTRE] + best_x, variance)
        observe_part(track, 1, CENTRE, track["state"][1, CENTRE] + best_y, variance)


@subkernel
def _paint(track: Track, domain: Single2, cover: Byte2) -> None:
    left, top, right, bottom = box_of(track)
    rows, columns = domain.shape
    per_x, per_y = columns / (right - left), rows / (bottom - top)
    for y in range(max(0, int(top + 0.5)), min(cover.shape[0], int(bottom + 0.5))):
        row = min(int((y + 0.5 - top) * per_y), rows - 1)
        for x in range(max(0, int(left + 0.5)), min(cover.shape[1], int(right + 0.5))):
            if domain[row, min(int((x + 0.5 - left) * per_x), columns - 1)] > 0.5:
                cover[y, x] |= LAYER_COVER
