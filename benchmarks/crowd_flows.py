"""Pairs of place and velocity in a crowd, explained by affine flows (thesis 4.5.1 and 5.5.2).

Usage: python -m benchmarks.crowd_flows [FOLDER] [--phases 60] [--pairs 3000]     (see track_sets.py)

Every other track is held out. Places are in units of their standard deviation, and velocities in theirs.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from scipy.special import gammaln, logsumexp, multigammaln, softmax

from benchmarks.track_sets import load
from streamscene.models.ddp.family import Datum
from streamscene.models.ddp.mixture import DynamicMixture
from streamscene.models.ddp.moves import consolidate, split_or_merge
from streamscene.models.flows.concurrent import ConcurrentFlows
from streamscene.models.flows.entries import Entries
from streamscene.models.flows.spaces import affine_space

PHASE_S = 60
SIZES = (10, 20, 30, 40, 50)
KEPT = 0.7
"""The share of a component's statistics that outlasts a phase."""
NOISE = 0.25
WITHIN = (0.2, 0.4)


class AffineFlows:
    """An affine flow over a Gaussian domain, which is a Gaussian over place and velocity, with its conjugate
    prior. The statistics are the 5 x 5 sums of products of (1, x, y, vx, vy).
    """

    size = 25
    PRIOR, FREEDOM = np.diag([0.1, 0.5, 0.5, 0.25, 0.25]), 6

    def datum(self, pair):
        row = np.r_[1, pair]
        return Datum(np.arange(25), np.outer(row, row).ravel(), pair)

    def log_marginal(self, statistics):
        def normaliser(sums):
            count, freedom = sums[0, 0], self.FREEDOM + sums[0, 0] - self.PRIOR[0, 0]
            scatter = np.linalg.slogdet(sums)[1] - math.log(count)
            return multigammaln(freedom / 2, 4) - freedom / 2 * scatter - 2 * math.log(count)

        whole = normaliser(self.PRIOR + statistics.reshape(5, 5)) - normaliser(self.PRIOR)
        return whole - 2 * statistics[0] * math.log(math.pi)

    def log_predictive(self, statistics, rows, datum):
        return self.densities(statistics[rows], datum.sketch[None])[0]

    def densities(self, statistics, pairs):
        """(pairs, components): the logs of Student's t."""
        sums, rows = self.PRIOR + statistics.reshape(-1, 5, 5), np.c_[np.ones(len(pairs)), pairs]
        count, freedom = sums[:, 0, 0], self.FREEDOM + statistics[:, 0]
        rise = np.log1p(((rows @ np.linalg.inv(sums)) * rows).sum(axis=2).T) - np.log1p(1 / count)
        scale = 2 * np.log(np.pi * (count + 1) / count) + (np.linalg.slogdet(sums)[1] - np.log(count)) / 2
        return gammaln((freedom + 1) / 2) - gammaln((freedom - 3) / 2) - scale - (freedom + 1) / 2 * rise

    def transition(self, statistics, mass):
        return KEPT * statistics, KEPT * mass


FAMILY = AffineFlows()


def products(pairs):
    rows = np.c_[np.ones(len(pairs)), pairs]
    return (rows[:, :, None] * rows[:, None]).reshape(-1, 25)


def weighted_densities(statistics, pairs):
    return FAMILY.densities(statistics, pairs) + np.log(statistics[:, 0] / statistics[:, 0].sum() + 1e-300)


def nearest_seeds(points, size, rng):
    return np.square(points[:, None] - rng.choice(points, size, replace=False)).sum(axis=2).argmin(axis=1)


def dynamic(phases, rng):
    mixture = DynamicMixture(FAMILY, 1.0, rng)
    for pairs, held_out in phases:
        for pair in pairs:
            mixture.observe(FAMILY.datum(pair))
        for _ in range(30):
            split_or_merge(mixture, rng)
        mixture.sweep()
        consolidate(mixture)
        active = sum(len(atom.members) >= len(pairs) / 100 for atom in mixture.atoms.values())
        yield (
            logsumexp(weighted_densities(mixture.statistics[list(mixture.atoms)], held_out), 1).mean(),
            active,
        )
        mixture.advance(survival=0.9)


def finite(phases, rng, size):
    """EM in each phase, from what the last one left."""
    first = phases[0][0]
    statistics, inherited = np.eye(size)[nearest_seeds(first, size, rng)].T @ products(first), 0
    for pairs, held_out in phases:
        for _ in range(8):
            statistics = inherited + softmax(weighted_densities(statistics, pairs), axis=1).T @ products(
                pairs
            )
        yield logsumexp(weighted_densities(statistics, held_out), 1).mean(), size
        inherited = KEPT * statistics


def flow_errors(pairs, held_out, size, rng):
    """4.5.1: each held-out velocity's distance from the nearest of so many affine flows."""
    entries = Entries.of_pairs(pairs[:, :2] - pairs[:, 2:] / 2, pairs[:, :2] + pairs[:, 2:] / 2, 1.0, NOISE)
    flows = ConcurrentFlows(affine_space((0, 0), 1.0, 1.0), entries, nearest_seeds(pairs, size, rng))
    for _ in range(30):
        flows.step()
    return np.min(
        [np.hypot(*(f.velocity(held_out[:, :2]) - held_out[:, 2:]).T) for f in flows.fields], axis=0
    )


def group_errors(pairs, held_out, size, rng, places=True):
    """Its baseline: groups that are near in place and velocity, each with one velocity."""
    scale = np.array([places, places, 1 / NOISE, 1 / NOISE])
    points, labels = pairs * scale, nearest_seeds(pairs * scale, size, rng)
    for _ in range(30):
        centres = np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])
        labels = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
    chosen = np.square(held_out[:, None] * scale - centres).sum(axis=2).argmin(axis=1)
    return np.hypot(*(centres[chosen, 2:] * NOISE - held_out[:, 2:]).T)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--phases", type=int, default=60)
    parser.add_argument("--pairs", type=int, default=3000, help="at most, per phase")
    options = parser.parse_args()
    scene, rng = load(options.folder), np.random.default_rng(0)
    rows, steps = scene.rows[1:], np.diff(scene.rows, axis=0)
    usable = (steps[:, 1] == 0) & (steps[:, 0] == np.median(steps[:, 0])) & steps[:, 2:].any(axis=1)
    rows, steps = rows[usable], steps[usable, 2:]
    pairs = np.c_[(rows[:, 2:] - rows[:, 2:].mean(axis=0)) / rows[:, 2:].std(axis=0), steps / steps.std()]
    phase, side = (rows[:, 0] - rows[:, 0].min()) // (PHASE_S * scene.fps), rows[:, 1] % 2
    phases = [
        [rng.permutation(pairs[(phase == each) & (side == half)])[: options.pairs] for half in (0, 1)]
        for each in np.unique(phase)[: options.phases]
    ]

    print(f"4.5.1: held-out steps within {WITHIN[0] * steps.std():.1f} and {WITHIN[1] * steps.std():.1f} px")
    taught, held_out = (rng.permutation(np.concatenate(half))[:10_000] for half in zip(*phases, strict=True))
    for size in (4, 8, 16):
        methods = {
            "affine flows": flow_errors(taught, held_out, size, rng),
            "groups": group_errors(taught, held_out, size, rng),
            "groups by velocity alone": group_errors(taught, held_out, size, rng, places=False),
        }
        shares = {
            name: [f"{np.mean(errors < most):.1%}" for most in WITHIN] for name, errors in methods.items()
        }
        print(f"  M={size}", *(f"{name} {' '.join(both)}" for name, both in shares.items()), sep="   ")

    print("5.5.2: held-out log likelihood per pair")
    for name, model in [
        ("dynamic", dynamic(phases, rng)),
        *(("finite", finite(phases, rng, k)) for k in SIZES),
    ]:
        likelihood, components = np.mean(list(model), axis=0)
        print(f"  {name} with {components:.1f} components: {likelihood:.3f}", flush=True)


if __name__ == "__main__":
    main()
