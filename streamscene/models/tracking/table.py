"""The table of tracks, and the geometry of their boxes."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamscene.models.jit import Bool1, Float2, Int1, inlined, kernel, subkernel
from streamscene.models.nearby import Lists, may_meet
from streamscene.models.rounding import rounded

STRIPES, BINS = 3, 8
SIGNATURE_LENGTH = 3 * STRIPES * BINS
CENTRE, VELOCITY, SIZE = range(3)
NEIGHBOURHOOD = 0.4
"""In its own scale: how far a track may reach or be moved within a frame."""

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 for a candidate
        ("label", "i8"),  # 0 for none
        ("shown", "?"),  # published in this frame; a track that is not is lost, and looked for
        ("over", "?"),
        # Motion
        ("state", "f8", (2, 3)),  # per axis: CENTRE, VELOCITY, SIZE
        ("covariance", "f8", (2, 3, 3)),
        ("dissent", "f8", (4,)),  # per edge: how far outside it the pixels have ended of late
        # Looks
        ("signature", "f4", (SIGNATURE_LENGTH,)),
        ("signed_s", "f8"),  # how much time the signature rests on
        ("unsigned_s", "f8"),
        ("match", "f8"),  # how well its template fits this frame
        ("fill", "f8"),  # the usual share of its box that is foreground
        ("score", "f8"),  # a detector's recent scores for it
        ("last_size", "f8", (2,)),  # of a detector's last box
        # Clocks
        ("age_s", "f8"),
        ("undetected_s", "f8"),  # since a blob or a box was last its own
        ("unseen_s", "f8"),  # since that, or a fit of its template
        ("missed_s", "f8"),  # the part of that when nothing hid it
        ("still_s", "f8"),
        ("anchor", "f8", (3,)),  # its x, y and travel when it last moved
        # What speaks for a candidate
        ("hits", "i8"),
        ("evidence", "f8"),  # its furthest travel, or the sum of its scores
        ("strides", "i8"),  # how often it has got further than before
        ("stalled_s", "f8"),
        ("origin", "f8", (4,)),  # the box that travel is measured from
        ("roamed", "f8"),  # its furthest travel, in its own scale
        # At the picture's edge
        ("entered", "?"),  # it has been wholly in view
        ("departing", "?"),
        ("settled", "?"),  # its size is known, so pixels that reach far beyond it are something else's
        # One object or two
        ("parted_s", "f8"),  # for how long it has had a blob to itself
        ("apart_s", "f8"),  # for how long it has looked like two objects
        ("cut", "f8"),  # and where across its box
        ("joined_s", "f8"),  # for how long it has looked like a part of another
        # Its samples of size
        ("first_sample", "f8", (2,)),
        ("unsampled_travel", "f8"),
    ],
    align=True,
)
Table = Annotated[NDArray[np.void], TRACK, 1]
Track: TypeAlias = Any
"""One row of a table."""
Box = tuple[float, float, float, float]
"""Its edges are numbered 0 to 3: left, top, right, bottom. An edge's axis is its number modulo 2."""
NOWHERE = np.inf, np.inf, -np.inf, -np.inf


@subkernel
def renew(rows: Table, count: int) -> int:
    """Close the gaps of the tracks that are over among the first rows, and say how many are left.

    The rows after them are kept blank, ready for new tracks, and the last is never used.
    """
    kept = 0
    for index in range(count):
        if not rows[index]["over"]:
            if kept < index:
                rows[kept] = rows[index]
            kept += 1
    for index in range(kept, count):
        rows[index] = rows[-1]
    return kept


@subkernel
def neighbours(tracks: Table) -> Lists:
    """For each track, the rows of all that it may touch in this frame, its own among them."""
    boxes = np.empty((len(tracks), 4))
    for index, track in enumerate(tracks):
        margin = NEIGHBOURHOOD * scale_of(track)
        put_box(boxes, index, grown(box_of(track), margin, margin))
    return may_meet(boxes, boxes)


@kernel
def report(tracks: Table, across: float, down: float) -> tuple[Int1, Float2, Float2, Int1, Bool1, Int1]:
    """The fields of `Tracks`, for the shown tracks, in the source's pixels and rounded to tenths."""
    rows, ended = np.empty(len(tracks), np.int64), np.empty(len(tracks), np.int64)
    count = over = 0
    for index, track in enumerate(tracks):
        if track["over"] and track["id"]:
            ended[over] = track["id"]
            over += 1
        elif track["shown"]:
            place = count
            while place and tracks[rows[place - 1]]["id"] > track["id"]:
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = index
            count += 1
    ids, labels, measured = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.bool_)
    boxes, velocity = np.empty((count, 4)), np.empty((count, 2))
    for row in range(count):
        track = tracks[rows[row]]
        ids[row], labels[row], measured[row] = track["id"], track["label"], track["unseen_s"] == 0
        box = box_of(track)
        for axis, factor in enumerate((across, down)):
            boxes[row, axis] = rounded(factor * box[axis], 10.0)
            boxes[row, axis + 2] = rounded(factor * box[axis + 2], 10.0)
            velocity[row, axis] = rounded(factor * track["state"][axis, VELOCITY], 10.0)
    return ids, boxes, velocity, labels, measured, ended[:over]


@subkernel
def row_of(ids: Int1, wanted: int) -> int:
    """Its place among rising ids, or -1."""
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ids[middle] < wanted else (low, middle)
    return low if low < len(ids) and ids[low] == wanted else -1


@subkernel
def end(track: Track) -> None:
    track["over"], track["shown"] = True, False


@subkernel
def box_of(track: Track) -> Box:
    state = track["state"]
    x, y, half_w, half_h = state[0, CENTRE], state[1, CENTRE], state[0, SIZE] / 2, state[1, SIZE] / 2
    return x - half_w, y - half_h, x + half_w, y + half_h


@subkernel
def row_box(boxes: NDArray[Any], row: int) -> Box:
    return float(boxes[row, 0]), float(boxes[row, 1]), float(boxes[row, 2]), float(boxes[row, 3])


@inlined
def put_box(boxes: Float2, row: int, box: Box) -> None:
    boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = box


@subkernel
def scale_of(track: Track) -> float:
    """One length for an object of any shape."""
    return float(np.sqrt(track["state"][0, SIZE] * track["state"][1, SIZE]))


@subkernel
def speed_of(track: Track) -> float:
    return float(np.sqrt(track["state"][0, VELOCITY] ** 2 + track["state"][1, VELOCITY] ** 2))


@subkernel
def area(box: Box) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


@subkernel
def shared(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


@subkernel
def hull(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@subkernel
def grown(box: Box, x: float, y: float) -> Box:
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y


@subkernel
def gap(a: Box, b: Box) -> float:
    """Negative where the boxes intersect."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


@subkernel
def beyond(a: Box, b: Box, edge: int) -> float:
    """How far an edge of `a` lies outside the same edge of `b`."""
    return a[edge] - b[edge] if edge > 1 else b[edge] - a[edge]


@subkernel
def inside(box: Box, view: Box, margin: float) -> bool:
    return min(box[0] - view[0], box[1] - view[1], view[2] - box[2], view[3] - box[3]) >= margin


@subkernel
def heads_out(track: Track, view: Box, reach: float, least_speed: float) -> bool:
    """Whether the track is within `reach` of an edge of the view, and moves out through it."""
    box, out = box_of(track), False
    for edge in range(4):
        speed = track["state"][edge % 2, VELOCITY] * (1 if edge > 1 else -1)
        out |= beyond(box, view, edge) > -reach and speed > least_speed
    return out


@subkernel
def abreast(a: Box, b: Box) -> bool:
    """Whether two upright boxes stand level and side by side, as the pieces of one object seldom do."""
    upright = min((a[3] - a[1]) / (a[2] - a[0]), (b[3] - b[1]) / (b[2] - b[0])) > 1.3
    level = min(a[3], b[3]) - max(a[1], b[1]) > 0.65 * max(a[3] - a[1], b[3] - b[1])
    return upright and level and shared(a, b) < 0.5 * min(area(a), area(b))
