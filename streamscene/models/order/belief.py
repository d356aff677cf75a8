"""A log-odds filter with exponential forgetting for each pair (the prior of 6.4), and debounced events."""

import math
from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Bool1, Float1, Float2, Int1, Int2, kernel, subkernel
from streamscene.models.order.geometry import ground_log_odds
from streamscene.models.order.topological_sort import depths
from streamscene.models.rounding import rounded

EVIDENCE_MEMORY_S = 1.5
MAX_EVIDENCE = 6.0
"""In log odds. Past it, the chance of a switch (6.5) outweighs any further evidence."""
OUTLIER_RATE = 0.012
"""How often the pixels firmly favour the wrong order: a sign hides both, or a box is on the wrong one."""
GROUND_MEMORY_S = 0.1
SAMPLING_MEMORY_S = 0.15
MAX_SEPARATION_S = 3.0
"""A pair whose boxes part for less than this keeps its belief."""
ANNOUNCE_PROBABILITY = 0.9
DEBOUNCE_S = 0.2
FLIP_DEBOUNCE_S = 0.5
MIN_PROBABILITY = 0.001

# The columns of `Beliefs.values`. All are of the lower id being in front.
EVIDENCE, GROUND, PROBABILITY, STATE, OVERLAP_S, ANNOUNCED, AGREED_S, COLUMNS = range(8)


class Beliefs(NamedTuple):
    ids: Int2
    """(m, 2): the lower id and the higher, in lexical order."""
    values: Float2
    """(m, COLUMNS): the log odds from pixels and from geometry, the last probability and state, when the
    boxes last overlapped, the order last announced (1, -1 or 0), and when that was last uncontested."""


class Pairs(NamedTuple):
    """The pairs of this frame."""

    layers: Int2
    """(m, 2): rows of the tracks, as `intersecting` gives them."""
    beliefs: Int1
    """(m,): rows of the beliefs."""
    log_odds: Float1
    """(m,): that the first is in front, were there no other pair."""
    state: Int1
    """(m,): which of the two was in front when the last frame's chain stopped, or else by its answer."""


def empty_beliefs() -> Beliefs:
    return Beliefs(np.empty((0, 2), np.int64), np.empty((0, COLUMNS)))


@subkernel
def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-min(max(log_odds, -30.0), 30.0)))


@kernel
def update_beliefs(
    old: Beliefs,
    ids: Int1,
    boxes: Float2,
    pairs: Int2,
    evidence: Float1,
    ground_prior: float,
    width: int,
    height: int,
    time_s: float,
) -> tuple[Beliefs, Pairs]:
    """Bring the beliefs up to now, and add this frame's evidence, in log odds per pair.

    A pair carries its own evidence, not its last probability. That holds what other pairs imply, which
    would then be counted twice.
    """
    count = len(pairs)
    keys, values = np.empty((len(old.ids) + count, 2), np.int64), np.zeros((len(old.ids) + count, COLUMNS))
    now = Pairs(pairs, np.empty(count, np.int64), np.zeros(count), np.zeros(count, np.int64))
    row = source = 0
    for pair in range(count + 1):
        low, high = (ids[pairs[pair, 0]], ids[pairs[pair, 1]]) if pair < count else (2**63 - 1, 2**63 - 1)
        known = False
        while source < len(old.ids) and (
            old.ids[source, 0] < low or (old.ids[source, 0] == low and old.ids[source, 1] <= high)
        ):
            if time_s - old.values[source, OVERLAP_S] < MAX_SEPARATION_S:
                keys[row, 0], keys[row, 1] = old.ids[source, 0], old.ids[source, 1]
                for column in range(COLUMNS):
                    values[row, column] = old.values[source, column]
                known = keys[row, 0] == low and keys[row, 1] == high
                row += not known
            source += 1
        if pair == count:
            break
        keys[row, 0], keys[row, 1] = low, high
        gap_s = time_s - values[row, OVERLAP_S] if known else math.inf
        seen = values[row, EVIDENCE] * math.exp(-gap_s / EVIDENCE_MEMORY_S) + evidence[pair]
        values[row, EVIDENCE] = min(max(seen, -MAX_EVIDENCE), MAX_EVIDENCE)
        # Geometry is the same fact in every frame, so it is smoothed and never summed.
        ground = ground_log_odds(boxes, pairs[pair, 0], pairs[pair, 1], width, height)
        values[row, GROUND] = ground + (values[row, GROUND] - ground) * math.exp(-gap_s / GROUND_MEMORY_S)
        believed = OUTLIER_RATE + (1 - 2 * OUTLIER_RATE) * logistic(values[row, EVIDENCE])
        now.log_odds[pair] = math.log(believed / (1 - believed)) + ground_prior * values[row, GROUND]
        if not known:
            values[row, PROBABILITY], values[row, OVERLAP_S] = logistic(now.log_odds[pair]), time_s
            values[row, STATE], values[row, AGREED_S] = now.log_odds[pair] < 0, time_s
        now.beliefs[pair], now.state[pair] = row, values[row, STATE]
        row += 1
    return Beliefs(keys[:row], values[:row]), now


@kernel
def decide_order(
    beliefs: Beliefs,
    pairs: Pairs,
    count: int,
    marginals: Float1,
    sampled: Bool1,
    time_s: float,
    interval_s: float,
) -> tuple[Int2, Float1, Int1]:
    """The order among `count` layers: front and back ids, probabilities, and the rows to announce.

    The `sampled` marginals are those of a short chain, averaged over frames. `interval_s` is the time
    that this frame's chains stand for. Where it is 0 none ran, and those marginals stay as they were.
    """
    values, size = beliefs.values, len(marginals)
    for pair in range(size):
        row = pairs.beliefs[pair]
        if sampled[pair]:
            gap_s = max(interval_s, time_s - values[row, OVERLAP_S]) if interval_s else 0.0
            kept = math.exp(-gap_s / SAMPLING_MEMORY_S) if values[row, OVERLAP_S] < time_s else 0.0
            marginals[pair] += kept * (values[row, PROBABILITY] - marginals[pair])
        marginals[pair] = min(max(marginals[pair], MIN_PROBABILITY), 1 - MIN_PROBABILITY)
        values[row, PROBABILITY], values[row, OVERLAP_S] = marginals[pair], time_s
        values[row, STATE] = pairs.state[pair] if sampled[pair] else marginals[pair] < 0.5
    depth = depths(pairs.layers, marginals, count)
    ordered, probability = np.empty((size, 2), np.int64), np.zeros(size)
    changed, changes = np.empty(size, np.int64), 0
    for pair in range(size):
        row = pairs.beliefs[pair]
        front = int(depth[pairs.layers[pair, 0]] > depth[pairs.layers[pair, 1]])
        ordered[pair, 0], ordered[pair, 1] = beliefs.ids[row, front], beliefs.ids[row, 1 - front]
        probability[pair] = rounded(1 - marginals[pair] if front else marginals[pair], 1000.0)
        if probability[pair] < ANNOUNCE_PROBABILITY or values[row, ANNOUNCED] == 1 - 2 * front:
            values[row, AGREED_S] = time_s
        elif time_s - values[row, AGREED_S] >= (FLIP_DEBOUNCE_S if values[row, ANNOUNCED] else DEBOUNCE_S):
            values[row, ANNOUNCED], values[row, AGREED_S] = 1 - 2 * front, time_s
            changed[changes], changes = pair, changes + 1
    return ordered, probability, changed[:changes]
