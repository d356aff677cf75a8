"""Running cameras in the caller's own process, one after another."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from streamscene.bus.sockets import Bus
from streamscene.pipeline.plan import StageChoice
from streamscene.service.camera import Camera, open_camera_source
from streamscene.service.control import client as requests
from streamscene.service.control.offline import act_offline
from streamscene.service.host import HubHost
from streamscene.service.hub import Hub
from streamscene.service.sinks.manager import SinkChoice, plan_sinks
from streamscene.service.specs import CameraSpec, validated
from streamscene.service.state.directory import StateDirectory
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Pixels
from streamscene.values.messages import Message
from streamscene.values.source import Source


class LocalHost(HubHost):
    def __init__(
        self,
        hub: Hub,
        camera: str,
        stopping: Callable[[], bool] = lambda: False,
        output: Callable[[list[Message]], None] = lambda _: None,
    ) -> None:
        """`output` gets the events of actions on cameras that are not running."""
        super().__init__(hub, camera)
        self.stopping, self._output = stopping, output

    def turn(self) -> Iterator[tuple[requests.Action, Callable[[str | None], None]]]:
        self.hub.tidy()
        for ticket, request in requests.collect(self.hub.state):
            if request and request["camera"] == self.camera:
                yield request, partial(requests.reply, ticket)
            else:
                self._output(serve_at_rest(self.hub, ticket, request))


def serve_at_rest(hub: Hub, ticket: Path, request: requests.Request) -> list[Message]:
    """Answer a request that is for no running camera, and give its events."""
    events, problem = [], None
    try:
        if request is None:
            raise StreamsceneError("this run has no configuration to reload")
        events = act_offline(hub, request)
    except StreamsceneError as error:
        problem = str(error)
    requests.reply(ticket, problem)
    return events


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
    camera = Camera(
        spec,
        open_camera_source(spec, source),
        stages=stages,
        add=add,
        settings=settings,
    )
    bus = Bus.at(publish) if isinstance(publish, str) else publish

    def messages() -> Generator[Message, None, None]:
        with Hub(None if state is None else StateDirectory(state), bus, sinks=plans) as hub:
            others: list[Message] = []
            host = LocalHost(hub, camera.name, output=others.extend)
            camera.start(host)
            hub.await_subscribers()
            with hub.draining(), closing(camera.run(host)) as steps:
                for step in steps:
                    while others:
                        yield others.pop(0)
                    yield from step

    return messages()
