"""Measuring a box's edges on the track's own pixels, leaving out those that cannot be seen."""

import numpy as np

from streamscene.models.jit import Byte2, Float1, Int1, subkernel
from streamscene.models.tracking.motion import (
    EDGE_NOISE,
    edge_variance,
    loosen_edge,
    observe_edge,
    observe_part,
)
from streamscene.models.tracking.occluders import occluded_share
from streamscene.models.tracking.table import (
    SIZE,
    Box,
    Table,
    area,
    beyond,
    box_of,
    heads_out,
    inside,
    scale_of,
    shared,
)

YOUNG_S = 1.0
SETTLED_MATCH = 0.2
DISSENT_MEMORY_S = 0.4
HIDDEN_SHARE = 0.3
CUT_SHARE = 0.1
# The squared innovation, in variances, that doubles a measurement's noise.
# Pixels go missing more easily than they appear.
SHRINK_DOUBT, GROWTH_DOUBT = 2.0, 4.0


@subkernel
def measure(
    tracks: Table,
    index: int,
    near: Int1,
    extent: Box,
    unreached: Float1,
    alone: bool,
    occluders: Byte2,
    dt: float,
) -> None:
    """Update a track with the `extent` of its own pixels. `unreached` is its part's BEYOND."""
    track, view = tracks[index], (0.0, 0.0, float(occluders.shape[1]), float(occluders.shape[0]))
    box, scale = box_of(track), scale_of(track)
    # On its way out an object keeps its size and its course, so that it cannot take over one that comes in.
    departing = track["departing"] = track["entered"] and heads_out(track, view, 0.1 * scale, 0.25 * scale)
    track["entered"] |= track["id"] > 0 and inside(extent, view, 1.0)
    track["settled"] = departing or (
        track["entered"] and track["age_s"] > YOUNG_S and track["match"] > SETTLED_MATCH
    )
    for axis in range(2):
        if track["entered"] and max(beyond(box, view, axis), beyond(box, view, axis + 2)) > 0:
            observe_part(track, axis, SIZE, box[axis + 2] - box[axis], (0.02 * scale) ** 2)
    noise = (EDGE_NOISE * scale + 0.3) ** 2 * (1.0 if alone else 2.0)
    for edge in range(4):
        growth, length = beyond(extent, box, edge), box[3 - edge % 2] - box[1 - edge % 2]
        # Pixels that run on out of reach are another object's, unless the whole box has merely slipped.
        slipped = growth + beyond(extent, box, (edge + 2) % 4) < np.sqrt(noise)
        runs_on = track["settled"] and unreached[edge] > CUT_SHARE * length and not slipped
        if runs_on or (departing and growth > 2 * np.sqrt(noise)):
            continue
        if beyond(extent, view, edge) > -1:  # the picture ends here, and the object may not
            if growth <= 0:
                continue
            if not track["entered"]:
                loosen_edge(track, edge, 4 * growth**2 + noise)
        elif growth < 0 and _hidden(tracks, index, near, edge, extent[edge], occluders):
            continue
        elif track["age_s"] < YOUNG_S:
            loosen_edge(track, edge, (0.5 * scale) ** 2 * dt)
        # A passing disagreement is doubted, and a lasting one gets its way.
        track["dissent"][edge] += min(1.0, dt / DISSENT_MEMORY_S) * (growth - track["dissent"][edge])
        if not departing:
            loosen_edge(track, edge, max(0.0, track["dissent"][edge] ** 2 - noise) * dt / DISSENT_MEMORY_S)
        surprise = growth**2 / (edge_variance(track, edge) + noise) if track["id"] else 0.0
        observe_edge(
            track, edge, extent[edge], noise * (1 + surprise / (SHRINK_DOUBT if growth < 0 else GROWTH_DOUBT))
        )


@subkernel
def _hidden(tracks: Table, index: int, near: Int1, edge: int, seen: float, occluders: Byte2) -> bool:
    """Whether something else may cover the strip between an edge and where the object was seen to end."""
    left, top, right, bottom = box_of(tracks[index])
    strip = (
        seen if edge == 2 else left,
        seen if edge == 3 else top,
        seen if edge == 0 else right,
        seen if edge == 1 else bottom,
    )
    covered = occluded_share(occluders, strip) * area(strip)
    for other in near:
        if other != index and tracks[other]["shown"]:
            covered += shared(strip, box_of(tracks[other]))
    return covered > HIDDEN_SHARE * area(strip)
