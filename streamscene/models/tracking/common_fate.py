"""Perceptual grouping by logistic regression: the log odds that two regions are one object.

The cues are common fate, connectedness, compactness and the sizes usual in the scene. Splitting and merging
both use these odds, so neither undoes the other.
"""

from typing import NamedTuple

import numpy as np

from streamscene.models.boxes import (
    Box,
    area,
    gap,
    holds,
    intersection,
    middle,
    pixel_span,
    side,
    union_box,
)
from streamscene.models.jit import Byte2, Byte3, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import growth_per_row, relative_size
from streamscene.models.tracking.size_prior import size_log_density
from streamscene.models.tracking.state import Scene, Track, diagonal_of

TAIL_DEGREES = 4
MAX_BRIDGE_LINES = 6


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


class Fate(NamedTuple):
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
def common_fate(a: Region, b: Region, scene: Scene, p: Params) -> Fate:
    whole = union_box(a.box, b.box)
    east, south = (a.velocity[0] + b.velocity[0]) / 2, (a.velocity[1] + b.velocity[1]) / 2
    growth, speed2 = growth_per_row(scene, whole[3], p) * south, east**2 + south**2
    dx, dy = b.centre[0] - a.centre[0], b.centre[1] - a.centre[1]
    error = (b.velocity[0] - a.velocity[0] - growth * dx) ** 2 + (
        b.velocity[1] - a.velocity[1] - growth * dy
    ) ** 2
    noise = p.slip_noise_px_s**2 + p.slip_noise**2 * area(whole)
    noise *= 1 + p.slip_short_s / (min(a.followed_s, b.followed_s) + 1e-3)
    by_speed, by_growth = (
        p.slip_per_speed**2 * speed2,
        (p.slip_per_growth * growth) ** 2 * (dx * dx + dy * dy),
    )
    # Student's t in two dimensions, under each hypothesis.
    one = noise + by_growth + p.rigid_per_variance * (a.variance + b.variance) + p.rigid_per_speed**2 * speed2
    two = one + p.independent_per_speed**2 * speed2
    odds = np.log(two / one) - (TAIL_DEGREES + 2) / 2 * (
        np.log1p(error / (TAIL_DEGREES * one)) - np.log1p(error / (TAIL_DEGREES * two))
    )
    return Fate(
        (east, south), growth, error / (noise + by_speed + by_growth), by_speed / (by_speed + noise), odds
    )


@subkernel
def grouping_odds(a: Region, b: Region, scene: Scene, p: Params, pictures: Pictures) -> float:
    """Without the cue of size, which costs more than all the others."""
    one, other = a.box, b.box
    whole, overlap, fate = union_box(one, other), intersection(one, other), common_fate(a, b, scene, p)
    scale, speed = np.sqrt(area(whole)), np.sqrt(fate.velocity[0] ** 2 + fate.velocity[1] ** 2) + 1e-9
    distance, rigid = max(gap(one, other), 0.0), min(max(fate.rigid_odds / p.sure_rigid_odds, 0.0), 1.0)
    along = a.velocity[0] * b.velocity[0] + a.velocity[1] * b.velocity[1]
    odds = (
        p.group_bias
        + p.group_slip * min(np.log1p(fate.slip), p.max_slip_cue)
        + p.group_rigid * rigid
        + p.group_not_rigid * max(-fate.rigid_odds, 0.0)
        + p.group_opposed * max(-along, 0.0) / (abs(along) + (p.opposed_speed * scale) ** 2)
    )
    # Connectedness, across the axis on which they overlap least.
    across = side(overlap, 0) / min(side(one, 0), side(other, 0))
    down = side(overlap, 1) / min(side(one, 1), side(other, 1))
    axis, facing = int(down < across), max(across, down, 0.0)
    neck, faint, dark = _bridge(overlap, axis, pictures, p)
    odds += (
        p.group_neck * neck * facing
        + p.group_faint * faint * facing
        + p.group_camouflage * (faint - neck) * rigid
        + p.group_distance * min(distance / scale, 0.5)
    )
    # Shape. Upright boxes that stand level and side by side are people.
    upright = min(side(one, 1) / side(one, 0), side(other, 1) / side(other, 0))
    abreast = (axis == 0) * min(max(upright - 1, 0.0), 1.0) * max(side(overlap, 1), 0.0) / side(whole, 1)
    usual = p.large_object * diagonal_of(scene) * relative_size(scene, whole[3], p)
    odds += (
        p.group_compact * (area(one) + area(other) - area(overlap)) / area(whole)
        + p.group_abreast * abreast
        + p.group_elongated * abs(np.log(side(whole, 0) / side(whole, 1)))
        + p.group_large * max(np.log(scale / usual), 0.0)
    )
    # Nobody follows another at a fraction of a second: that is a trailer. In perspective, though, all queues
    # overlap. In the dark a vehicle's body may not show between its lamps, so only common fate is left.
    close = 1 / (1 + (distance / speed / (p.towing_s + p.dark_towing_s * dark)) ** 4)
    sideways = 1 / (1 + (fate.growth * scale / speed / p.towing_growth) ** 2)
    towed = (fate.velocity[axis] / speed) ** 2 * facing * sideways * (1 - abreast) * rigid
    unlit = scene.night * dark * fate.moving / (1 + fate.slip)
    return float(odds + close * (p.group_towed * towed + p.group_unlit * unlit))


@subkernel
def size_odds(one: Box, other: Box, scene: Scene, p: Params) -> float:
    a, b = size_log_density(scene, one, p), size_log_density(scene, other, p)
    whole = size_log_density(scene, union_box(one, other), p)
    return p.group_whole_size * whole + p.group_rarer_size * min(a, b) + p.group_commoner_size * max(a, b)


@subkernel
def _bridge(overlap: Box, axis: int, pictures: Pictures, p: Params) -> tuple[float, float, float]:
    """Of the lines across the gap or the overlap of two boxes, the least share of foreground on any, and the
    least share that differs from the background at all; then, from 0 to 1, how dark it is there.

    A static occluder counts as foreground.
    """
    picture, background, mask, occluders = pictures
    low, high = overlap[axis], overlap[axis + 2]
    if low < high:  # They overlap, and the middle line stands for all.
        low = high = (low + high) / 2
    first, end = pixel_span(high - 1, low + 1, mask.shape[1 - axis])
    start, stop = pixel_span(overlap[1 - axis], overlap[3 - axis], mask.shape[axis])
    solid = faint = max(stop - start, 0) if first < end else 0
    for line in range(first, end, 1 + (end - first) // MAX_BRIDGE_LINES):
        count = differing = 0
        for place in range(start, stop):
            y, x = (line, place) if axis else (place, line)
            covered = mask[y, x] | occluders[y, x]
            difference = 0
            for plane in range(3):
                difference += abs(np.int64(picture[plane, y, x]) - np.int64(background[plane, y, x]))
            count, differing = count + covered, differing + (covered or difference > p.faint_levels)
        solid, faint = min(solid, count), min(faint, differing)
    x, y = (
        int(min(max(middle(overlap, 0), 0), mask.shape[1] - 1)),
        int(min(max(middle(overlap, 1), 0), len(mask) - 1)),
    )
    length = max(stop - start, 1)
    return solid / length, faint / length, min(max(2 - background[0, y, x] / p.dark_level, 0.0), 1.0)
