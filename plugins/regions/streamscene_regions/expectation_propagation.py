"""The probability of one layer's shape, by expectation propagation.

The layer's surface is u = A v + ε, with v ~ N(0, I) and ε such that each uᵢ has variance 1. Superpixel i is
in the layer if uᵢ < δ, which has probability Φ(xᵢ·w) for w = (v, δ). So a shape's probability is the evidence
of a probit regression, whose sites are the superpixels that no nearer layer has taken.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import log_ndtr

from streamscene_regions.arrays import Floats, Ints
from streamscene_regions.stick_breaking import StickBreaking

THRESHOLD_MEAN, THRESHOLD_SPREAD = -0.7, 1.0
"""A stand-in for the threshold's prior. The true one is put in afterwards, so one fit serves at any depth."""
DAMPING = 0.7
TOLERANCE = 0.05
MAX_SWEEPS = 40
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
LOG_ROOT_2PI = np.log(2 * np.pi) / 2


@dataclass(slots=True)
class LayerFit:
    signs: Ints
    """(n,): 1 in the layer, -1 behind it and 0 in front."""
    sites: Floats
    """(2, n): the precision and the precision times mean of each site, on xᵢ·w."""
    cavities: Floats
    """(n,): given all the others, superpixel i falls under the threshold with probability Φ of this."""
    log_evidence: float
    """Under the stand-in."""
    threshold: tuple[float, float]
    """Its posterior mean and standard deviation under the stand-in."""
    _by_depth: dict[int, float] = field(default_factory=dict)

    def log_probability(self, sticks: StickBreaking, depth: int) -> float:
        if depth not in self._by_depth:
            at = self.threshold[0] + self.threshold[1] * NODES
            stand_in = -(((at - THRESHOLD_MEAN) / THRESHOLD_SPREAD) ** 2) / 2 - np.log(THRESHOLD_SPREAD)
            ratio = WEIGHTS @ np.exp(sticks.log_density(depth, at) - stand_in)
            self._by_depth[depth] = self.log_evidence + float(np.log(ratio))
        return self._by_depth[depth]


class GaussianProcess:
    """The Gaussian process that all layers share."""

    def __init__(self, factors: Floats) -> None:
        noise = np.sqrt(1 - (factors**2).sum(axis=1))
        # With δ = mean + spread · w[-1], all of w has a standard normal prior.
        self._inputs = np.column_stack([-factors, np.full(len(factors), THRESHOLD_SPREAD)]) / noise[:, None]
        self._offsets = THRESHOLD_MEAN / noise
        self.work = 0
        """How many sites have been updated, which stands for time but is the same in every run."""

    def fit(self, signs: Ints, like: LayerFit | None = None) -> LayerFit:
        """Update all sites at once until they settle, starting from those of a similar layer."""
        active = np.flatnonzero(signs)
        inputs, offsets, y = self._inputs[active], self._offsets[active], signs[active]
        fresh = np.stack([np.full(len(y), 0.02), 0.02 * (3 * y - offsets)])
        sites = fresh if like is None else np.where(like.signs[active] == y, like.sites[:, active], fresh)
        identity, last = np.eye(inputs.shape[1]), -np.inf
        for _ in range(MAX_SWEEPS):
            self.work += len(y) + 300
            precision, shift = sites
            scaled = inputs * np.sqrt(precision)[:, None]
            root = dtrtri(dpotrf(identity + scaled.T @ scaled, lower=1)[0], lower=1)[0]
            whitened = inputs @ root.T
            centre = shift @ whitened
            variance, mean = np.einsum("ij,ij->i", whitened, whitened), whitened @ centre
            kept = 1 - precision * variance
            cavity_variance, cavity_mean = variance / kept, (mean - variance * shift) / kept
            scale = np.sqrt(1 + cavity_variance)
            z = y * (cavity_mean + offsets) / scale
            log_tilted = log_ndtr(z)
            # Each site is scaled so that with its cavity it integrates to what the true factor does.
            log_scales = log_tilted - (np.log(kept) + (mean**2 - kept * cavity_mean**2) / variance) / 2
            log_evidence = log_scales.sum() + np.log(root.diagonal()).sum() + centre @ centre / 2
            if abs(log_evidence - last) < TOLERANCE:
                break
            last = log_evidence
            pull = np.exp(-(z**2) / 2 - LOG_ROOT_2PI - log_tilted) / scale
            curvature = pull * (pull + z / scale)
            shrinkage = 1 - curvature * cavity_variance
            wanted = np.stack([curvature, curvature * cavity_mean + y * pull]) / shrinkage
            sites = sites + DAMPING * (wanted - sites)
        hidden = np.flatnonzero(signs == 0)
        whitened = self._inputs[hidden] @ root.T
        all_sites, cavities = np.zeros((2, len(signs)), np.float32), np.empty(len(signs), np.float32)
        all_sites[:, active], cavities[active] = sites, y * z
        hidden_scale = np.sqrt(1 + (whitened**2).sum(axis=1))
        cavities[hidden] = (whitened @ centre + self._offsets[hidden]) / hidden_scale
        spread = THRESHOLD_SPREAD * root[-1, -1]
        threshold = THRESHOLD_MEAN + spread * centre[-1], spread
        return LayerFit(signs, all_sites, cavities, float(log_evidence), threshold)
