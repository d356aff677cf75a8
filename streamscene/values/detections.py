"""What a detector finds in one frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import bgr_of_scaled
from streamscene.values.source import Moment

if TYPE_CHECKING:
    import supervision

CLASS_NAME = "class_name"


@dataclass(slots=True)
class Foreground:
    """Which pixels differ from the background, at the analysis size."""

    picture: NDArray[np.uint8]
    """(3, h, w) YUV."""
    background: NDArray[np.uint8]
    """(3, h, w) YUV: what the picture was compared with. It changes with the next frame."""
    mask: NDArray[np.uint8]
    """(h, w): 1 on foreground, 0 elsewhere."""
    runs: NDArray[np.int64]
    """(r, 4): row, first column, end column and blob of each stretch of foreground, in reading order."""
    blobs: NDArray[np.int64]
    """(n, 5): left, top, right, bottom and area of each connected piece."""
    min_area: int
    """Smaller pieces are noise, and are in neither table."""
    age_s: float
    """The time since the background was begun, or last failed to fit the picture."""
    night: bool
    """Whether the picture is dark, or infrared."""


@dataclass(slots=True)
class Detections:
    """Boxes without identities, as parallel arrays."""

    boxes: NDArray[np.float64]
    """(n, 4): x1, y1, x2, y2 in pixels of the source."""
    scores: NDArray[np.float64]
    """(n,), from 0 to 1."""
    labels: Sequence[str | None] | None = None
    moment: Moment | None = None
    """The frame that the boxes are of, if they come late. The tracker applies them at that frame."""
    only_labels: Sequence[str] = ()
    """The labels that the user asked this detector for. With any, no other track is published."""
    ignore: Sequence[Sequence[tuple[float, float]]] = ()
    """The areas that the user asked this detector to ignore, as in `detect.ignore`. Motion does so too."""
    blobs: bool = False
    """Whether the boxes are the blobs of `Foreground`: each may be several objects, or a part of one."""

    def __len__(self) -> int:
        return len(self.boxes)

    @classmethod
    def from_supervision(
        cls,
        found: "supervision.Detections",
        names: Sequence[str] | dict[int, str] | None = None,
        moment: Moment | None = None,
    ) -> "Detections":
        """A label is the class's entry in `names`, or else its `class_name`, or else its number."""
        boxes = np.array(found.xyxy, np.float64, order="C").reshape(-1, 4)
        scores = np.ones(len(boxes)) if found.confidence is None else np.array(found.confidence, np.float64)
        labels: list[str | None] | None = None
        if names is not None and found.class_id is not None:
            labels = [names[int(number)] for number in found.class_id]
        elif (given := found.data.get(CLASS_NAME, found.class_id)) is not None:
            labels = [str(label) or None for label in given]
        return cls(boxes, scores, labels, moment)

    def to_supervision(self, names: Sequence[str] | None = None) -> "supervision.Detections":
        """`class_id` is a label's place in `names` (-1 if none), or else among these labels, sorted."""
        try:
            import supervision
        except ImportError:
            raise StreamsceneError("this needs supervision: pip install 'streamscene[supervision]'") from None
        texts = [label or "" for label in ([None] * len(self) if self.labels is None else self.labels)]
        numbers = {name: number for number, name in enumerate(sorted(set(texts)) if names is None else names)}
        return supervision.Detections(
            xyxy=self.boxes.copy(),
            confidence=self.scores.copy(),
            class_id=np.array([numbers.get(text, -1) for text in texts], int),
            data={CLASS_NAME: np.array(texts, str)},
        )


class Background:
    """The scene as it looks with nothing in it."""

    def __init__(
        self, render: Callable[[], NDArray[np.uint8]], unseen: Callable[[], NDArray[np.bool_]] | None = None
    ) -> None:
        self._render, self._unseen = render, unseen

    @cached_property
    def unseen(self) -> NDArray[np.bool_]:
        """(h, w): where the scene has yet to be uncovered, so that the picture may be an object's."""
        return self._unseen() if self._unseen else np.zeros(self.picture.shape[1:], bool)

    @cached_property
    def picture(self) -> NDArray[np.uint8]:
        """(3, h, w) YUV at the analysis size, as learned when it is first asked for."""
        return self._render()

    @cached_property
    def bgr(self) -> NDArray[np.uint8]:
        """(h, w, 3): the same picture, converted."""
        return bgr_of_scaled(self.picture)
