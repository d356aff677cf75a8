"""Objects with identities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from streamscene.values.messages import Published


@dataclass(slots=True)
class Tracks(Published):
    """The objects in one frame, hidden ones too, as parallel arrays in rising order of id.

    A track may be missing from some frames and come back. It is over only when its id is in `ended`.
    """

    kind: ClassVar[str] = "tracks"

    ids: NDArray[np.int64]
    """(n,)"""
    boxes: NDArray[np.float64]
    """(n, 4): x1, y1, x2, y2 around the whole object, in pixels of the source."""
    velocity: NDArray[np.float64]
    """(n, 2) in px/s."""
    labels: Sequence[str | None]
    measured: NDArray[np.bool_]
    """(n,): whether this frame showed where the object is. Otherwise it coasts."""
    ended: NDArray[np.int64]
    """The ids that ended just before this frame."""
    doubt: tuple[str, ...] = ()
    """Why they may be wrong: `background`, `crowd`, `frame_rate`, or `moved` while the camera looks away."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def positions(self) -> NDArray[np.float64]:
        """(n, 2): the middle of each box's lower edge."""
        return np.column_stack(((self.boxes[:, 0] + self.boxes[:, 2]) / 2, self.boxes[:, 3]))

    def data(self) -> dict[str, Any]:
        return {
            "id": self.ids.tolist(),
            "box": self.boxes.tolist(),
            "velocity": self.velocity.tolist(),
            "label": list(self.labels),
        }
