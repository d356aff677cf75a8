"""The `regions` stage."""

import logging
import math
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

import streamscene as ss
from streamscene_regions.calibration import Calibration
from streamscene_regions.job import JobResult, SegmentationJob
from streamscene_regions.palette import colour
from streamscene_regions.state import RegionsState, run_length_decode

LAG_FRAMES = 10
RETRY_S = 600.0
MIN_CONTRAST = 4.0
"""The standard deviation of lightness in a picture that shows something."""

log = logging.getLogger(__name__)


class RegionsStage(ss.Stage):
    """Divides the empty scene into numbered regions, such as road, pavement and lawn."""

    class Config(ss.Config):
        settle_s: float = Field(10.0, ge=0)
        """How long the background is learned before it is divided."""
        superpixels: int = Field(1000, ge=50, le=2000)
        """More give finer regions, and take longer."""
        min_share: float = Field(0.005, ge=0, le=1)
        """Regions with less of the picture, and thin strips such as road markings, go to their neighbours."""
        calibration: Path | None = None
        """A file from `streamscene calibrate-regions`, in place of the built-in constants."""
        draw: bool = True
        """Whether the outlines and numbers are on the overlay."""

    config: Config

    def start(self) -> None:
        self._calibration = Calibration.read(self.config.calibration) if self.config.calibration else None
        self._work: ss.Beside[JobResult] = self.beside(self._run_job, lag=LAG_FRAMES)
        self._state, self._regions = RegionsState(), ss.Regions()
        self._size, self._away = (0, 0), False
        self.reset()

    def reset(self) -> None:
        """The background is learned anew, but the regions stand."""
        self._work.drop()
        self._failed = False
        self._ready_at: float | None = None

    def process(self, moment: ss.Moment, background: ss.Background, events: ss.Events) -> ss.Regions:
        for event in events:
            if event["kind"] == "camera.changed" and event["data"]["reason"] != "size":
                self._follow_view(event["data"])
        if self._ready_at is None:
            self._ready_at = moment.time + self.config.settle_s
        if self._work.busy:
            self._collect(moment)
        elif self._state.due and not self._away and moment.time >= self._ready_at:
            self._begin(moment, background)
        if self._size != (size := moment[2:]):
            self._size = size
            if self.config.draw:
                self.draw(*self._shapes())
        return self._regions

    def close(self) -> None:
        if self._ready_at is not None and self._state.found is None and not self.live:
            text = "%s: no regions were found: that takes over %g s (regions.settle_s) of a lit picture"
            log.warning(text, self.camera, self.config.settle_s)

    def save(self) -> dict[str, Any]:
        return self._state.save()

    def restore(self, saved: dict[str, Any] | None, since: Sequence[ss.Message]) -> None:
        if saved:
            self._state = RegionsState.load(saved)
        for event in since:
            self._state.apply(event["kind"], event["data"])
        self._adopt()

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        """`segment` has the background divided again. The regions stand until that is done."""
        if action != "segment":
            return super().handle(action, arguments)
        if arguments:
            raise ss.StreamsceneError("segment takes no arguments")
        self._commit("regions.asked")
        if self._ready_at is not None and self._failed:
            self._ready_at = -math.inf

    def _follow_view(self, change: dict[str, Any]) -> None:
        """The regions are of the home view, and wait for a camera that is turned away."""
        self.reset()
        self._away = change.get("home") is False
        if change["reason"] == "new_view" and self._regions.numbers:
            self._commit("regions.lost", reason="moved")

    def _begin(self, moment: ss.Moment, background: ss.Background) -> None:
        if background.picture[0, ::4, ::4].std() < MIN_CONTRAST:
            self._ready_at = moment.time + max(self.config.settle_s, 1.0)
            return
        settings = self.config.superpixels, self.config.min_share, self._calibration
        job = SegmentationJob(background.bgr, moment[2:], copy(self._state), *settings)
        self._work.submit(moment, job)

    def _run_job(self, job: SegmentationJob) -> JobResult:
        """On a thread the search would contend for Python's lock, and its memory would stay for good."""
        return self._work.apart(run_job, job)

    def _collect(self, moment: ss.Moment) -> None:
        try:
            done = self._work.take(moment)
        except Exception:
            self._ready_at, self._failed = moment.time + RETRY_S, True
            raise
        if done:
            self._failed = False
            self._commit("regions.found", **done.value.found)
            self._state.landmarks = done.value.landmarks

    def _commit(self, kind: str, **data: Any) -> None:
        self.emit(kind, **data)
        self._state.apply(kind, data)
        if kind != "regions.asked":
            self._adopt()

    def _adopt(self) -> None:
        found = self._state.found
        self._regions = run_length_decode(found["map"]) if found and not self._state.moved else ss.Regions()
        self._size = 0, 0

    def _shapes(self) -> Iterator[ss.Shape]:
        if not (self._regions.numbers and (found := self._state.found)):
            return
        for region in found["regions"]:
            number = region["number"]
            ink = "#" + bytes(colour(number)).hex()
            for ring in self._regions.outlines([number]):
                yield ss.Shape("polygon", ring * self._size, colour=ink)
            point = np.divide(region["point"], found["size"]) * self._size
            yield ss.Shape("point", [point], f"region {number}", ink)


def run_job(job: SegmentationJob) -> JobResult:
    from streamscene_regions.region_map import build_region_map  # Slow to import, so only in that process.

    return build_region_map(job)
