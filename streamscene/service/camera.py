"""A camera's frame loop, with recovery and periodic checkpoints: the same in a worker and in the caller."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from streamscene.monitor.preview import Preview, PreviewEncoder, Quality
from streamscene.pipeline.loop import Pipeline, UnusableState
from streamscene.service import pictures
from streamscene.service.specs import CameraSpec, check_name
from streamscene.service.state.checkpoint import CheckpointData, Recovery, StageEntry
from streamscene.service.state.directory import UNAVAILABLE_PATH
from streamscene.service.state.packing import pack_state, unpack_state
from streamscene.service.state.requests import Action, Reply
from streamscene.sources.opening import open_source
from streamscene.values.detections import Background
from streamscene.values.errors import FAULTS, StreamsceneError, describe
from streamscene.values.frame import Frame
from streamscene.values.messages import Message
from streamscene.values.source import IDLE_PERIOD_S, Item, Moment, Sample, Source

if TYPE_CHECKING:
    from streamscene.monitor.render import Renderer


class Store(Protocol):
    """A camera's saved state: a `CameraStore`, or a worker's stub for one."""

    folder: str | None
    """The camera's own, if state is kept."""
    keeps_snapshots: bool

    def recover(self, stages: list[str]) -> Recovery | None:
        """None where no state is kept."""

    def discard_state(self, stage: str, reason: str) -> None:
        """Set aside the state that a stage cannot use."""

    def save_checkpoint(self, record: CheckpointData, wait: bool = True) -> str | None:
        """If it waits for the disk, it returns the error, if any."""


class Host(Protocol):
    """What a running camera needs from the process around it."""

    def stopping(self) -> bool: ...

    def send(self, messages: list[Message], /) -> None: ...

    def poll_actions(self) -> Iterable[tuple[Action, Reply]]:
        """Called between frames, a few times a second."""

    def preview_quality(self) -> Quality | None:
        """None while the page has no viewer of this camera."""

    def show_preview(self, preview: Preview) -> None:
        """Called on a thread of its own."""


def open_camera_source(spec: CameraSpec, given: Any = None) -> Source:
    """`given` stands in for the spec's source, and may be anything that `open_source` takes."""
    options = {"detections", "fps", "size", "realtime", "exact", "ask_server", "plugins"}
    return open_source(spec.source if given is None else given, **spec.model_dump(include=options))


class Camera:
    def __init__(self, spec: CameraSpec, source: Source | None = None, **choices: Any) -> None:
        """Check everything, and open nothing. `choices` are options that a spec cannot hold."""
        self.spec = spec
        source = source or open_camera_source(spec)
        self.source = pictures.MaskedSource(source, spec.privacy) if spec.privacy else source
        self.name = check_name(self.source.name if spec.name is None else spec.name)
        self._options = spec.model_dump(include={"stages", "add", "plugins", "settings"}) | choices
        self.pipeline = Pipeline(self.source, camera=self.name, **self._options)
        self.frames = 0
        self._last_frame_wall = 0.0
        self._store: Store | None = None
        """None where no state is kept."""
        self._snapshots = False
        self._restore_messages: list[Message] = []
        self._renderer: Renderer | None = None
        self._undrawn: list[Message] = []

    def start(self, store: Store, current_stage: mmap | None = None) -> None:
        """Start the stages, and restore them if state is kept. `current_stage` is a worker's shared byte."""
        folder, self._snapshots = store.folder, store.keeps_snapshots
        if current_stage is not None:
            self.pipeline.at_work = current_stage
        path = None if folder is None else Path(folder) if self.spec.shares_folder else UNAVAILABLE_PATH
        self.pipeline.start(path, self.spec.without)
        if (recovery := store.recover(list(self.pipeline.stages))) is None:
            return
        self._store = store
        saved = {name: entry["state"] for name, entry in recovery["stages"].items()}
        accounted = {name: entry["seq"] for name, entry in recovery["stages"].items()}
        try:
            self._restore_messages = self.pipeline.restore(
                saved, recovery["events"], accounted=accounted, unpack=unpack_state
            )
        except UnusableState as error:
            self.pipeline.close()
            if saved[error.stage] is None:
                raise
            store.discard_state(error.stage, str(error))
            self.pipeline = Pipeline(self.source, camera=self.name, **self._options)
            self.start(store, current_stage)

    def run(self, host: Host) -> Generator[list[Message], None, None]:
        """Yield each step's messages after the host. However it ends, tracks end and state is kept."""
        source_error = None
        try:
            yield from self._steps(host)
        except StreamsceneError as error:
            source_error = error
        finally:
            host.send(last := self._with_restore_messages(self.pipeline.close()))
            save_error = self._checkpoint()
            if self._renderer:
                self._renderer.close()
        yield last
        if source_error or (save_error and not self.source.live):
            raise source_error or StreamsceneError(save_error)

    def handle(self, action: Action) -> list[Message]:
        try:
            messages = self.pipeline.handle(action.stage, action.action, **action.arguments)
        except FAULTS as error:
            raise StreamsceneError(describe(error)) from error
        return self._with_restore_messages(messages)

    def save(self) -> CheckpointData:
        """A stage that fails to save is left out, so its last state stays."""
        pipeline, record = self.pipeline, CheckpointData(stages={}, privacy=repr(self.spec.privacy))
        for name, state in pipeline.save(pack_state).items():
            # Text may be a secret, and is not stored.
            given = pipeline.stages[name].config.model_dump(exclude_unset=True).items()
            numbers = {key: value for key, value in given if isinstance(value, int | float)}
            record["stages"][name] = StageEntry(state=state, settings=numbers, seq=0)
        if self.source.live:
            record["live"] = True
        if self.frames:
            record["live"], record["seen"] = self.source.live, self._last_frame_wall
        if moment := pipeline.value(Moment):
            record["size"] = [moment.width, moment.height]
        if background := pipeline.value(Background):
            record["background"] = pictures.to_jpeg(pictures.background(background, self.spec.privacy))
        return record

    def failure(self) -> str | None:
        """What to say at the end of a file during which stages raised."""
        failures = self.pipeline.failures.items()
        counts = [f"{name} failed {count} time{'s' * (count > 1)}" for name, count in failures]
        return f"{self.name}: stage {', '.join(counts)}" if counts else None

    def _steps(self, host: Host) -> Generator[list[Message], None, None]:
        poll_at = save_at = 0.0
        with closing(self.source.read()) as items, closing(PreviewEncoder(host.show_preview)) as previews:
            for item in items:
                host.send(messages := self._with_restore_messages(self._step(item)))
                if previews.quality and isinstance(item, Sample):
                    previews.offer(item.moment, self.pipeline.value(Frame), messages)
                yield messages
                if self.spec.render:
                    self._render(self.spec.render, item, messages)
                if host.stopping():
                    return
                if (now := time.monotonic()) >= poll_at:
                    poll_at = now + IDLE_PERIOD_S
                    previews.want(host.preview_quality())
                    yield from self._do_actions(host)
                if now >= save_at:
                    save_at = now + self.spec.checkpoint_s
                    self._checkpoint(wait=False)

    def _checkpoint(self, wait: bool = True) -> str | None:
        return self._store.save_checkpoint(self.save(), wait) if self._store else None

    def _with_restore_messages(self, messages: list[Message]) -> list[Message]:
        """What the stages emitted as they were restored goes out with the first messages that do."""
        first, self._restore_messages = self._restore_messages, []
        return first + messages

    def _step(self, item: Item) -> list[Message]:
        if not isinstance(item, Sample):
            return self.pipeline.step(item)
        self.frames, self._last_frame_wall = self.frames + 1, time.time()
        messages = self.pipeline.step(item)
        if self._snapshots:
            alerts = [each for each in messages if "seq" in each and each["kind"] in self.spec.alerts]
            if alerts and (frame := self.pipeline.value(Frame)):
                snapshot = pictures.to_jpeg(frame.bgr)
                for alert in alerts:
                    alert["data"]["snapshot"] = snapshot
        return messages

    def _render(self, path: str, item: Item, messages: list[Message]) -> None:
        self._undrawn += messages
        if not isinstance(item, Sample):
            return
        if self._renderer is None:  # Only now, so that a run that never starts leaves the file alone.
            from streamscene.monitor.render import Renderer

            self._renderer = Renderer(path)
        self._renderer.write(item.moment, self.pipeline.value(Frame), self._undrawn)
        self._undrawn = []

    def _do_actions(self, host: Host) -> Generator[list[Message], None, None]:
        for action, reply in host.poll_actions():
            try:
                messages = self.handle(action)
            except StreamsceneError as error:
                reply(str(error))
            else:
                host.send(messages)
                reply(self._checkpoint())
                yield messages
