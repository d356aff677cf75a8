"""Split and merge moves. Relabelling one observation at a time seldom splits groups that share an atom."""

import math
from itertools import combinations

import numpy as np

from streamscene.models.ddp.mixture import Atom, DynamicMixture, Member
from streamscene.models.jit import Float1

LAUNCH_ROUNDS = 3
MAX_LOG_ODDS = 8.0


def split_or_merge(mixture: DynamicMixture, rng: np.random.Generator) -> bool:
    """One Metropolis-Hastings move that keeps the posterior (after Jain and Neal, 2004). True if it moved."""
    if len(mixture.members) < 2:
        return False
    first, second = (mixture.members[i] for i in rng.choice(len(mixture.members), 2, replace=False))
    atom, other = first.atom, second.atom
    if not (atom and other) or (other is not atom and other.mass):
        return False  # No split gives an atom with a past, so no merge may take one away.
    members = list(atom.members | other.members)
    log_odds = _allocation(members, first, second)
    if atom is other:
        moves = rng.logistic(size=len(members)) < log_odds
    else:
        moves = np.array([member.atom is other for member in members])
    log_proposal = -np.logaddexp(0, np.where(moves, -log_odds, log_odds)).sum()
    moved = [member for member, move in zip(members, moves, strict=True) if move]
    if atom is other:
        if accepted := _split_gain(mixture, atom, moved) - log_proposal > -rng.exponential():
            mixture.split(moved)
    elif accepted := merge_gain(mixture, atom, other) + log_proposal > -rng.exponential():
        mixture.merge(other, atom)
    return bool(accepted)


def consolidate(mixture: DynamicMixture) -> None:
    """Merge all atoms that are likelier as one. The sampler cannot, once both have a past."""
    atoms = sorted(mixture.atoms.values(), key=lambda atom: atom.size)
    for atom, larger in combinations(atoms, 2):
        if atom.members and larger.members and merge_gain(mixture, atom, larger) > 0:
            mixture.merge(atom, larger)


def propose_split(mixture: DynamicMixture, first: Member, second: Member) -> tuple[list[Member], float]:
    """The smaller side of a likely split between two members of an atom, and its gain in log posterior."""
    atom = first.atom
    assert atom and atom is second.atom
    members = list(atom.members)
    moves = _allocation(members, first, second) > 0
    if 2 * moves.sum() > len(members):
        moves = ~moves
    moved = [member for member, move in zip(members, moves.tolist(), strict=True) if move]
    return moved, _split_gain(mixture, atom, moved)


def merge_gain(mixture: DynamicMixture, one: Atom, other: Atom) -> float:
    """How much the log posterior rises if two atoms become one."""
    sums = mixture.statistics
    return -_gain_apart(mixture, sums[one.row], one.size, sums[other.row], other.size)


def statistics_of(mixture: DynamicMixture, members: list[Member]) -> Float1:
    where = np.concatenate([member.datum.where for member in members])
    amount = np.concatenate([member.datum.amount for member in members])
    return np.bincount(where, amount, mixture.family.size).astype(np.float64, copy=False)


def _split_gain(mixture: DynamicMixture, atom: Atom, moved: list[Member]) -> float:
    part, whole = statistics_of(mixture, moved), mixture.statistics[atom.row]
    return _gain_apart(mixture, whole - part, atom.size - len(moved), part, len(moved))


def _gain_apart(mixture: DynamicMixture, one: Float1, n: float, other: Float1, m: float) -> float:
    marginal = mixture.family.log_marginal
    prior = math.log(mixture.concentration) + math.lgamma(n) + math.lgamma(m) - math.lgamma(n + m)
    return prior + marginal(one) + marginal(other) - marginal(one + other)


def _allocation(members: list[Member], first: Member, second: Member) -> Float1:
    """Each member's log odds of going with the second anchor, from two means grown out of the anchors.

    It does not look at the labels, so a split and the merge that undoes it see the same odds.
    """
    sketches = np.array([member.datum.sketch for member in members])
    anchors = [members.index(first), members.index(second)]
    centres = sketches[anchors]
    for _ in range(LAUNCH_ROUNDS):
        lead = (sketches - (centres[0] + centres[1]) / 2) @ (centres[1] - centres[0])
        lead[anchors] = -np.inf, np.inf
        sides = np.array([lead <= 0, lead > 0], np.float64)
        centres = sides @ sketches / sides.sum(axis=1, keepdims=True)
    variance = np.square(sketches - sides.T @ centres).mean() + 1e-12
    log_odds: Float1 = (lead / variance).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
    log_odds[anchors] = -np.inf, np.inf
    return log_odds
