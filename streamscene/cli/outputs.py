"""Output files: checked before anything runs, and opened only when there is something to write."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import msgspec

from streamscene.bus.wire import unpacked
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

BUFFER_BYTES = 1 << 16
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ts", ".webm")
_ENCODER = msgspec.json.Encoder()


def check_outputs(jsonl: str | None, render: str | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse what cannot be written, or would overwrite something that the run reads."""
    if render is not None and Path(render).suffix.lower() != ".mp4":
        raise StreamsceneError(f"--render writes MP4, so its name must end in .mp4, unlike {render}")
    # As in `--jsonl *.mp4`, where the shell makes a recording the output.
    if jsonl and Path(jsonl).suffix.lower() in VIDEO_SUFFIXES:
        raise StreamsceneError(f"--jsonl writes text, and {jsonl} names a video: give it a .jsonl file, or -")
    read = [Path(each) for each in inputs if each and os.path.exists(each)]  # noqa: PTH110 (a URL may be too long)
    for path in (Path(each) for each in (jsonl, render) if each is not None and each != "-"):
        if path.is_file() and any(path.samefile(each) for each in read):
            raise StreamsceneError(f"{path} is also an input, and would be overwritten: choose another name")
        if path.is_dir():
            raise StreamsceneError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise StreamsceneError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise StreamsceneError(f"cannot write {path}: permission denied")


class JsonLines:
    """The `--jsonl` writer. If a write fails it calls `stop`, and raises on closing."""

    def __init__(self, target: str | None, stop: Callable[[], None]) -> None:
        self._target, self._stop = target, stop
        self._name = "to standard output" if target == "-" else target
        self._descriptor: int | None = None
        self._pending = bytearray()
        self._error: OSError | None = None
        self.on_terminal = target == "-" and os.isatty(1)
        if target == "-":
            # Standard output is ours alone: what a plugin prints goes to the log.
            self._descriptor = os.dup(1)
            os.dup2(2, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._pending or failure is None:
            self.flush(create=True)
        if self._descriptor is not None:
            os.close(self._descriptor)
        # A reader that has had enough, such as `head`, is no fault.
        if self._error and failure is None and not isinstance(self._error, BrokenPipeError):
            raise StreamsceneError(f"cannot write {self._name}: {self._error.strerror}")

    def write(self, messages: list[Message]) -> None:
        if self._target is not None:
            self._pending += _ENCODER.encode_lines(map(unpacked, messages))
            if len(self._pending) > BUFFER_BYTES:
                self.flush()

    def flush(self, create: bool = False) -> None:
        if self._target is None or not (self._pending or create):
            return
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self._target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            while self._pending:
                del self._pending[: os.write(self._descriptor, self._pending)]
        except OSError as error:
            self._error, self._target = error, None
            self._pending.clear()
            self._stop()
