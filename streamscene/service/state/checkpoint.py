"""A camera's checkpoint file: checksummed, written atomically, with the previous one to fall back on."""

import logging
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

from streamscene.bus import wire
from streamscene.system.atomic_file import write_private
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

FORMAT = 1
_MAGIC = b"streamscene checkpoint\n"
_HEADER = struct.Struct(f">{len(_MAGIC)}sI")
_CHECKSUM_BYTES = 4

log = logging.getLogger(__name__)


class StageEntry(TypedDict):
    """One stage's part."""

    state: bytes | None
    settings: dict[str, Any]
    seq: int
    """The last event that the state accounts for."""


class CheckpointData(TypedDict, total=False):
    """A checkpoint, or the parts of one that are new."""

    stages: dict[str, StageEntry]
    wall: float
    live: bool
    seen: float
    size: list[int]
    background: bytes
    """A JPEG."""
    privacy: str
    """The mask that the background was blanked with."""


class Recovery(TypedDict):
    """What a camera's stages are restored from."""

    stages: dict[str, StageEntry]
    events: list[Message]


class CheckpointFile:
    def __init__(self, folder: Path) -> None:
        self._path, self._previous = folder / "checkpoint", folder / "checkpoint.previous"

    def read(self) -> CheckpointData | None:
        """The newest copy that is whole. Nothing is changed."""
        damaged = None
        for path, record in self._copies():
            if record is not None:
                return record
            damaged = damaged or path
        if damaged:
            raise StreamsceneError(f"{damaged} is damaged: the camera's next run sets it aside")
        return None

    def recover(self) -> CheckpointData:
        """As `read`, for the writer, who sets damaged copies aside."""
        whole = None
        for path, record in self._copies():
            if record is None:
                copy = path.rename(self._quarantine_path())
                log.error("%s is damaged, and is kept as %s.", path, copy.name)
            whole = whole or record
        return whole or CheckpointData(stages={})

    def update(self, changes: CheckpointData) -> None:
        """Stages that are not in `changes` keep what they had, so one that is switched off loses nothing."""
        record = self.recover()
        remasked = "background" in record and changes.get("privacy", record["privacy"]) != record["privacy"]
        if remasked:
            del record["background"]
        record |= changes | CheckpointData(stages=record["stages"] | changes["stages"], wall=time.time())
        content = _HEADER.pack(_MAGIC, FORMAT) + wire.pack(record)
        for _ in range(2 if remasked else 1):  # The copy before this one holds the old background too.
            write_private(self._path, content + _checksum(content), backup=self._previous)

    def discard_state(self, stage: str) -> Path:
        """Keep a copy, and go on without one stage's state."""
        copy = self._quarantine_path()
        write_private(copy, (self._path if self._path.exists() else self._previous).read_bytes())
        self.update(CheckpointData(stages={stage: StageEntry(state=None, settings={}, seq=0)}))
        return copy

    def _quarantine_path(self) -> Path:
        return self._path.with_name(f"checkpoint.damaged-{time.time_ns()}")

    def _copies(self) -> Iterator[tuple[Path, CheckpointData | None]]:
        for path in (self._path, self._previous):
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                continue
            content, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
            if not content.startswith(_MAGIC) or checksum != _checksum(content):
                yield path, None
            elif (version := _HEADER.unpack_from(content)[1]) != FORMAT:
                raise StreamsceneError(
                    f"{path} has format {version}, and this streamscene reads {FORMAT}: upgrade it"
                )
            else:
                yield path, wire.unpack(content[_HEADER.size :])


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
