"""Atomic file writes: write a temporary file, fsync it, and rename it over the target."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: Path, *, private: bool = False, backup: Path | None = None) -> Iterator[Path]:
    """Give the path of an empty `.NAME*.partial` file, which replaces `path` unless the block raises.

    An existing file keeps its permissions, and its old content moves to `backup`. Several processes may
    write at once, except to a `private` file. That is one process's state: only its owner can read it, the
    rename outlives a power cut, and the next write reuses a temporary file that a crash has left.
    """
    name = path.name if private else f"{path.name[:40]}.{os.urandom(8).hex()}"
    partial, existed = path.with_name(f".{name}.partial"), path.exists()
    mode = 0o600 if private or existed else 0o666
    try:
        os.close(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode))
        yield partial
        _fsync(partial)
        if private:
            partial.chmod(0o600)
        elif existed:
            shutil.copymode(path, partial)
        if backup and existed:
            path.replace(backup)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if private:
        _fsync(path.parent)


def write_private(path: Path, content: bytes, *, backup: Path | None = None) -> None:
    """Replace a private file, making its folders if need be."""
    make_private_folder(path.parent)
    with atomic_write(path, private=True, backup=backup) as partial:
        partial.write_bytes(content)


def make_private_folder(path: Path) -> Path:
    """Unlike `mkdir(parents=True)`, it makes the missing parents private too."""
    if not path.parent.is_dir():
        make_private_folder(path.parent)
    path.mkdir(0o700, exist_ok=True)
    return path


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
