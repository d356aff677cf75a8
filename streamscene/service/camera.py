"""One camera at work. This is the same in a worker process and in the caller's own."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from streamscene.monitor.preview import Preview, PreviewEncoder, Quality
from streamscene.pipeline.loop import Pipeline, UnusableState
from streamscene.pipeline.plugins import FAULTS, describe
from streamscene.service import pictures
from streamscene.service.specs import CameraSpec, check_name
from streamscene.service.state.checkpoint import Entry, Record
from streamscene.service.state.directory import UNAVAILABLE_PATH
from streamscene.service.state.packing import pack_state, unpack_state
from streamscene.sources.opening import open_source
from streamscene.values.detections import Background
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Frame
from streamscene.values.messages import Message
from streamscene.values.source import IDLE_PERIOD_S, Item, Moment, Sample, Source

if TYPE_CHECKING:
    from streamscene.monitor.render import Renderer
    from streamscene.service.control.client import Action
    from streamscene.service.hub import Resume


class Store(Protocol):
    """What a camera starts from."""

    def place(self) -> tuple[str | None, bool]:
        """The camera's folder, if state is kept, and whether its alerts' snapshots are."""

    def resume(self, stages: list[str]) -> "Resume | None":
        """None where no state is kept."""

    def reject(self, stage: str, reason: str) -> None:
        """Set aside the state that a stage cannot use."""


class Host(Store, Protocol):
    """What a running camera needs from around it."""

    @property
    def stopping(self) -> Callable[[], bool]: ...

    @property
    def send(self) -> Callable[[list[Message]], None]: ...

    def keep(self, record: Record, wait: bool = True) -> str | None:
        """Store a checkpoint. If we wait for that, say what went wrong."""

    def turn(self) -> Iterable[tuple["Action", Callable[[str | None], None]]]:
        """Called between frames, a few times a second. Gives requests, each with where its error goes."""

    def wanted(self) -> Quality | None:
        """The pictures that the page's viewers want."""

    def show(self, picture: Preview) -> None:
        """Called on a thread of its own."""


def open_camera_source(spec: CameraSpec, given: Any = None) -> Source:
    """`given` stands in for the spec's source, and may be anything that `open_source` takes."""
    options = spec.model_dump(
        include={"detections", "fps", "size", "realtime", "exact", "ask_server", "plugins"}
    )
    return open_source(spec.source if given is None else given, **options)


class Camera:
    def __init__(self, spec: CameraSpec, source: Source | None = None, **choices: Any) -> None:
        """Check everything, and open nothing. `choices` are options that a spec cannot hold."""
        self.spec = spec
        self._mask = pictures.PrivacyMask(spec.privacy) if spec.privacy else None
        source = source or open_camera_source(spec)
        self.source = pictures.Masked(source, self._mask) if self._mask else source
        self.name = check_name(self.source.name if spec.name is None else spec.name)
        self._options = spec.model_dump(include={"stages", "add", "plugins", "settings"}) | choices
        self.pipeline = Pipeline(self.source, camera=self.name, **self._options)
        self.frames = 0
        self._seen = 0.0
        self.at_work: bytearray | mmap = bytearray(1)
        """Where the pipeline notes which stage has the frame."""
        self._stored = self._snapshots = False
        self._early: list[Message] = []
        self._renderer: Renderer | None = None
        self._undrawn: list[Message] = []

    def start(self, host: Store) -> None:
        """Start the stages, and bring them up to date if state is kept."""
        folder, self._snapshots = host.place()
        self.pipeline.at_work = self.at_work
        path = None if folder is None else Path(folder) if self.spec.shares_folder else UNAVAILABLE_PATH
        self.pipeline.start(path, self.spec.without)
        resume = host.resume(list(self.pipeline.stages))
        self._stored = resume is not None
        if resume is None:
            return
        saved = {name: entry["state"] for name, entry in resume["stages"].items()}
        accounted = {name: entry["seq"] for name, entry in resume["stages"].items()}
        try:
            self._early = self.pipeline.restore(
                saved, resume["events"], accounted=accounted, unpack=unpack_state
            )
        except UnusableState as error:
            self.pipeline.close()
            if saved[error.stage] is None:
                raise
            host.reject(error.stage, str(error))
            self.pipeline = Pipeline(self.source, camera=self.name, **self._options)
            self.start(host)

    def run(self, host: Host) -> Generator[list[Message], None, None]:
        """Yield each step's messages after the host. However it ends, tracks end and state is kept."""
        broken = None
        try:
            yield from self._steps(host)
        except StreamsceneError as error:
            broken = error
        finally:
            host.send(last := self._after_early(self.pipeline.close()))
            unsaved = host.keep(self.save()) if self._stored else None
            if self._renderer:
                self._renderer.close()
        yield last
        if broken or (unsaved and not self.source.live):
            raise broken or StreamsceneError(unsaved)

    def handle(self, request: "Action") -> list[Message]:
        try:
            messages = self.pipeline.handle(request["stage"], request["action"], **request["arguments"])
        except FAULTS as error:
            raise StreamsceneError(describe(error)) from error
        return self._after_early(messages)

    def save(self) -> Record:
        """A stage that fails to save is left out, so its last state stays."""
        pipeline, record = self.pipeline, Record(stages={}, privacy=repr(self.spec.privacy))
        for name, state in pipeline.save(pack_state).items():
            # Text may be a secret, and is not stored.
            given = pipeline.stages[name].config.model_dump(exclude_unset=True).items()
            numbers = {key: value for key, value in given if isinstance(value, int | float)}
            record["stages"][name] = Entry(state=state, settings=numbers, seq=0)
        if self.source.live:
            record["live"] = True
        if self.frames:
            record["live"], record["seen"] = self.source.live, self._seen
        if moment := pipeline.value(Moment):
            record["size"] = [moment.width, moment.height]
        if background := pipeline.value(Background):
            record["background"] = pictures.to_jpeg(pictures.background(background, self._mask))
        return record

    def failure(self) -> str | None:
        """What to say at the end of a file during which stages raised."""
        counts = [
            f"{name} failed {count} time{'s' * (count > 1)}" for name, count in self.pipeline.failures.items()
        ]
        return f"{self.name}: stage {', '.join(counts)}" if counts else None

    def _steps(self, host: Host) -> Generator[list[Message], None, None]:
        turn_at = save_at = 0.0
        with closing(self.source.read()) as items, closing(PreviewEncoder(host.show)) as finder:
            for item in items:
                messages = self._step(item)
                host.send(messages := self._after_early(messages) if self._early else messages)
                if finder.quality and isinstance(item, Sample):
                    finder.offer(item.moment, self.pipeline.value(Frame), messages)
                yield messages
                if self.spec.render:
                    self._render(self.spec.render, item, messages)
                if host.stopping():
                    return
                if (now := time.monotonic()) >= turn_at:
                    turn_at = now + IDLE_PERIOD_S
                    finder.want(host.wanted())
                    yield from self._serve(host)
                if self._stored and now >= save_at:
                    save_at = now + self.spec.checkpoint_s
                    host.keep(self.save(), wait=False)

    def _after_early(self, messages: list[Message]) -> list[Message]:
        """What the stages said as they were restored goes out with the first messages that do."""
        early, self._early = self._early, []
        return early + messages

    def _step(self, item: Item) -> list[Message]:
        if not isinstance(item, Sample):
            return self.pipeline.step(item)
        self.frames, self._seen = self.frames + 1, time.time()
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

    def _serve(self, host: Host) -> Generator[list[Message], None, None]:
        for request, answer in host.turn():
            try:
                messages = self.handle(request)
            except StreamsceneError as error:
                answer(str(error))
            else:
                host.send(messages)
                answer(host.keep(self.save()))
                yield messages
