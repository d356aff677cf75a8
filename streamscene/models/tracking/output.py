"""Track output: ids for confirmed tracks, boxes in the source's pixels, and the removal of deleted rows."""

import numpy as np

from streamscene.models.jit import Bool1, Float2, Int1, kernel
from streamscene.models.records import Ref, Table
from streamscene.models.rounding import rounded
from streamscene.models.sorting import argsort
from streamscene.models.tracking.doubt import diagnose
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import VELOCITY, Scene, Status, Track, box_of

Report = tuple[Int1, Float2, Float2, Int1, Bool1, Int1, Int1]
"""Ids, boxes, velocities, labels and whether each was measured; then the ids that ended, and their labels."""


@kernel
def report(
    rows: Table[Track], count: int, scene_ref: Ref[Scene], params: Ref[Params], wanted: Bool1
) -> tuple[Report, int, int, int]:
    """Also returns the number of rows left, the next id and the bits of doubt.

    `wanted` says for each label whether its tracks are published. The rows after those left are kept blank,
    and the last is never used.
    """
    scene, p = scene_ref[0], params[0]
    diagnose(rows[:count], scene, p)
    ended, over = np.empty((2, count), np.int64), 0
    for row in range(count - 1, -1, -1):
        track = rows[row]
        if track.status == Status.DELETED:
            if track.id:
                ended[0, over], ended[1, over] = track.id, track.label
                over += 1
            count -= 1
            rows[row] = rows[count]
            rows[count] = rows[len(rows) - 1]
    keys, shown = np.full(count, np.inf), 0
    keep = np.exp(-scene.dt / (min(p.correction_share * scene.run_period_s, p.correction_s) + 1e-9))
    for row, track in enumerate(rows[:count]):
        for edge in range(4):
            track.correction[edge] *= keep
        if track.status == Status.ACTIVE and wanted[track.label]:
            if not track.id:
                track.id, scene.next_id = scene.next_id, scene.next_id + 1
            keys[row], shown = track.id, shown + 1
    order = argsort(keys)
    ids, labels, measured = np.empty(shown, np.int64), np.empty(shown, np.int64), np.empty(shown, np.bool_)
    boxes, velocity = np.empty((shown, 4)), np.empty((shown, 2))
    for place in range(shown):
        track = rows[order[place]]
        ids[place], labels[place], measured[place] = track.id, track.label, track.unseen_s == 0
        box = box_of(track)
        for axis, factor in enumerate((scene.across, scene.down)):
            low = box[axis] - track.correction[axis]
            high = max(box[axis + 2] - track.correction[axis + 2], low + 1)
            boxes[place, axis] = rounded(factor * low, 10.0)
            boxes[place, axis + 2] = rounded(factor * high, 10.0)
            velocity[place, axis] = rounded(factor * track.state[axis, VELOCITY], 10.0)
    result = ids, boxes, velocity, labels, measured, ended[0, :over], ended[1, :over]
    return result, count, scene.next_id, scene.doubt
