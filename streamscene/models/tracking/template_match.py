"""Template matching of each layer's colours, on the pixels that nothing nearer covers.

It holds what has too little texture for optical flow, or changes its shape, and finds a hidden object again.
"""

import numpy as np

from streamscene.models.jit import Byte2, Byte3, Short2, Single1, Single2, inlined, kernel
from streamscene.models.records import Ref, Table
from streamscene.models.tracking.kalman import deviation, update_part
from streamscene.models.tracking.occlusion import LayerShapes
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import CENTRE, Status, Track, box_of, row_of, scale_of

F = np.float32
MIN_CELLS, MAX_CELLS = 4, 64
X, Y, LUMA, U, V, PRECISION, WEIGHT, SEEN_LUMA, SEEN_U, SEEN_V, VISIBLE, EMPTY = range(12)
"""The rows of a table of cells: the template's part, then the picture's."""


@kernel
def match_templates(
    tracks: Table[Track],
    params: Ref[Params],
    layers: LayerShapes,
    picture: Byte3,
    mask: Byte2,
    owners: Short2,
    occluders: Byte2,
) -> None:
    """Measure each published track's centre, and set its `template_fit`."""
    p = params[0]
    cells, depths = np.empty((EMPTY + 1, MAX_CELLS), F), np.full(len(tracks) + 1, np.inf, F)
    for row, track in enumerate(tracks):
        if track.status == Status.ACTIVE:
            depths[row + 1] = track.depth
    for track in tracks:
        layer = row_of(layers.ids, track.id) if track.status == Status.ACTIVE else -1
        rigid = track.scatter < p.rigid_scatter * scale_of(track)
        if track.flow_quality > p.min_flow_quality and rigid and not track.hidden:
            track.template_fit = 0.0
            continue
        count = _sample(track, layers, layer, cells, p) if layer >= 0 else 0
        if count < MIN_CELLS:
            continue
        scale = scale_of(track)
        noise = p.template_noise * scale + p.edge_noise_px
        sigma_x, sigma_y = deviation(track, 0, CENTRE) + noise, deviation(track, 1, CENTRE) + noise
        step_x, step_y = min(sigma_x, p.max_template_step * scale), min(sigma_y, p.max_template_step * scale)
        wide = track.flow_quality < p.min_flow_quality or track.overlap > 0
        empty = p.empty_penalty if mask.size and track.fill > p.min_fill_to_mask else 0.0
        best, best_x, best_y = -np.inf, 0.0, 0.0
        # A diamond of offsets and then finer ones around the best, each weighed against the prediction.
        for level in range(2 + wide):
            around_x, around_y, reach = best_x, best_y, 1 + (wide and level == 0)
            for i in range(-reach, reach + 1):
                for j in range(abs(i) - reach, reach - abs(i) + 1):
                    if level and i == j == 0:
                        continue
                    dx, dy = around_x + j * step_x, around_y + i * step_y
                    _fetch(cells, count, dx, dy, picture, mask, owners, occluders, depths, F(track.depth))
                    fit = _fit(cells, count, empty, p)
                    score = p.independent_cells * fit - ((dx / sigma_x) ** 2 + (dy / sigma_y) ** 2) / 2
                    if score > best:
                        best, best_x, best_y, track.template_fit = score, dx, dy, fit
            step_x, step_y = step_x / 2, step_y / 2
        if track.template_fit > p.min_match:
            variance = (noise / track.template_fit) ** 2 * (p.template_variance)
            update_part(track, 0, CENTRE, track.state[0, CENTRE] + best_x, variance)
            update_part(track, 1, CENTRE, track.state[1, CENTRE] + best_y, variance)


@inlined
def _sample(track: Track, layers: LayerShapes, layer: int, cells: Single2, p: Params) -> int:
    """An even sample of the layer's domain. Returns the number of columns of `cells` that it fills."""
    left, top, right, bottom = box_of(track)
    _, rows, columns = layers.mask.shape
    inside = 0
    for row in range(rows):
        for column in range(columns):
            inside += layers.mask[layer, row, column] > p.min_template_mask
    share, credit, count = min(1.0, MAX_CELLS / (inside + 1)), 0.0, 0
    for row in range(rows):
        for column in range(columns):
            if layers.mask[layer, row, column] > p.min_template_mask:
                credit += share
                if credit >= 1:
                    credit -= 1
                    cells[X, count] = left + (right - left) * (column + 0.5) / columns
                    cells[Y, count] = top + (bottom - top) * (row + 0.5) / rows
                    for plane in range(3):
                        cells[LUMA + plane, count] = layers.template[layer, plane, row, column]
                    variance = min(layers.variance[layer, row, column], p.max_luma_variance)
                    cells[PRECISION, count] = 1 / (p.luma_variance + variance)
                    cells[WEIGHT, count] = layers.mask[layer, row, column]
                    count += 1
    return count


@inlined
def _fetch(
    cells: Single2,
    count: int,
    dx: float,
    dy: float,
    picture: Byte3,
    mask: Byte2,
    owners: Short2,
    occluders: Byte2,
    depths: Single1,
    depth: F,
) -> None:
    """Branches on the picture are hard to predict, so its pixels are fetched first and judged together."""
    _, height, width = picture.shape
    for cell in range(count):
        place_x, place_y = cells[X, cell] + F(dx), cells[Y, cell] + F(dy)
        x = np.uint64(min(max(int(place_x), 0), width - 1))
        y = np.uint64(min(max(int(place_y), 0), height - 1))
        for plane in range(3):
            cells[SEEN_LUMA + plane, cell] = picture[plane, y, x]
        within = (place_x >= 0) & (place_x < width) & (place_y >= 0) & (place_y < height)
        in_front = depths[np.uint64(max(owners[y, x], 0))] >= depth
        cells[VISIBLE, cell] = within & in_front & (occluders[y, x] == 0)
        cells[EMPTY, cell] = mask[y, x] == 0 if mask.size else False


@inlined
def _fit(cells: Single2, count: int, empty_penalty: float, p: Params) -> float:
    """From below 0 where nothing fits to 1 where all does. A cell that cannot be seen counts for nothing."""
    total = weights = F(0)
    chroma, floor, penalty = F(1 / p.chroma_variance), F(p.mismatch_penalty), F(empty_penalty)
    for cell in range(count):
        dl = cells[SEEN_LUMA, cell] - cells[LUMA, cell]
        du, dv = cells[SEEN_U, cell] - cells[U, cell], cells[SEEN_V, cell] - cells[V, cell]
        distance = dl * dl * cells[PRECISION, cell] + (du * du + dv * dv) * chroma
        fit = (F(1) + floor) / (F(1) + distance * F(0.25)) - floor - penalty * cells[EMPTY, cell]
        total += cells[WEIGHT, cell] * cells[VISIBLE, cell] * fit
        weights += cells[WEIGHT, cell]
    return float(total / weights)
