"""One camera's tracker: the kernels of this package in their order."""

from typing import Any

import numpy as np

from streamscene.models.jit import Bool1, Byte2, Byte3, Float2, Int1, Int2
from streamscene.models.tracking import assign, explain, lives, motion, search
from streamscene.models.tracking.occluders import known_occluders
from streamscene.models.tracking.places import no_places
from streamscene.models.tracking.sizes import no_sizes
from streamscene.models.tracking.table import TRACK, Table, report

NO_PICTURE, NO_MASK = np.zeros((3, 0, 0), np.uint8), np.zeros((0, 0), np.uint8)
_NO_IDS = np.empty(0, np.int64)
_NO_REPORT = _NO_IDS, np.empty((0, 4)), np.empty((0, 2)), _NO_IDS, np.empty(0, np.bool_), _NO_IDS

# The random walk of the velocity, in scales per second. Boxes are noisier, so they are smoothed more.
BLOB_WANDER, BOX_WANDER = 0.5, 0.15
MAX_RUN_PERIOD_S = 1.0


class Tracker:
    """Per frame, call `advance`, then `see_blobs` or `see_boxes`, then `report`."""

    def __init__(
        self,
        shape: tuple[int, int],
        scale: tuple[float, float],
        next_id: int,
        max_gap_s: float,
        max_still_s: float,
    ) -> None:
        """`scale` is how many of the source's pixels go to one of the picture's, across and down."""
        self.scale = scale
        self.table = self._rows = np.zeros(0, TRACK)
        self.next_id = next_id
        self.sizes, self.places = no_sizes(shape[0]), no_places(*shape)
        self.occluders = known_occluders(np.zeros(shape, np.uint8))
        self._habits = np.array(assign.START_HABITS)
        self._limits = max_gap_s, max_still_s
        self._wander = BLOB_WANDER
        self._dt = self._since_run_s = self._run_period_s = 0.0

    def advance(self, dt: float, flow_ids: Int1, flow_velocity: Float2) -> None:
        self._dt = dt
        if len(self.table):
            motion.advance(self.table, dt, self._wander, flow_ids, flow_velocity, *self.scale)

    def see_blobs(
        self,
        picture: Byte3,
        templates: search.Templates | None,
        mask: Byte2,
        runs: Int2,
        blobs: Int2,
        min_area: int,
    ) -> None:
        if not (len(self.table) or len(blobs)):
            return
        self._wander, rules = BLOB_WANDER, lives.Rules(self._dt, self._dt, *self._limits)
        if templates:
            search.place(self.table, templates, picture, mask, self.occluders.mask)
        count = len(self.table)
        rows = self._room_for(2 * count + explain.MAX_NEW_CANDIDATES)
        self.table = rows[
            : explain.explain(rows, count, runs, blobs, self.sizes, self.occluders, min_area, self._dt)
        ]
        self.next_id = lives.settle_blobs(
            self.table, self.sizes, self.occluders, self.places, rules, picture, mask, self.next_id
        )

    def see_boxes(
        self, picture: Byte3, templates: search.Templates | None, boxes: assign.Boxes, start_score: float
    ) -> None:
        """No boxes may mean that the detector did not run: its rhythm is learned from frames with some."""
        # Between the runs of a detector the templates steer, and they are as precise as blobs.
        self._wander = BOX_WANDER if len(boxes.scores) or not picture.size else BLOB_WANDER
        self._since_run_s += self._dt
        if len(boxes.scores):
            since_s = min(self._since_run_s, MAX_RUN_PERIOD_S)
            self._run_period_s += (0.3 if self._run_period_s else 1.0) * (since_s - self._run_period_s)
            self._since_run_s = 0.0
        boxes = boxes._replace(scores=np.minimum(boxes.scores / self._habits[assign.USUAL_SCORE], 1.0))
        count = len(self.table)
        rows = self._room_for(count + len(boxes.scores))
        self.table = rows[: assign.assign(rows, count, boxes, picture, NO_MASK, start_score, self._habits)]
        if templates:  # only now, since a template that has caught hold of the ground must not outvote a box
            search.place(self.table, templates, picture, NO_MASK, self.occluders.mask)
        rules = lives.Rules(self._dt, self._run_period_s or MAX_RUN_PERIOD_S, *self._limits)
        self.next_id = lives.settle_boxes(
            self.table, self.occluders.mask, self.places, rules, picture, NO_MASK, self.next_id
        )

    def report(self) -> tuple[Int1, Float2, Float2, Int1, Bool1, Int1]:
        return report(self.table, *self.scale) if len(self.table) else _NO_REPORT

    def lessons(self) -> dict[str, Any]:
        """What has been learned of the scene and the detector."""
        return {name: array.copy() for name, array in self._learned().items()}

    def recall(self, lessons: dict[str, Any]) -> None:
        """Take over another tracker's `lessons`, unless they are of a picture of another size."""
        if lessons["occluders"].shape == self.occluders.mask.shape:
            for name, array in self._learned().items():
                array[...] = lessons[name]
            self.occluders = known_occluders(self.occluders.mask)

    def _room_for(self, count: int) -> Table:
        """The table and blank rows after it. Kernels work in place, since returning records is slow."""
        if count >= len(self._rows):
            self._rows = np.zeros(2 * count + 1, TRACK)
            self._rows[: len(self.table)] = self.table
        return self._rows

    def _learned(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes.samples,
            "sizes_written": self.sizes.written,
            "perspective": self.sizes.perspective,
            "doors": self.places.doors,
            "occluders": self.occluders.mask,
            "detector": self._habits,
        }
