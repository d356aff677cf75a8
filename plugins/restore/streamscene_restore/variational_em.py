"""Fitting a manifold to patches by variational EM (thesis 3.3.2)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from streamscene_restore.manifold import ORIENTATIONS, Manifold, members, orientations
from streamscene_restore.patches import Floats, Indices

MIN_VARIANCE = 0.1
"""About that of rounding to whole grey levels."""
MEMORY = 0.5
"""How much of the earlier batches' statistics each round keeps."""
LIGHTEST_TAIL = 50.0
DIRECTIONS, MIN_COHERENCE = 3, 0.45


def fit_manifold(draw: Callable[[], Floats], planes: int, rank: int, rounds: int) -> Manifold:
    """`draw` gives a new batch of patches (n, side²), each less its mean."""
    patches = draw()
    size = patches.shape[1]
    undo = np.argsort(orientations(round(size**0.5)))
    scatters, counts = np.zeros((planes, size, size)), np.zeros(planes)
    choices = _first_choices(patches, planes, undo)
    for _ in range(rounds):
        scatters *= MEMORY
        counts *= MEMORY
        canonical = np.take_along_axis(patches, undo[choices % ORIENTATIONS], 1)
        for plane, places in members(choices // ORIENTATIONS):
            scatters[plane] += canonical[places].T @ canonical[places]
            counts[plane] += len(places)
        manifold = _planes(scatters, counts, rank)
        patches = draw()
        choices = manifold.choose(patches, 0.0)
    return replace(manifold, tail=_tail(manifold, patches, choices))


def _first_choices(patches: Floats, planes: int, undo: Indices) -> Indices:
    """Turn each patch by its structure tensor (3.12), and sort them by contrast and then by direction."""
    side = round(patches.shape[1] ** 0.5)
    tensors = []
    for order in undo:
        squares = patches[:, order].reshape(-1, side, side)
        down, across = (np.asarray(np.gradient(squares, axis=axis)) for axis in (1, 2))
        tensors.append(np.square(across + 1j * down).sum((1, 2)))  # Its angle is twice the gradients'.
    strength = (down**2 + across**2).sum((1, 2))
    turns = np.abs(np.angle(np.array(tensors) * np.exp(-0.25j * np.pi))).argmin(0)
    tensor = np.choose(turns, tensors)
    direction = (np.angle(tensor) / (np.pi / 2) * DIRECTIONS).astype(int).clip(0, DIRECTIONS - 1)
    kinds = np.where(np.abs(tensor) < MIN_COHERENCE * strength, DIRECTIONS, direction)
    # Most patches are plain, and need few planes.
    contrast = (np.argsort(np.argsort(strength)) / len(patches)) ** 2
    levels = (contrast * -(-planes // (DIRECTIONS + 1))).astype(int)
    return np.asarray((levels * (DIRECTIONS + 1) + kinds) % planes * ORIENTATIONS + turns, np.intp)


def _planes(scatters: np.ndarray, counts: np.ndarray, rank: int) -> Manifold:
    """Probabilistic PCA of each plane's patches."""
    values, vectors = np.linalg.eigh(scatters / np.maximum(counts, 1)[:, None, None])
    values = np.maximum(values, 0) + MIN_VARIANCE
    parts = (
        (counts + 1) / (counts + 1).sum(),
        vectors[..., : -rank - 1 : -1].swapaxes(1, 2),
        values[:, : -rank - 1 : -1],
        values[:, 1:-rank].mean(1),  # The least is along the mean, which was taken out.
    )
    shares, axes, variances, residues = (np.ascontiguousarray(part, np.float32) for part in parts)
    return Manifold(shares, axes, variances, residues, LIGHTEST_TAIL)


def _tail(manifold: Manifold, patches: Floats, choices: Indices) -> float:
    """The shape under which the residues are likeliest (3.16)."""
    from scipy.optimize import minimize_scalar
    from scipy.special import gammaln

    _, rank, size = manifold.axes.shape
    squares = np.empty_like(patches)
    for choice, places in members(choices):
        axes, variance = manifold.turned[choice], manifold.residues[choice // ORIENTATIONS]
        residues = patches[places] - patches[places] @ axes.T @ axes
        squares[places] = np.square(residues) / (variance * (size - 1 - rank) / size)

    def cost(shape: float) -> float:
        spread = np.log1p(squares[:5000] / (2 * (shape - 1))).mean()
        return float(gammaln(shape) - gammaln(shape + 0.5) + np.log(shape - 1) / 2 + (shape + 0.5) * spread)

    return float(minimize_scalar(cost, bounds=(1.5, LIGHTEST_TAIL)).x)
