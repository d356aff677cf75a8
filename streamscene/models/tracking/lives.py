"""Each track's fate after a frame's measurements: shown, lost or over."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Byte2, Byte3, Int1, kernel, subkernel
from streamscene.models.nearby import list_of
from streamscene.models.tracking.candidates import ROAMED, SOLID_FILL, confirm, has_moved
from streamscene.models.tracking.groups import drop_twin, host_of, swallow
from streamscene.models.tracking.motion import observe_part
from streamscene.models.tracking.occluders import Occluders, learn_occluders, occluded_share
from streamscene.models.tracking.places import (
    CLUTTER_MEMORY_S,
    Places,
    add_clutter,
    fade,
    learn_door,
    view_of,
)
from streamscene.models.tracking.signature import remember, sign
from streamscene.models.tracking.sizes import Sizes, learn_size, usual_size
from streamscene.models.tracking.table import (
    SIGNATURE_LENGTH,
    SIZE,
    Table,
    Track,
    area,
    box_of,
    end,
    heads_out,
    inside,
    neighbours,
    scale_of,
    shared,
    speed_of,
)

# Shares of a track's box.
TOUCHED, CLEAR, HIDDEN = 0.1, 0.2, 0.5
SEEN_MATCH = 0.38
BLINK_S = 0.15
SIGN_PERIOD_S = 0.15

# How long a track is shown with no blob of its own: in the open, and in all.
BLOB_MISSED_S, BLOB_UNSEEN_S = 0.4, 3.0
STILL_RADIUS = 0.3
CRAWL_PX = 0.5
UNPROVEN_STILL_S = 2.0
# How loosely a size is drawn to the usual one, per square root of a second.
CLEAR_SLACK, CROWDED_SLACK = 0.15, 0.05

# How long a track is shown after its box was due: in the open, hidden, and while its template fits.
BOX_MISSED_S, BOX_HIDDEN_S, BOX_CARRIED_S = 0.05, 0.45, 1.0
RIPE_EVIDENCE = 0.98
SHOWN_SCORE = 0.3


class Rules(NamedTuple):
    dt: float
    run_period_s: float
    """The usual time between two runs of the detector."""
    max_gap_s: float
    max_still_s: float


@kernel
def settle_blobs(
    tracks: Table,
    sizes: Sizes,
    occluders: Occluders,
    places: Places,
    rules: Rules,
    picture: Byte3,
    mask: Byte2,
    next_id: int,
) -> int:
    """For tracks made from foreground, which also teach the scene. Returns the next free id."""
    fade(places.clutter, np.exp(-rules.dt / CLUTTER_MEMORY_S))
    around = neighbours(tracks)
    for index, track in enumerate(tracks):
        if track["over"]:
            continue
        near = list_of(around, index)
        touched, hidden = _look(tracks, index, near, occluders.mask, rules, picture, mask)
        if track["id"]:
            track["shown"] &= track["missed_s"] < BLOB_MISSED_S and track["unseen_s"] < BLOB_UNSEEN_S
            if _has_left(track, hidden, places, rules) or _is_scenery(track, rules):
                end(track)
            elif track["shown"]:
                _teach(track, touched, hidden, sizes, occluders, places, mask, rules.dt)
                drop_twin(tracks, near, track, sizes, rules.dt)
        elif not _lapsed(track, rules):
            if track["hits"] == 1:
                add_clutter(places, box_of(track))
            ripe, host = (
                has_moved(track, sizes, places),
                host_of(tracks, near, track, sizes) if track["hits"] > 2 else -1,
            )
            if host < 0:
                next_id = confirm(tracks, track, ripe, places, rules.run_period_s, next_id)
            elif ripe:
                swallow(tracks[host], track)
    return next_id


@kernel
def settle_boxes(
    tracks: Table,
    occluders: Byte2,
    places: Places,
    rules: Rules,
    picture: Byte3,
    no_mask: Byte2,
    next_id: int,
) -> int:
    """For tracks made from a detector's boxes. Returns the next free id."""
    around = neighbours(tracks)
    for index, track in enumerate(tracks):
        if track["over"]:
            continue
        near = list_of(around, index)
        _, hidden = _look(tracks, index, near, occluders, rules, picture, no_mask)
        if track["id"] == 0:
            if not _lapsed(track, rules):
                next_id = confirm(
                    tracks, track, track["evidence"] >= RIPE_EVIDENCE, places, rules.run_period_s, next_id
                )
        elif track["undetected_s"] == 0:
            track["shown"] = track["score"] > SHOWN_SCORE
        else:
            grace_s = (
                BOX_CARRIED_S if track["unseen_s"] == 0 else BOX_HIDDEN_S if hidden > HIDDEN else BOX_MISSED_S
            )
            track["shown"] &= track["undetected_s"] - rules.run_period_s + rules.dt < grace_s
            if _has_left(track, hidden, places, rules):
                end(track)
    return next_id


@subkernel
def _look(
    tracks: Table, index: int, near: Int1, occluders: Byte2, rules: Rules, picture: Byte3, mask: Byte2
) -> tuple[float, float]:
    """Keep the track's clocks and signature. Returns how much of its box is touched, and hidden."""
    track, box = tracks[index], box_of(tracks[index])
    touched, hidden = 0.0, occluded_share(occluders, box)
    for other in near:
        if other != index and tracks[other]["shown"]:
            theirs = box_of(tracks[other])
            share = shared(box, theirs) / area(box)
            touched, hidden = touched + share, hidden + share * (theirs[3] > box[3] - 0.1 * (box[3] - box[1]))
    detected = track["undetected_s"] == 0
    track["unsigned_s"] += rules.dt
    due = touched < TOUCHED and hidden < CLEAR and track["unsigned_s"] >= SIGN_PERIOD_S
    if picture.size and detected and (due or track["signed_s"] == 0):
        signature = np.empty(SIGNATURE_LENGTH, np.float32)
        sign(picture, mask, box, signature)
        remember(track, signature, max(rules.run_period_s, SIGN_PERIOD_S))
        track["unsigned_s"] = 0.0
    if detected or track["match"] > SEEN_MATCH:
        track["unseen_s"] = track["missed_s"] = 0.0
    elif hidden < HIDDEN:
        track["missed_s"] += rules.dt
    return touched, hidden


@subkernel
def _lapsed(candidate: Track, rules: Rules) -> bool:
    """Whether a candidate went unseen in this frame. It is over unless the detector may yet find it."""
    patience_s = 1.5 * rules.run_period_s + (BLINK_S if candidate["hits"] > 2 else 0.0)
    candidate["over"] = candidate["undetected_s"] > patience_s
    return bool(candidate["undetected_s"] > 0)


@subkernel
def _has_left(track: Track, hidden: float, places: Places, rules: Rules) -> bool:
    """Through the picture's edge, or by staying lost."""
    box, view = box_of(track), view_of(places)
    late = track["undetected_s"] > rules.run_period_s + BLINK_S
    least_in_view = 0.6 if late else 0.3 if track["departing"] or track["undetected_s"] > 0 else 0.15
    if shared(box, view) < least_in_view * area(box) or (
        late and hidden < HIDDEN and heads_out(track, view, 1.0, 0.1 * scale_of(track))
    ):
        learn_door(places, box)
        return True
    return bool(track["undetected_s"] > rules.max_gap_s and not track["shown"])


@subkernel
def _is_scenery(track: Track, rules: Rules) -> bool:
    """What stands still and never went anywhere is a change in the scene."""
    box, origin, scale = box_of(track), track["origin"], scale_of(track)
    travel = np.hypot(box[0] + box[2] - origin[0] - origin[2], box[1] + box[3] - origin[1] - origin[3]) / 2
    track["roamed"] = max(track["roamed"], travel / scale)
    # Distance decides, not speed, which cannot tell a crawl from jitter.
    # Until it has roamed, only progress counts.
    proven, anchor = track["roamed"] > ROAMED, track["anchor"]
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    track["still_s"] += rules.dt
    if (
        np.hypot(x - anchor[0], y - anchor[1]) > STILL_RADIUS * scale
        if proven
        else travel > anchor[2] + CRAWL_PX
    ):
        anchor[0], anchor[1], anchor[2], track["still_s"] = x, y, travel, 0.0
    return bool(track["still_s"] > (rules.max_still_s if proven else UNPROVEN_STILL_S))


@subkernel
def _teach(
    track: Track,
    touched: float,
    hidden: float,
    sizes: Sizes,
    occluders: Occluders,
    places: Places,
    mask: Byte2,
    dt: float,
) -> None:
    """Learn the scene from a well-travelled track in clear view, and draw its size to the usual one."""
    box = box_of(track)
    apart = track["undetected_s"] == 0 and touched < TOUCHED
    clear = apart and hidden < CLEAR
    track["unsampled_travel"] += speed_of(track) * dt / scale_of(track)
    if apart and track["fill"] > SOLID_FILL and track["roamed"] > 1:
        learn_occluders(occluders, track, mask, dt)
        if clear and track["unsampled_travel"] > 0.5 and inside(box, view_of(places), 2.0):
            track["unsampled_travel"] = 0.0
            learn_size(sizes, track)
    if inside(box, view_of(places), 0.0) and dt > 0:
        usual, width, height = usual_size(sizes, box, 2.0)
        if usual > 0.02:
            looseness = (CLEAR_SLACK if clear else CROWDED_SLACK) ** 2 / (dt * usual)
            observe_part(track, 0, SIZE, width, looseness * (2 * width) ** 2)
            observe_part(track, 1, SIZE, height, looseness * height**2)
