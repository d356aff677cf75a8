"""`streamscene.run`: a camera in the caller's own process."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from streamscene.bus.sockets import Bus
from streamscene.monitor.preview import Preview, Quality
from streamscene.pipeline.plan import StageChoice
from streamscene.service.camera import Camera, open_camera_source
from streamscene.service.control.dispatcher import dispatch_requests
from streamscene.service.hub import Hub
from streamscene.service.sinks.manager import SinkChoice, plan_sinks
from streamscene.service.specs import CameraSpec, validated
from streamscene.service.state.directory import StateDirectory
from streamscene.service.state.requests import Action, Reply
from streamscene.service.store import CameraStore
from streamscene.values.frame import Pixels
from streamscene.values.messages import Message
from streamscene.values.source import Source


class LocalHost:
    """The `camera.Host` of a camera in the hub's process."""

    def __init__(
        self,
        hub: Hub,
        camera: str,
        stopping: Callable[[], bool] = lambda: False,
        output: Callable[[list[Message]], None] = lambda _: None,
    ) -> None:
        """`output` gets the events of actions on cameras that are not running."""
        self._hub, self._camera, self._output = hub, camera, output
        self.stopping, self.send = stopping, hub.send

    def poll_actions(self) -> list[tuple[Action, Reply]]:
        def take_own(action: Action, reply: Reply) -> bool:
            if is_own := action.camera == self._camera:
                own.append((action, reply))
            return is_own

        own: list[tuple[Action, Reply]] = []
        self._hub.apply_retention()
        dispatch_requests(self._hub, self._output, forward=take_own)
        return own

    def preview_quality(self) -> Quality | None:
        return self._hub.observer.preview_quality(self._camera)

    def show_preview(self, preview: Preview) -> None:
        self._hub.observer.on_preview(self._camera, preview)


def run(
    source: str | os.PathLike[str] | Source | Iterable[Pixels],
    *,
    publish: str | Bus | None = None,
    state: str | os.PathLike[str] | None = None,
    name: str | None = None,
    stages: Sequence[StageChoice] | None = None,
    add: Sequence[StageChoice] = (),
    sinks: Sequence[SinkChoice] = (),
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    detections: str | os.PathLike[str] | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    realtime: bool = False,
    exact: bool = False,
    privacy: Sequence[Sequence[tuple[float, float]]] = (),
    alerts: Sequence[str] = ("flow.anomaly",),
) -> Generator[Message, None, None]:
    """The messages of a pipeline over a path, a URL, a Source, or BGR or grey frames.

    It works as you iterate, and binds no port and stores nothing unless `publish` or `state` says so.
    The other options are those of a camera in the configuration, and stages and sinks may be classes.
    """
    files = [os.fspath(path) for path in plugins]
    plans, settings = plan_sinks(sinks, settings or {}, files)
    options = {
        "plugins": files,
        "name": name,
        "detections": detections and os.fspath(detections),
        "fps": fps,
        "size": size and f"{size[0]}x{size[1]}",
        "realtime": realtime,
        "exact": exact,
        "privacy": privacy,
        "alerts": alerts,
    }
    spec = validated(CameraSpec, options)
    camera = Camera(spec, open_camera_source(spec, source), stages=stages, add=add, settings=settings)
    bus = Bus.at(publish) if isinstance(publish, str) else publish

    def messages() -> Generator[Message, None, None]:
        with Hub(None if state is None else StateDirectory(state), bus, sinks=plans) as hub:
            others: list[Message] = []
            host = LocalHost(hub, camera.name, output=others.extend)
            camera.start(CameraStore(hub, camera.name))
            hub.await_subscribers()
            with hub.draining(), closing(camera.run(host)) as steps:
                for step in steps:
                    while others:
                        yield others.pop(0)
                    yield from step

    return messages()
