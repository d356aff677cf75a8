"""Weak perspective on a ground plane: an object's size is linear in the row of its foot.

The slope is regressed from each object's own change of size, so a mix of large and small ones cannot bend it.
"""

from streamscene.models.jit import inlined
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import Scene


@inlined
def relative_size(scene: Scene, foot: float, p: Params) -> float:
    """Of an object whose foot is in this row, against the same one in the picture's middle."""
    return max(1 + _slope(scene, p) * (foot / scene.height - 0.5), p.min_relative_size)


@inlined
def growth_per_row(scene: Scene, foot: float, p: Params) -> float:
    """The derivative of log size."""
    return _slope(scene, p) / (scene.height * relative_size(scene, foot, p))


@inlined
def learn_perspective(
    scene: Scene, foot: float, rows: float, growth: float, weight: float, p: Params
) -> None:
    """From an object whose log size changed by `growth` while it came down so many rows."""
    regressor, sums = rows / (scene.height * relative_size(scene, foot, p)), scene.perspective
    sums[0] += weight * regressor * growth
    sums[1] += weight * regressor**2
    if sums[1] > p.perspective_memory:
        sums[0], sums[1] = sums[0] * p.perspective_memory / sums[1], p.perspective_memory


@inlined
def _slope(scene: Scene, p: Params) -> float:
    return float(scene.perspective[0] / (scene.perspective[1] + p.perspective_prior))
