"""A multi-object tracker that fuses optical flow, a detector's boxes and foreground."""

from typing import Any

import numpy as np

from streamscene.models.jit import Bool1, Byte3, Float2, Int1
from streamscene.models.records import Table, new_ref, new_table
from streamscene.models.tracking.association import Boxes, associate
from streamscene.models.tracking.doubt import REASONS
from streamscene.models.tracking.features import select_features
from streamscene.models.tracking.frame_history import NO_MASK, FrameHistory
from streamscene.models.tracking.grouping import Pictures
from streamscene.models.tracking.lifecycle import manage
from streamscene.models.tracking.occluders import known_occluders
from streamscene.models.tracking.occlusion import NO_LAYERS, LayerShapes, resolve_occlusion
from streamscene.models.tracking.output import Report, report
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.propagation import NO_ROUTES, propagate
from streamscene.models.tracking.segmentation import MAX_BIRTHS, Blobs, segment
from streamscene.models.tracking.split_merge import split_and_merge
from streamscene.models.tracking.state import SIZE, Scene, Status, Track
from streamscene.models.tracking.template_match import match_templates

NO_PICTURE, NO_IDS = np.zeros((3, 0, 0), np.uint8), np.empty(0, np.int64)
NO_REPORT = NO_IDS, np.empty((0, 4)), np.empty((0, 2)), NO_IDS, np.empty(0, np.bool_), NO_IDS, NO_IDS
DOUBTS = [
    tuple(reason for bit, reason in enumerate(REASONS) if bits >> bit & 1)
    for bits in range(2 ** len(REASONS))
]
ALL_LABELS = np.ones(1, np.bool_)


class Tracker:
    def __init__(
        self,
        shape: tuple[int, int],
        scale: tuple[float, float],
        params: Params,
        next_id: int = 1,
        late_boxes: bool = True,
    ) -> None:
        """`scale` is how many of the source's pixels go to one of the picture's, across and down.

        Without `late_boxes` no pictures are stored for them.
        """
        self.params, self.scale, self.next_id = params, scale, next_id
        self.doubt: tuple[str, ...] = ()
        """Why the last frame's tracks may be wrong."""
        scene = Scene()
        (scene.height, scene.width), (scene.across, scene.down), scene.next_id = shape, scale, next_id
        self._refs = new_ref(scene), new_ref(params)
        self._occluders = known_occluders(np.zeros(shape, np.uint8))
        self.shape, self._owners = shape, np.zeros(shape, np.int16)
        self._frames = FrameHistory() if late_boxes else None
        self._rows, self.count = new_table(Track, 1), 0
        self._matched_at = self._grouped_at = -np.inf

    @property
    def tracks(self) -> Table[Track]:
        return self._rows[: self.count]

    def update(
        self,
        time: float,
        picture: Byte3 = NO_PICTURE,
        blobs: Blobs | None = None,
        boxes: Boxes | None = None,
        layers: LayerShapes = NO_LAYERS,
        routes: tuple[Int1, Float2] = NO_ROUTES,
        wanted: Bool1 = ALL_LABELS,
    ) -> Report:
        refs, owners, occluders, p = self._refs, self._owners, self._occluders, self.params
        if picture.size and picture.shape[1:] != self.shape:  # The kernels check no bounds.
            raise ValueError(f"the picture is {picture.shape[1:]}, and the tracker's are {self.shape}")
        propagate(self.tracks, *refs, time, picture, blobs.background_age_s if blobs else -1.0, *routes)
        carried = boxes.corners if boxes else NO_REPORT[1]
        if self._frames and picture.size:
            if boxes and boxes.time < time and len(boxes.scores):
                carried = self._frames.carry(
                    boxes.corners, boxes.time, (time, picture), refs, occluders.mask, owners
                )
            self._frames.store(time, picture)
        calm = not blobs or not (blobs.number or blobs.background_age_s < p.doubt_restart_s)
        if calm and not (self.count or boxes or self.doubt):
            return NO_REPORT
        mask = blobs.mask if blobs else NO_MASK
        rows = self._reserve(2 * (self.count + (len(boxes.scores) if boxes else 0) + MAX_BIRTHS))
        resolve_occlusion(self.tracks, *refs, layers, occluders.mask, owners)
        if len(layers.ids) and time - self._matched_at >= p.template_period_s:
            self._matched_at = time
            match_templates(self.tracks, refs[1], layers, picture, mask, owners, occluders.mask)
        if boxes:
            count = self.count
            self.count = associate(rows, count, *refs, boxes, carried, picture, mask)
            if self.count > count:
                resolve_occlusion(self.tracks, *refs, layers, occluders.mask, owners)
        if blobs:
            self.count = segment(rows, self.count, *refs, picture, blobs, owners, occluders)
            if time - self._grouped_at >= p.grouping_period_s:
                self._grouped_at, pictures = time, Pictures(picture, blobs.background, mask, occluders.mask)
                self.count = split_and_merge(rows, self.count, *refs, pictures, owners)
        manage(self.tracks, *refs, picture, mask, occluders)
        if picture.size:
            select_features(self.tracks, *refs, picture, mask, owners)
        result, self.count, self.next_id, doubt = report(rows, self.count, *refs, wanted)
        self.doubt = DOUBTS[doubt]
        return result

    def labels(self) -> dict[int, int]:
        """By id."""
        return {int(track.id): int(track.label) for track in self.tracks if track.id}

    def covered(self) -> float:
        """The share of the picture that the largest published box covers."""
        rows = np.asarray(self.tracks)
        sizes = rows["state"][rows["status"] == Status.ACTIVE, :, SIZE]
        return float(sizes.prod(axis=1).max(initial=0)) / self._owners.size

    def state_dict(self) -> dict[str, Any]:
        """What has been learned of the scene and the detector. The keys are a stored format."""
        scene = self._refs[0][0]
        return {
            "sizes": scene.size_samples.copy(),
            "sizes_written": np.array([scene.size_count]),
            "perspective": scene.perspective.copy(),
            "doors": scene.entry_exit_map.copy(),
            "occluders": self._occluders.mask.copy(),
            "detector": np.r_[scene.jitter, scene.usual_score, scene.scores_seen],
        }

    def load_state(self, state: dict[str, Any]) -> None:
        """Take over another tracker's `state_dict`, unless that is of a picture of another size."""
        if state["occluders"].shape == self._owners.shape:
            scene, self._occluders = self._refs[0][0], known_occluders(state["occluders"])
            scene.size_samples, (scene.size_count,) = state["sizes"], state["sizes_written"]
            scene.perspective, scene.entry_exit_map = state["perspective"], state["doors"]
            scene.jitter[0], scene.jitter[1], scene.usual_score, scene.scores_seen = state["detector"]

    def _reserve(self, count: int) -> Table[Track]:
        if count >= len(self._rows):
            rows = new_table(Track, count + count // 2 + 1)
            rows[: self.count] = self.tracks
            self._rows = rows
        return self._rows
