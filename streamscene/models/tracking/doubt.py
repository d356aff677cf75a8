"""Self-diagnosis: running measures of the three ways in which tracking by motion fails."""

import numpy as np

from streamscene.models.boxes import area
from streamscene.models.jit import inlined, subkernel
from streamscene.models.records import Table
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import Scene, Status, Track, box_of, is_detected, scale_of, speed_of

REASONS = "background", "crowd", "frame_rate"
BACKGROUND, CROWD, FRAME_RATE = range(3)


@subkernel
def diagnose(tracks: Table[Track], scene: Scene, p: Params) -> None:
    """Update `scene.symptoms`, and the bits of `scene.doubt`."""
    stale = merged = moving = fleeting = solid = detected = 0.0
    for track in tracks:
        pixels = track.pixels if track.no_foreground_s == 0 else 0.0
        if is_detected(track, p):
            detected += pixels
        elif track.status == Status.ACTIVE:
            moving += pixels
            if (
                track.touching + (track.overlap > p.clear_hidden) + (track.cut_odds < p.crowd_cut_odds) > 1
                or track.fill < p.crowd_fill
            ):
                merged += pixels
        elif track.age_s > p.max_stall_s and speed_of(track) < p.leaving_speed * scale_of(track):
            stale += pixels
        if not track.detections and track.fill > p.solid_blob and area(box_of(track)) > p.doubt_blob_px**2:
            solid += 1
            fleeting += track.hits == 1 and track.status == Status.DELETED
    picture = scene.width * scene.height
    _observe(scene, BACKGROUND, stale / (p.doubt_stale_share * picture), p)
    _observe(
        scene, CROWD, merged / max(p.crowd_share * (moving + detected), p.crowd_picture_share * picture), p
    )
    if solid or scene.dt < p.doubt_frame_s:
        _observe(
            scene,
            FRAME_RATE,
            (scene.dt >= p.doubt_frame_s) * fleeting / (p.doubt_fleeting_share * solid + 1e-9),
            p,
        )
    if scene.has_foreground and scene.background_age_s < min(
        p.doubt_restart_s, scene.time - scene.start_time - scene.dt
    ):
        scene.doubt |= 1 << BACKGROUND


@inlined
def _observe(scene: Scene, reason: int, symptom: float, p: Params) -> None:
    """A symptom is 1 at its threshold. It is smoothed, and has hysteresis, so that doubt does not flicker."""
    rate = 1 - np.exp(-min(scene.dt, p.doubt_memory_s / 2) / p.doubt_memory_s)
    scene.symptoms[reason] += rate * (min(symptom, 2.0) - scene.symptoms[reason])
    if scene.symptoms[reason] > 1:
        scene.doubt |= 1 << reason
    elif scene.symptoms[reason] < p.doubt_release:
        scene.doubt &= ~(1 << reason)
