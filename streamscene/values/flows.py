"""The scene's routes, and how this frame's tracks follow them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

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


class Passage(NamedTuple):
    """A finished track, or a streamline of motion that only the pixels show."""

    track: int | None
    path: NDArray[np.float64]
    """x, y, speed and (of a track) size, wherever it had moved on by a step, in units of the diagonal."""
    start: float | None = None
    end: float | None = None
    entry: list[float] | None = None
    """In pixels, like `exit`."""
    exit: list[float] | None = None
    anomaly: str | None = None
    against: int = 0
    """The flow that it was found to move against, or 0."""
    label: str | None = None
    away: bool = False
    """Whether the camera had turned away from its home view."""
    filtered: bool = False
    """Whether its label turned out not to be one of those that the user asked for."""


@dataclass(slots=True)
class Passages:
    """The queue from `flow` to `phases`. It is one object throughout, so it carries what ends at a break."""

    finished: list[Passage] = field(default_factory=list)
    open: Collection[int] = ()
    """The tracks that have yet to finish."""
    away: bool = False
    """Whether the camera is turned away now."""


@dataclass(slots=True)
class Routes:
    """The known flows, in units of the picture's diagonal. `phases` updates the arrays in place, and gives a
    new value whenever the list of flows or a name changes.
    """

    epoch: int
    """How often the camera has relearned."""
    size: tuple[float, float]
    ids: NDArray[np.int64]
    """(k,)"""
    names: Sequence[str | None]
    forbidden: NDArray[np.bool_]
    """(k,)"""
    one_way: NDArray[np.bool_]
    """(k,): whether to go against it is wrong."""
    paths: NDArray[np.float64]
    """(k,): how many paths each is learned from."""
    cover: NDArray[np.float32]
    """(k, rows, columns) over the picture: how many of them passed each place."""
    field: NDArray[np.float32]
    """(k, rows, columns, 3) at the vertices of a triangle mesh: the heading's x and y, and the log speed."""
    closed: NDArray[np.bool_]
    """(k,): whether it lies dormant. Tracks are still judged by it, but none is said to follow it."""
    trusted: bool = True
    """False while it is not known whether the camera still shows the view that they were learned in."""


@dataclass(slots=True)
class FlowField(Published):
    """The living flows in pixels, ready to draw."""

    kind: ClassVar[str] = "flow.field"

    content: dict[str, Any]

    def data(self) -> dict[str, Any]:
        return self.content
