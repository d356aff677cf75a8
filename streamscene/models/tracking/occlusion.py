"""Occlusion reasoning: how much of each track is hidden, and a z-buffer of which track owns each pixel."""

from typing import NamedTuple

import numpy as np

from streamscene.models.boxes import Box, area, intersection_area, padded, pixel_span
from streamscene.models.jit import Byte2, Int1, Int2, Short2, Single3, Single4, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.sorting import argsort
from streamscene.models.spatial_grid import list_of
from streamscene.models.tracking.kalman import deviation
from streamscene.models.tracking.occluders import occluded_share
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import (
    CENTRE,
    Scene,
    Status,
    Track,
    box_of,
    is_present,
    neighbours,
    row_of,
    scale_of,
)

ORDER_PASSES = 3
STATUS_FIRST = 1e9
"""More than any depth, so that an active track's claim beats every tentative one's."""


class LayerShapes(NamedTuple):
    """The last frame's `Layers` and `Order`."""

    ids: Int1
    mask: Single3
    template: Single4
    variance: Single3
    pairs: Int2
    """The ids in front and behind."""


NO_LAYERS = LayerShapes(
    np.empty(0, np.int64),
    np.empty((0, 0, 0), np.float32),
    np.empty((0, 3, 0, 0), np.float32),
    np.empty((0, 0, 0), np.float32),
    np.empty((0, 2), np.int64),
)


@kernel
def resolve_occlusion(
    tracks: Table[Track],
    scene_ref: Ref[Scene],
    params: Ref[Params],
    layers: LayerShapes,
    occluders: Byte2,
    owners: Short2,
) -> None:
    """Set each track's `depth`, `hidden` and `overlap`, and fill `owners`.

    A pixel gets its track's row from 1; the negative of that if it is only in the track's gate; or 0.
    """
    scene, p = scene_ref[0], params[0]
    _set_depths(tracks, layers.pairs)
    near = neighbours(tracks, 0.0, 0.0)
    for row, track in enumerate(tracks):
        box = box_of(track)
        track.overlap, track.hidden = 0.0, occluded_share(occluders, box)
        for index in list_of(near, row):
            other = tracks[index]
            if index != row and other.status == Status.ACTIVE:
                share = intersection_area(box, box_of(other)) / area(box)
                track.overlap += share
                track.hidden += share * (other.depth < track.depth)
    if scene.has_pixels:
        _paint(tracks, scene, p, layers, owners)


@subkernel
def _set_depths(tracks: Table[Track], pairs: Int2) -> None:
    """Lower feet are nearer, unless the depth order says otherwise."""
    keys, ids = np.empty(len(tracks)), np.empty(len(tracks), np.int64)
    for row, track in enumerate(tracks):
        track.depth, keys[row] = -box_of(track)[3], track.id
    if not len(pairs):
        return
    rows = argsort(keys)
    for place, row in enumerate(rows):
        ids[place] = tracks[row].id
    for _ in range(ORDER_PASSES):
        for pair in range(len(pairs)):
            front, back = row_of(ids, pairs[pair, 0]), row_of(ids, pairs[pair, 1])
            if front >= 0 and back >= 0:
                nearer = tracks[rows[front]]
                nearer.depth = min(nearer.depth, tracks[rows[back]].depth - 0.01)


@subkernel
def _paint(tracks: Table[Track], scene: Scene, p: Params, layers: LayerShapes, owners: Short2) -> None:
    """From the weakest claim to the strongest: gates, then boxes, then the layers' shapes."""
    keys, count = np.empty(len(tracks)), 0
    for row, track in enumerate(tracks):
        keys[row] = track.status * STATUS_FIRST - track.depth if is_present(track) else np.inf
        count += is_present(track)
    order = argsort(keys)
    flat = owners.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for row in order[:count]:
        track = tracks[row]
        scale = scale_of(track)
        margin = 1 + scale * (p.gate if track.status == Status.ACTIVE else p.tentative_gate)
        x, y = min(deviation(track, 0, CENTRE), scale), min(deviation(track, 1, CENTRE), scale)
        _fill(owners, padded(box_of(track), margin + x, margin + y), -row - 1)
    for row in order[:count]:
        _fill(owners, box_of(tracks[row]), row + 1)
    for row in order[:count]:
        layer = row_of(layers.ids, tracks[row].id) if tracks[row].overlap > 0 else -1
        if layer >= 0:
            _fill_shape(owners, box_of(tracks[row]), layers.mask, layer, row + 1)


@inlined
def _fill(owners: Short2, box: Box, owner: int) -> None:
    (left, right) = pixel_span(box[0], box[2], owners.shape[1])
    (top, bottom) = pixel_span(box[1], box[3], owners.shape[0])
    for y in range(np.uint64(top), np.uint64(bottom)):
        for x in range(np.uint64(left), np.uint64(right)):
            owners[y, x] = owner


@inlined
def _fill_shape(owners: Short2, box: Box, masks: Single3, layer: int, owner: int) -> None:
    """Each row of cells from the first that the object covers to the last."""
    _, rows, columns = masks.shape
    width, height = (box[2] - box[0]) / columns, (box[3] - box[1]) / rows
    for row in range(rows):
        first, end = columns, 0
        for column in range(columns):
            if masks[layer, row, column] > 0.5:
                first, end = min(first, column), column + 1
        top = box[1] + row * height
        _fill(owners, (box[0] + first * width, top, box[0] + end * width, top + height), owner)
