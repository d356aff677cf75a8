"""The state directory's layout and single-writer lock. Readers need no lock."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import platformdirs

from streamscene.bus.journal import read_events
from streamscene.service.state.checkpoint import CheckpointFile
from streamscene.system.atomic_file import make_private_folder
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

if TYPE_CHECKING:
    from streamscene.values.frame import Pixels


@dataclass(frozen=True)
class Checkpoint:
    """What a camera last saved."""

    camera: str
    wall: float
    live: bool
    """Whether its frames came from a live camera."""
    seen: float | None
    """The Unix time of its last frame."""
    stages: dict[str, dict[str, Any]]
    """What each stage's `save` gave."""
    seq: dict[str, int]
    """Per stage, the last event that its state accounts for."""
    size: tuple[int, int] | None
    """The source's width and height, once it has given a frame."""
    background: "Pixels | None"
    """The empty scene in BGR at that size, with the privacy mask blanked."""


class StateDirectory:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        """By default, the per-user directory that live cameras use."""
        self.folder = platformdirs.user_state_path("streamscene") if folder is None else Path(folder)
        self.journal_path = self.folder / "journal.sqlite"

    def cameras(self) -> list[str]:
        """The cameras that have a checkpoint."""
        self.check()
        return sorted({unquote(path.parent.name) for path in self.folder.glob("cameras/*/checkpoint*")})

    def checkpoint(self, camera: str) -> Checkpoint:
        from streamscene.service.pictures import from_jpeg
        from streamscene.service.state.packing import unpack_state

        record = self.checkpoint_file(camera).read()
        if record is None:
            raise self.unknown_camera(camera)
        size = (record["size"][0], record["size"][1]) if "size" in record else None
        entries = record["stages"].items()
        return Checkpoint(
            camera,
            record["wall"],
            record.get("live", False),
            record.get("seen"),
            {name: state for name, entry in entries if (state := unpack_state(entry["state"])) is not None},
            {name: entry["seq"] for name, entry in entries},
            size,
            from_jpeg(record["background"], size) if size and "background" in record else None,
        )

    def events(
        self,
        camera: str | None = None,
        kinds: str | Iterable[str] = (),
        *,
        start: float | None = None,
        end: float | None = None,
        after: int = 0,
    ) -> Iterator[Message]:
        """Events in order: of these exact kinds, with `start <= wall < end`, and with `seq > after`."""
        self.check()
        listed = [kinds] if isinstance(kinds, str) else list(kinds)
        return read_events(self.journal_path, camera=camera, kinds=listed, start=start, end=end, after=after)

    def snapshot(self, seq: int) -> Path:
        """Where the picture of an alert lies, for as long as the journal keeps the alert."""
        return self.folder / "snapshots" / f"{seq}.jpg"

    def checkpoint_file(self, camera: str) -> CheckpointFile:
        return CheckpointFile(self.camera_folder(camera))

    def camera_folder(self, camera: str) -> Path:
        return self.folder / "cameras" / re.sub(r"^\.|[/%]", lambda match: f"%{ord(match[0]):X}", camera)

    def check(self) -> None:
        if not self.journal_path.exists():
            raise StreamsceneError(f"{self.folder} holds no state: give the folder that `run --state` used")

    def unknown_camera(self, camera: str) -> StreamsceneError:
        known = ", ".join(self.cameras()) or "none"
        return StreamsceneError(f"{self.folder} has no saved camera named {camera!r}; it has {known}")


class StateInUse(StreamsceneError):
    pass


@contextmanager
def exclusive_lock(path: Path, flags: int) -> Iterator[None]:
    """A `flock` on a file or folder, which ends with its process. BlockingIOError if another holds it."""
    import fcntl  # Not on every system, and a run without state needs none.

    descriptor = os.open(path, flags, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def lock_for_writing(state: StateDirectory, stack: ExitStack) -> None:
    """Become the directory's one writer, until the stack closes."""
    try:
        # A folder that holds other things is not ours to close, and what we put in it is private anyway.
        if not any(make_private_folder(state.folder).iterdir()):
            with suppress(PermissionError):
                state.folder.chmod(0o700)
        if not state.journal_path.exists():
            state.journal_path.touch(0o600)
        stack.enter_context(exclusive_lock(state.folder / "lock", os.O_RDWR | os.O_CREAT))
    except BlockingIOError:
        raise StateInUse(
            f"another streamscene is using {state.folder}: give this one its own --state, "
            "or put all cameras in one --config"
        ) from None
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise StreamsceneError(f"cannot keep state in {state.folder}: {reason}") from error


class _UnavailablePath(PosixPath):
    """A camera's folder on a node that does not share it: files there would be lost when the camera moves."""

    def __str__(self) -> str:
        raise StreamsceneError(
            "this stage keeps files in the camera's folder, which this node does not share: "
            "mount the state directory's `cameras` at the same path on every node"
        )

    __fspath__ = __str__


UNAVAILABLE_PATH: Path = _UnavailablePath(os.devnull, "this node does not share the camera's folder")
"""Nothing can be made under this name, so a plain `Path` that is built from it fails too."""
