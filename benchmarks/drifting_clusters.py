"""Gaussian clusters that drift, appear and vanish: the dynamic mixture against finite ones (thesis 5.5.1).

Usage: python -m benchmarks.drifting_clusters [--runs N] [--samples N]
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy
from scipy.stats.contingency import crosstab

from streamscene.models.ddp.gaussian import Gaussians
from streamscene.models.ddp.mixture import DynamicMixture
from streamscene.models.ddp.moves import consolidate, split_or_merge

PHASES, BIRTHS_PER_PHASE, MEAN_LIFE = 80, 1 / 20, 40
SPREAD, DRIFT = 10.0, 0.3
SIZES = (2, 3, 4, 5)


def simulate(rng, samples):
    """Each phase's points and their clusters. The last cluster never dies."""
    means = rng.normal(0, SPREAD, (2, 2))
    for _ in range(PHASES):
        labels = rng.permutation(np.arange(len(means)).repeat(samples))
        yield rng.normal(means[labels]), labels
        lives = rng.random(len(means)) > 1 / MEAN_LIFE
        means = rng.normal(means[lives] if lives.any() else means[:1], DRIFT)
        means = np.concatenate((means, rng.normal(0, SPREAD, (rng.poisson(BIRTHS_PER_PHASE), 2))))


def dynamic(phases, rng):
    family = Gaussians(2, spread=SPREAD, drift=DRIFT)
    mixture = DynamicMixture(family, 0.2, rng)
    for points, _ in phases:
        members = [mixture.observe(family.datum(point)) for point in points]
        for _ in range(10):
            split_or_merge(mixture, rng)
        mixture.sweep()
        consolidate(mixture)
        yield [(mixture.ranking(member.datum) or [member.atom])[0].row for member in members]
        mixture.advance(survival=0.9)


def finite(phases, rng, size):
    """EM in each phase, with the last phase's means as a prior and equal weights."""
    means, variances = rng.choice(phases[0][0], size, replace=False), np.full((size, 1), SPREAD**2)
    for points, _ in phases:
        prior, variances = means, variances + DRIFT**2
        for _ in range(30):
            beliefs = softmax(-np.square(points[:, None] - means).sum(axis=2) / 2, axis=1)
            precision = 1 / variances + beliefs.sum(axis=0)[:, None]
            means = (prior / variances + beliefs.T @ points) / precision
        variances = 1 / precision
        yield beliefs.argmax(axis=1)


def variation_of_information(one, other):
    table = crosstab(one, other).count
    return 2 * entropy(table.ravel()) - entropy(table.sum(axis=0)) - entropy(table.sum(axis=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--samples", type=int, default=100, help="per cluster and phase")
    options = parser.parse_args()
    scores = defaultdict(lambda: defaultdict(list))
    for run in range(options.runs):
        rng = np.random.default_rng(run)
        phases = list(simulate(rng, options.samples))
        models = {"dynamic": dynamic(phases, rng)} | {f"K={k}": finite(phases, rng, k) for k in SIZES}
        for name, labellings in models.items():
            for (_, truth), labels in zip(phases, labellings, strict=True):
                for clusters in (str(min(truth.max() + 1, 5)), "any"):
                    scores[clusters][name].append(variation_of_information(truth, labels))
    print("Mean variation of information in nats, by the true number of clusters (5 is 5 or more)")
    for clusters, row in sorted(scores.items()):
        figures = (f"{name} {np.mean(values):.3f}" for name, values in row.items())
        print(f"{clusters:>3} ({len(row['dynamic']):3} phases)", *figures, sep="   ")


if __name__ == "__main__":
    main()
