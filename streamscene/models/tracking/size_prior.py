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
def size_log_density(scene: Scene, box: Box, p: Params) -> float:
    """Of a box's size where it stands, against a size that has never been seen. It is 0 in a new scene."""
    foot = box[3] / scene.height
    log_w, log_h = np.log(max(box[2] - box[0], 1.0)), np.log(max(box[3] - box[1], 1.0))
    slope, samples = growth_per_row(scene, box[3], p) * scene.height, scene.size_samples
    per_w, per_h = 1 / (4 * p.width_spread) ** 2, 1 / (4 * p.height_spread) ** 2
    near, alike = p.size_prior_samples, 0.0
    for row in range(min(scene.size_count, SIZE_SAMPLES)):
        rise = foot - samples[row, 0]
        dw, dh = samples[row, 1] + slope * rise - log_w, samples[row, 2] + slope * rise - log_h
        weight = 1 / (1 + (rise / p.row_spread) ** 2)
        # (1 - x / 8)^8 is near enough to exp(-x), and far cheaper.
        near, alike = near + weight, alike + weight * max(0.0, 1 - dw * dw * per_w - dh * dh * per_h) ** 8
    return float(np.log1p(alike / near / p.rare_size))
