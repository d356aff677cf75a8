"""Running a stage or a sink in a test: `from streamscene import testing`."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np

from streamscene.bus import wire
from streamscene.pipeline.loop import Pipeline
from streamscene.pipeline.plan import StageChoice, choose
from streamscene.pipeline.sink import Sink
from streamscene.pipeline.stage import Stage
from streamscene.service.sinks.manager import SinkPlan
from streamscene.service.state.packing import pack_state, unpack_state
from streamscene.sources.opening import open_source
from streamscene.sources.synthetic import Junction, Truth
from streamscene.values.detections import Detections
from streamscene.values.frame import Frame, Pixels
from streamscene.values.messages import Message
from streamscene.values.order import Order
from streamscene.values.source import Moment, Sample, Source
from streamscene.values.tracks import Tracks

__all__ = ["Junction", "Paths", "Result", "Truth", "deliver", "event", "run"]

S = TypeVar("S", bound=Stage)
K = TypeVar("K", bound=Sink)

_FPS = 10
_TRUE_VALUES = frozenset({Frame, Detections, Tracks, Order, Truth})


@dataclass(frozen=True)
class Result(Generic[S]):
    stage: S
    messages: list[Message]
    saved: dict[str, Any] | None
    """What the stage saved at the end, as it would come back from a checkpoint."""

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The data of the events of a kind."""
        return [each["data"] for each in self.messages if each["kind"] == kind and "seq" in each]

    def states(self, kind: str) -> list[dict[str, Any]]:
        """The data of the state messages of a kind."""
        return [each["data"] for each in self.messages if each["kind"] == kind and "seq" not in each]


class _Strict(Pipeline):
    def _failed(self, name: str, error: BaseException, preface: str = "") -> None:
        raise error


def run(
    stage: type[S],
    /,
    source: str | os.PathLike[str] | Source | Iterable[Pixels] | None = None,
    *,
    duration_s: float = 20,
    state: str | os.PathLike[str] | None = None,
    before: Sequence[StageChoice] = (),
    saved: dict[str, Any] | None = None,
    **settings: Any,
) -> Result[S]:
    """Run a stage with these settings, after the `before` stages, and raise what any of them raises.

    With no source it gets `duration_s` of the junction, and the true values of what it asks for. `state` is
    its `folder`, and `saved` is an earlier result's, to go on from.
    """
    name = stage.__name__.lower()
    fps = None if source is None or isinstance(source, str | os.PathLike | Source) else _FPS
    if source is None:
        gives = _true_values(stage, before)
        source = Junction(fps=_FPS, duration_s=duration_s, gives=gives)
    own = {f"{name}.{key}": value for key, value in settings.items()}
    pipeline = _Strict(open_source(source, fps=fps), stages=[*before, stage], settings=own)
    if state is not None:
        Path(state).mkdir(parents=True, exist_ok=True)
    pipeline.start(None if state is None else Path(state))
    try:
        messages = [] if saved is None else pipeline.restore({name: saved})
        with closing(pipeline.source.read()) as items:
            for item in items:
                messages += pipeline.step(item)
    except BaseException:
        with suppress(Exception):
            pipeline.close()
        raise
    messages += pipeline.close()
    return Result(cast(S, pipeline.stages[name]), messages, unpack_state(pipeline.save(pack_state)[name]))


def _true_values(stage: type[Stage], before: Sequence[StageChoice]) -> set[type]:
    wired = choose(frozenset(), [*before, stage])
    wanted = {need.type for each in wired for need in each.needs}
    return (wanted & _TRUE_VALUES) - {kind for each in wired for kind in each.gives}


class Paths(Source):
    """Scripted tracks: for each id, where its feet are in each frame, or None where it is absent."""

    name, gives = "test", frozenset({Tracks})

    def __init__(
        self,
        paths: Mapping[int, Sequence[tuple[float, float] | None]],
        *,
        fps: float = 10,
        size: tuple[int, int] = (640, 480),
        box: tuple[float, float] = (20, 40),
        labels: Mapping[int, str] | None = None,
    ) -> None:
        """A track ends in the frame after its last, and the source ends with the last of them."""
        self._paths = dict(sorted(paths.items()))
        self._fps, self._size, self._labels = fps, size, labels or {}
        self._corners = np.array([-box[0] / 2, -box[1], box[0] / 2, 0])
        self.length = max(map(len, paths.values()), default=0) + 1

    def read(self) -> Generator[Sample, None, None]:
        for frame in range(self.length or 0):
            now, last = self._feet(frame), self._feet(frame - 1)
            feet = np.array(list(now.values()), float).reshape(-1, 2)
            earlier = np.array([last.get(id, now[id]) for id in now], float).reshape(-1, 2)
            tracks = Tracks(
                np.array(list(now), np.int64),
                np.tile(feet, 2) + self._corners,
                (feet - earlier) * self._fps,
                [self._labels.get(id) for id in now],
                np.ones(len(now), bool),
                np.array([id for id, path in self._paths.items() if len(path) == frame], np.int64),
            )
            yield Sample(Moment(frame, frame / self._fps, *self._size), (tracks,))

    def _feet(self, frame: int) -> dict[int, tuple[float, float]]:
        places = {id: path[frame] for id, path in self._paths.items() if 0 <= frame < len(path)}
        return {id: place for id, place in places.items() if place is not None}


def event(kind: str, /, camera: str = "test", **data: Any) -> Message:
    """An event of this moment. `deliver` numbers it."""
    message = wire.notice(kind, data, camera)
    message["seq"] = 0
    return message


def deliver(
    sink: type[K], messages: Iterable[Message], /, snapshot: bytes | None = None, **settings: Any
) -> K:
    """Start a sink with these settings, give it the messages and close it. Nothing is retried or caught.

    Every event has `snapshot` as its picture. Messages with no `seq` are state, and go to `update`.
    """
    made = SinkPlan.of(sink.__name__.lower(), sink, settings).make("test", lambda _: snapshot)
    try:
        made.start()
        for number, message in enumerate(messages, 1):
            if "seq" in message:
                made.send({**message, "seq": message["seq"] or number})
            elif message["kind"].startswith(tuple(made.state_kinds)):
                made.update(message)
    finally:
        made.close()
    return cast(K, made)
