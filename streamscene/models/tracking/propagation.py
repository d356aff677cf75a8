"""Propagating each track by the optical flow of its features: a robust fit of shift and scale.

Where the velocity is too uncertain for Lucas-Kanade, block matching comes first. With no features, the Kalman
filter coasts.
"""

import numpy as np

from streamscene.models.jit import Byte3, Float2, Int1, inlined, kernel, subkernel
from streamscene.models.records import Ref, Table
from streamscene.models.tracking.kalman import MIN_SIZE_PX, deviation, predict, update_part
from streamscene.models.tracking.lucas_kanade import coarse_error, fits_picture, track_feature
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import growth_per_row, learn_perspective
from streamscene.models.tracking.state import (
    CENTRE,
    MAX_FEATURES,
    SIZE,
    VELOCITY,
    Feature,
    Scene,
    Status,
    Track,
    box_of,
    row_of,
    scale_of,
    speed_of,
)

Shift = tuple[float, float]
NO_ROUTES = np.empty(0, np.int64), np.empty((0, 2))


@kernel
def propagate(
    tracks: Table[Track],
    scene_ref: Ref[Scene],
    params: Ref[Params],
    time: float,
    picture: Byte3,
    background_age_s: float,
    route_ids: Int1,
    route_velocity: Float2,
) -> None:
    """Bring the tracks to `time`. The routes' velocities are in the source's pixels.

    The background's age is negative where there is none.
    """
    scene, p = scene_ref[0], params[0]
    if not scene.time <= time:
        scene.start_time = time
    dt = scene.dt = time - scene.time if time > scene.time else 0.0
    scene.time, scene.has_pixels, scene.background_age_s = time, picture.size > 0, background_age_s
    scene.has_foreground = background_age_s >= 0
    for track in tracks:
        row = row_of(route_ids, track.id) if track.unseen_s > 0 else -1
        if row >= 0 and np.isfinite(route_velocity[row, 0]):
            _steer(track, route_velocity[row, 0] / scene.across, route_velocity[row, 1] / scene.down, dt, p)
        track.age_s += dt
        track.no_box_s += dt
        track.no_foreground_s += dt
        track.unseen_s += min(dt, p.max_gap_step_s)
        track.flow_quality = 0.0
        if track.status == Status.LOST:
            track.feature_count = 0
        if dt > 0:
            _move(track, scene, p, picture)
        # After a gap in the stream, whatever is nearest to the prediction may be something else.
        spread = max(deviation(track, 0, CENTRE), deviation(track, 1, CENTRE))
        adrift = dt > p.max_gap_step_s and spread > scale_of(track)
        if adrift and track.status == Status.ACTIVE and scene.has_foreground:
            track.status = Status.LOST


@inlined
def _steer(track: Track, east: float, south: float, dt: float, p: Params) -> None:
    """A hidden object turns the way of its route, but gains no speed by it."""
    share, rate = min(1.0, speed_of(track) / (np.hypot(east, south) + 1e-9)), min(1.0, dt / p.route_pull_s)
    track.state[0, VELOCITY] += rate * (share * east - track.state[0, VELOCITY])
    track.state[1, VELOCITY] += rate * (share * south - track.state[1, VELOCITY])


@subkernel
def _move(track: Track, scene: Scene, p: Params, picture: Byte3) -> None:
    dt, scale, speed = scene.dt, scale_of(track), speed_of(track)
    per_row = growth_per_row(scene, box_of(track)[3], p)
    shift = track.state[0, VELOCITY] * dt, track.state[1, VELOCITY] * dt
    growth = per_row * shift[1]
    variance = np.inf, np.inf
    if track.feature_count:
        shift, growth, variance = _measure(track, scene, p, picture, shift, per_row)
    quality = track.flow_quality = 1 / (1 + (min(variance[0], variance[1])) / p.good_flow_px**2)
    wander = p.wander if scene.has_pixels else p.wander_boxes_only
    q, growth = (wander * scale) ** 2 + (p.swerve * speed) ** 2, min(max(growth, -p.max_growth), p.max_growth)
    step, before = np.sqrt(shift[0] ** 2 + shift[1] ** 2), (track.travel[0], track.travel[1])
    for axis in range(2):
        mean, covariance = track.state[axis], track.covariance[axis]
        if variance[axis] < np.inf:
            # The flow is the mean velocity over the step, so the step's acceleration comes before it.
            covariance[VELOCITY, VELOCITY] += q * dt
            surprise = (shift[axis] / dt - mean[VELOCITY]) ** 2 / (
                covariance[VELOCITY, VELOCITY] + variance[axis] / dt**2
            )
            noise = variance[axis] * max(1.0, surprise / p.flow_outlier)
            update_part(track, axis, VELOCITY, shift[axis] / dt, noise / dt**2)
            track.travel[axis] += mean[VELOCITY] * dt / (1 + variance[axis] / p.good_flow_px**2)
            covariance[CENTRE, CENTRE] += p.flow_drift**2 * scale * step
        predict(track, axis, dt, q * (1 - quality))
        mean[SIZE] = max(mean[SIZE] * np.exp(growth), MIN_SIZE_PX)
        covariance[SIZE, SIZE] += mean[SIZE] ** 2 * (p.resize**2 * dt + p.resize_per_travel**2 * step / scale)
        mean[VELOCITY] *= np.exp(p.speed_growth * min(max(per_row * shift[1], -p.max_growth), p.max_growth))
    track.drift_variance += scene.has_pixels * p.carried_drift**2 * step / scale
    track.path_length += np.hypot(track.travel[0] - before[0], track.travel[1] - before[1])


@subkernel
def _measure(
    track: Track, scene: Scene, p: Params, picture: Byte3, guess: Shift, per_row: float
) -> tuple[Shift, float, Shift]:
    """The shift, the change of log scale, and the shift's variance per axis. Lost features are dropped."""
    count, dt = track.feature_count, scene.dt
    spread = max(deviation(track, 0, VELOCITY), deviation(track, 1, VELOCITY)) * dt
    searched = spread > p.search_above_px
    if searched:
        guess = _block_match(track, p, picture, guess, spread)
    residuals = scene.residuals
    if _follow_all(track, scene, p, picture, guess, per_row) < p.min_followed * count and not searched:
        guess = _block_match(track, p, picture, guess, max(spread, p.search_above_px))
        _follow_all(track, scene, p, picture, guess, per_row)
    for index in range(count - 1, -1, -1):
        if not residuals[index] < 1:
            count -= 1
            track.features[index] = track.features[count]
        elif residuals[index] > p.refresh_residual:
            track.features[index].patch_travel = np.inf
    followed, track.feature_count = count / track.feature_count, count
    if not count:
        return guess, per_row * guess[1], (np.inf, np.inf)
    shift, growth, variance = _fit_similarity(track, scene, p, guess, per_row)
    keep, drift, duration_s = np.exp(-dt / p.feature_memory_s), 0.0, 0.0
    for feature in track.features[:count]:
        for axis in range(2):
            place = (feature.y if axis else feature.x) - track.state[axis, CENTRE]
            feature.drift[axis] = (
                keep * feature.drift[axis] + feature.step[axis] - shift[axis] - growth * place
            )
            feature.displacement[axis] = keep * feature.displacement[axis] + feature.step[axis]
        feature.duration_s = keep * feature.duration_s + dt
        drift = drift + np.hypot(feature.drift[0], feature.drift[1])
        duration_s = duration_s + feature.duration_s
        feature.x, feature.y = feature.x + feature.step[0], feature.y + feature.step[1]
        feature.patch_travel += abs(feature.step[0]) + abs(feature.step[1])
    track.scatter = drift / duration_s
    # The edge of whatever hides an object moves the features next to it.
    inflation = 1 / followed**2 + p.hidden_flow_noise * (track.hidden / max(1 - track.hidden, 0.05)) ** 2
    return shift, growth, (inflation * variance[0], inflation * variance[1])


@subkernel
def _follow_all(track: Track, scene: Scene, p: Params, picture: Byte3, shift: Shift, per_row: float) -> int:
    """Returns how many were found."""
    found, luma, growth, residuals = 0, picture[0], per_row * shift[1], scene.residuals
    for index in range(min(track.feature_count, MAX_FEATURES)):
        feature = track.features[index]
        x = feature.x + shift[0] + growth * (feature.x - track.state[0, CENTRE])
        y = feature.y + shift[1] + growth * (feature.y - track.state[1, CENTRE])
        residuals[index] = min(track_feature(feature, luma, x, y, scene.scratch, p), 2.0)
        found += residuals[index] < 1
    return found


@subkernel
def _block_match(track: Track, p: Params, picture: Byte3, guess: Shift, spread: float) -> Shift:
    """The most probable whole shift of a few features together: on a coarse grid, then around its best."""
    luma, count = picture[0], track.feature_count
    reach = min(p.search_sigmas * spread, p.max_search * scale_of(track), p.max_search_px)
    stride, best, least = max(1, count // int(p.search_features)), guess, np.inf
    for grid, steps in ((2.0, int(reach / 2 + 1)), (1.0, 1)):
        around = best
        for i in range(-steps, steps + 1):
            for j in range(-steps, steps + 1):
                dx, dy = around[0] + grid * j, around[1] + grid * i
                cost = p.search_prior * np.sqrt((dx - guess[0]) ** 2 + (dy - guess[1]) ** 2) / spread
                for index in range(0, count, stride):
                    feature = track.features[index]
                    x, y, error = feature.x + dx + 0.5, feature.y + dy + 0.5, p.search_error_cap
                    if fits_picture(luma, x, y):
                        error = min(coarse_error(feature, luma, int(x), int(y)), error)
                    cost += error
                    if cost >= least:
                        break
                if cost < least:
                    best, least = (dx, dy), cost
    return best


@inlined
def _credibility(track: Track, feature: Feature, p: Params) -> float:
    """The prior that a feature is on the object. The ground stands still, and shows at a box's rim."""
    moved = (feature.displacement[0] + feature.step[0]) ** 2 + (
        feature.displacement[1] + feature.step[1]
    ) ** 2
    x = 2 * (feature.x - track.state[0, CENTRE]) / track.state[0, SIZE]
    y = 2 * (feature.y - track.state[1, CENTRE]) / track.state[1, SIZE]
    return float(
        (p.static_weight + (1 - p.static_weight) * moved / (moved + p.moved_px**2))
        * max(1 - (1 - p.rim_weight) * (x * x + y * y), p.rim_weight)
    )


@subkernel
def _fit_similarity(
    track: Track, scene: Scene, p: Params, guess: Shift, per_row: float
) -> tuple[Shift, float, Shift]:
    """Iteratively reweighted least squares with Cauchy weights.

    The prior on the change of scale is the perspective, and how the track has lately departed from it.
    """
    scale, dt, (tx, ty), growth = scale_of(track), scene.dt, guess, per_row * guess[1]
    tolerance = p.drift_tolerance_px + p.drift_tolerance * scale
    prior, sums = 1 / (p.growth_noise**2 * dt), track.growth_sums
    own_growth = dt * sums[0] / (sums[1] + (p.own_growth * (speed_of(track) / scale + 0.01)) ** -2)
    a = b = c = determinant = 1.0
    measured = precision = 0.0
    for turn in range(3):
        a = c = 1 / p.max_search_px**2
        b = ax = ay = ss = rs = 0.0
        rx, ry = a * guess[0], a * guess[1]
        for feature in track.features[: track.feature_count]:
            x, y = feature.x - track.state[0, CENTRE], feature.y - track.state[1, CENTRE]
            dx, dy = feature.step[0], feature.step[1]
            ex, ey = dx - tx - growth * x, dy - ty - growth * y
            xx, xy, yy = feature.information[0], feature.information[1], feature.information[2]
            error = (xx * ex * ex + 2 * xy * ex * ey + yy * ey * ey) / (
                p.step_outlier * (p.first_outlier if turn == 0 else 1.0)
            )
            weight = 1 / (1 + error + (feature.drift[0] ** 2 + feature.drift[1] ** 2) / tolerance**2)
            weight *= _credibility(track, feature, p)
            xx, xy, yy = weight * xx, weight * xy, weight * yy
            sx, sy = xx * x + xy * y, xy * x + yy * y
            a, b, c, ax, ay, ss = a + xx, b + xy, c + yy, ax + sx, ay + sy, ss + sx * x + sy * y
            rx, ry, rs = rx + xx * dx + xy * dy, ry + xy * dx + yy * dy, rs + sx * dx + sy * dy
        # The shift is eliminated from the normal equations.
        determinant = a * c - b * b
        kx, ky = (c * ax - b * ay) / determinant, (a * ay - b * ax) / determinant
        precision, measured = max(ss - kx * ax - ky * ay, 0.0), rs - kx * rx - ky * ry
        growth = (measured + prior * (per_row * ty + own_growth)) / (precision + prior)
        tx, ty = (c * rx - b * ry) / determinant - kx * growth, (a * ry - b * rx) / determinant - ky * growth
    weight, keep = precision * prior / (precision + prior), np.exp(-dt / p.growth_memory_s)
    measured /= precision + 1e-9
    sums[0] = keep * sums[0] + weight * dt * (measured - per_row * ty)
    sums[1] = keep * sums[1] + weight * dt**2
    if track.status == Status.ACTIVE:
        learn_perspective(scene, box_of(track)[3], ty, measured, p.perspective_rate * weight, p)
    floor = p.flow_noise_px**2
    return (tx, ty), growth, (c / determinant + floor, a / determinant + floor)
