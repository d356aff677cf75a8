"""Latency compensation for a late box that has no track yet: optical flow through the stored pictures."""

from collections import deque
from copy import copy

import numpy as np

from streamscene.models.boxes import area, row_box
from streamscene.models.jit import Byte2, Byte3, Float2, Short2, kernel
from streamscene.models.records import Ref, Table, new_table
from streamscene.models.tracking.features import select_features
from streamscene.models.tracking.kalman import initiate
from streamscene.models.tracking.occlusion import NO_LAYERS, resolve_occlusion
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.pose_history import MAX_LATE_S
from streamscene.models.tracking.propagation import NO_ROUTES, propagate
from streamscene.models.tracking.state import Scene, Status, Track

STEP_S = 0.075
MAX_PICTURES = round(MAX_LATE_S / STEP_S) + 1
MAX_BOXES = 256
NO_MASK = np.zeros((0, 0), np.uint8)


class FrameHistory:
    def __init__(self) -> None:
        self._pictures: deque[tuple[float, Byte3]] = deque(maxlen=MAX_PICTURES)

    def store(self, time: float, picture: Byte3) -> None:
        if not self._pictures or time - self._pictures[-1][0] >= STEP_S:
            self._pictures.append((time, picture[:1].copy()))

    def carry(
        self,
        corners: Float2,
        since: float,
        now: tuple[float, Byte3],
        refs: tuple[Ref[Scene], Ref[Params]],
        occluders: Byte2,
        owners: Short2,
    ) -> Float2:
        """Where boxes of an earlier time are in the present picture. It overwrites `owners`."""
        pictures = [*(each for each in self._pictures if since - STEP_S / 2 <= each[0] < now[0]), now]
        carried, tracks = corners.copy(), new_table(Track, min(len(corners), MAX_BOXES))
        rows, refs = np.asarray(tracks), (copy(refs[0]), refs[1])
        refs[0][0].time = pictures[0][0]
        _initiate_all(tracks, corners, refs[1])
        for time, picture in pictures:
            propagate(tracks, *refs, time, picture, -1.0, *NO_ROUTES)
            rows["unseen_s"] = 0
            resolve_occlusion(tracks, *refs, NO_LAYERS, occluders, owners)
            select_features(tracks, *refs, picture, NO_MASK, owners)
        centres, sizes = rows["state"][:, :, 0], rows["state"][:, :, 2]
        carried[: len(rows)] = np.hstack((centres - sizes / 2, centres + sizes / 2))
        return carried


@kernel
def _initiate_all(tracks: Table[Track], corners: Float2, params: Ref[Params]) -> None:
    for row, track in enumerate(tracks):
        box = row_box(corners, row)
        initiate(track, box if 0 < area(box) < np.inf else (0.0, 0.0, 0.0, 0.0), params[0])
        track.status = Status.ACTIVE
