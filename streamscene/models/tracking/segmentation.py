"""Pixel-to-track association of the foreground, and the measurement of each box's edges on its own pixels.

An edge is a censored measurement where the picture ends, where something hides it, and where the foreground
runs on into something else. So a box grows only as far as its object is seen to end.
"""

from typing import NamedTuple

import numpy as np

from streamscene.models.background.components import AREA, GROUP, LABEL, ROW, START, STOP, connect
from streamscene.models.boxes import (
    NO_BOX,
    Box,
    area,
    containment,
    gap,
    inside,
    intersection_area,
    overhang,
    pixel_span,
    row_box,
    side,
    union_box,
)
from streamscene.models.jit import Byte2, Byte3, Int1, Int2, Short2, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.spatial_grid import list_of
from streamscene.models.tracking.kalman import edge_variance, inflate_edge, initiate, update_edge
from streamscene.models.tracking.occluders import Occluders, forget_occluders, occluded_share
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import (
    CENTRE,
    MAX_TRACKS,
    SIZE,
    VELOCITY,
    Scene,
    Status,
    Track,
    box_of,
    extent_of,
    is_detected,
    is_present,
    neighbours,
    scale_of,
    view_of,
)

MAX_BIRTHS = 32
"""From the foreground, in one frame."""


class Blobs(NamedTuple):
    """As in `Foreground`."""

    mask: Byte2
    runs: Int2
    number: int
    min_area: int
    background: Byte3
    background_age_s: float
    night: bool


@kernel
def segment(
    rows: Table[Track],
    count: int,
    scene_ref: Ref[Scene],
    params: Ref[Params],
    picture: Byte3,
    blobs: Blobs,
    owners: Short2,
    occluders: Occluders,
) -> int:
    """Update the first `count` rows, start tracks on the foreground that is left, and count the rows."""
    scene, p = scene_ref[0], params[0]
    tracks, scene.night = rows[:count], blobs.night
    forget_occluders(occluders, blobs.runs)
    runs, pieces = connect(_cut_runs(tracks, blobs, owners), 0, 0)
    owner = np.zeros(len(pieces), np.int64)
    for run in range(len(runs)):
        owner[runs[run, LABEL]] = runs[run, GROUP]
    _collect(tracks, pieces, owner, p)
    near = neighbours(tracks, p.gate, 0.0)
    for row, track in enumerate(tracks):
        if is_present(track) and track.detections:
            _extend_to_border(track, scene, p, blobs.mask)
        if is_present(track) and _is_supported(track, scene, p):
            _measure(tracks, row, list_of(near, row), scene, p, blobs.mask, occluders.mask)
            if blobs.night:
                brighter = _brighter_share(extent_of(track), picture, blobs)
                track.bright_share += (brighter - track.bright_share) / min(
                    track.hits - 1, p.light_memory_frames
                )
    limit = min(count + MAX_BIRTHS, MAX_TRACKS)
    for piece in range(len(pieces)):
        box = row_box(pieces, piece)
        thick = min(side(box, 0), side(box, 1)) >= 3
        if not owner[piece] and pieces[piece, AREA] >= blobs.min_area and thick and count < limit:
            born, count = rows[count], count + 1
            initiate(born, box, p)
            born.no_box_s, born.pixels = np.inf, pieces[piece, AREA]
            born.fill = born.pixels / area(box)
            for edge in range(4):
                born.extent[edge] = box[edge]
            left, right = int(box[0]), int(box[2])
            for y in range(int(box[1]), int(box[3])):
                for x in range(left, right):
                    owners[y, x] = owners[y, x] or count
    return count


@subkernel
def _cut_runs(tracks: Table[Track], blobs: Blobs, owners: Short2) -> Int2:
    """The runs, cut wherever their owner changes, and labelled by it.

    A tentative track also takes what nobody owns of a blob in which no confirmed track has a share.
    """
    runs, adopter, total = blobs.runs, np.zeros(blobs.number, np.int64), 0
    for run in range(len(runs)):
        y, blob, last = np.uint64(runs[run, ROW]), runs[run, LABEL], -1
        for x in range(np.uint64(runs[run, START]), np.uint64(runs[run, STOP])):
            if abs(owners[y, x]) != last:
                last, total = abs(owners[y, x]), total + 1
                if last and adopter[blob] >= 0:
                    track = tracks[last - 1]
                    tentative = track.status == Status.TENTATIVE and not track.detections
                    adopter[blob] = (adopter[blob] or last) if tentative else -1
    cut, count = np.empty((total, 5), np.int64), 0
    for run in range(len(runs)):
        y, free, last = np.uint64(runs[run, ROW]), max(adopter[runs[run, LABEL]], 0), -1
        for x in range(np.uint64(runs[run, START]), np.uint64(runs[run, STOP])):
            owner = abs(owners[y, x]) or free
            if owner != last:
                if last >= 0:
                    cut[count - 1, STOP] = x
                cut[count, ROW] = y
                cut[count, START] = x
                cut[count, STOP] = runs[run, STOP]
                cut[count, GROUP] = owner
                last, count = owner, count + 1
    return cut[:count]


@subkernel
def _collect(tracks: Table[Track], pieces: Int2, owner: Int1, p: Params) -> None:
    """Set each track's `extent` and `pixels`: its largest piece, and the others that may belong to it."""
    largest = np.full(len(tracks), -1)
    for piece in range(len(pieces)):
        row = owner[piece] - 1
        if row >= 0 and (largest[row] < 0 or pieces[piece, AREA] > pieces[largest[row], AREA]):
            largest[row] = piece
    for track in tracks:
        track.pixels = 0.0
        for edge in range(4):
            track.extent[edge] = NO_BOX[edge]
    for piece in range(len(pieces)):
        row = owner[piece] - 1
        if row < 0:
            continue
        track, box, main = tracks[row], row_box(pieces, piece), largest[row]
        share = pieces[piece, AREA] / pieces[main, AREA]
        distance = gap(box, row_box(pieces, main)) / scale_of(track)
        within = containment(box, box_of(track)) > p.min_piece_inside
        if piece == main or (within and share > min(p.piece_per_distance * distance, p.large_piece)):
            box = union_box(box, extent_of(track))
            track.pixels += pieces[piece, AREA]
            for edge in range(4):
                track.extent[edge] = box[edge]


@inlined
def _extend_to_border(track: Track, scene: Scene, p: Params, mask: Byte2) -> None:
    """A box that the picture cut off grows for as long as its object's foreground goes on coming in."""
    box, view = box_of(track), view_of(scene)
    for edge in range(4):
        axis, short = edge % 2, -overhang(box, view, edge)
        if not track.truncated[edge] or short <= 0:
            continue
        first, end = pixel_span(box[1 - axis], box[3 - axis], mask.shape[axis])
        line, count = (mask.shape[1 - axis] - 1) * (edge > 1), 0
        for place in range(first, end):
            count += mask[line, place] if axis else mask[place, line]
        too_long = side(box, axis) > p.max_entering_aspect * side(box, 1 - axis)
        if count <= p.entering_contact * (end - first) or too_long:
            track.truncated[edge] = short < p.border_px
            continue
        inflate_edge(track, edge, p.entering_noise * short * (side(box, axis) + short))
        track.state[axis, CENTRE] += short * (edge // 2 - 0.5)
        track.state[axis, SIZE] += short


@inlined
def _is_supported(track: Track, scene: Scene, p: Params) -> bool:
    in_view = max(intersection_area(box_of(track), view_of(scene)), 1.0)
    if track.overlap < p.clear_overlap or track.detections:
        fill = track.pixels / max(in_view * max(1 - track.hidden, p.min_visible), area(extent_of(track)))
        if track.pixels or track.detections:
            track.fill += min(1.0, scene.dt / min(track.age_s + 1e-9, p.fill_memory_s)) * (fill - track.fill)
    return track.pixels > p.min_support * max(track.fill, p.min_fill) * in_view


@subkernel
def _measure(
    tracks: Table[Track], row: int, near: Int1, scene: Scene, p: Params, mask: Byte2, occluders: Byte2
) -> None:
    track, view, dt = tracks[row], view_of(scene), scene.dt
    box, extent, scale = box_of(track), extent_of(track), scale_of(track)
    track.no_foreground_s, track.hits = 0.0, track.hits + 1
    detected = is_detected(track, p)
    young = track.status == Status.TENTATIVE and not detected
    track.entered |= not young and inside(extent, view, 1.0)
    noise = (p.edge_noise * scale + p.edge_noise_px) ** 2
    free = track.touching_edges = 0
    for edge in range(4):
        growth, axis = overhang(extent, box, edge), edge % 2
        if track.leaving and growth**2 * np.sign(growth) > p.growth_outlier * noise:
            continue
        if overhang(extent, view, edge) > -1:  # The picture ends here, and the object may not.
            leaving = track.state[axis, VELOCITY] * (edge // 2 - 0.5) > 0 and track.entered
            if growth <= 0 or leaving or detected:
                continue
            inflate_edge(track, edge, 4 * growth**2 + noise)
        elif growth < 0 and _is_hidden(tracks, row, near, edge, extent[edge], occluders, p):
            continue
        elif _contact(mask, extent, edge) > p.max_contact * side(extent, 1 - axis):
            # Unless the whole box has merely slipped, what lies beyond is something else.
            if growth <= 0 or growth + overhang(extent, box, (edge + 2) % 4) > p.edge_slip * np.sqrt(noise):
                track.touching_edges += 1
                continue
        else:
            free += 1
        variance = noise
        if detected:
            if track.fill < p.min_fill_to_measure:
                continue
            variance *= p.detected_edge_noise**2
        else:
            _adapt_edge(track, edge, growth, noise, dt, p)
        surprise = 0.0 if young else growth**2 / (edge_variance(track, edge) + variance)
        outlier = p.shrink_outlier if growth < 0 else p.growth_outlier
        update_edge(track, edge, extent[edge], variance * (1 + surprise / outlier))
    if free == 4:
        track.isolated_s += dt
    # A blob that only changes its shape, as a clock's digit does, gets nowhere.
    for axis in range(2):
        last = track.state[axis, VELOCITY] * dt
        low, high = extent[axis] - box[axis] + last, extent[axis + 2] - box[axis + 2] + last
        if low * high > 0:
            step = (1 - track.flow_quality) * (low if abs(low) < abs(high) else high)
            track.travel[axis] += step
            track.path_length += abs(step)


@inlined
def _adapt_edge(track: Track, edge: int, innovation: float, noise: float, dt: float, p: Params) -> None:
    """Inflate P for an innovation that persists, and while the object's size is still being found."""
    rate = min(1.0, dt / p.innovation_memory_s)
    track.edge_innovation[edge] += rate * (innovation - track.edge_innovation[edge])
    variance = rate * p.innovation_gain * max(0.0, track.edge_innovation[edge] ** 2 - noise)
    if track.status == Status.TENTATIVE:
        # With no optical flow, the edges must also measure the velocity.
        variance += innovation**2 * min(1.0, 4 * track.flow_quality + p.flowless_freedom)
    elif track.age_s < p.young_s:
        variance += (p.young_resize * scale_of(track)) ** 2 * dt
    inflate_edge(track, edge, variance)


@inlined
def _brighter_share(extent: Box, picture: Byte3, blobs: Blobs) -> float:
    count = brighter = 0
    for y in range(int(extent[1]), int(extent[3]), 1 + int(side(extent, 1)) // 12):
        for x in range(int(extent[0]), int(extent[2]), 1 + int(side(extent, 0)) // 12):
            count += blobs.mask[y, x]
            brighter += blobs.mask[y, x] and picture[0, y, x] > blobs.background[0, y, x]
    return brighter / max(count, 1)


@inlined
def _contact(mask: Byte2, extent: Box, edge: int) -> int:
    """The number of foreground pixels just outside an edge, which is not at the picture's own."""
    line, count = int(extent[edge]) - (edge < 2), 0
    if edge % 2:
        for x in range(int(extent[0]), int(extent[2])):
            count += mask[line, x]
    else:
        for y in range(int(extent[1]), int(extent[3])):
            count += mask[y, line]
    return count


@subkernel
def _is_hidden(
    tracks: Table[Track], row: int, near: Int1, edge: int, seen: float, occluders: Byte2, p: Params
) -> bool:
    """Whether something else may cover the strip between an edge and where the object was seen to end."""
    left, top, right, bottom = box_of(tracks[row])
    strip = (
        seen if edge == 2 else left,
        seen if edge == 3 else top,
        seen if edge == 0 else right,
        seen if edge == 1 else bottom,
    )
    covered = occluded_share(occluders, strip) * area(strip)
    for other in near:
        if other != row and tracks[other].status == Status.ACTIVE:
            covered += intersection_area(strip, box_of(tracks[other]))
    return covered > p.hidden_strip * area(strip)
