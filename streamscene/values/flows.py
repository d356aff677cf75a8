"""The messages of `flow` and `phases`. `Routes` and `Passages` are in `geometry.routes`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from streamscene.values.messages import Published


@dataclass(slots=True)
class Flows(Published):
    """One row for each of this frame's tracks."""

    kind: ClassVar[str] = "flow.tracks"

    track_ids: NDArray[np.int64]
    """(n,), rising."""
    track_velocity: NDArray[np.float64]
    """(n, 2) in px/s: how each track's flow moves where the track is, or NaN for a track on no flow."""
    flow_ids: NDArray[np.int64]
    """(n,): the flow that each follows, or 0 for none."""
    surprise: NDArray[np.float64]
    """(n,): 0 for ordinary movement, and 1 where an alert is raised."""
    forecast: NDArray[np.float64]
    """(n, 2): where each will be in `flow.horizon_s` seconds."""

    def data(self) -> dict[str, Any]:
        return {
            "id": self.track_ids.tolist(),
            "flow": [flow or None for flow in self.flow_ids.tolist()],
            "surprise": self.surprise.tolist(),
            "forecast": self.forecast.tolist(),
        }


@dataclass(slots=True)
class FlowField(Published):
    """The living flows in pixels, ready to draw."""

    kind: ClassVar[str] = "flow.field"

    content: dict[str, Any]

    def data(self) -> dict[str, Any]:
        return self.content
