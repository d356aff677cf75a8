"""The request dispatcher, which whoever writes the state directory calls a few times a second.

An action for a camera that is not running is done offline: one stage is restored, acts and is saved.
"""

from collections.abc import Callable, Generator, Sequence

from streamscene.pipeline.plugins import find_stages
from streamscene.pipeline.wiring import Wired
from streamscene.service.camera import Camera
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.state.checkpoint import CheckpointData
from streamscene.service.state.requests import Action, Reload, Reply, collect
from streamscene.service.store import CameraStore
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message
from streamscene.values.source import Item, Source


def refuse_reload(reply: Reply) -> None:
    reply("this run has no configuration to reload")


def dispatch_requests(
    hub: Hub,
    output: Callable[[list[Message]], None] = lambda _: None,
    *,
    forward: Callable[[Action, Reply], bool] = lambda *_: False,
    reload: Callable[[Reply], None] = refuse_reload,
) -> None:
    """`forward` says if it has taken an action. Any other is done offline, and `output` gets its events."""
    for request, reply in collect(hub.state) if hub.state else ():
        if isinstance(request, Reload):
            reload(reply)
        elif not forward(request, reply):
            try:
                events = commit(hub, request.camera, *dry_run(hub, request))
            except StreamsceneError as error:
                reply(str(error))
            else:
                reply(None)
                output(events)


class _EmptySource(Source):
    """Stands in for the source and the other stages, so that one stage can run alone."""

    def __init__(self, name: str, stage: Wired) -> None:
        self.name = name
        self.gives = frozenset(need.type for need in stage.needs) - set(stage.gives)

    def read(self) -> Generator[Item, None, None]:
        yield from ()


class _StrictStore(CameraStore):
    def discard_state(self, stage: str, reason: str) -> None:
        raise StreamsceneError(reason)


def dry_run(hub: Hub, action: Action, plugins: Sequence[str] = ()) -> tuple[list[Message], CheckpointData]:
    """The events and the checkpoint that come of an action. This stores neither, and suits any thread."""
    assert hub.state
    name, stage = action.camera, action.stage
    saved = hub.state.checkpoint_file(name).recover()["stages"]
    if not saved:
        raise hub.state.unknown_camera(name)
    if stage not in saved:
        raise StreamsceneError(f"camera {name} runs no stage named {stage!r}")
    known = find_stages(plugins)
    if stage not in known:
        raise StreamsceneError(f"stage {stage} is not installed, so it takes requests only while it runs")
    settings = {f"{stage}.{key}": value for key, value in saved[stage]["settings"].items()}
    spec = CameraSpec(stages=[stage], settings=settings, plugins=list(plugins))
    camera = Camera(spec, _EmptySource(name, Wired.of(stage, known[stage])))
    camera.start(_StrictStore(hub, name))
    try:
        return [each for each in camera.handle(action) if "seq" in each], camera.save()
    finally:
        camera.pipeline.close()


def commit(hub: Hub, camera: str, events: list[Message], record: CheckpointData) -> list[Message]:
    hub.send(events)
    if error := CameraStore(hub, camera).save_checkpoint(record):
        raise StreamsceneError(error)
    return events
