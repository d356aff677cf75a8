"""Operators' requests, which reach the state directory's writer as files in it.

So they need no port, and only the directory's owner can make them.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from streamscene.bus import wire
from streamscene.service.hub import Hub
from streamscene.service.state.directory import StateDirectory, StateInUse
from streamscene.system.atomic_file import write_private
from streamscene.values.errors import StreamsceneError

PATIENCE_S = 120.0
POLL_S = 0.05


class Action(TypedDict):
    camera: str
    stage: str
    action: str
    arguments: dict[str, Any]


Request = Action | None
"""None asks for the configuration to be read again."""


class State(StateDirectory):
    def request(self, camera: str, stage: str, action: str, /, **arguments: Any) -> None:
        """Have a stage carry out an action, whether or not its camera is running, and save the outcome."""
        submit(self, Action(camera=camera, stage=stage, action=action, arguments=arguments))


def submit(state: StateDirectory, request: Request) -> None:
    """Hand a request to the writer, or be the writer if there is none. Raise what went wrong."""
    state.check()
    posted, deadline = state.folder / "requests" / f"{uuid.uuid4().hex}.request", time.time() + PATIENCE_S
    answer = posted.with_suffix(".answer")
    write_private(posted, wire.pack([deadline, request]))
    try:
        while not answer.exists():
            if time.time() > deadline:
                raise StreamsceneError(f"the streamscene that uses {state.folder} does not answer")
            with suppress(StateInUse), Hub(state, None) as hub:
                if answer.exists():
                    break
                if not posted.exists():
                    raise StreamsceneError("streamscene stopped before it answered: check, and try again")
                posted.unlink()
                _do_alone(hub, request)
                return
            time.sleep(POLL_S)
        if error := wire.unpack(answer.read_bytes()):
            raise StreamsceneError(error)
    finally:
        posted.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)


def collect(state: StateDirectory | None) -> Iterator[tuple[Path, Request]]:
    """Take the waiting requests, each with the ticket to answer it by."""
    for posted in sorted((state.folder / "requests").glob("*.request")) if state else ():
        try:
            content = posted.read_bytes()
            posted.unlink()
            deadline, request = wire.unpack(content)
        except (OSError, ValueError, TypeError):  # Withdrawn, or not a request.
            continue
        if time.time() < deadline:
            yield posted, request


def reply(ticket: Path, error: str | None) -> None:
    with suppress(OSError):  # On a full disk the asker's patience runs out.
        write_private(ticket.with_suffix(".answer"), wire.pack(error))


def _do_alone(hub: Hub, request: Request) -> None:
    if request is None:
        raise StreamsceneError("no streamscene is running on this state")
    from streamscene.service.control.offline import act_offline

    act_offline(hub, request)
