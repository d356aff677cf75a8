"""Track management: when a track is confirmed, lost and deleted. `Status` has the states."""

import numpy as np

from streamscene.models.boxes import containment, inside, overhang, side
from streamscene.models.jit import Byte2, Byte3, Int1, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.spatial_grid import list_of
from streamscene.models.tracking.appearance import histogram, learn_appearance
from streamscene.models.tracking.entry_exit import add_clutter, clutter_near, decay, learn_entry_or_exit
from streamscene.models.tracking.occluders import Occluders, learn_occluders
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import relative_size
from streamscene.models.tracking.pose_history import record_pose
from streamscene.models.tracking.reid import likeliest_lost, reidentify, unseen_near
from streamscene.models.tracking.size_prior import learn_size, size_log_density
from streamscene.models.tracking.state import (
    HISTOGRAM_LENGTH,
    VELOCITY,
    Scene,
    Status,
    Track,
    box_of,
    diagonal_of,
    has_travelled,
    is_detected,
    scale_of,
    speed_of,
    view_of,
)


@kernel
def manage(
    tracks: Table[Track],
    scene_ref: Ref[Scene],
    params: Ref[Params],
    picture: Byte3,
    mask: Byte2,
    occluders: Occluders,
) -> None:
    """Give each track its status, after this frame's measurements."""
    scene, p = scene_ref[0], params[0]
    decay(scene.clutter_map, np.exp(-scene.dt / p.clutter_memory_s))
    active = detected = 0
    for track in tracks:
        active += track.status == Status.ACTIVE
        detected += track.status == Status.ACTIVE and track.detections > 0
    if active:
        scene.detector_recall += min(1.0, scene.dt / p.recall_memory_s) * (
            detected / active - scene.detector_recall
        )
    colours = np.empty(HISTOGRAM_LENGTH, np.float32)
    for track in tracks:
        if track.status == Status.DELETED:
            continue
        _keep_time(track, scene, p)
        record_pose(track, scene.time)
        clear = track.overlap < p.clear_overlap and track.hidden < p.clear_hidden
        due = clear and track.histogram_age_s >= p.histogram_period_s
        seen = track.unseen_s == 0 and track.hits + track.detections > 2
        if scene.has_pixels and seen and (due or not track.histogram_s):
            histogram(picture, mask, box_of(track), colours)
            learn_appearance(track, colours, p)
    near = unseen_near(tracks, p)
    for row, track in enumerate(tracks):
        if track.status == Status.TENTATIVE:
            _manage_tentative(tracks, list_of(near, row), track, scene, p)
        elif track.status != Status.DELETED:
            _manage_confirmed(track, scene, p)
            if track.status == Status.ACTIVE and track.no_foreground_s == 0:
                _learn_scene(track, scene, p, mask, occluders)


@subkernel
def _keep_time(track: Track, scene: Scene, p: Params) -> None:
    dt, scale = scene.dt, scale_of(track)
    track.histogram_age_s += dt
    track.moving_s += dt
    # Features alone may be on the ground, so they carry only what a detector has lately seen.
    moving = has_travelled(track, scene, p) and speed_of(track) > p.followed_speed * scale
    followed = track.flow_quality > p.min_flow_quality and (track.detections > 0 or moving)
    followed |= track.template_fit > p.seen_match and track.status == Status.ACTIVE
    followed &= track.no_foreground_s < p.max_followed_s or track.no_box_s < p.max_no_box_s
    if track.no_box_s == 0 or track.no_foreground_s == 0 or followed:
        track.unseen_s = track.unseen_in_view_s = 0.0
    elif track.hidden < p.hidden_share:
        track.unseen_in_view_s += dt
    distance = np.hypot(track.travel[0], track.travel[1])
    track.max_travel = max(track.max_travel, distance)
    # Distance decides, not speed, which cannot tell a crawl from jitter.
    radius = p.still_radius * scale if has_travelled(track, scene, p) else p.crawl_px
    track.still_s += dt
    travel, at_rest = track.travel, track.travel_at_rest
    if np.hypot(travel[0] - at_rest[0], travel[1] - at_rest[1]) > radius:
        at_rest[0], at_rest[1], track.still_s = travel[0], travel[1], 0.0


@subkernel
def _manage_tentative(tracks: Table[Track], near: Int1, track: Track, scene: Scene, p: Params) -> None:
    box = box_of(track)
    if track.detections:
        lapsed = track.missed_s > p.lapse_runs * scene.run_period_s + p.blink_s * (track.detections > 2)
        lapsed |= track.unseen_s > p.max_gap_s or containment(box, view_of(scene)) < p.min_in_view
        if lapsed and track.no_foreground_s == 0:
            track.detections, lapsed = 0, False
    else:
        lapsed = track.unseen_s > p.blink_s * (track.hits > 2)
    if lapsed:
        track.status = Status.DELETED
        if not track.detections:
            add_clutter(scene, box, 1.0)
        return
    if track.unseen_s > 0:
        return
    swaying = _is_swaying(track, p)
    if swaying:
        add_clutter(scene, box, p.sway_clutter)
    if swaying or track.still_s > p.max_stall_s:
        track.max_travel = track.moving_s = track.path_length = track.still_s = 0.0
        track.travel[0] = track.travel[1] = track.travel_at_rest[0] = track.travel_at_rest[1] = 0.0
    confirmed = track.detections > 0 and track.confirmation >= p.confirmed_score
    confirmed = confirmed or (track.no_foreground_s == 0 and _is_confirmed_by_motion(track, scene, p))
    if confirmed or max(track.hits, track.detections) > 2:
        lost, odds = likeliest_lost(tracks, near, track, scene, p)
        if lost >= 0 and (confirmed or odds > p.sure_return_odds):
            reidentify(track, tracks[lost])
            track.status = Status.ACTIVE
        elif confirmed:
            learn_entry_or_exit(scene, box, p)
            track.status = Status.ACTIVE


@inlined
def _is_leaving(track: Track, scene: Scene, p: Params) -> bool:
    """Whether it is at an edge of the picture, and heads out through it."""
    leaving = False
    for edge in range(4):
        outward = track.state[edge % 2, VELOCITY] * (1 if edge > 1 else -1)
        at_edge = overhang(box_of(track), view_of(scene), edge) > -1
        leaving |= at_edge and outward > max(p.leaving_speed * scale_of(track), speed_of(track) / 2)
    return leaving


@inlined
def _is_swaying(track: Track, p: Params) -> bool:
    """Whether it has come most of the way back to where it appeared."""
    distance = np.hypot(track.travel[0], track.travel[1])
    return bool(track.max_travel > p.min_travel_px and distance < p.sway_return * track.max_travel)


@subkernel
def _is_confirmed_by_motion(track: Track, scene: Scene, p: Params) -> bool:
    """Whether a blob has proved to be an object of its own. More is asked amid clutter."""
    distance, scale = np.hypot(track.travel[0], track.travel[1]), scale_of(track)
    young = track.hits < p.min_hits or track.age_s < p.min_age_s
    if young or distance < p.min_straightness * track.path_length:
        return False
    if (track.part_odds > p.max_part_odds and not track.detections) or _is_leaving(track, scene, p):
        return False
    if track.pixels < p.foliage_px**2 and scene.background_age_s < p.foliage_s:
        return False
    clutter = min(max(clutter_near(scene, box_of(track)) - 1, 0.0), p.max_clutter)
    needed = max(p.min_travel_px, p.min_travel * scale / (1 + track.age_s**2))
    box = box_of(track)
    needed *= np.exp(
        p.travel_if_small * max(np.log(p.small_object_px * relative_size(scene, box[3], p) / scale), 0.0)
        + p.travel_if_ragged * (1 - track.fill)
        + p.travel_if_usual * size_log_density(scene, box, p)
    )
    thickness = track.pixels / np.hypot(side(box, 0), side(box, 1))
    whole = track.fill > p.solid_blob and 2 * track.isolated_s > track.age_s
    small = thickness < (p.insect_size if whole else p.web_size) * diagonal_of(scene)
    like_insect = scene.night and small and track.bright_share > p.insect_light
    if like_insect and track.moving_s < p.insect_s and not track.detections:
        # Insects, webs and rain by the lamp are all light, and keep no course for long.
        needed = max(needed, p.insect_travel * diagonal_of(scene))
        if track.moving_s < p.min_insect_s or distance < p.insect_straightness * track.path_length:
            return False
    if not track.detections:
        # What a detector that sees most things has passed over is mostly a piece of one.
        needed *= 1 + (p.undetected_travel - 1) * scene.detector_recall
    return bool(track.hits >= p.min_hits + clutter and distance >= (1 + clutter) * needed)


@subkernel
def _manage_confirmed(track: Track, scene: Scene, p: Params) -> None:
    box = box_of(track)
    track.status = Status.ACTIVE if _is_published(track, scene, p) else Status.LOST
    late = track.unseen_s > p.blink_s + (0.0 if scene.has_pixels else scene.run_period_s)
    leaving = _is_leaving(track, scene, p)
    track.leaving = leaving and track.entered and not is_detected(track, p)
    min_in_view = p.min_unseen_in_view if late else p.min_leaving_in_view if leaving else p.min_in_view
    if containment(box, view_of(scene)) < min_in_view or (late and leaving and track.hidden < p.hidden_share):
        learn_entry_or_exit(scene, box, p)
        track.status = Status.DELETED
    elif track.status == Status.LOST and track.unseen_s > p.max_gap_s:
        track.status = Status.DELETED
    elif track.no_box_s > p.max_no_box_s or not track.detections:
        reach = max(track.max_travel, scale_of(track))
        if track.max_travel < p.sway_reach * diagonal_of(scene) and track.path_length > p.sway_path * reach:
            add_clutter(scene, box, p.sway_clutter)
            track.status = Status.DELETED
        elif track.still_s > (p.max_still_s if has_travelled(track, scene, p) else p.unproven_still_s):
            track.status = Status.DELETED


@inlined
def _is_published(track: Track, scene: Scene, p: Params) -> bool:
    """Whether a confirmed track is published in this frame. Only a box or `reid` brings a lost one back."""
    active, boxed = track.status == Status.ACTIVE, track.no_box_s == 0
    if not scene.has_pixels:
        grace_s = p.box_hidden_s if track.hidden > p.hidden_share else p.box_missed_s
        overdue_s = track.no_box_s - scene.run_period_s + scene.dt
        return track.score > p.boxes_only_min_score if boxed else active and overdue_s < grace_s
    if not (active or boxed) or track.unseen_in_view_s >= p.coast_in_view_s or track.unseen_s >= p.coast_s:
        return False
    # Misses come in bursts, so they count for less against an object that was long detected and is followed.
    rigid = track.flow_quality / (1 + (track.scatter / scale_of(track) / p.lasting_scatter) ** 2)
    score = track.score + p.score_hysteresis * active + p.lasting_weight * track.long_term_score * rigid
    if not track.detections or score > p.min_shown_score:
        return True
    # The detector has dropped it, so it must show itself by its own motion.
    moving = track.no_foreground_s == 0 and track.still_s < p.max_stall_s and has_travelled(track, scene, p)
    return moving and track.overlap < p.clear_overlap


@subkernel
def _learn_scene(track: Track, scene: Scene, p: Params, mask: Byte2, occluders: Occluders) -> None:
    """Learn the occluders and the sizes from a well-travelled track in clear view."""
    box, scale = box_of(track), scale_of(track)
    track.unsampled_travel += speed_of(track) * scene.dt / scale
    if track.overlap < p.clear_overlap and track.fill > p.solid_fill and track.max_travel > scale:
        learn_occluders(occluders, track, mask, scene.dt)
        if track.hidden < p.clear_hidden and track.unsampled_travel > 1 and inside(box, view_of(scene), 2.0):
            track.unsampled_travel = 0.0
            learn_size(scene, box)
