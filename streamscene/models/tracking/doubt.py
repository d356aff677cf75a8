"""Self-diagnosis: running measures of the three ways in which tracking by motion fails."""

import numpy as np

from streamscene.models.boxes import area
from streamscene.models.jit import inlined, subkernel
from streamscene.models.records import Table
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import (
    SIZE,
    VELOCITY,
    Scene,
    Status,
    Track,
    box_of,
    is_detected,
    scale_of,
    speed_of,
)

REASONS = "background", "crowd", "frame_rate"
BACKGROUND, CROWD, FRAME_RATE = range(3)


@subkernel
def diagnose(tracks: Table[Track], scene: Scene, p: Params) -> None:
    """Update `scene.symptoms`, and the bits of `scene.doubt`."""
    stale = merged = explained = solid = unlinked = 0.0
    for track in tracks:
        if track.no_foreground_s > 0:
            continue
        if is_detected(track, p):
            explained += track.pixels
            continue
        if track.status == Status.ACTIVE:
            explained += track.pixels
            merged += track.pixels * (track.touching_edges > 0 or track.overlap > p.crowd_overlap)
        elif track.age_s > p.max_stall_s and speed_of(track) < p.leaving_speed * scale_of(track):
            stale += track.pixels
        if track.fill > p.solid_blob and area(box_of(track)) > p.doubt_blob_px**2:
            solid, unlinked = solid + 1, unlinked + _is_unlinked(track, scene, p)
    picture, slow = scene.width * scene.height, scene.dt >= p.doubt_frame_s
    watched_s = scene.time - scene.start_time - scene.dt
    if scene.has_foreground and scene.background_age_s < min(p.doubt_restart_s, watched_s):
        scene.symptoms[BACKGROUND] = 2.0
    _observe(scene, BACKGROUND, stale / picture / p.doubt_stale_share, p)
    _observe(scene, CROWD, merged / max(explained, p.crowd_picture_share * picture) / p.crowd_share, p)
    if solid or not slow:  # An empty road says nothing of whether cars would be followed.
        _observe(scene, FRAME_RATE, slow * unlinked / max(solid, 1) / p.doubt_unlinked_share, p)


@inlined
def _is_unlinked(track: Track, scene: Scene, p: Params) -> bool:
    """Whether a blob is new, or so far from its last place that it may be the next object in line."""
    state = track.state
    step = scene.dt * max(abs(state[0, VELOCITY]) / state[0, SIZE], abs(state[1, VELOCITY]) / state[1, SIZE])
    return track.hits == 1 or (step > p.doubt_step and track.flow_quality < p.min_flow_quality)


@inlined
def _observe(scene: Scene, reason: int, symptom: float, p: Params) -> None:
    """A symptom is 1 at its threshold. It is smoothed, and has hysteresis, so that doubt does not flicker."""
    rate = 1 - np.exp(-min(scene.dt, p.doubt_memory_s / 2) / p.doubt_memory_s)
    scene.symptoms[reason] += rate * (min(symptom, 2.0) - scene.symptoms[reason])
    if scene.symptoms[reason] > 1:
        scene.doubt |= 1 << reason
    elif scene.symptoms[reason] < p.doubt_release:
        scene.doubt &= ~(1 << reason)
