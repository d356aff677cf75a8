"""The client's side of a request: post it, and poll for the answer until a timeout."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamscene.bus import wire
from streamscene.service.state.directory import StateDirectory, StateInUse
from streamscene.service.state.requests import Action, Reload, post
from streamscene.values.errors import StreamsceneError

TIMEOUT_S = 120.0
POLL_PERIOD_S = 0.05


class State(StateDirectory):
    """Reads a state directory and passes actions to stages, whether or not a service is running on it."""

    def request(self, camera: str, stage: str, action: str, /, **arguments: Any) -> None:
        """Have a stage carry out an action, whether or not its camera is running, and save the outcome."""
        submit(self, Action(camera, stage, action, arguments))


def submit(state: StateDirectory, request: Action | Reload) -> None:
    """Hand a request to the directory's writer, or be the writer if there is none. Raise its error."""
    state.check()
    posted, answer = post(state, request, deadline := time.time() + TIMEOUT_S)
    try:
        while not answer.exists():
            if time.time() > deadline:
                raise StreamsceneError(f"the streamscene that uses {state.folder} does not answer")
            with suppress(StateInUse):
                _serve_as_writer(state, answer)
                break
            time.sleep(POLL_PERIOD_S)
        if error := wire.unpack(answer.read_bytes()):
            raise StreamsceneError(error)
    finally:
        posted.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)


def _serve_as_writer(state: StateDirectory, answer: Path) -> None:
    # Imported late for speed: one who only reads the directory has no need of ZeroMQ, FFmpeg or OpenCV.
    from streamscene.service.hub import Hub

    with Hub(state, None) as hub:
        from streamscene.service.control.dispatcher import dispatch_requests

        dispatch_requests(hub, reload=lambda reply: reply("no streamscene is running on this state"))
    if not answer.exists():
        raise StreamsceneError("streamscene stopped before it answered: check, and try again")
