"""Label encoding: a detector's boxes as the tracker takes them, with a number for each label."""

from collections.abc import Sequence

import numpy as np

from streamscene.models.tracking.association import Boxes
from streamscene.models.tracking.classes import KINDS, Kind
from streamscene.values.detections import Detections
from streamscene.values.errors import StreamsceneError

MAX_DETECTIONS = 5_000
MAX_LABELS = 10_000


class Labels:
    def __init__(self, only: Sequence[str]) -> None:
        """With any labels in `only`, tracks that have another or none are not wanted."""
        self.names: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: 0}
        self._own = self._only = frozenset(map(str.lower, only))
        self._index()

    def encode(self, detections: Detections, scale: tuple[float, float], time: float) -> Boxes:
        """`scale` is the source's pixels to one of the tracker's, and `time` that of the present frame."""
        count, known = len(detections), len(self.names)
        if count > MAX_DETECTIONS:
            raise StreamsceneError(f"{count} detections in one frame; the limit is {MAX_DETECTIONS}")
        codes = np.zeros(count, np.int64)
        only = self._own or frozenset(map(str.lower, detections.only_labels))
        try:
            if detections.labels is not None:
                codes[:] = [self._code(label) for label in detections.labels]
        finally:
            if len(self.names) > known or only != self._only:
                self._only = only
                self._index()
        # Plugins bring all sorts of arrays, and the kernels check no bounds.
        corners = np.divide(np.reshape(detections.boxes, (count, 4)), scale * 2, order="C")
        scores = np.array(detections.scores, np.float64).reshape(count)
        when = min(float(detections.moment.time), time) if detections.moment else time
        return Boxes(corners, scores, codes, self._kinds, when)

    def _code(self, label: str | None) -> int:
        if label not in self._codes:
            if len(self.names) > MAX_LABELS:
                raise StreamsceneError(f"the detector has given more than {MAX_LABELS} different labels")
            self._codes[label] = len(self.names)
            self.names.append(str(label))
        return self._codes[label]

    def _index(self) -> None:
        lower = [name and name.lower() for name in self.names]
        self._kinds = np.array([KINDS.get(name or "", Kind.OTHER) for name in lower], np.int64)
        self.wanted = np.array([not self._only or name in self._only for name in lower])
        """By code."""
