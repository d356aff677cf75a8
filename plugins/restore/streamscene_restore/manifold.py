"""The patch manifold (thesis 3.2.2): a mixture of oriented hyperplanes with heavy-tailed residues."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from streamscene_restore import symmetry
from streamscene_restore.patches import Floats, Indices

ORIENTATIONS = 8
BATCH = 256
"""Patches whose projections on all planes fit in the processor's cache."""


def orientations(side: int) -> Indices:
    """(8, side²): the quarter turns and mirrorings of a patch, as orders of its pixels."""
    square = np.arange(side * side).reshape(side, side)
    return np.array([np.rot90(each, turns).ravel() for each in (square, square.T) for turns in range(4)])


def members(choices: Indices) -> Iterator[tuple[int, Indices]]:
    """Each value among `choices`, with the places that have it."""
    order = np.argsort(choices, kind="stable")
    values, firsts = np.unique(choices[order], return_index=True)
    return zip(values.tolist(), np.split(order, firsts[1:]), strict=True)


def _power(filters: Floats, patches: Floats) -> Floats:
    responses = (filters.reshape(-1, filters.shape[2]) @ patches.T).reshape(*filters.shape[:2], -1)
    return np.asarray(np.einsum("kqn,kqn->nk", responses, responses))


@dataclass(frozen=True)
class Manifold:
    """A patch less its mean is R(W z, ω) + ξ (3.17), in grey levels of 0 to 255.

    A *choice* is a plane and an orientation, numbered `plane * 8 + orientation`.
    """

    shares: Floats
    """(K,): π."""
    axes: Floats
    """(K, q, side²): each plane's orthonormal axes."""
    variances: Floats
    """(K, q): along the axes, the residue's included."""
    residues: Floats
    """(K,): the variance of ξ."""
    tail: float
    """The shape of the inverse-gamma distribution of a residue's variance (3.15). Lower is heavier."""

    @property
    def side(self) -> int:
        return math.isqrt(self.axes.shape[2])

    @cached_property
    def turned(self) -> Floats:
        """(8 K, q, side²): the axes of each choice."""
        turned = self.axes[:, :, orientations(self.side)].swapaxes(1, 2)
        return np.ascontiguousarray(turned).reshape(-1, *self.axes.shape[1:])

    def energies(self, patches: Floats, noise: float) -> Floats:
        """(n, 8 K): -2 log p(patch, choice) up to a constant, under white noise of this variance."""
        _, rank, size = self.axes.shape
        along, across = self.variances + noise, self.residues + noise
        constant = np.log(along).sum(1) + (size - 1 - rank) * np.log(across) - 2 * np.log(self.shares)
        gains = np.sqrt(np.maximum(1 / across[:, None] - 1 / along, 0)).repeat(ORIENTATIONS, 0)
        filters = self.turned * gains[..., None]
        energies = np.outer(np.square(patches).sum(1), 1 / across.repeat(ORIENTATIONS))
        energies += constant.repeat(ORIENTATIONS)
        if self.side <= symmetry.MAX_SIDE:
            power = symmetry.power_of(filters, orientations(self.side))
        else:
            power = partial(_power, filters)
        for first in range(0, len(patches), BATCH):
            energies[first : first + BATCH] -= power(patches[first : first + BATCH])
        return energies

    def choose(self, patches: Floats, noise: float) -> Indices:
        return np.asarray(self.energies(patches, noise).argmin(1))

    def clean(self, patches: Floats, noise: float) -> tuple[Floats, Floats]:
        """Each patch's expected value under its likeliest choice, and the mean variance that is left."""
        cleaned, variances = np.empty_like(patches), np.empty(len(patches), np.float32)
        _, rank, size = self.axes.shape
        gains, kept = self.variances / (self.variances + noise), self.residues / (self.residues + noise)
        left = noise * (1 + gains.sum(1) + (size - 1 - rank) * kept) / size
        for choice, places in members(self.choose(patches, noise)):
            plane, axes, given = choice // ORIENTATIONS, self.turned[choice], patches[places]
            on_plane = (given @ axes.T * ((gains[plane] - kept[plane]) / (1 - kept[plane]))) @ axes
            cleaned[places] = on_plane + self._residue(given - on_plane, self.residues[plane], noise)
            variances[places] = left[plane]
        return cleaned, variances

    def _residue(self, misfit: Floats, variance: float, noise: float) -> Floats:
        """The part of a misfit that is not noise: one update of each pixel's own variance (3.44)."""
        kept = variance / (variance + noise)
        expected_square = np.square(kept * misfit) + kept * noise
        own = ((self.tail - 1) * variance + expected_square / 2) / (self.tail - 0.5)
        return np.asarray(misfit * own / (own + noise), np.float32)
