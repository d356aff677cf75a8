"""What a route matcher and a route learner exchange. The `flow` and `phases` stages give these as values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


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
    """(k,): whether it is closed. Tracks are still scored against it, but none is said to follow it."""
    trusted: bool = True
    """False while it is not known whether the camera still shows the view that they were learned in."""


NO_ROUTES = Routes(
    epoch=0,
    size=(1.0, 1.0),
    ids=np.zeros(0, np.int64),
    names=(),
    forbidden=np.zeros(0, bool),
    one_way=np.zeros(0, bool),
    paths=np.zeros(0),
    cover=np.zeros((0, 2, 2), np.float32),
    field=np.zeros((0, 2, 2, 3), np.float32),
    closed=np.zeros(0, bool),
)
