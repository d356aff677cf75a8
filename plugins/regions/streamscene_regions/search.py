"""Greedy local search over partitions, with merge, split, shift and depth-swap moves."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import log_ndtr

from streamscene_regions.arrays import Flags, Floats, Ints
from streamscene_regions.contours import MergeTree
from streamscene_regions.posterior import Partition, Posterior

START_LEVELS = (0.5, 1.0, 0.0)
"""Each climb begins where the tree's contours have these log odds."""
MAX_START_REGIONS = 30
WORK_PER_SUPERPIXEL = 5_000
BRANCHES = 80
"""How many of the tree's top joins offer splits."""
SPLITS_PER_REGION = 2
MIN_LAYER_COST = 3.0
NEIGHBOURS, MIN_NEIGHBOUR = 12, 0.05
"""How many merges and splits are offered as alternatives, and the least share that such a split takes."""
MIN_GAIN = 0.2
"""Less is within the error of the estimate."""


class LocalSearch:
    def __init__(self, posterior: Posterior, tree: MergeTree, borders: Ints, factors: Floats) -> None:
        self.posterior, self._tree, self._borders, self._factors = posterior, tree, borders, factors
        self._appearance = posterior.appearance
        self._branches = tree.members(BRANCHES)
        self._tried: set[tuple[bytes, ...]] = set()
        self._found: list[tuple[float, Ints]] = []
        self._best: Partition
        self._limit = np.inf

    def run(self, effort: float) -> list[tuple[float, Ints]]:
        """Each partition that was scored, with its score: the best first."""
        self._limit = effort * WORK_PER_SUPERPIXEL * (len(self._factors) + 300)
        joins = np.searchsorted(self._tree.levels, START_LEVELS)
        for count in dict.fromkeys(np.maximum(joins, len(self._factors) - MAX_START_REGIONS).tolist()):
            self.climb(_largest_first(self._tree.cut(count)))
            if self._out_of_budget:
                break
        return sorted(self._found, key=lambda each: -each[0])

    def neighbours(self, labels: Ints) -> list[tuple[float, Ints]]:
        """What one merge or split makes of a partition, however improbable."""
        best = self.posterior.partition(labels)
        assert best is not None
        self._best, sizes = best, np.bincount(labels)
        self._tried.clear()
        pairs = sorted(np.argwhere(self._touching()).tolist(), key=lambda pair: -sizes[pair].min())
        merges = (np.where(labels == back, front, labels) for front, back in pairs)
        proposals = [
            *islice(merges, NEIGHBOURS),
            *islice(self._splits(-np.inf, MIN_NEIGHBOUR * len(labels)), NEIGHBOURS),
        ]
        scored = (self.posterior.partition(depths, best) for depths in proposals)
        return [(each.score, each.labels) for each in scored if each]

    def climb(self, depths: Ints | Floats) -> Partition:
        """Make moves from this partition until none helps or the work is spent."""
        start = self.posterior.partition(depths)
        assert start is not None
        self._best = start
        self._found.append((start.score, start.labels))
        self._tried.clear()
        before = None
        while self._best is not before:
            before = self._best
            for move in (self._merges, self._splits, self._shifts, self._permutes):
                while not self._out_of_budget and any(map(self._accept, move())):
                    pass
        return self._best

    @property
    def _out_of_budget(self) -> bool:
        return self.posterior.gp.work > self._limit

    def _accept(self, depths: Ints | Floats) -> bool:
        bar = self._best.score + MIN_GAIN
        if self._out_of_budget or (scored := self.posterior.partition(depths, self._best, bar)) is None:
            return False
        self._found.append((scored.score, scored.labels))
        if scored.score > bar:
            self._best = scored
        return self._best is scored

    def _is_new(self, move: bytes, *groups: Flags) -> bool:
        """A move that failed is not tried again until its regions change."""
        known = len(self._tried)
        self._tried.add((move, *(np.packbits(group).tobytes() for group in groups)))
        return len(self._tried) > known

    def _touching(self) -> Flags:
        touching = np.zeros((len(self._best.layers),) * 2, bool)
        touching[tuple(self._best.labels[self._borders].T)] = True
        return np.triu(touching | touching.T, 1)

    def _merges(self) -> Iterator[Ints]:
        """Two regions that touch become one, if saving the cost of their shapes could pay for it."""
        labels, layers, sums, pulls, _ = self._best
        alone = self._appearance.log_likelihood(sums)
        front, back = np.triu_indices(len(sums), 1)
        gains = self._appearance.log_likelihood(sums[front] + sums[back]) - alone[front] - alone[back]
        sizes, credit = np.bincount(labels), self.posterior.credit
        gains += 2 * (pulls @ (labels[:, None] == np.arange(len(sums))))[front, back]
        gains += credit(sizes[front] + sizes[back]) - credit(sizes[front]) - credit(sizes[back])
        costs = -np.array([layer.log_evidence for layer in layers])
        promising = self._touching()[front, back] & (gains + costs[front] + costs[back] > 0)
        for pair in np.flatnonzero(promising)[np.argsort(-gains[promising], kind="stable")]:
            if self._is_new(b"merge", labels == front[pair], labels == back[pair]):
                yield np.where(labels == back[pair], front[pair], labels)

    def _splits(self, min_gain: float = MIN_LAYER_COST, min_size: float = 1) -> Iterator[Floats]:
        """A region loses a branch of the tree, or the side of a random seed, to a new layer."""
        labels, _, sums, pulls, _ = self._best
        sizes, appearance, offers = np.bincount(labels), self._appearance, []
        for region in np.flatnonzero(sizes > 1):
            inside = labels == region
            pieces = np.vstack([self._branches[:, inside], self._seeded(inside)])
            pieces ^= 2 * pieces.sum(axis=1, keepdims=True) > sizes[region]
            distinct = {each.tobytes(): row for row, each in enumerate(pieces) if each.sum() >= min_size}
            pieces = pieces[list(distinct.values())]
            taken = pieces @ appearance.counts[inside]
            gains = appearance.log_likelihood(taken) + appearance.log_likelihood(sums[region] - taken)
            gains -= appearance.log_likelihood(sums[region])
            across = pulls[region, inside] - pieces @ self.posterior.ties[np.ix_(inside, inside)]
            gains += self.posterior.credit(pieces.sum(axis=1)) - 2 * (across * pieces).sum(axis=1)
            for best in np.argsort(-gains, kind="stable")[:SPLITS_PER_REGION]:
                if gains[best] > min_gain:
                    piece = inside.copy()
                    piece[inside] = pieces[best]
                    offers.append((gains[best], piece, inside))
        for _, piece, inside in sorted(offers, key=lambda offer: -offer[0]):
            if self._is_new(b"split", piece, inside):
                depth = max(labels[inside][0], np.flatnonzero(sizes >= piece.sum()).max())
                yield np.where(piece, depth + 0.5, labels)

    def _seeded(self, inside: Flags) -> Flags:
        """Halves of a region by two-means on the factors, from seeds that are random but its own."""
        factors = self._factors[inside]
        rng = np.random.default_rng([len(factors), int(inside.argmax())])
        halves = []
        for _ in range(3):
            first, second = factors[rng.choice(len(factors), 2, replace=False)]
            for _ in range(3):
                half = (factors - (first + second) / 2) @ (first - second) > 0
                if half.all() or not half.any():
                    break
                first, second = factors[half].mean(axis=0), factors[~half].mean(axis=0)
            halves.append(half)
        return np.array(halves)

    def _shifts(self) -> Iterator[Ints]:
        """Superpixels go to their most probable layers, given the rest: all, or else the keenest."""
        labels, layers, sums, pulls, _ = self._best
        cavities = np.stack([layer.cavities for layer in layers], axis=1).astype(float)
        passed = log_ndtr(-cavities)
        scores = log_ndtr(cavities) + np.cumsum(passed, axis=1) - passed + self._appearance.log_fit(sums)
        scores += 2 * pulls.T
        wanted = scores.argmax(axis=1)
        gains = scores.max(axis=1) - scores[np.arange(len(labels)), labels]
        best_gains = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1)]
        while len(best_gains):
            shifted = labels.copy()
            shifted[best_gains] = wanted[best_gains]
            yield shifted
            best_gains = best_gains[: len(best_gains) // 4]

    def _permutes(self) -> Iterator[Ints]:
        """Two layers that are next in depth change places."""
        labels = self._best.labels
        for front in range(len(self._best.layers) - 1):
            first, second = labels == front, labels == front + 1
            if self._is_new(b"permute", first | second):
                yield labels + first - second


def _largest_first(labels: Ints) -> Ints:
    _, regions, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[regions]
