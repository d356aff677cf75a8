"""One object or two: splitting a track that holds several, and joining the pieces of one."""

import numpy as np

from streamscene.models.jit import Byte2, Float2, Int1, subkernel
from streamscene.models.tracking.claims import COUNT, FIRST_ROW, LAST_ROW, PROFILE_BINS
from streamscene.models.tracking.motion import reshape
from streamscene.models.tracking.occluders import occluded_share
from streamscene.models.tracking.sizes import Sizes, commonness
from streamscene.models.tracking.table import (
    NOWHERE,
    VELOCITY,
    Box,
    Table,
    Track,
    abreast,
    area,
    box_of,
    end,
    gap,
    hull,
    scale_of,
    shared,
    speed_of,
)

# A track whose size has not settled has less of a claim to be one object.
APART_S, UNSETTLED_APART_S = 0.35, 0.15
VALLEY_DEPTH = 0.5
VALLEY_DRIFT = 0.12
RARE = 0.04
# A track that has had a blob to itself for this long is no mere piece of its neighbour.
PARTED_S = 0.4
JOINED_S = 0.4
TWIN_AGE_S = 4.0


@subkernel
def split(
    track: Track, main: Box, rival: Box, profile: Float2, sizes: Sizes, occluders: Byte2, dt: float
) -> Box:
    """If the track has looked like two objects for long enough, keep one and return the other's box.

    `main` and `rival` are its pixels in the two blobs where it has most.
    """
    box = box_of(track)
    left, right = _side_by_side(profile, box, sizes, occluders)
    apart = area(left) > 0
    if apart:
        main, rival = (left, right) if area(left) > area(right) else (right, left)
        # The valley that an unknown pole makes wanders through the box.
        cut = (left[2] - box[0]) / (box[2] - box[0])
        if abs(cut - track["cut"]) > VALLEY_DRIFT:
            track["cut"], track["apart_s"] = cut, 0.0
    elif area(rival) > 0 and track["id"]:
        apart = _two_blobs(main, rival, sizes, occluders)
    track["apart_s"] = track["apart_s"] + dt if apart else max(0.0, track["apart_s"] - dt)
    if track["apart_s"] <= (APART_S if track["settled"] else UNSETTLED_APART_S):
        return NOWHERE
    reshape(track, main)
    track["apart_s"] = track["signed_s"] = 0.0
    track["parted_s"] = max(track["parted_s"], 2 * PARTED_S)
    for edge in range(4 if track["id"] == 0 else 0):
        track["origin"][edge] = main[edge]
    return rival


@subkernel
def _two_blobs(main: Box, rival: Box, sizes: Sizes, occluders: Byte2) -> bool:
    whole = hull(main, rival)
    usual = commonness(sizes, whole, 1.0)
    if commonness(sizes, main, 1.0) > 2 * max(usual, 0.0) + RARE / 2:
        return True
    between = max(main[0], rival[0]), max(main[1], rival[1]), min(main[2], rival[2]), min(main[3], rival[3])
    if occluded_share(occluders, between) > 0.3:
        return False
    far = gap(main, rival) > 0.1 * np.sqrt(area(main)) and area(rival) > 0.3 * area(main)
    return bool(area(main) + area(rival) < 0.6 * area(whole) or (far and usual < RARE))


@subkernel
def _side_by_side(profile: Float2, box: Box, sizes: Sizes, occluders: Byte2) -> tuple[Box, Box]:
    """The two halves of a box whose columns have a deep valley between two tall peaks, or NOWHERE twice."""
    step, height = (box[2] - box[0]) / PROFILE_BINS, box[3] - box[1]
    # Slots hold unequal numbers of whole columns, and the outer two also hold what lies outside the box.
    filled = np.empty(PROFILE_BINS)
    for slot in range(PROFILE_BINS):
        columns = np.ceil(box[0] + (slot + 1) * step - 0.5) - np.ceil(box[0] + slot * step - 0.5)
        filled[slot] = min(
            profile[slot, COUNT] / max(columns, 1.0), profile[slot, LAST_ROW] - profile[slot, FIRST_ROW]
        )
    deepest, cut, left_peak = VALLEY_DEPTH, -1, filled[0]
    for valley in range(2, PROFILE_BINS - 2 if step >= 1 else 0):
        left_peak, right_peak = max(left_peak, filled[valley - 1]), 0.0
        for slot in range(valley + 1, PROFILE_BINS):
            right_peak = max(right_peak, filled[slot])
        lower = min(left_peak, right_peak)
        if lower > 0.5 * height and filled[valley] < deepest * lower:
            deepest, cut = filled[valley] / lower, valley
    left = right = NOWHERE
    if (
        cut < 0
        or occluded_share(
            occluders, (box[0] + (cut - 0.5) * step, box[1], box[0] + (cut + 1.5) * step, box[3])
        )
        > 0.2
    ):
        return left, right
    for slot in range(PROFILE_BINS):
        strip = (
            box[0] + slot * step,
            profile[slot, FIRST_ROW],
            box[0] + (slot + 1) * step,
            profile[slot, LAST_ROW],
        )
        if profile[slot, COUNT] and slot != cut:
            left, right = (hull(left, strip), right) if slot < cut else (left, hull(right, strip))
    narrow = min(left[2] - left[0], right[2] - right[0]) < 0.2 * height
    if narrow or commonness(sizes, box, 1.0) > RARE + min(
        commonness(sizes, left, 1.0), commonness(sizes, right, 1.0)
    ):
        return NOWHERE, NOWHERE
    return left, right


@subkernel
def host_of(tracks: Table, near: Int1, part: Track, sizes: Sizes) -> int:
    """The row of an older track that this one touches, moves with and makes a likelier object with; or -1."""
    piece = box_of(part)
    for row in near:
        host = tracks[row]
        if not host["shown"] or 0 < part["id"] <= host["id"]:
            continue
        box, scale = box_of(host), max(scale_of(host), scale_of(part))
        if gap(box, piece) >= 0.15 * scale:
            continue
        a, b = host["state"], part["state"]
        slip = np.hypot(a[0, VELOCITY] - b[0, VELOCITY], a[1, VELOCITY] - b[1, VELOCITY])
        if slip > 0.4 * scale + 0.3 * max(speed_of(host), speed_of(part)):
            continue
        together = commonness(sizes, hull(box, piece), 1.5)
        alone = min(commonness(sizes, box, 1.5), commonness(sizes, piece, 1.5))
        if part["parted_s"] < PARTED_S:
            joins = alone <= 3 * max(together, 0.0) + RARE and not abreast(box, piece)
        else:
            joins = (
                together > alone + RARE
                if together >= 0
                else shared(box, piece) > 0.6 * min(area(box), area(piece))
            )
        if joins:
            return int(row)
    return -1


@subkernel
def swallow(host: Track, part: Track) -> None:
    reshape(host, hull(box_of(host), box_of(part)))
    end(part)


@subkernel
def drop_twin(tracks: Table, near: Int1, track: Track, sizes: Sizes, dt: float) -> None:
    """End a track that has been a piece of an older one for much of its life."""
    if track["age_s"] < TWIN_AGE_S or track["parted_s"] < PARTED_S:
        host = host_of(tracks, near, track, sizes)
        if host >= 0:
            track["joined_s"] += dt
            if track["joined_s"] > max(JOINED_S, 0.4 * min(track["age_s"], TWIN_AGE_S)):
                swallow(tracks[host], track)
