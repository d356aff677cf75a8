"""Every open track against the flows, in one kernel call a frame."""

import math
from typing import NamedTuple

import numpy as np

from streamscene.models.flows.atlas import Atlas, motion_at
from streamscene.models.flows.forecast import Blends, blended, review
from streamscene.models.flows.guesses import guess
from streamscene.models.flows.judge import likeliest, surprise, weigh
from streamscene.models.flows.trail import GUESSES, Trail, Trails, extend, sight
from streamscene.models.jit import Bool1, Float1, Float2, Int1, kernel
from streamscene.models.rounding import rounded

EDGE_SHARE = 0.004
"""Of the diagonal: a box this near the picture's border is taken to be cut by it."""
FAR = 4.0
# The columns of a frame's findings.
EAST, SOUTH, FORECAST_X, FORECAST_Y, SURPRISE, NEW_ALERT, FINDINGS = range(7)


class View(NamedTuple):
    width: float
    height: float
    horizon_s: float


@kernel
def follow(
    atlas: Atlas,
    view: View,
    trails: Trails,
    blends: Blends,
    thresholds: Float1,
    time: float,
    slots: Int1,
    boxes: Float2,
    measured: Bool1,
    flows: Int1,
    findings: Float2,
) -> int:
    """Move these trails on. Fill in their flows (from 1) and findings in pixels, and count the new alerts."""
    scale, alerts = math.hypot(view.width, view.height), 0
    options = np.zeros((len(atlas.paths) + 2, GUESSES, 2))
    guesses = options[-1]
    for i in range(len(slots)):
        trail: Trail = trails[slots[i]]
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        x, y = (left + right) / 2 / scale, bottom / scale
        if not abs(x) + abs(y) < math.inf:
            x, y = trail.x, trail.y
        # A place far outside the picture is a fault of the tracker, and a step to it could take any time.
        seen = (measured[i] or trail.sightings == 0) and abs(x) + abs(y) < FAR
        if seen:
            sight(trail, time, x, y, view.horizon_s)
            size = math.sqrt(abs((right - left) * (bottom - top))) / scale
            margin = min(abs(left), abs(view.width - right), abs(view.height - bottom))
            if extend(trail, size, size > 0 and margin < EDGE_SHARE * scale):
                weigh(atlas, trail, trail.samples - 1, True)

        situation = guess(atlas, trail, x, y, view.horizon_s, options)
        if seen:
            review(blends, trail, situation, guesses, view.horizon_s)
        dx, dy = blended(blends[situation], guesses)
        findings[i, FORECAST_X] = rounded((x + dx) * scale, 10.0)
        findings[i, FORECAST_Y] = rounded((y + dy) * scale, 10.0)

        flow = likeliest(atlas, trail)
        flows[i], findings[i, EAST], findings[i, SOUTH] = flow + 1, np.nan, np.nan
        if flow >= 0:
            east, south, log_speed = motion_at(atlas, flow, x, y)
            speed = math.exp(log_speed) * scale
            findings[i, EAST], findings[i, SOUTH] = speed * east, speed * south

        highest, reason = surprise(trail, thresholds)
        findings[i, SURPRISE], findings[i, NEW_ALERT] = rounded(highest, 100.0), 0.0
        if highest >= 1 and not trail.alert:
            trail.alert, findings[i, NEW_ALERT] = reason + 1, 1.0
            alerts += 1
    return alerts


@kernel
def refit(atlas: Atlas, trails: Trails, slots: Int1) -> None:
    """Go over the paths of these trails again, for a new list of flows."""
    for slot in slots:
        trail: Trail = trails[slot]
        trail.opposed, trail.paced = 0, 0.0
        for flow in range(len(trail.fit)):
            trail.fit[flow] = trail.recent[flow] = trail.backwards[flow] = trail.pace[flow] = 0.0
        for i in range(1, trail.samples):
            weigh(atlas, trail, i, False)
