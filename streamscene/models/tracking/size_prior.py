"""A kernel density of the sizes of the scene's objects, by where they stand. Any mix of kinds will do."""

import numpy as np

from streamscene.models.boxes import Box
from streamscene.models.jit import inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.perspective import growth_per_row
from streamscene.models.tracking.state import SIZE_SAMPLES, Scene


@inlined
def learn_size(scene: Scene, box: Box) -> None:
    sample = scene.size_samples[scene.size_count % SIZE_SAMPLES]
    sample[0], sample[1], sample[2] = box[3] / scene.height, np.log(box[2] - box[0]), np.log(box[3] - box[1])
    scene.size_count += 1


@subkernel
def usual_size(scene: Scene, box: Box, bandwidth: float, p: Params) -> tuple[float, float, float]:
    """How common a box's size is where it stands, from 0 to 1, and one mean-shift step from that size."""
    width, height = max(box[2] - box[0], 1.0), max(box[3] - box[1], 1.0)
    foot, log_w, log_h = box[3] / scene.height, np.log(width), np.log(height)
    slope, samples = growth_per_row(scene, box[3], p) * scene.height, scene.size_samples
    per_w, per_h = 1 / (4 * bandwidth * p.width_spread) ** 2, 1 / (4 * bandwidth * p.height_spread) ** 2
    near, alike, to_w, to_h = p.size_prior_samples, 0.0, 0.0, 0.0
    for row in range(min(scene.size_count, SIZE_SAMPLES)):
        rise = foot - samples[row, 0]
        dw, dh = samples[row, 1] + slope * rise - log_w, samples[row, 2] + slope * rise - log_h
        weight = 1 / (1 + (rise / p.row_spread) ** 2)
        # A bell of the Gaussian's width, without the cost of exp.
        bell = max(0.0, 1 - dw * dw * per_w - dh * dh * per_h)
        bell *= bell
        bell *= bell
        bell *= bell * weight
        near, alike, to_w, to_h = near + weight, alike + bell, to_w + bell * dw, to_h + bell * dh
    return alike / near, width * np.exp(to_w / (alike + 1e-6)), height * np.exp(to_h / (alike + 1e-6))


@inlined
def size_log_density(scene: Scene, box: Box, p: Params) -> float:
    """Against a size that has never been seen, so it is 0 in a new scene."""
    return float(np.log1p(usual_size(scene, box, p.size_bandwidth, p)[0] / p.rare_size))
