"""The `layers` stage: a Kalman-filtered mask and appearance template for each track."""

import numpy as np

from streamscene.models import layers as model
from streamscene.models.jit import Byte2, Byte3, Float2, Int1, compile_kernels
from streamscene.models.layers.box_background import BoxBackground
from streamscene.models.layers.filter import Cells, prior_cells, update, visibility
from streamscene.models.layers.grid import in_picture
from streamscene.models.layers.overlaps import intersecting
from streamscene.pipeline.stage import Previous, Stage
from streamscene.values.detections import Detections, Foreground
from streamscene.values.frame import Frame
from streamscene.values.layers import MIN_UPDATE_INTERVAL_S, Layers, LayerUpdate
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

MAX_ABSENT = 256
"""Layers kept for tracks that are missing but have not ended. The longest missing goes first."""

_NO_ORDER = Order(np.empty((0, 2), np.int64), np.empty(0))


class LayersStage(Stage):
    """Learns each object's shape and colours, where it is visible."""

    def start(self) -> None:
        compile_kernels(model)
        self._prior = prior_cells(1)
        self.reset()

    def reset(self) -> None:
        self._ids: Int1 = np.empty(0, np.int64)
        self._cells = prior_cells(0)
        self._absent: dict[int, Cells] = {}
        self._background: BoxBackground | None = None
        self._time_s: float | None = None

    def process(
        self,
        moment: Moment,
        frame: Frame,
        tracks: Tracks,
        given: Foreground | None,
        detections: Detections | None,
        order: Previous[Order],
    ) -> Layers:
        # A detector finds what has been there from the start, which that foreground leaves out.
        given = given if detections is not None and detections.blobs else None
        dt_s = 0.0 if self._time_s is None else moment.time - self._time_s
        if tracks.ids.tobytes() != self._ids.tobytes() or len(tracks.ended):
            self._align_rows(tracks)
        elif 0 < dt_s < MIN_UPDATE_INTERVAL_S:
            return Layers(self._ids, self._cells.mask, self._cells.template, self._cells.variance)
        self._time_s = moment.time
        ids, cells = self._ids, self._cells
        before = Layers(ids, cells.mask, cells.template, cells.variance)
        if not len(ids) and (given or (self._background and not self._background.due(moment.time))):
            return before

        picture = given.picture if given else frame.scaled()
        boxes = in_picture(tracks.boxes, moment.width, moment.height, picture)
        foreground = given.mask if given else self._foreground(picture, boxes, moment.time)
        order, pairs = order or _NO_ORDER, intersecting(boxes)
        visible, others = visibility(cells.mask, ids, boxes, pairs, order.pairs, order.probability)
        # What was given out stays as it was: other stages hold on to it.
        cells = self._cells = Cells(*(each.copy() for each in cells))
        update(cells, boxes, tracks.measured, visible, others, picture, foreground, dt_s)
        step = LayerUpdate(before, picture, boxes, foreground, others)
        return Layers(ids, cells.mask, cells.template, cells.variance, step)

    def _foreground(self, picture: Byte3, boxes: Float2, time_s: float) -> Byte2:
        if self._background is None or self._background.colour.shape != picture.shape:
            self._background = BoxBackground(picture)
        return self._background.foreground(picture, boxes, time_s)

    def _align_rows(self, tracks: Tracks) -> None:
        """Reorder the cells to the rows of these tracks."""
        rows = {each: row for row, each in enumerate(self._ids.tolist())}
        for each in tracks.ended.tolist():
            rows.pop(each, None)
            self._absent.pop(each, None)
        sources, arrivals = [], list[Cells]()
        for each in tracks.ids.tolist():
            if each not in rows:
                rows[each] = len(self._ids) + len(arrivals)
                arrivals.append(self._absent.pop(each, self._prior))
            sources.append(rows.pop(each))
        for each, row in rows.items():
            self._absent[each] = Cells(*(part[row : row + 1].copy() for part in self._cells))
        while len(self._absent) > MAX_ABSENT:
            del self._absent[next(iter(self._absent))]
        self._ids = tracks.ids.astype(np.int64)
        joined = map(np.concatenate, zip(self._cells, *arrivals, strict=True))
        self._cells = Cells(*(part[sources] for part in joined))
