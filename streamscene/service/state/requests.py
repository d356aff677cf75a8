"""A queue of operators' requests, as files in the state directory.

So they need no port, and only the directory's owner can make them.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from streamscene.bus import wire
from streamscene.service.state.directory import StateDirectory
from streamscene.service.tagged import Tagged
from streamscene.system.atomic_file import write_private

Reply = Callable[[str | None], None]
"""Answers a request, with its error or None."""


class Action(Tagged):
    """Call a stage's `handle`."""

    camera: str
    stage: str
    action: str
    arguments: dict[str, Any]


class Reload(Tagged):
    """Read the configuration again."""


class _Envelope(Tagged):
    deadline: float
    request: Action | Reload


def post(state: StateDirectory, request: Action | Reload, deadline: float) -> tuple[Path, Path]:
    """Give the request's file, and the file in which its answer will be."""
    path = state.folder / "requests" / f"{uuid.uuid4().hex}.request"
    write_private(path, _Envelope(deadline, request).pack())
    return path, path.with_suffix(".answer")


def collect(state: StateDirectory) -> Iterator[tuple[Action | Reload, Reply]]:
    """Take the requests that have not expired."""
    for path in sorted((state.folder / "requests").glob("*.request")):
        try:
            content = path.read_bytes()
            path.unlink()
            envelope = msgspec.convert(wire.unpack(content), _Envelope)
        except (OSError, ValueError, msgspec.ValidationError):  # Withdrawn, or not a request.
            continue
        if time.time() < envelope.deadline:
            yield envelope.request, partial(_reply, path.with_suffix(".answer"))


def _reply(path: Path, error: str | None) -> None:
    with suppress(OSError):  # On a full disk the client times out.
        write_private(path, wire.pack(error))
