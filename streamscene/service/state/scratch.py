"""Temporary folders that do not pile up, even if their runs are killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from streamscene.service.state.directory import exclusive_lock

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
PREFIX = "streamscene-"
MARKER = "temporary"
"""It is made once the folder is locked, and holds its name, so that a copy under another name is safe."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for the length of a run. Making one removes those whose runs have died."""
    for old in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if old.lstat().st_uid == os.getuid() and (old / MARKER).read_bytes() == os.fsencode(old.name):
                with exclusive_lock(old, _FOLDER):
                    shutil.rmtree(old)
    with (
        TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as name,
        exclusive_lock(folder := Path(name), _FOLDER),
    ):
        with suppress(OSError):  # On a full disk the run goes on.
            (folder / MARKER).write_text(folder.name)
        yield folder
