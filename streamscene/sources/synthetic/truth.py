"""The scene's ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamscene.sources.synthetic.depth import intersecting
from streamscene.sources.synthetic.painter import OPAQUE, painter
from streamscene.sources.synthetic.placed import Placed, ProjectedActor, painting_order
from streamscene.sources.synthetic.roads import WRONG_WAY
from streamscene.sources.synthetic.view import Floats
from streamscene.values.detections import Detections
from streamscene.values.frame import Pixels
from streamscene.values.order import Order
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks


class Passage(NamedTuple):
    """One road user's time in the picture."""

    id: int
    label: str
    route: str
    wrong_way: bool
    first_frame: int
    last_frame: int
    complete: bool
    """False where the scene ends with it still in the picture."""


@dataclass
class Truth:
    """One frame, as parallel arrays in rising order of id. The costly parts are worked out when asked for."""

    moment: Moment
    ids: NDArray[np.int64]
    boxes: Floats
    """(n, 4): around the whole object, hidden parts included, and cut to the picture."""
    velocity: Floats
    """(n, 2) in px/s, of the middle of the box's lower edge."""
    labels: list[str]
    routes: list[str]
    ended: NDArray[np.int64]
    """The ids that were in the last frame and have left."""
    _projected: Sequence[ProjectedActor] = field(repr=False)
    """Also those at the picture's edge that do not count yet, or any more."""
    _night: bool = field(default=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def wrong_way(self) -> NDArray[np.bool_]:
        return np.array([route == WRONG_WAY for route in self.routes], np.bool_)

    @cached_property
    def depth(self) -> NDArray[np.int64]:
        """(n,): the rank in depth. Where two objects overlap, the one of lower rank is in front."""
        ranks = {placed.id: rank for rank, placed in enumerate(reversed(self._painting_order))}
        return np.array([ranks[id] for id in self.ids.tolist()], np.int64).argsort().argsort()

    @property
    def owner(self) -> NDArray[np.int64]:
        """(height, width): the id of the object that each pixel shows, or 0."""
        return self._cover[0]

    @property
    def visible(self) -> Floats:
        """(n,): the share of each object that is in the picture and behind nothing."""
        owner, areas = self._cover
        return np.array([np.count_nonzero(owner == id) / areas[id] for id in self.ids.tolist()], np.float64)

    def picture(self) -> Pixels:
        """(height, width, 3) BGR, without sensor noise."""
        return painter(self.moment.width, self.moment.height, self._night).paint(self._painting_order)

    def tracks(self) -> Tracks:
        measured = np.ones(len(self), np.bool_)
        return Tracks(self.ids, self.boxes, self.velocity, self.labels, measured, self.ended)

    def detections(self) -> Detections:
        return Detections(self.boxes, np.ones(len(self)), self.labels)

    def order(self) -> Order:
        pairs = np.argwhere(intersecting(self.boxes, self.boxes) & (self.depth[:, None] < self.depth))
        return Order(self.ids[pairs], np.ones(len(pairs)))

    @cached_property
    def _painting_order(self) -> list[Placed]:
        return painting_order([each.placed(self.moment.frame) for each in self._projected])

    @cached_property
    def _cover(self) -> tuple[NDArray[np.int64], dict[int, float]]:
        _, _, width, height = self.moment
        artist, owner, areas = painter(width, height, self._night), np.zeros((height, width), np.int64), {}
        for placed in self._painting_order:
            sprite = artist.sprite(placed)
            areas[placed.id] = artist.area(placed, sprite)
            for prop in artist.props_before(placed):
                sprite.hide_behind(prop)
            if shared := sprite.within(0, 0, width, height):
                owner[shared[0]][sprite.alpha[shared[1]] >= OPAQUE] = placed.id
        return owner, areas
