"""The `detect` stage."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from streamscene.models import background
from streamscene.models.background.blobs import as_detections
from streamscene.models.background.lookout import Lookout
from streamscene.models.background.pixels import ESTABLISHED_S
from streamscene.models.background.subtractor import Subtractor
from streamscene.models.jit import compile_kernels
from streamscene.pipeline import stage
from streamscene.values.detections import Background, Detections, Foreground
from streamscene.values.frame import ANALYSIS_PIXELS, Frame, Pixels
from streamscene.values.messages import Events, camera_moved
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[Share, Share]], Field(min_length=3)]

MIN_AREA_PX = 9
NO_BOXES = np.empty((0, 4))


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

    def start(self) -> None:
        compile_kernels(background)
        self.reset()

    def reset(self) -> None:
        self._subtractor: Subtractor | None = None
        self._rest: tuple[Lookout, tuple[Detections, Background]] | None = None
        """While the scene is empty: what watches it, and the answer that holds until something stirs."""

    def process(
        self, moment: Moment, frame: Frame, tracks: stage.Previous[Tracks], events: stage.Previous[Events]
    ) -> tuple[Detections, Background]:
        if events and camera_moved(events):
            self.reset()
        if self._rest and self._rest[0].all_quiet(frame.luma, moment.time):
            return self._rest[1]
        picture = frame.scaled(self.config.pixels)
        subtractor = self._subtractor or self._begin(moment, picture)
        objects = np.ascontiguousarray(tracks.boxes, np.float64) if tracks else NO_BOXES
        mask, runs, blobs = subtractor.apply(picture, moment.time, objects)
        foreground = Foreground(picture, mask, runs, blobs, self._min_area)
        found = (
            Detections(*as_detections(blobs, *subtractor.scale), None, foreground),
            Background(
                lambda: subtractor.pixels.brief[:3].copy(), lambda: subtractor.pixels.seen_s < ESTABLISHED_S
            ),
        )
        empty = not (len(blobs) or len(objects)) and subtractor.calm
        self._rest = (Lookout(frame.luma, mask.shape, moment.time), found) if empty else None
        return found

    def _begin(self, moment: Moment, picture: Pixels) -> Subtractor:
        _, height, width = picture.shape
        watched = np.ones((height, width), np.uint8)
        for polygon in self.config.ignore:
            cv2.fillPoly(watched, [np.round(np.array(polygon) * (width, height)).astype(np.int32)], (0,))
        self._min_area = max(MIN_AREA_PX, round(self.config.min_area * width * height))
        scale = moment.width / width, moment.height / height
        self._subtractor = Subtractor(
            picture, moment.time, watched, self._min_area, self.config.absorb_s, scale
        )
        return self._subtractor
