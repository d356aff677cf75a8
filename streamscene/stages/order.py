"""The `order` stage: the partial depth order of overlapping tracks."""

import math

import numpy as np
from pydantic import Field

from streamscene.models import order as model
from streamscene.models.bridging import chain
from streamscene.models.jit import Float1, Int2, compile_kernels
from streamscene.models.layers import overlaps
from streamscene.models.order.belief import decide_order, empty_beliefs, update_beliefs
from streamscene.models.order.evidence import Observation, Prediction, log_odds_per_s
from streamscene.models.order.groups import marginals
from streamscene.pipeline.stage import Config, Stage
from streamscene.values.layers import MIN_UPDATE_INTERVAL_S, Layers
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

MAX_EVIDENCE_WEIGHT_S = 0.2
MAX_PAIRS_PER_UPDATE = 64
NO_PAIRS = np.empty((0, 2), np.int64)


class OrderStage(Stage):
    """Works out the depth order of the objects that overlap."""

    validate_values = False

    class Config(Config):
        ground_prior: float = Field(1.0, ge=0, le=100)
        """The weight of the prior that lower feet and larger boxes are nearer. 0 turns it off."""

    def start(self) -> None:
        compile_kernels(model, chain, overlaps)
        self.reset()

    def reset(self) -> None:
        self._beliefs = empty_beliefs()
        self._rng_state = np.zeros(1, np.int64)
        self._earlier: Observation | None = None
        self._examined_s = self._sampled_s = -math.inf
        self._updates = 0

    def process(self, moment: Moment, tracks: Tracks, layers: Layers | None) -> Order:
        boxes = np.ascontiguousarray(tracks.boxes, np.float64)
        overlapping = overlaps.intersecting(boxes) if len(boxes) > 1 else NO_PAIRS
        evidence = self._pixel_evidence(moment, tracks, layers, overlapping)
        if not len(overlapping):
            return Order(overlapping, evidence)
        prior, size = self.config.ground_prior, (moment.width, moment.height)
        self._beliefs, pairs = update_beliefs(
            self._beliefs, tracks.ids, boxes, overlapping, evidence, prior, *size, moment.time
        )
        interval_s = moment.time - self._sampled_s
        if interval_s < MIN_UPDATE_INTERVAL_S:
            interval_s = 0.0
        else:
            self._sampled_s = moment.time
        probability, sampled = marginals(pairs, len(boxes), self._rng_state, interval_s > 0)
        ordered, probability, changed = decide_order(
            self._beliefs, pairs, len(boxes), probability, sampled, moment.time, interval_s
        )
        for row in changed.tolist():
            front, back = ordered[row].tolist()
            self.emit("order.changed", front=front, back=back, probability=probability[row])
        return Order(ordered, probability)

    def _pixel_evidence(self, moment: Moment, tracks: Tracks, layers: Layers | None, pairs: Int2) -> Float1:
        """The log odds that this frame's pixels add to each pair."""
        gap_s = moment.time - self._examined_s
        if layers is None or layers.update is None or gap_s < MIN_UPDATE_INTERVAL_S:
            return np.zeros(len(pairs))
        update, before, earlier = layers.update, layers.update.before, self._earlier
        picture = update.picture
        self._earlier = Observation(picture, tracks.ids, update.boxes)
        self._examined_s, self._updates = moment.time, self._updates + 1
        if not len(pairs) or earlier is None or earlier.picture.shape != picture.shape:
            return np.zeros(len(pairs))
        stride = math.ceil(len(pairs) / MAX_PAIRS_PER_UPDATE)
        expected = Prediction(before.mask, before.template, before.variance, update.others)
        rates = log_odds_per_s(
            pairs, self._updates % stride, stride, expected, self._earlier, earlier, update.foreground
        )
        return rates * min(gap_s, MAX_EVIDENCE_WEIGHT_S)
