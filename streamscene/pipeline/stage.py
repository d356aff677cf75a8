"""The `Stage` base class: one step of a pipeline, wired by the annotations of its `process`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

from streamscene.pipeline import settings
from streamscene.pipeline.beside import Beside
from streamscene.pipeline.outbox import Outbox
from streamscene.pipeline.settings import Config as Config
from streamscene.values.attachments import Attachment
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message
from streamscene.values.shapes import OVERLAY, Shape

T = TypeVar("T")

PREVIOUS = "previous frame"
Previous: TypeAlias = Annotated[T | None, PREVIOUS]
"""`Previous[X]` is the last frame's `X`. It is None at first, after a break, and where nothing gives `X`."""


class Stage:
    """One step of one camera's pipeline.

    Define `process`. Its parameter types say what the stage needs, and its return type (or a tuple of
    types) what it gives. `X | None` is optional. The other methods are there to be overridden.
    """

    Config: ClassVar[type[settings.Config]] = settings.Config
    process: Callable[..., Any]
    fallbacks: ClassVar[frozenset[type]] = frozenset()
    """The returned types that are used only where neither the source nor another stage gives them."""
    validate_values: ClassVar[bool] = True
    """Whether returned `Tracks`, `Order` and `Flows` are made plain and finite before they are published."""
    attachments: ClassVar[Mapping[str, Attachment]] = {}
    """By kind: its events that the monitor page shows as part of the alerts that they cover."""

    config: Any
    name: str
    camera: str
    live: bool
    """Whether frames are dropped to keep up. Otherwise every run must give the same messages."""
    folder: Path | None
    """The camera's own folder in the state directory, if state is kept."""
    _outbox: Outbox
    _workers: list[Beside[Any]]

    @classmethod
    def requires(cls, config: Any) -> dict[type, str]:
        """The optional values that these settings make necessary, each with the error if nothing gives it."""
        return {}

    def start(self) -> None:
        """Called once, before the camera opens: set up and warm up here."""

    def reset(self) -> None:
        """The picture broke off for more than a few seconds, or changed its size. Every open track is over.

        A stage that takes `Packets` is also reset by a shorter outage, through which the tracks go on.
        """

    def close(self) -> None:
        """The stream is at its end. What is emitted here still goes out."""

    def save(self) -> dict[str, Any] | None:
        """What to keep across a restart: plain values and NumPy arrays, in lists and string-keyed dicts."""
        return None

    def restore(self, saved: dict[str, Any] | None, since: Sequence[Message]) -> None:
        """Called after `start` with what `save` last gave, and the camera's events from after that."""

    def handle(self, action: str, arguments: dict[str, Any]) -> None:
        """Carry out an operator's request, between two frames."""
        raise StreamsceneError(f"no action named {action!r}")

    def emit(self, kind: str, /, **data: Any) -> None:
        """Publish an event: it is numbered, and no subscriber misses it.

        A `snapshot` of JPEG bytes is stored as an alert's is, or left out where no state is kept.
        `covers` may list earlier events, and is published as their `seq`.
        """
        snapshot = data.pop("snapshot") if isinstance(data.get("snapshot"), bytes) else None
        self._outbox.event(kind, data, snapshot if self.folder else None)

    def publish(self, kind: str, /, **data: Any) -> None:
        """Publish state, which the next message of its kind supersedes."""
        self._outbox.state(kind, data)

    def draw(self, *shapes: Shape) -> None:
        """Put these on the overlay in place of all that this stage drew before. They stay until then."""
        self._outbox.state(OVERLAY + self.name, {"shapes": [shape.data() for shape in shapes]})

    def beside(self, function: Callable[..., T], *, lag: int = 1, depth: int = 1) -> Beside[T]:
        """A background worker. In a file, a job's result is taken `lag` frames after it is submitted."""
        self._workers.append(work := Beside(function, lag, self.live, depth))
        return work

    def _bind(self, name: str, config: Any, outbox: Outbox, *, live: bool, folder: Path | None) -> None:
        self.name = name
        self.config = config
        self.camera = outbox.camera
        self.live = live
        self.folder = folder
        self._outbox, self._workers = outbox, []
