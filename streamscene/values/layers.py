"""Each object's mask and appearance template."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_UPDATE_INTERVAL_S = 0.07
"""Pictures closer together than this differ too little to be worth an update of the layers or the order."""


@dataclass(slots=True)
class Layers:
    """Per track a domain and a template, on a grid of rows x columns cells stretched over its box.

    The rows are those of the same frame's `Tracks`. A cell stands for the picture at its centre.
    """

    ids: NDArray[np.int64]
    """(n,), rising."""
    mask: NDArray[np.float32]
    """(n, rows, columns): the probability that the object covers the cell."""
    template: NDArray[np.float32]
    """(n, 3, rows, columns): its YUV colour there."""
    variance: NDArray[np.float32]
    """(n, rows, columns): the expected squared error of the template's luma in the next frame."""
    update: "LayerUpdate | None" = None
    """What went into this frame's update."""

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(slots=True)
class LayerUpdate:
    """A picture, and the layers before their update with it: only those can be tested against it."""

    before: Layers
    picture: NDArray[np.uint8]
    """(3, h, w) YUV."""
    boxes: NDArray[np.float64]
    """(n, 4): the tracks', in its pixels."""
    foreground: NDArray[np.uint8]
    """(h, w), valid inside the boxes: 0 on background, 1 on foreground, more where that is not known."""
    others: NDArray[np.float32]
    """(n, rows, columns): the sum of the other layers' masks at each cell, before the update."""
