"""Split and merge moves on the tracks, each decided by a CUSUM of the grouping odds."""

import numpy as np

from streamscene.models.boxes import NO_BOX, Box, area, containment, gap, holds, side, union_box
from streamscene.models.jit import Float3, Int1, Short2, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.spatial_grid import list_of
from streamscene.models.tracking.classes import Kind, are_coupled, rides
from streamscene.models.tracking.grouping import (
    Pictures,
    common_fate,
    connected_odds,
    linked_odds,
    region_of,
    size_odds,
)
from streamscene.models.tracking.kalman import initiate, set_box, update_part
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.pose_history import correct_history, pose_of
from streamscene.models.tracking.state import (
    MAX_TRACKS,
    VELOCITY,
    Scene,
    Status,
    Track,
    box_of,
    diagonal_of,
    extent_of,
    is_detected,
    is_present,
    neighbours,
    scale_of,
    speed_of,
)

SLICES = 20
"""Of a track's foreground, on each axis. It may be cut between any two."""
EVERYWHERE = -np.inf, -np.inf, np.inf, np.inf


@kernel
def split_and_merge(
    rows: Table[Track],
    count: int,
    scene_ref: Ref[Scene],
    params: Ref[Params],
    pictures: Pictures,
    owners: Short2,
) -> int:
    """Returns the number of rows. There must be room for twice as many."""
    scene, p = scene_ref[0], params[0]
    tracks, dt = rows[:count], min(scene.time - scene.grouped_at, p.max_grouping_step_s)
    scene.grouped_at = scene.time
    near = neighbours(tracks, p.max_merge_gate, scene.night * p.lamp_reach * diagonal_of(scene) / 2)
    slices = np.empty((2, SLICES, 5))
    for row, track in enumerate(tracks):
        if not is_present(track):
            continue
        if is_detected(track, p):
            _join_parts(tracks, row, list_of(near, row), scene, p, dt)
            continue
        host, track.part_odds = _likeliest_host(tracks, row, list_of(near, row), scene, p, pictures)
        track.merge_evidence = max(track.merge_evidence + dt * min(track.part_odds, p.max_cusum_odds), 0.0)
        active = track.status == Status.ACTIVE
        if host >= 0 and track.merge_evidence > (
            p.merge_threshold if active else p.tentative_merge_threshold
        ):
            _merge(tracks[host], track, p)
        elif track.no_foreground_s == 0 and track.hits > 2:
            one, other, odds = _best_cut(track, row + 1, scene, p, pictures, owners, slices)
            against = min(max(-odds - p.split_margin, -p.max_cusum_odds), p.max_cusum_odds)
            track.split_evidence = max(track.split_evidence + dt * against, 0.0)
            threshold = p.split_threshold if active else p.tentative_split_threshold
            if odds < 0 and count < MAX_TRACKS and track.split_evidence > threshold:
                _split(track, rows[count], one, other, p)
                count += 1
    return count


@subkernel
def _likeliest_host(
    tracks: Table[Track], row: int, near: Int1, scene: Scene, p: Params, pictures: Pictures
) -> tuple[int, float]:
    """The row of the senior neighbour that the track is most likely a part of, or -1; and the log odds."""
    part, best, most = tracks[row], -1, -p.max_cusum_odds
    box = box_of(part)
    region = region_of(part, box, EVERYWHERE)
    for index in near:
        host = tracks[index]
        if index == row or not is_present(host) or not _is_senior(host, part, p):
            continue
        reach = min(
            p.merge_gate_s * speed_of(host),
            max(p.max_merge_gate * scale_of(host), scene.night * p.lamp_reach * diagonal_of(scene)),
        )
        if gap(box, box_of(host)) > max(p.merge_gate * (scale_of(host) + scale_of(part)), reach):
            continue
        whole = region_of(host, box_of(host), EVERYWHERE)
        odds = connected_odds(whole, region, scene, p, pictures)
        odds += p.group_isolated * min(part.isolated_s, host.isolated_s, p.max_isolated_s)
        odds += p.merge_bias
        odds = max(odds, linked_odds(whole, region, scene, p, pictures))
        if is_detected(host, p) and not part.isolated_s:  # An object sticks out of its detector's box.
            odds += p.detected_host_odds * min(
                max(np.log(scale_of(host) / scale_of(part)), 0.0), p.max_host_cue
            )
        if odds > -2 * p.max_cusum_odds:
            odds += size_odds(box, box_of(host), scene, p)
        if odds > most:
            best, most = index, odds
    return best, most


@subkernel
def _join_parts(tracks: Table[Track], row: int, near: Int1, scene: Scene, p: Params, dt: float) -> None:
    """Merge a detected track into the cycle that it rides, or an older vehicle that it is coupled to.

    One that the detector has dropped, and that moves with a box around it, is a duplicate.
    """
    part, box = tracks[row], box_of(tracks[row])
    for index in near:
        host = tracks[index]
        if index == row or host.status != Status.ACTIVE or not is_detected(host, p):
            continue
        rider = part.kind == Kind.PERSON and host.kind == Kind.CYCLE and rides(box, box_of(host), p)
        junior = part.id == 0 or part.id > host.id > 0
        east, south = host.state[0, VELOCITY], host.state[1, VELOCITY]
        dropped = part.missed_s > 0 and host.score > part.score
        duplicate = dropped and containment(box, box_of(host)) > p.duplicate_inside
        coupled = junior and are_coupled(box, box_of(host), (part.kind, host.kind), east, south, p)
        if rider or duplicate or coupled:
            whole = region_of(host, box_of(host), EVERYWHERE)
            fate = common_fate(whole, region_of(part, box, EVERYWHERE), scene, p)
            part.merge_evidence = max(part.merge_evidence + dt * (fate.moving - fate.slip), 0.0)
            if duplicate and part.merge_evidence > p.duplicate_s:
                part.status, part.merge_evidence = Status.LOST if part.id else Status.DELETED, 0.0
            elif not duplicate and part.merge_evidence > p.coupling_s:
                _rebox(host, union_box(box_of(host), box), p)
                host.composite, part.status = not rider, Status.DELETED
            return
    part.merge_evidence = 0.0


@inlined
def _rebox(track: Track, box: Box, p: Params) -> None:
    pose = pose_of(track)
    set_box(track, box, p)
    correct_history(track, pose)


@inlined
def _is_senior(host: Track, part: Track, p: Params) -> bool:
    if host.status != part.status or is_detected(host, p):
        return host.status >= part.status
    if host.status == Status.ACTIVE and abs(host.age_s - part.age_s) > p.young_s:
        return host.age_s > part.age_s
    return area(box_of(host)) > area(box_of(part))


@subkernel
def _merge(host: Track, part: Track, p: Params) -> None:
    if not (is_detected(host, p) or host.leaving) and part.no_foreground_s == 0:
        _rebox(host, union_box(box_of(host), extent_of(part)), p)
        host.split_evidence = 0.0
    part.status = Status.DELETED


@subkernel
def _best_cut(
    track: Track, owner: int, scene: Scene, p: Params, pictures: Pictures, owners: Short2, slices: Float3
) -> tuple[Box, Box, float]:
    """The two sides of the straight cut through the track's foreground with the least grouping odds."""
    extent, mask = extent_of(track), pictures.mask
    steps = max(1, int(np.ceil(side(extent, 0) / SLICES))), max(1, int(np.ceil(side(extent, 1) / SLICES)))
    for axis in range(2):
        for index in range(SLICES):
            slices[axis, index, 4] = 0.0
            for edge in range(4):
                slices[axis, index, edge] = NO_BOX[edge]
    total = 0
    for i, y in enumerate(range(int(extent[1]) + steps[1] // 2, int(extent[3]), steps[1])):
        for j, x in enumerate(range(int(extent[0]) + steps[0] // 2, int(extent[2]), steps[0])):
            if mask[y, x] and (abs(owners[y, x]) == owner or owners[y, x] == 0):
                total += 1
                left, top = extent[0] + j * steps[0], extent[1] + i * steps[1]
                for axis, index in ((0, j), (1, i)):
                    cell = slices[axis, index]
                    cell[0], cell[1] = min(cell[0], left), min(cell[1], top)
                    cell[2] = max(cell[2], min(left + steps[0], extent[2]))
                    cell[3] = max(cell[3], min(top + steps[1], extent[3]))
                    cell[4] += 1
    best, least = (NO_BOX, NO_BOX), p.max_cusum_odds * 2
    for axis in range(2):
        one, before = NO_BOX, 0.0
        for cut in range(1, SLICES):
            cell = slices[axis, cut - 1]
            one, before = union_box(one, (cell[0], cell[1], cell[2], cell[3])), before + cell[4]
            if not cell[4] or min(before, total - before) < p.min_cut_share * total:
                continue
            other = NO_BOX
            for index in range(cut, SLICES):
                cell = slices[axis, index]
                other = union_box(other, (cell[0], cell[1], cell[2], cell[3]))
            if min(side(one, 0), side(one, 1), side(other, 0), side(other, 1)) < p.min_part_px:
                continue
            a, b = region_of(track, one, one), region_of(track, other, other)
            odds = connected_odds(a, b, scene, p, pictures)
            if odds < least:
                best, least = (one, other), odds
    if area(best[0]) > 0:
        one, other = best
        least += p.split_isolated * min(track.isolated_s, p.max_isolated_s)
        linked = linked_odds(region_of(track, one, one), region_of(track, other, other), scene, p, pictures)
        least = max(least, linked) + size_odds(one, other, scene, p)
    return best[0], best[1], least


@subkernel
def _split(track: Track, born: Track, one: Box, other: Box, p: Params) -> None:
    """The track keeps the larger side, unless that stands and the other moves."""
    a, b = region_of(track, one, one), region_of(track, other, other)
    speeds = np.hypot(a.velocity[0], a.velocity[1]), np.hypot(b.velocity[0], b.velocity[1])
    if area(one) * (speeds[0] + p.slip_noise_px_s) < area(other) * (speeds[1] + p.slip_noise_px_s):
        a, b = b, a
    initiate(born, b.box, p)
    born.no_box_s, born.fill, born.hits, born.bright_share = np.inf, track.fill, 2, track.bright_share
    for index in range(track.feature_count - 1, -1, -1):
        feature = track.features[index]
        feature.drift[0] = feature.drift[1] = 0.0
        if holds(b.box, feature.x, feature.y):
            born.features[born.feature_count] = feature
            born.feature_count, track.feature_count = born.feature_count + 1, track.feature_count - 1
            track.features[index] = track.features[track.feature_count]
    for axis in range(2):
        velocity = b.velocity[axis] if b.followed_s > 0 else track.state[axis, VELOCITY]
        update_part(born, axis, VELOCITY, velocity, p.split_speed**2 * area(b.box))
        if a.followed_s > 0:
            track.state[axis, VELOCITY] = a.velocity[axis]
        born.travel[axis] = velocity * min(track.age_s, p.feature_memory_s)
    born.path_length = np.hypot(born.travel[0], born.travel[1])
    _rebox(track, a.box, p)
    for edge in range(4):
        track.extent[edge], born.extent[edge] = a.box[edge], b.box[edge]
    track.split_evidence = track.histogram_s = track.merge_evidence = 0.0
    born.part_odds = -p.max_cusum_odds
    born.isolated_s = track.isolated_s = p.split_isolated_s
