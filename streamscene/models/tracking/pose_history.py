"""Latency compensation: each track's recent poses, by which a late box is carried to the present."""

from streamscene.models.boxes import Box
from streamscene.models.jit import inlined, subkernel
from streamscene.models.tracking.state import CENTRE, HISTORY, VELOCITY, Track, scale_of

MAX_LATE_S = 6.0
HISTORY_STEP_S = MAX_LATE_S / (HISTORY - 1)
Pose = tuple[float, float, float]
"""The centre's x and y, and the scale."""


@inlined
def pose_of(track: Track) -> Pose:
    return track.state[0, CENTRE], track.state[1, CENTRE], scale_of(track)


@inlined
def record_pose(track: Track, time: float) -> None:
    count = track.history_count
    if not count or time - track.history[(count - 1) % HISTORY, 0] >= HISTORY_STEP_S - 1e-6:
        entry, track.history_count = track.history[count % HISTORY], count + 1
        entry[0] = time
        entry[1], entry[2], entry[3] = pose_of(track)


@subkernel
def pose_at(track: Track, time: float, now: float) -> Pose:
    """Interpolated, or for a time before the track appeared, extrapolated back by its velocity."""
    later, (x, y, scale) = now, pose_of(track)
    for count in range(track.history_count - 1, max(track.history_count - HISTORY, 0) - 1, -1):
        entry = track.history[count % HISTORY]
        if entry[0] <= time:
            share = (later - time) / (later - entry[0] + 1e-9)
            return x + share * (entry[1] - x), y + share * (entry[2] - y), scale + share * (entry[3] - scale)
        later, x, y, scale = entry[0], entry[1], entry[2], entry[3]
    earlier_s = later - time if track.history_count <= HISTORY else 0.0
    return x - earlier_s * track.state[0, VELOCITY], y - earlier_s * track.state[1, VELOCITY], scale


@inlined
def carried(box: Box, start: Pose, end: Pose) -> Box:
    """A box moved by the similarity that takes one pose to the other."""
    ratio = end[2] / start[2]
    return (
        end[0] + ratio * (box[0] - start[0]),
        end[1] + ratio * (box[1] - start[1]),
        end[0] + ratio * (box[2] - start[0]),
        end[1] + ratio * (box[3] - start[1]),
    )


@subkernel
def correct_history(track: Track, before: Pose) -> None:
    """The track was at `before` and has been corrected. That is no motion, so its past is corrected alike."""
    x, y, scale = pose_of(track)
    for count in range(min(track.history_count, HISTORY)):
        entry = track.history[count]
        share = entry[3] / before[2]
        entry[1], entry[2] = entry[1] + share * (x - before[0]), entry[2] + share * (y - before[1])
        entry[3] = share * scale
