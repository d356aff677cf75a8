"""The order of synthetic layers under noise and template bias (thesis 6.4.2), and the time to 0.02 of exact.

Usage: python -m benchmarks.layer_order [--scenes N]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import process_time

import cv2
import numpy as np

from streamscene.models import bridging
from streamscene.models.bridging import Chain, Distribution, Problem
from streamscene.models.jit import compile_kernels

SIDE = 96
TOLERANCE = 0.02
SMOOTHING = 2.0
MOVES = [500 << power for power in range(9)]
CLIMBS = {"HBMC": 0.02, "bridges alone": 1.0, "swaps alone": 1e-9}


@dataclass
class LayerScene:
    masks: np.ndarray
    """(layers, SIDE, SIDE)"""
    colours: np.ndarray
    """The same shape: the true templates."""
    fit: np.ndarray
    """The same shape: each pixel's log likelihood under each of the templates that the methods are given."""
    truth: np.ndarray
    """(SIDE, SIDE): the top layer."""
    regions: list[tuple[np.ndarray, np.ndarray]]
    """Each overlap region's layers, and its pixels as a mask."""
    evidence: list[np.ndarray]
    """Each region's log likelihood for each of its layers on top."""


def make_scene(rng: np.random.Generator, layers: int, noise: float, bias: float) -> LayerScene:
    """Textured ellipses and rectangles, heaped in a random order. Pixel values run from 0 to 1."""
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    masks, colours = [], []
    for _ in range(layers):
        (cx, cy), (rx, ry), power = rng.uniform(0.25, 0.75, 2), rng.uniform(0.1, 0.25, 2), rng.choice([2, 8])
        masks.append(abs((x - cx) / rx) ** power + abs((y - cy) / ry) ** power < 1)
        colours.append(rng.uniform(0.2, 0.8) + cv2.resize(rng.normal(0, 0.1, (12, 12)), (SIDE, SIDE)))
    masks, colours = np.array(masks), np.array(colours)
    truth = (masks * (1 + rng.permutation(layers))[:, None, None]).argmax(axis=0)
    image = np.take_along_axis(colours, truth[None], 0)[0] + rng.normal(0, noise, truth.shape)
    error = image - (colours + rng.normal(0, bias, (layers, 1, 1)))
    cover = np.tensordot(1 << np.arange(layers), masks, 1)
    regions = [
        (np.flatnonzero(code >> np.arange(layers) & 1), cover == code)
        for code in np.unique(cover)
        if code & (code - 1)
    ]
    # A template's bias is shared by a region's pixels, so it is integrated out per region, not per pixel.
    evidence = []
    for members, pixels in regions:
        residual, count = error[members][:, pixels], pixels.sum()
        shared = bias**2 / (noise**2 + count * bias**2) * residual.sum(axis=1) ** 2
        evidence.append((shared - (residual**2).sum(axis=1)) / (2 * noise**2))
    return LayerScene(masks, colours, -(error**2) / (2 * (noise**2 + bias**2)), truth, regions, evidence)


def as_problem(scene: LayerScene) -> Problem:
    problem = Problem()
    for (members, _), logs in zip(scene.regions, scene.evidence, strict=True):
        problem.maximum(members, logs)
    return problem


def per_pixel(scene: LayerScene) -> np.ndarray:
    """MRF: mean field under a Potts prior over each pixel's 5 x 5 neighbourhood."""
    fit = np.where(scene.masks, scene.fit, -1e9)
    belief = np.zeros_like(fit)
    for _ in range(15):
        logs = fit + SMOOTHING * np.array([4 * cv2.blur(each, (5, 5)) for each in belief])
        belief = np.exp(logs - logs.max(axis=0))
        belief /= belief.sum(axis=0)
    return belief.argmax(axis=0)


def per_block(scene: LayerScene) -> np.ndarray:
    """BLK: each region's best layer, whatever the others chose."""
    return np.array([logs.argmax() for logs in scene.evidence])


def greedy(scene: LayerScene) -> np.ndarray:
    """D-PORD: the surest region first, each taking its best layer that keeps the order consistent."""
    return Chain(as_problem(scene)).state


def bridged(scene: LayerScene) -> np.ndarray:
    return Chain(as_problem(scene)).estimate(4000).marginals.argmax(axis=1)


def painted(choose: Callable[[LayerScene], np.ndarray], scene: LayerScene) -> np.ndarray:
    labels = np.zeros_like(scene.truth)
    for (members, pixels), value in zip(scene.regions, choose(scene), strict=True):
        labels[pixels] = members[value]
    return labels


METHODS = {
    "MRF": per_pixel,
    "BLK": partial(painted, per_block),
    "D-PORD": partial(painted, greedy),
    "HBMC": partial(painted, bridged),
}


def label_errors(scenes: list[LayerScene]) -> str:
    """Wrong pixels over all overlap regions, and over those where two templates are within 0.1."""
    wrong, total = np.zeros((len(METHODS), 2)), np.zeros(2)
    for scene in scenes:
        tested = np.zeros((2, SIDE, SIDE), bool)
        for members, pixels in scene.regions:
            colours = scene.colours[members][:, pixels]
            gaps = abs(colours[:, None] - colours).mean(axis=2)[np.triu_indices(len(members), 1)]
            tested[:, pixels] = [[True], [gaps.min() < 0.1]]
        total += tested.sum(axis=(1, 2))
        wrong += [(tested & (method(scene) != scene.truth)).sum(axis=(1, 2)) for method in METHODS.values()]
    return "".join(f"{every:8.1f} /{hard:5.1f}" for every, hard in 100 * wrong / total.clip(1))


def above(scene: LayerScene, distribution: Distribution) -> np.ndarray:
    """(layers, layers): the probability that one is above another, directly or through others."""
    likely = distribution.probability > 1e-9
    states, layers = distribution.states[likely], len(scene.masks)
    beneath = np.zeros((len(states), layers), np.int64)
    for (members, _), values in zip(scene.regions, states.T, strict=True):
        beneath[np.arange(len(states)), members[values]] |= (1 << members).sum()
    for via in range(layers):
        beneath |= (beneath >> via & 1) * beneath[:, via, None]
    reach = np.tensordot(distribution.probability[likely], beneath[:, :, None] >> np.arange(layers) & 1, 1)
    return reach * (1 - np.eye(layers))


def timed(job: Callable[[], object]) -> tuple[object, float]:
    started = process_time()
    return job(), 1e3 * (process_time() - started)


def moves_needed(scene: LayerScene, problem: Problem, truth: np.ndarray, climb: float) -> tuple[float, float]:
    """The fewest moves that are within the tolerance, as are twice as many, and their milliseconds."""
    passed = None
    for moves in MOVES:
        estimate, ms = timed(lambda: Chain(problem, climb=climb, bridges=4096).estimate(moves))  # noqa: B023
        if abs(above(scene, estimate) - truth).max() > TOLERANCE:
            passed = None
        elif passed:
            return passed
        else:
            passed = moves, ms
    return np.inf, np.inf


def time_to_accuracy(scenes: list[LayerScene]) -> None:
    rows, needed = [], {name: [] for name in CLIMBS}
    for scene in scenes:
        problem = as_problem(scene)
        guess = Chain(problem).state
        exact, exact_ms = timed(partial(problem.exact, 1_000_000))
        truth = above(scene, exact)
        error = abs(above(scene, Distribution(guess[None], np.ones(1), exact.width)) - truth).max()
        rows.append((len(problem), len(exact.states), exact_ms, error <= TOLERANCE))
        for name, climb in CLIMBS.items():
            needed[name].append(moves_needed(scene, problem, truth, climb))
    regions, states, exact_ms, _ = np.median(rows, axis=0)
    print(f"  enumeration: median {regions:.0f} regions, {states:.0f} states, {exact_ms:.2f} ms")
    print(f"  D-PORD: within it in {np.mean(rows, axis=0)[3]:.0%} of scenes")
    for name, each in needed.items():
        typical, slow = np.percentile(each, (50, 90), axis=0, method="higher")
        print(f"  {name}: median {typical[0]:.0f} moves, {typical[1]:.2f} ms;", end=" ")
        print(f"9 scenes in 10, {slow[0]:.0f} moves, {slow[1]:.2f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--only", choices=["labels", "time"])
    options = parser.parse_args()

    compile_kernels(bridging)

    def scenes(count: int, noise: float, bias: float) -> list[LayerScene]:
        rng = np.random.default_rng(0)
        return [make_scene(rng, rng.integers(8, 11), noise, bias) for _ in range(count)]

    if options.only != "time":
        print("% of pixels with the wrong top layer: all overlap regions / hard ones")
        print("noise  bias" + "".join(f"{name:>15}" for name in METHODS))
        for noise, bias in [(0.05, 0), (0.2, 0), (0.5, 0), (1, 0), (0.2, 0.1), (0.2, 0.3), (0.5, 0.1)]:
            print(f"{noise:5} {bias:5}{label_errors(scenes(options.scenes, noise, bias))}", flush=True)
    if options.only != "labels":
        for noise in (0.2, 0.5, 1.0):
            print(f"Every pair of 8 to 10 layers within {TOLERANCE} of exact, at noise {noise}")
            time_to_accuracy(scenes(options.scenes // 5, noise, 0))


if __name__ == "__main__":
    main()
