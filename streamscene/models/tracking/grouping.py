"""Perceptual grouping by logistic regression: the log odds that two regions are one object.

The cues are common fate, connectedness, compactness and the sizes usual in the scene. Splitting and merging
both use these odds, so neither undoes the other.
"""

from typing import NamedTuple

import numpy as np

from streamscene.models.boxes import Box, area, gap, holds, intersection, pixel_span, side, union_box
from streamscene.models.jit import Byte2, Byte3, inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import growth_per_row, relative_size
from streamscene.models.tracking.size_prior import size_log_density
from streamscene.models.tracking.state import Scene, Track, diagonal_of

TAIL_DEGREES = 4
MAX_NECK_LINES, MAX_LINE_SAMPLES = 6, 16


class Region(NamedTuple):
    box: Box
    centre: tuple[float, float]
    velocity: tuple[float, float]
    """This and the centre are means over the features in it."""
    followed_s: float
    """The time that those have been followed, added up."""
    variance: float
    """Of their velocities about that mean: small on a rigid object, and large among limbs."""


class Pictures(NamedTuple):
    picture: Byte3
    background: Byte3
    mask: Byte2
    occluders: Byte2


@subkernel
def region_of(track: Track, box: Box, within: Box) -> Region:
    x = y = east = south = squares = total = 0.0
    for feature in track.features[: track.feature_count]:
        if feature.duration_s > 0 and holds(within, feature.x, feature.y):
            xx, xy, yy = feature.information[0], feature.information[1], feature.information[2]
            # A patch with one straight edge knows only half of its velocity.
            weight = 2 * np.sqrt(max(xx * yy - xy * xy, 0.0)) / (xx + yy + 1e-9)
            x, y = x + weight * feature.duration_s * feature.x, y + weight * feature.duration_s * feature.y
            east, south = east + weight * feature.displacement[0], south + weight * feature.displacement[1]
            squares += (
                weight * (feature.displacement[0] ** 2 + feature.displacement[1] ** 2) / feature.duration_s
            )
            total += weight * feature.duration_s
    per = 1 / (total + 1e-9)
    east, south = east * per, south * per
    return Region(box, (x * per, y * per), (east, south), total, max(squares * per - east**2 - south**2, 0.0))


class MotionSimilarity(NamedTuple):
    """How alike two regions move."""

    velocity: tuple[float, float]
    growth: float
    """Per second. By it the nearer part of one object moves faster."""
    slip: float
    """The squared difference of their velocities, in variances of any one object's, limbs included."""
    moving: float
    """From 0 to 1: whether they move fast enough to tell."""
    rigid_odds: float
    """The log likelihood ratio of one rigid object against two, given the scatter within each region."""


@subkernel
def common_fate(a: Region, b: Region, scene: Scene, p: Params) -> MotionSimilarity:
    whole = union_box(a.box, b.box)
    east, south = (a.velocity[0] + b.velocity[0]) / 2, (a.velocity[1] + b.velocity[1]) / 2
    growth, speed2 = growth_per_row(scene, whole[3], p) * south, east**2 + south**2
    dx, dy = b.centre[0] - a.centre[0], b.centre[1] - a.centre[1]
    error = (b.velocity[0] - a.velocity[0] - growth * dx) ** 2 + (
        b.velocity[1] - a.velocity[1] - growth * dy
    ) ** 2
    noise = p.slip_noise_px_s**2 + p.slip_noise**2 * area(whole)
    noise *= 1 + p.slip_short_s / (min(a.followed_s, b.followed_s) + 1e-3)
    by_speed = p.slip_per_speed**2 * speed2
    by_growth = (p.slip_per_growth * growth) ** 2 * (dx * dx + dy * dy)
    # Student's t in two dimensions, under each hypothesis.
    one = noise + by_growth + p.rigid_per_variance * (a.variance + b.variance) + p.rigid_per_speed**2 * speed2
    two = one + p.independent_per_speed**2 * speed2
    odds = np.log(two / one) - (TAIL_DEGREES + 2) / 2 * (
        np.log1p(error / (TAIL_DEGREES * one)) - np.log1p(error / (TAIL_DEGREES * two))
    )
    return MotionSimilarity(
        (east, south), growth, error / (noise + by_speed + by_growth), by_speed / (by_speed + noise), odds
    )


@subkernel
def connected_odds(a: Region, b: Region, scene: Scene, p: Params, pictures: Pictures) -> float:
    """The log odds of one object whose whole outline shows, against two. Size is left out, for its cost."""
    one, other = a.box, b.box
    whole, overlap, fate = union_box(one, other), intersection(one, other), common_fate(a, b, scene, p)
    scale, (axis, facing) = np.sqrt(area(whole)), _facing(one, other)
    neck, faint = _neck(overlap, axis, pictures, p)
    return float(
        p.group_bias
        + p.group_slip * min(np.log1p(fate.slip), p.max_slip_cue)
        + p.group_not_rigid * max(-fate.rigid_odds, 0.0)
        + p.group_neck * neck * facing
        + p.group_faint * faint * facing
        + p.group_distance * min(max(gap(one, other), 0.0) / scale, 0.5)
        + p.group_compact * (area(one) + area(other) - area(overlap)) / area(whole)
        + p.group_abreast * _abreast(one, other)
        + p.group_large * _oversize(whole, scene, p)
    )


@subkernel
def linked_odds(a: Region, b: Region, scene: Scene, p: Params, pictures: Pictures) -> float:
    """The log odds of one rigid object with a part that does not show, against two.

    That part is a drawbar, a body in the dark between its lamps, or one as grey as the road.
    """
    one, other, fate = a.box, b.box, common_fate(a, b, scene, p)
    if fate.rigid_odds <= 0:
        return -np.inf
    whole, speed = union_box(one, other), np.hypot(fate.velocity[0], fate.velocity[1]) + 1e-9
    axis, facing = _facing(one, other)
    # Nobody follows another at a fraction of a second. In perspective, though, all queues overlap.
    sideways = 1 / (1 + (fate.growth * np.sqrt(area(whole)) / speed / p.towing_growth) ** 2)
    towed = (fate.velocity[axis] / speed) ** 2 * facing * sideways
    faint, dark = _between(one, other, pictures, p)
    headway_s = max(gap(one, other), 0.0) / speed
    prior = (
        towed**4 / (1 + (headway_s / p.towing_s) ** 8)
        + (p.unlit_prior * scene.night * dark + p.camouflage_prior * faint**2)
        / (1 + (headway_s / p.hidden_body_s) ** 8)
    ) * (1 - _abreast(one, other))
    return float(
        p.link_bias
        + p.link_rigid * min(fate.rigid_odds, p.max_rigid_odds)
        + p.link_large * _oversize(whole, scene, p)
        + p.link_prior_weight * np.log(prior + 1e-9)
    )


@subkernel
def size_odds(one: Box, other: Box, scene: Scene, p: Params) -> float:
    a, b = size_log_density(scene, one, p), size_log_density(scene, other, p)
    whole = size_log_density(scene, union_box(one, other), p)
    return p.group_whole_size * whole + p.group_rarer_size * min(a, b) + p.group_commoner_size * max(a, b)


@inlined
def _facing(one: Box, other: Box) -> tuple[int, float]:
    """The axis on which two boxes overlap least, and the share by which they overlap on the other."""
    overlap = intersection(one, other)
    across = side(overlap, 0) / min(side(one, 0), side(other, 0))
    down = side(overlap, 1) / min(side(one, 1), side(other, 1))
    return int(down < across), max(across, down, 0.0)


@inlined
def _abreast(one: Box, other: Box) -> float:
    """From 0 to 1. Upright boxes that stand level and side by side are people."""
    upright = min(side(one, 1) / side(one, 0), side(other, 1) / side(other, 0))
    level = max(side(intersection(one, other), 1), 0.0) / side(union_box(one, other), 1)
    return (_facing(one, other)[0] == 0) * min(max(upright - 1, 0.0), 1.0) * level


@inlined
def _oversize(box: Box, scene: Scene, p: Params) -> float:
    large = p.large_object * diagonal_of(scene) * relative_size(scene, box[3], p)
    return float(max(np.log(area(box) / large**2) / 2, 0.0))


@inlined
def _differs(pictures: Pictures, y: int, x: int, p: Params) -> bool:
    """Whether a pixel differs from the background at all, if only too faintly to be foreground."""
    picture, background, difference = pictures.picture, pictures.background, np.int64(0)
    for plane in range(3):
        difference += abs(np.int64(picture[plane, y, x]) - np.int64(background[plane, y, x]))
    return bool(difference > p.faint_levels)


@subkernel
def _neck(overlap: Box, axis: int, pictures: Pictures, p: Params) -> tuple[float, float]:
    """Of the lines across the gap between two boxes, the least share that is foreground, and that differs.

    A static occluder counts as foreground.
    """
    mask, low, high = pictures.mask, overlap[axis], overlap[axis + 2]
    if low < high:  # They overlap, and the middle line stands for all.
        low = high = (low + high) / 2
    first, end = pixel_span(high - 1, low + 1, mask.shape[1 - axis])
    start, stop = pixel_span(overlap[1 - axis], overlap[3 - axis], mask.shape[axis])
    solid = faint = max(stop - start, 0) if first < end else 0
    for line in range(first, end, 1 + (end - first) // MAX_NECK_LINES):
        count = differing = 0
        for place in range(start, stop, 1 + abs(stop - start) // MAX_LINE_SAMPLES):
            y, x = (line, place) if axis else (place, line)
            covered = mask[y, x] | pictures.occluders[y, x]
            count, differing = count + covered, differing + (covered or _differs(pictures, y, x, p))
        solid, faint = min(solid, count), min(faint, differing)
    samples = max(len(range(start, stop, 1 + abs(stop - start) // MAX_LINE_SAMPLES)), 1)
    return solid / samples, faint / samples


@subkernel
def _between(one: Box, other: Box, pictures: Pictures, p: Params) -> tuple[float, float]:
    """Of what the box around two others adds to them, the shares that differ faintly and that are dark."""
    whole, (height, width) = union_box(one, other), pictures.mask.shape
    (left, right) = pixel_span(whole[0], whole[2], width)
    (top, bottom) = pixel_span(whole[1], whole[3], height)
    samples = faint = dark = 0
    for y in range(top, bottom, 1 + (bottom - top) // MAX_LINE_SAMPLES):
        for x in range(left, right, 1 + (right - left) // MAX_LINE_SAMPLES):
            if not (pictures.mask[y, x] or holds(one, x + 0.5, y + 0.5) or holds(other, x + 0.5, y + 0.5)):
                samples += 1
                faint += _differs(pictures, y, x, p)
                dark += pictures.background[0, y, x] < p.dark_level
    return faint / (samples + 1), dark / (samples + 1)
