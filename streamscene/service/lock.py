"""A state directory has one writer."""

import os
from contextlib import suppress

from streamscene.service.files import make_private_folder
from streamscene.service.state import State
from streamscene.values.errors import StreamsceneError


class StateInUse(StreamsceneError):
    pass


def claim(state: State) -> int:
    """Become the directory's one writer, until the descriptor closes or the process dies."""
    import fcntl

    try:
        # A folder that holds other things is not ours to close, and what we put in it is private anyway.
        if not any(make_private_folder(state.folder).iterdir()):
            with suppress(PermissionError):
                state.folder.chmod(0o700)
        if not state.journal_path.exists():
            state.journal_path.touch(0o600)
        lock = os.open(state.folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise StreamsceneError(f"cannot keep state in {state.folder}: {reason}") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise StateInUse(
            f"another streamscene is using {state.folder}: give this one its own --state, "
            "or put all cameras in one --config"
        ) from None
    return lock
