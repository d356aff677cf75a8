"""The RPC protocol between a worker and its handle: tagged structs over the worker's stdin and stdout."""

from typing import Any, Generic, TypeVar, cast

import msgpack
import msgspec

from streamscene.bus import wire
from streamscene.monitor.preview import Preview, Quality
from streamscene.pipeline.numbering import References
from streamscene.service.state.checkpoint import CheckpointData, Recovery
from streamscene.service.state.requests import Action
from streamscene.service.tagged import Tagged
from streamscene.service.workers.scheduler import Cost
from streamscene.values.messages import Message

T = TypeVar("T")


class Start(Tagged):
    """Always the first. The spec has the camera's password, and so is not on the command line."""

    spec: dict[str, Any]
    folder: str | None
    keeps_snapshots: bool


class Stop(Tagged): ...


class Numbered(Tagged):
    """Acknowledges the oldest events in flight, with the `seq` of each."""

    numbers: list[int]


class SetPreview(Tagged):
    quality: Quality | None


class DoAction(Tagged):
    id: int
    action: Action


class CallResult(Tagged):
    """Answers the worker's one open call."""

    error: str | None = None
    recovery: Recovery | None = None


ToWorker = Start | Stop | Numbered | SetPreview | DoAction | CallResult


class Batch(Tagged):
    """One step's messages. The hub only forwards state, which goes as its kind and its bytes on the bus."""

    messages: list[Message | tuple[str, bytes]]
    in_flight: int = 0
    """How many earlier events the worker has no number for."""
    references: References = {}  # noqa: RUF012 (msgspec copies it)


class Heartbeat(Tagged):
    """The first says that the stages have started."""


class ActionDone(Tagged):
    id: int
    error: str | None


class ShowPreview(Tagged):
    preview: Preview


class Ended(Tagged):
    error: str | None
    requested: bool


class Recover(Tagged):
    """This and the next two call the `CameraStore`, and wait for a `CallResult`."""

    stages: list[str]


class DiscardState(Tagged):
    stage: str
    reason: str


class SaveCheckpoint(Tagged):
    record: CheckpointData
    wait: bool
    cost: Cost | None = None


Control = Heartbeat | ActionDone | ShowPreview | Ended | Recover | DiscardState | SaveCheckpoint
FromWorker = Batch | Control


class StreamDecoder(Generic[T]):
    """Cuts a byte stream into the structs of a union."""

    def __init__(self, union: Any) -> None:
        # msgspec analyses a struct's types once, and a bare union's on every call.
        self._type = msgspec.defstruct("Items", [("items", list[union])], array_like=True)
        self._unpacker = msgpack.Unpacker(max_buffer_size=0, strict_map_key=False)

    def feed(self, chunk: bytes) -> list[T]:
        """Give those that are now whole."""
        self._unpacker.feed(chunk)
        decoded: Any = msgspec.convert([list(self._unpacker)], self._type, strict=False)
        return cast(list[T], decoded.items)


def seal(messages: list[Message]) -> list[Message | tuple[str, bytes]]:
    return [each if "seq" in each else (each["kind"], wire.pack(each)) for each in messages]
