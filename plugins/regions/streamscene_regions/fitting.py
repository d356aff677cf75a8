"""Calibration: logistic regression of the boundary cues, and a maximum-likelihood Pitman-Yor prior."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, gammaln

import streamscene as ss
from streamscene_regions.agreement import overlaps
from streamscene_regions.arrays import Floats, Ints
from streamscene_regions.calibration import Calibration, log_odds
from streamscene_regions.contours import SMALLER_AREA, grow_tree
from streamscene_regions.covariance import pair_cues
from streamscene_regions.examples import Example
from streamscene_regions.features import SUPERPIXELS, Features, extract_features

MAX_EXAMPLES = 300
PAIRS = 5_000
BY_STRENGTH = (1.0, *[0.0] * 9)
AREA_POWER = 0.7
"""A wrong verdict on a contour weighs as this power of the smaller side's area."""


class TrainingSet(NamedTuple):
    cues: Floats
    targets: Floats
    """The share of people who say yes."""
    weights: Floats


class LabelledPicture(NamedTuple):
    features: Features
    tables: list[Floats]
    """For each person, (superpixels, regions): how many pixels they share."""

    def parted(self, pairs: Ints, members: Floats | None = None) -> Floats:
        """The share of people who put the two of each pair of superpixels, or of groups, mostly apart."""
        owners = [(table if members is None else members @ table).argmax(axis=1) for table in self.tables]
        return np.asarray(np.mean([owner[pairs[:, 0]] != owner[pairs[:, 1]] for owner in owners], axis=0))


def calibrate(examples: Iterable[Example]) -> Calibration:
    cases = []
    for example in examples:
        cases.append(_case(example))
        if len(cases) > MAX_EXAMPLES:
            raise ss.StreamsceneError(f"calibration takes at most {MAX_EXAMPLES} pictures")
    if not any(case.parted(case.features.superpixels.borders).any() for case in cases):
        raise ss.StreamsceneError("no example has two regions, so there is no contour to learn from")
    border = _logistic_regression(_border_samples(case) for case in cases)
    scored = [(case, log_odds(border, case.features.cues)) for case in cases]
    # The borders that come up depend on the verdicts so far, so a second round learns from the first's too.
    contour: tuple[float, ...] = BY_STRENGTH
    training_sets: list[TrainingSet] = []
    for _ in range(2):
        training_sets += [_contour_samples(case, odds, contour) for case, odds in scored]
        contour = _logistic_regression(training_sets)
    pair = _logistic_regression(_pair_samples(case, odds, contour) for case, odds in scored)
    partitions = [table.argmax(axis=1) for case in cases for table in case.tables]
    discount, concentration = fit_pitman_yor(partitions)
    return Calibration(
        version=1, discount=discount, concentration=concentration, border=border, contour=contour, pair=pair
    )


def fit_pitman_yor(partitions: list[Ints]) -> tuple[float, float]:
    """The discount and concentration under which the regions' sizes are most probable."""
    sizes = [np.unique(each, return_counts=True)[1] for each in partitions]

    def cost(parameters: Floats) -> float:
        a, b = parameters
        return -sum(
            float(np.log(b + a * np.arange(1, len(each))).sum() + (gammaln(each - a) - gammaln(1 - a)).sum())
            + float(gammaln(b + 1) - gammaln(b + each.sum()))
            for each in sizes
        )

    discount, concentration = minimize(cost, [0.1, 1.0], bounds=[(0, 0.9), (0.01, 50)]).x.round(3).tolist()
    return discount, concentration


def _case(example: Example) -> LabelledPicture:
    features = extract_features(example.pixels, SUPERPIXELS)
    labels = features.superpixels.labels
    truths = (
        cv2.resize(each.astype(np.uint16), labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for each in example.truths
    )
    return LabelledPicture(features, [overlaps(labels, np.asarray(truth, np.int64)) for truth in truths])


def _border_samples(case: LabelledPicture) -> TrainingSet:
    parts = case.features.superpixels
    return TrainingSet(case.features.cues, case.parted(parts.borders), parts.lengths.astype(float))


def _contour_samples(case: LabelledPicture, odds: Floats, contour: tuple[float, ...]) -> TrainingSet:
    met: list[tuple[Floats, Ints]] = []

    def classify(cues: Floats, pairs: Ints) -> Floats:
        met.append((cues, pairs))
        return log_odds(contour, cues)

    members = grow_tree(case.features, odds, classify).members().astype(float)
    cues, pairs = (np.concatenate(each) for each in zip(*met, strict=True))
    return TrainingSet(cues, case.parted(pairs, members), np.exp(AREA_POWER * cues[:, SMALLER_AREA]))


def _pair_samples(case: LabelledPicture, odds: Floats, contour: tuple[float, ...]) -> TrainingSet:
    tree = grow_tree(case.features, odds, lambda cues, _: log_odds(contour, cues))
    pairs = np.random.default_rng(0).integers(len(case.features.colours), size=(PAIRS, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    cues = pair_cues(case.features, odds, tree)[pairs[:, 0], pairs[:, 1]]
    return TrainingSet(cues, 1 - case.parted(pairs), np.ones(len(pairs)))


def _logistic_regression(training_sets: Iterable[TrainingSet]) -> tuple[float, ...]:
    """Logistic regression under a standard normal prior."""
    cues, targets, weights = (np.concatenate(each) for each in zip(*training_sets, strict=True))
    cues, weights = np.column_stack([cues, np.ones(len(cues))]), weights / weights.mean()

    def cost(fitted: Floats) -> tuple[float, Floats]:
        odds = cues @ fitted
        loss = weights @ (np.logaddexp(0, odds) - targets * odds) + fitted @ fitted / 2
        return float(loss), (weights * (expit(odds) - targets)) @ cues + fitted

    def curvature(fitted: Floats) -> Floats:
        yes = expit(cues @ fitted)
        return np.asarray((cues.T * (weights * yes * (1 - yes))) @ cues + np.eye(len(fitted)))

    best = minimize(cost, np.zeros(cues.shape[1]), jac=True, hess=curvature, method="trust-exact")
    return tuple(best.x.round(3).tolist())
