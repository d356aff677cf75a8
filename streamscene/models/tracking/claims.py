"""Sharing the foreground out among the tracks that claim each blob."""

from typing import NamedTuple

import numpy as np

from streamscene.models.background.blobs import BLOB, ROW, START, STOP
from streamscene.models.jit import Float2, Float3, Int1, Int2, inlined, subkernel
from streamscene.models.nearby import list_of, may_meet
from streamscene.models.tracking.motion import spread
from streamscene.models.tracking.table import (
    NOWHERE,
    Table,
    Track,
    abreast,
    area,
    box_of,
    grown,
    put_box,
    row_box,
    scale_of,
    shared,
)

CLAIM_SHARE = 0.3
CLAIMS_PER_BLOB = 8
# How far outside its box a track takes pixels, in its own scale.
REACH, SETTLED_REACH = 0.3, 0.15
PROFILE_BINS = 24

# The columns of a part, after the four edges of the track's own pixels in the blob.
OWN = 4  # how many those are
COMMON = 5  # pixels in its box and in another's
CLAIMS = 6  # on the same blob
BEYOND = 7  # per edge: pixels just out of its reach
# The columns of a profile.
COUNT, FIRST_ROW, LAST_ROW = range(3)


class Shares(NamedTuple):
    first_claim: Int1
    """(n,): each track's, or -1."""
    next_claim: Int1
    """(c,): the same track's, or -1."""
    parts: Float2
    """(c, BEYOND + 4)"""
    profiles: Float3
    """(n, PROFILE_BINS, 3): each track's own pixels, by columns across its box."""
    rest: Int2
    """The runs that nobody reaches."""


@subkernel
def has_rights(track: Track) -> bool:
    """Tracks, and candidates split off from one, take their pixels before other candidates do."""
    return bool(track["id"] > 0 or track["parted_s"] > 0)


@subkernel
def share_out(tracks: Table, runs: Int2, blobs: Int2, with_rights: bool) -> Shares:
    """A pixel is its nearest claimant's own, unless it is inside two boxes."""
    first, claimant = _claims(tracks, blobs, with_rights)
    parts, boxes, reach = (
        np.zeros((len(claimant), BEYOND + 4)),
        np.empty((len(claimant), 4)),
        np.empty(len(claimant)),
    )
    for blob in range(len(blobs)):
        for claim in range(first[blob], first[blob + 1]):
            track = tracks[claimant[claim]]
            box, scale = box_of(track), scale_of(track)
            for edge in range(4):
                parts[claim, edge], boxes[claim, edge] = NOWHERE[edge], box[edge]
            parts[claim, CLAIMS] = first[blob + 1] - first[blob]
            slack = (SETTLED_REACH if track["settled"] else REACH) * scale + min(spread(track, 0), scale) + 1
            reach[claim] = slack if with_rights else np.inf
    profiles = np.zeros((len(tracks), PROFILE_BINS, 3))
    rest, count = np.empty((2 * len(runs) + 2 * len(claimant), 4), np.int64), 0
    for run in runs:
        y, begin, end = run[ROW] + 0.5, first[run[BLOB]], first[run[BLOB] + 1]
        if end - begin == 1:  # Most runs lie wholly within reach of a lone claimant.
            left, top, right, bottom = row_box(boxes, begin)
            if max(left - run[START] - 0.5, run[STOP] - 0.5 - right, top - y, y - bottom) < reach[begin]:
                _own(parts, profiles, boxes, begin, claimant[begin], run[ROW], run[START], run[STOP])
                continue
        for column in range(run[START], run[STOP]):
            x, nearest, least, within = column + 0.5, -1, np.inf, 0
            for claim in range(begin, end):
                outside = max(
                    boxes[claim, 0] - x, x - boxes[claim, 2], boxes[claim, 1] - y, y - boxes[claim, 3]
                )
                within += outside < 0
                if outside < min(least, reach[claim]):
                    nearest, least = claim, outside
            if within > 1:
                for claim in range(begin, end):
                    parts[claim, COMMON] += (
                        boxes[claim, 0] < x < boxes[claim, 2] and boxes[claim, 1] < y < boxes[claim, 3]
                    )
            elif nearest >= 0:
                _own(parts, profiles, boxes, nearest, claimant[nearest], run[ROW], column, column + 1)
            else:
                for claim in range(begin, end):
                    left, top, right, bottom = row_box(boxes, claim)
                    for edge, past in enumerate((left - x, top - y, x - right, y - bottom)):
                        alongside = left < x < right if edge % 2 else top < y < bottom
                        parts[claim, BEYOND + edge] += alongside and 0 <= past - reach[claim] < 1
                if count and rest[count - 1, ROW] == run[ROW] and rest[count - 1, STOP] == column:
                    rest[count - 1, STOP] += 1
                elif count < len(rest):
                    rest[count, ROW], rest[count, START], rest[count, STOP] = run[ROW], column, column + 1
                    count += 1
    first_claim, next_claim = np.full(len(tracks), -1), np.full(len(claimant), -1)
    for claim in range(len(claimant) - 1, -1, -1):
        next_claim[claim], first_claim[claimant[claim]] = first_claim[claimant[claim]], claim
    return Shares(first_claim, next_claim, parts, profiles, rest[:count])


@inlined
def _own(
    parts: Float2, profiles: Float3, boxes: Float2, claim: int, owner: int, y: int, start: int, stop: int
) -> None:
    parts[claim, 0], parts[claim, 1] = min(parts[claim, 0], start), min(parts[claim, 1], y)
    parts[claim, 2], parts[claim, 3] = max(parts[claim, 2], stop), y + 1
    parts[claim, OWN] += stop - start
    left, bins_per_pixel = boxes[claim, 0], PROFILE_BINS / (boxes[claim, 2] - boxes[claim, 0])
    for x in range(start, stop):
        slot = np.uint64(min(max(int((x + 0.5 - left) * bins_per_pixel), 0), PROFILE_BINS - 1))
        first_row = profiles[owner, slot, FIRST_ROW] if profiles[owner, slot, COUNT] else y
        profiles[owner, slot, FIRST_ROW], profiles[owner, slot, LAST_ROW] = first_row, y + 1
        profiles[owner, slot, COUNT] += 1


@subkernel
def _claims(tracks: Table, blobs: Int2, with_rights: bool) -> tuple[Int1, Int1]:
    """Blob b is claimed by claimant[first[b]:first[b + 1]].

    Plain candidates are mostly pieces of one object, so the best placed takes the blob alone.
    """
    first, claimant = (
        np.zeros(len(blobs) + 1, np.int64),
        np.empty(CLAIMS_PER_BLOB * len(blobs) + len(tracks), np.int64),
    )
    extents, gates = np.empty((len(blobs), 4)), np.empty((len(tracks), 4))
    for blob in range(len(blobs)):
        put_box(extents, blob, row_box(blobs, blob))
    for index, track in enumerate(tracks):
        scale = scale_of(track)
        slack = min(spread(track, 0), scale) + 0.1 * scale, min(spread(track, 1), scale) + 0.1 * scale
        claims = has_rights(track) == with_rights and (track["id"] == 0 or track["shown"])
        put_box(gates, index, grown(box_of(track), *slack) if claims else NOWHERE)
    count, near = 0, may_meet(extents, gates)
    for blob in range(len(blobs)):
        extent = row_box(extents, blob)
        for index in list_of(near, blob):
            box, gate = box_of(tracks[index]), row_box(gates, index)
            if shared(gate, extent) <= CLAIM_SHARE * min(area(box), area(extent)) or count == len(claimant):
                continue
            if with_rights or count == first[blob] or abreast(box, box_of(tracks[claimant[count - 1]])):
                claimant[count] = index
                count += 1
            elif shared(box, extent) > shared(box_of(tracks[claimant[count - 1]]), extent):
                claimant[count - 1] = index
        first[blob + 1] = count
    return first, claimant[:count]
