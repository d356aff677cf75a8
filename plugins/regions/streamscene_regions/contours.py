"""Agglomerative clustering of superpixels into a merge tree, across the weakest border first."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene_regions.arrays import Flags, Floats, Ints
from streamscene_regions.features import Features

SMALLER_AREA = 6
"""The place of this cue among those that a judge gets."""

ContourClassifier = Callable[[Floats, Ints], Floats]
"""From the cues of some borders and the (k, 2) nodes on their sides, the log odds that each is a contour."""


class MergeTree(NamedTuple):
    """Nodes below n are superpixels, and node n + i is made by join i."""

    joins: Ints
    """(n - 1, 2)."""
    levels: Floats
    """(n - 1,): the log odds of the contour that each join crosses. They never fall."""

    def cut(self, joins: int) -> Ints:
        """(n,): the node that each superpixel is in after this many joins."""
        count = len(self.joins) + 1
        nodes = np.arange(count + joins)
        nodes[self.joins[:joins]] = np.arange(count, count + joins)[:, None]
        while not np.array_equal(above := nodes[nodes], nodes):
            nodes = above
        return nodes[:count]

    def members(self, joins: int | None = None) -> Flags:
        """(nodes, n): the superpixels of both sides of the last `joins` joins, or else of every node."""
        count = len(self.joins) + 1
        members = np.eye(2 * count - 1, count, dtype=bool)
        for node, (a, b) in enumerate(self.joins.tolist(), count):
            members[node] = members[a] | members[b]
        return members if joins is None else members[self.joins[-joins:].ravel()]

    def meetings(self) -> Ints:
        """(n, n): the join at which each two superpixels first share a node."""
        members = self.members()
        meetings = np.zeros((members.shape[1],) * 2, np.int32)
        for join, (a, b) in enumerate(self.joins.tolist()):
            meetings[np.ix_(members[a], members[b])] = join
        return meetings + meetings.T


def grow_tree(features: Features, odds: Floats, classify: ContourClassifier) -> MergeTree:
    """`odds` are the log odds of each border between superpixels. Longer borders are judged as they form."""
    parts = features.superpixels
    count, colours = len(parts.areas), features.colours.shape[1]
    own = np.column_stack([np.ones(count), features.colours, features.textures]) * parts.areas[:, None]
    sums = np.concatenate([own / parts.areas.mean(), np.zeros_like(own)])
    # A border is a complex number, so that one addition sums both its length and its weight of contour.
    weights = parts.lengths * (1 + 1j / (1 + np.exp(-odds)))
    touching: dict[int, dict[int, complex]] = {node: {} for node in range(count)}
    for (a, b), weight in zip(parts.borders.tolist(), weights.tolist(), strict=True):
        touching[a][b] = touching[b][a] = weight
    queue: list[tuple[float, int, int]] = []

    def offer(pairs: Ints, weights: NDArray[np.complex128]) -> None:
        cues = _cues(sums[pairs], colours, weights.real, weights.imag / weights.real)
        for entry in zip(classify(cues, pairs).tolist(), *pairs.T.tolist(), strict=True):
            heapq.heappush(queue, entry)

    offer(parts.borders, weights)
    joins: list[tuple[int, int]] = []
    levels = []
    while len(touching) > 1:
        level, a, b = heapq.heappop(queue)
        if a not in touching or b not in touching:
            continue
        node = count + len(joins)
        joins.append((a, b))
        levels.append(level)
        sums[node] = sums[a] + sums[b]
        around: dict[int, complex] = {}
        for gone in (a, b):
            for other, weight in touching.pop(gone).items():
                del touching[other][gone]
                if other != b:
                    around[other] = touching[other][node] = around.get(other, 0) + weight
        touching[node] = around
        if around:
            offer(np.array([(other, node) for other in around]), np.array(list(around.values())))
    return MergeTree(np.array(joins, np.int64).reshape(-1, 2), np.maximum.accumulate(levels))


def _cues(sums: Floats, colours: int, lengths: Floats, strengths: Floats) -> Floats:
    areas = sums[..., 0]
    overlap = np.sqrt(sums[:, 0, 1:] * sums[:, 1, 1:] / areas.prod(axis=1, keepdims=True))
    unlike = np.log(1.01 - np.add.reduceat(overlap, [0, colours], axis=1))
    small, large = np.log(np.sort(areas, axis=1)).T
    contrast = np.column_stack([np.log((strengths + 1e-4) / (1.0001 - strengths)), unlike])
    return np.column_stack([contrast, contrast * small[:, None], small, large, np.log(lengths)])


def strongest_between(features: Features, odds: Floats) -> Floats:
    """(n, n): the highest log odds of a border on the straight way between each two superpixels.

    A way is two ways that meet in the superpixel at its middle, so each round doubles the length covered.
    """
    parts = features.superpixels
    count = len(parts.areas)
    x, y = (((axis[:, None] + axis) / 2).round().astype(np.int32) for axis in parts.centres.T)
    to_middle = parts.labels[y, x] + count * np.arange(count)[:, None]
    strongest = np.full((count, count), odds.min(), np.float32)
    first, second = parts.borders.T
    strongest[first, second] = strongest[second, first] = odds
    for _ in range(int(np.log2(count)) // 2 + 3):
        half = strongest.take(to_middle)
        strongest = np.maximum(strongest, np.maximum(half, half.T))
    return strongest
