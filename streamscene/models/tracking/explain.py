"""Explaining the foreground by the tracks, and starting candidates on what is left."""

import numpy as np

from streamscene.models.background.blobs import connect
from streamscene.models.jit import Byte2, Int1, Int2, kernel, subkernel
from streamscene.models.nearby import list_of
from streamscene.models.tracking.claims import BEYOND, CLAIMS, COMMON, OWN, Shares, has_rights, share_out
from streamscene.models.tracking.edges import measure
from streamscene.models.tracking.groups import PARTED_S, split
from streamscene.models.tracking.motion import begin, observe_part
from streamscene.models.tracking.occluders import Occluders, forget_occluders
from streamscene.models.tracking.sizes import Sizes
from streamscene.models.tracking.table import (
    NOWHERE,
    VELOCITY,
    Box,
    Table,
    Track,
    area,
    box_of,
    gap,
    hull,
    neighbours,
    renew,
    row_box,
    scale_of,
    shared,
)

MIN_SUPPORT = 0.2
FILL_MEMORY_S = 2.0
MAX_NEW_CANDIDATES = 64
STRIDE_PX = 0.4
MAX_STALL_S = 0.7


@kernel
def explain(
    rows: Table,
    count: int,
    runs: Int2,
    blobs: Int2,
    sizes: Sizes,
    occluders: Occluders,
    min_area: int,
    dt: float,
) -> int:
    """Update the first `count` rows from the foreground, add the new candidates, and count the rows.

    There must be room for as many again, and for MAX_NEW_CANDIDATES.
    """
    forget_occluders(occluders, runs)
    tracks = rows[:count]
    near = neighbours(tracks)
    for turn in range(2):
        shares = share_out(tracks, runs, blobs, turn == 0)
        for index, track in enumerate(tracks):
            if has_rights(track) != (turn == 0):
                continue
            other = _update(tracks, index, list_of(near, index), shares, sizes, occluders.mask, dt)
            if area(other) > 0:
                _split_off(rows[count], track, other)
                count += 1
        runs, blobs = connect(shares.rest, min_area)
    for blob in range(min(len(blobs), MAX_NEW_CANDIDATES)):
        begin(rows[count], row_box(blobs, blob))
        count += 1
    return renew(rows, count)


@subkernel
def _update(
    tracks: Table, index: int, near: Int1, shares: Shares, sizes: Sizes, occluders: Byte2, dt: float
) -> Box:
    """Returns the box of an object that has split off, or NOWHERE."""
    track, parts = tracks[index], shares.parts
    own = common = 0.0
    claim = largest = shares.first_claim[index]
    while claim >= 0:
        own, common = own + parts[claim, OWN], common + parts[claim, COMMON]
        largest = claim if parts[claim, OWN] > parts[largest, OWN] else largest
        claim = shares.next_claim[claim]
    view = 0.0, 0.0, float(occluders.shape[1]), float(occluders.shape[0])
    in_view = max(shared(box_of(track), view), 1.0)
    if own <= MIN_SUPPORT * track["fill"] * in_view:
        return NOWHERE
    extent, rival = _extent(track, index, largest, shares)
    track["undetected_s"] = 0.0
    track["hits"] += 1
    if common == 0:
        fill = own / max(in_view, area(extent))
        track["fill"] += min(1.0, dt / min(track["age_s"] + 1e-9, FILL_MEMORY_S)) * (fill - track["fill"])
    if track["id"] == 0:
        _count_strides(track, extent, view, dt)
    elif parts[largest, CLAIMS] == 1:
        track["parted_s"] += dt
    other = split(track, row_box(parts, largest), rival, shares.profiles[index], sizes, occluders, dt)
    if area(other) == 0:
        measure(tracks, index, near, extent, parts[largest, BEYOND:], common == 0, occluders, dt)
    return other


@subkernel
def _extent(track: Track, index: int, largest: int, shares: Shares) -> tuple[Box, Box]:
    """The hull of the track's parts, without small and distant ones; and its second part, if large."""
    parts, scale = shares.parts, scale_of(track)
    main = extent = row_box(parts, largest)
    rival, claim = NOWHERE, shares.first_claim[index]
    while claim >= 0:
        if claim != largest and parts[claim, OWN] > 0:
            part, share = row_box(parts, claim), parts[claim, OWN] / parts[largest, OWN]
            distance = gap(part, main) / scale
            if share > min(distance, 0.3) and (track["id"] > 0 or distance < 0.15):
                extent = hull(extent, part)
            if share > 0.25 and area(part) > area(rival):
                rival = part
        claim = shares.next_claim[claim]
    return extent, rival


@subkernel
def _split_off(new: Track, parent: Track, box: Box) -> None:
    begin(new, box)
    new["hits"], new["parted_s"], new["fill"], new["roamed"] = (
        2,
        2 * PARTED_S,
        parent["fill"],
        parent["roamed"],
    )
    for axis in range(2):
        observe_part(new, axis, VELOCITY, parent["state"][axis, VELOCITY], area(box))


@subkernel
def _count_strides(track: Track, extent: Box, view: Box, dt: float) -> None:
    """A candidate proves itself by moving ever further from its start, with opposite edges alike.

    A blob that only changes its shape, as a clock's digit does, gets nowhere.
    """
    origin, squared = track["origin"], 0.0
    for axis in range(2):
        low, high = extent[axis] - origin[axis], extent[axis + 2] - origin[axis + 2]
        if origin[axis] < 1:  # an edge at the picture's edge cannot show its motion
            low = max(low, high)
        if origin[axis + 2] > view[axis + 2] - 1:
            high = min(low, high)
        squared += min(abs(low), abs(high)) ** 2 if low * high > 0 else 0.0
    track["stalled_s"] += dt
    if np.sqrt(squared) > track["evidence"] + STRIDE_PX:
        track["evidence"], track["stalled_s"] = np.sqrt(squared), 0.0
        track["strides"] += 1
    elif track["stalled_s"] > MAX_STALL_S:
        track["evidence"], track["stalled_s"], track["strides"] = 0.0, 0.0, 0
        for edge in range(4):
            origin[edge] = extent[edge]
