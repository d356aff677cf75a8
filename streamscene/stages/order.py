"""The `order` stage: who is in front of whom."""

import math

import numpy as np
from pydantic import Field

from streamscene.models import order as model
from streamscene.models.bridging import chain
from streamscene.models.jit import Float1, Int2, compile_kernels
from streamscene.models.layers import overlaps
from streamscene.models.order.belief import carry, conclude, no_beliefs
from streamscene.models.order.evidence import Expected, View, log_odds_per_s
from streamscene.models.order.groups import marginals
from streamscene.pipeline.stage import Config, Stage
from streamscene.values.layers import LEAST_GAP_S, Layers
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

MOST_LOOK_WEIGHT_S = 0.2
MAX_PAIRS_PER_LOOK = 64
NO_PAIRS = np.empty((0, 2), np.int64)


class OrderStage(Stage):
    """Works out the depth order of the objects that overlap."""

    class Config(Config):
        ground_prior: float = Field(1.0, ge=0, le=100)
        """The weight of the prior that lower feet and larger boxes are nearer. 0 turns it off."""

    def start(self) -> None:
        compile_kernels(model, chain, overlaps)
        self.reset()

    def reset(self) -> None:
        self._beliefs = no_beliefs()
        self._clock = np.zeros(1, np.int64)
        self._view: View | None = None
        self._looked_s = self._sampled_s = -math.inf
        self._looks = 0

    def process(self, moment: Moment, tracks: Tracks, layers: Layers | None) -> Order:
        boxes = np.ascontiguousarray(tracks.boxes, np.float64)
        meeting = overlaps.intersecting(boxes) if len(boxes) > 1 else NO_PAIRS
        evidence = self._look(moment, tracks, layers, meeting)
        if not len(meeting):
            return Order(meeting, evidence)
        self._beliefs, pairs = carry(
            self._beliefs,
            tracks.ids,
            boxes,
            meeting,
            evidence,
            self.config.ground_prior,
            moment.width,
            moment.height,
            moment.time,
        )
        sampled_s = moment.time - self._sampled_s
        if sampled_s < LEAST_GAP_S:
            sampled_s = 0.0
        else:
            self._sampled_s = moment.time
        probability, rough = marginals(pairs, len(boxes), self._clock, sampled_s > 0)
        ordered, probability, news = conclude(
            self._beliefs, pairs, len(boxes), probability, rough, moment.time, sampled_s
        )
        for row in news.tolist():
            front, back = ordered[row].tolist()
            self.emit("order.changed", front=front, back=back, probability=probability[row])
        return Order(ordered, probability)

    def _look(self, moment: Moment, tracks: Tracks, layers: Layers | None, pairs: Int2) -> Float1:
        """The log odds that this frame's pixels add to each pair."""
        gap_s = moment.time - self._looked_s
        if layers is None or layers.update is None or gap_s < LEAST_GAP_S:
            return np.zeros(len(pairs))
        update, before, earlier = layers.update, layers.update.before, self._view
        picture = update.picture
        self._view = View(picture, tracks.ids, update.boxes)
        self._looked_s, self._looks = moment.time, self._looks + 1
        if not len(pairs) or earlier is None or earlier.picture.shape != picture.shape:
            return np.zeros(len(pairs))
        stride = math.ceil(len(pairs) / MAX_PAIRS_PER_LOOK)
        expected = Expected(before.mask, before.template, before.variance, update.others)
        rates = log_odds_per_s(
            pairs, self._looks % stride, stride, expected, self._view, earlier, update.foreground
        )
        return rates * min(gap_s, MOST_LOOK_WEIGHT_S)
