"""The scene as a source."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cached_property
from itertools import count, islice

import cv2
import numpy as np
from numpy.typing import NDArray

from streamscene.sources.synthetic.painter import painter
from streamscene.sources.synthetic.placed import ProjectedActor
from streamscene.sources.synthetic.roads import WRONG_WAY
from streamscene.sources.synthetic.traffic import ArrivalConfig, actors
from streamscene.sources.synthetic.truth import Passage, Truth
from streamscene.sources.synthetic.view import FULL_SIZE, Projection
from streamscene.values.detections import Detections
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Frame, Pixels
from streamscene.values.order import Order
from streamscene.values.source import Moment, Sample, Source
from streamscene.values.tracks import Tracks

_SIDE_PX = range(16, 8193)
_MAX_FPS = 240
_PER_MINUTE = (0.01, 600)
_MIN_WRONG_WAY_GAP_S = 10
_SIGNAL_CYCLE_S = (20, 300)
_GRAIN_SHIFTS = 1 << 16
_NIGHT_GAIN = 3
"""How much more noise the camera makes in the dark."""


class Junction(Source):
    """A road junction with vehicles and walkers. The same arguments give the same frames."""

    name = "junction"

    def __init__(
        self,
        *,
        size: tuple[int, int] = FULL_SIZE,
        fps: float = 25.0,
        duration_s: float | None = None,
        seed: int = 0,
        gives: Iterable[type] = (Frame,),
        per_minute: float = 30.0,
        detour_s: tuple[float, float] | None = (60.0, 300.0),
        wrong_way_s: float | None = 140.0,
        wrong_way_every_s: float = 120.0,
        noise: float = 1.5,
        signal_cycle_s: float | None = None,
        long_share: float = 0.0,
        night: bool = False,
    ) -> None:
        """
        size: width and height. Neither it nor `fps` changes the traffic.
        duration_s: None for a scene without end.
        gives: any of `Frame`, `Detections`, `Tracks`, `Order` and `Truth`. Only `Frame` costs drawing.
        per_minute: arrivals, not counting the detour's. Those that find no gap in the traffic stay away.
        detour_s: when the route `north-to-west` opens and closes, or None for never.
        wrong_way_s: when the first wrong-way driver is due, or None for none.
        noise: the sensor noise's standard deviation, in grey levels. It is three times this at night.
        signal_cycle_s: the period of a traffic signal at which queues form, or None for no signal.
        long_share: the share of arriving vehicles that are lorries or cars with trailers.
        night: a dark scene with street lamps, vehicle lamps and beams. It does not change the truth.
        """
        self._makers: dict[type, Callable[[Truth], object]] = {
            Frame: lambda truth: Frame.from_bgr(self.picture(truth)),
            Detections: Truth.detections,
            Tracks: Truth.tracks,
            Order: Truth.order,
            Truth: lambda truth: truth,
        }
        self.gives = frozenset(gives)
        rules = {
            "gives: must be among Frame, Detections, Tracks, Order and Truth": self.gives
            <= set(self._makers),
            f"size: each side must be from {_SIDE_PX[0]} to {_SIDE_PX[-1]}": all(n in _SIDE_PX for n in size),
            f"fps: must be above 0 and at most {_MAX_FPS}": 0 < fps <= _MAX_FPS,
            "duration_s: must be None, or finite and not negative": 0 <= (duration_s or 0) < math.inf,
            "seed: must not be negative": seed >= 0,
            "per_minute: must be from {} to {}".format(*_PER_MINUTE): (
                _PER_MINUTE[0] <= per_minute <= _PER_MINUTE[1]
            ),
            "wrong_way_s: must be None or not negative": (wrong_way_s or 0) >= 0,
            f"wrong_way_every_s: must be at least {_MIN_WRONG_WAY_GAP_S}": (
                wrong_way_every_s >= _MIN_WRONG_WAY_GAP_S
            ),
            "noise: must be from 0 to 30": 0 <= noise <= 30,
            "signal_cycle_s: must be None, or from {} to {}".format(*_SIGNAL_CYCLE_S): (
                signal_cycle_s is None or _SIGNAL_CYCLE_S[0] <= signal_cycle_s <= _SIGNAL_CYCLE_S[1]
            ),
            "long_share: must be from 0 to 1": 0 <= long_share <= 1,
            "night: must be True or False": night in (True, False),
        }
        for rule, holds in rules.items():
            if not holds:
                raise StreamsceneError(f"junction.{rule}")
        self.size, self.fps, self.seed, self.noise, self.night = size, fps, seed, noise, bool(night)
        self.length = None if duration_s is None else round(duration_s * fps)
        self._timetable = ArrivalConfig(
            per_minute, detour_s, wrong_way_s, wrong_way_every_s, signal_cycle_s, long_share
        )

    def read(self) -> Generator[Sample, None, None]:
        makers = [make for kind, make in self._makers.items() if kind in self.gives]
        for truth in self.truths():
            yield Sample(truth.moment, tuple(make(truth) for make in makers))

    def truths(self) -> Iterator[Truth]:
        """The truth of each frame."""
        coming = self._projected()
        due, present, counted = next(coming), list[ProjectedActor](), list[ProjectedActor]()
        for frame in islice(count(), self.length):
            while due.frames.start <= frame:
                present, due = [*present, due], next(coming)
            present = [each for each in present if frame in each.frames]
            ended = [each.id for each in counted if frame not in each.counted]
            counted = [each for each in present if frame in each.counted]
            rows = np.array([each.rows[frame - each.frames.start] for each in counted]).reshape(-1, 6)
            yield Truth(
                Moment(frame, frame / self.fps, *self.size),
                np.array([each.id for each in counted], np.int64),
                rows[:, :4].copy(),
                rows[:, 4:].copy(),
                [each.actor.label for each in counted],
                [each.actor.route.name for each in counted],
                np.array(ended, np.int64),
                present,
                self.night,
            )

    def passages(self) -> Iterator[Passage]:
        """Everyone who comes into the picture, in rising order of id."""
        end = math.inf if self.length is None else self.length
        for each in self._projected():
            if each.frames.start >= end:
                return
            if each.counted and each.counted.start < end:
                route, first, stop = each.actor.route.name, each.counted.start, each.counted.stop
                last = int(min(stop, end)) - 1
                yield Passage(each.id, each.actor.label, route, route == WRONG_WAY, first, last, stop < end)

    def picture(self, truth: Truth) -> Pixels:
        """(height, width, 3) BGR: a frame as the camera gives it, with sensor noise."""
        picture = truth.picture()
        if self.noise:
            start = 3 * int(np.random.default_rng([self.seed, 2, truth.moment.frame]).integers(_GRAIN_SHIFTS))
            brighter, darker = self._grain[:, start : start + picture.size]
            cv2.add(picture, brighter.reshape(picture.shape), picture)
            cv2.subtract(picture, darker.reshape(picture.shape), picture)
        return picture

    def background(self) -> Pixels:
        """(height, width, 3) BGR, read-only: the junction with nobody in it."""
        return painter(*self.size, self.night).backdrop

    def _projected(self) -> Iterator[ProjectedActor]:
        view = Projection.of(*self.size)
        for id, actor in enumerate(actors(self.seed, self._timetable), 1):
            yield ProjectedActor(id, actor, view, self.fps)

    @cached_property
    def _grain(self) -> NDArray[np.uint8]:
        """(2, n): the positive and negative parts of a strip of noise, of which each frame takes a piece."""
        rng, pixels = np.random.default_rng([self.seed, 3]), math.prod(self.size) + _GRAIN_SHIFTS
        deviation = self.noise * (_NIGHT_GAIN if self.night else 1)
        grey = np.rint(rng.standard_normal(pixels, np.float32) * deviation)
        return np.asarray(np.clip([grey, -grey], 0, 255), np.uint8).repeat(3, axis=1)
