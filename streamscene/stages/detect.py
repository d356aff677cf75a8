"""The `detect` stage."""

from collections.abc import Sequence
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, TypeAdapter

from streamscene.models import background
from streamscene.models.background.components import as_detections
from streamscene.models.background.motion_gate import MotionGate
from streamscene.models.background.params import Params
from streamscene.models.background.subtractor import Subtractor
from streamscene.models.jit import compile_kernels
from streamscene.pipeline import stage
from streamscene.values.detections import Background, Detections, Foreground
from streamscene.values.frame import ANALYSIS_PIXELS, Frame, Pixels
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[Share, Share]], Field(min_length=3)]

Found = tuple[Foreground, Detections, Background]

POLYGONS = TypeAdapter(tuple[Polygon, ...])
MIN_AREA_PX = 9
NO_OBJECTS = np.empty((0, 4)), np.empty((0, 2))


class DetectStage(stage.Stage):
    """Finds what differs from an adaptive model of the background."""

    class Config(stage.Config):
        pixels: int = Field(ANALYSIS_PIXELS, ge=1_000)
        """The most pixels to analyse: the picture is shrunk by a whole factor until it fits."""
        min_area: Share = 0.00015
        """The smallest blob, as a share of the picture."""
        absorb_s: float = Field(3.0, gt=0)
        """How long a change that is no tracked object lasts before it becomes background."""
        ignore: tuple[Polygon, ...] = ()
        """Areas where nothing is detected: polygons of [x, y] as shares of the picture's width and height."""

    config: Config
    fallbacks = frozenset({Detections})

    def start(self) -> None:
        compile_kernels(background)
        self._also_ignored: tuple[Polygon, ...] = ()
        self.reset()

    def reset(self) -> None:
        self._subtractor: Subtractor | None = None
        self._idle: tuple[MotionGate, Found] | None = None
        """While the scene is empty: what watches it, and the answer that holds until something changes."""

    def process(
        self,
        moment: Moment,
        frame: Frame,
        tracks: stage.Previous[Tracks],
        detections: stage.Previous[Detections],
    ) -> Found:
        if detections is not None and len(detections.ignore):
            self._ignore_too(detections.ignore)
        if self._idle and self._idle[0].is_static(frame.luma, moment.time):
            return self._idle[1]
        picture = frame.scaled(self.config.pixels)
        subtractor = self._subtractor or self._begin(moment, picture)
        objects = NO_OBJECTS
        if tracks:
            objects = (
                np.ascontiguousarray(tracks.boxes, np.float64),
                np.ascontiguousarray(tracks.velocity, np.float64),
            )
        mask, runs, blobs = subtractor.apply(picture, moment.time, *objects)
        model = subtractor.model
        found = (
            Foreground(
                picture,
                model.quantised[:3],
                mask,
                runs,
                blobs,
                subtractor.min_area,
                subtractor.fitted_s,
                subtractor.night,
            ),
            Detections(*as_detections(blobs, *subtractor.scale), blobs=True),
            Background(
                lambda: subtractor.model.quantised[:3].copy(),
                lambda: subtractor.model.seen_s < subtractor.params.established_s,
            ),
        )
        empty = not (len(blobs) or tracks) and subtractor.calm
        self._idle = (MotionGate(frame.luma, mask.shape, moment.time), found) if empty else None
        return found

    def _ignore_too(self, polygons: Sequence[Sequence[tuple[float, float]]]) -> None:
        areas = POLYGONS.validate_python([np.asarray(each).tolist() for each in polygons])
        if areas != self._also_ignored:
            self._also_ignored = areas
            self.reset()

    def _begin(self, moment: Moment, picture: Pixels) -> Subtractor:
        _, height, width = picture.shape
        watched = np.ones((height, width), np.uint8)
        for polygon in *self.config.ignore, *self._also_ignored:
            cv2.fillPoly(watched, [np.round(np.array(polygon) * (width, height)).astype(np.int32)], (0,))
        min_area, params = max(MIN_AREA_PX, round(self.config.min_area * width * height)), Params()
        params.absorb_s = self.config.absorb_s
        scale = moment.width / width, moment.height / height
        self._subtractor = Subtractor(picture, moment.time, watched, min_area, params, scale)
        return self._subtractor
