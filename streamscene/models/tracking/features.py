"""Shi-Tomasi feature selection on the visible pixels of each track, spread over a grid on its box."""

import numpy as np

from streamscene.models.boxes import holds, intersection, padded
from streamscene.models.jit import Byte2, Byte3, Short2, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.tracking.lucas_kanade import FULL_WEIGHT, HALF, fits_picture, structure_tensor
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import (
    MAX_FEATURES,
    PATCH,
    Feature,
    Scene,
    Track,
    box_of,
    is_present,
    scale_of,
    view_of,
)

GOLDEN = 0.618034, 0.754878
"""Their multiples spread the tries evenly over a cell, with no random state."""


@kernel
def select_features(
    tracks: Table[Track],
    scene_ref: Ref[Scene],
    params: Ref[Params],
    picture: Byte3,
    mask: Byte2,
    owners: Short2,
) -> None:
    """Drop the features that are no longer their track's, renew old patches, and fill the gaps."""
    scene, p = scene_ref[0], params[0]
    for row, track in enumerate(tracks):
        if is_present(track):
            # What the background has absorbed has no foreground, and neither has what was there all along.
            by_mask = scene.has_foreground and (track.fill > p.min_fill_to_mask or not track.detections)
            _prune(track, row + 1, p, picture[0], mask, owners, by_mask)
            if track.unseen_s == 0 and not track.leaving:
                _fill(track, row + 1, scene, p, picture[0], mask, owners, by_mask)


@subkernel
def _prune(
    track: Track, owner: int, p: Params, luma: Byte2, mask: Byte2, owners: Short2, by_mask: bool
) -> None:
    box, limit = padded(box_of(track), 1.0, 1.0), p.max_drift_px + p.max_drift * scale_of(track)
    for index in range(track.feature_count - 1, -1, -1):
        feature = track.features[index]
        x, y = feature.x + 0.5, feature.y + 0.5
        keep = fits_picture(luma, x, y) and holds(box, feature.x, feature.y)
        keep = keep and feature.drift[0] ** 2 + feature.drift[1] ** 2 < limit**2
        keep = keep and (owners[int(y), int(x)] <= 0 or owners[int(y), int(x)] == owner)
        if keep and feature.patch_travel > p.refresh_px:
            keep = _cut(feature, int(x), int(y), owner, p, luma, mask, owners, by_mask) > p.min_kept_share
        if not keep:
            track.feature_count -= 1
            track.features[index] = track.features[track.feature_count]


@subkernel
def _fill(
    track: Track, owner: int, scene: Scene, p: Params, luma: Byte2, mask: Byte2, owners: Short2, by_mask: bool
) -> None:
    box = box_of(track)
    inset = 0.0 if by_mask else p.box_inset
    box = padded(box, -inset * (box[2] - box[0]), -inset * (box[3] - box[1]))
    left, top, right, bottom = intersection(box, padded(view_of(scene), -HALF, -HALF))
    width, height = right - left, bottom - top
    if min(width, height) <= 0:
        return
    cell = max(np.sqrt(width * height / p.feature_cells), p.min_cell_px)
    columns = min(max(1, int(width / cell + 0.5)), 8)
    rows = min(max(1, int(height / cell + 0.5)), MAX_FEATURES // columns)
    taken = 0
    for feature in track.features[: track.feature_count]:
        column = min(max(int((feature.x - left) / width * columns), 0), columns - 1)
        taken |= 1 << (min(max(int((feature.y - top) / height * rows), 0), rows - 1) * columns + column)
    tries = int(p.feature_tries) if track.feature_count >= p.few_features else int(3 * p.feature_tries)
    cuts = tries if track.next_cell or track.feature_count >= p.few_features else MAX_FEATURES
    for _ in range(2 * rows * columns):
        turn = track.next_cell = track.next_cell + 1
        place = turn % (rows * columns)
        if taken >> place & 1:
            continue
        if track.feature_count == MAX_FEATURES or not cuts:
            return
        x = int(left + (place % columns + turn * GOLDEN[0] % 1) * width / columns)
        y = int(top + (place // columns + turn * GOLDEN[1] % 1) * height / rows)
        if abs(owners[y, x]) != owner or (by_mask and not mask[y, x]):
            continue
        cuts, feature = cuts - 1, track.features[track.feature_count]
        if _cut(feature, x, y, owner, p, luma, mask, owners, by_mask) > p.min_own_share:
            xx, xy, yy, _, _ = structure_tensor(feature, scene.scratch)
            smaller = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
            if smaller + p.edge_credit * (xx + yy) > p.min_texture:
                feature.duration_s = 0.0
                for axis in range(2):
                    feature.drift[axis] = feature.displacement[axis] = 0.0
                track.feature_count, taken = track.feature_count + 1, taken | 1 << place


@inlined
def _cut(
    feature: Feature,
    x: int,
    y: int,
    owner: int,
    p: Params,
    luma: Byte2,
    mask: Byte2,
    owners: Short2,
    by_mask: bool,
) -> float:
    """Give the feature the patch around a pixel corner. Returns the track's share of its window."""
    feature.x, feature.y, feature.patch_travel = x, y, 0.0
    count = 0
    for i in range(PATCH):
        for j in range(PATCH):
            row, column = np.uint64(y - HALF + i), np.uint64(x - HALF + j)
            feature.patch[i * PATCH + j] = luma[row, column]
    for i in range(1, PATCH - 1):
        for j in range(1, PATCH - 1):
            row, column = np.uint64(y - HALF + i), np.uint64(x - HALF + j)
            own = (abs(owners[row, column]) == owner) & (not by_mask or mask[row, column] > 0)
            feature.weights[i * PATCH + j] = FULL_WEIGHT if own else 1
            count += own
    return count / (PATCH - 2) ** 2
