"""A worker process as the supervisor holds it, wherever it runs."""

import asyncio
import mmap
import os
import signal
import sys
import tempfile
from contextlib import suppress
from typing import NamedTuple, Protocol

READ_BYTES = 1 << 16


class Exit(NamedTuple):
    reason: str
    """How the process went, for when it did not say so itself."""
    stage: int = 0
    """The place of the stage that had the frame, counted from 1, or 0 for none."""
    lost: bool = False
    """Whether its machine went, so that its silence was no fault of its own."""


class Transport(Protocol):
    """One life of one worker. It carries the protocol's bytes, whatever they say."""

    node: str | None
    """The machine that it is on, if that is another."""

    async def open(self) -> None:
        """Start the process. `close` follows, even if this raises."""

    def write(self, data: bytes) -> None:
        """Never blocks. What is written to a process that is gone is dropped."""

    async def read(self) -> bytes:
        """Some bytes, or none once the process is gone."""

    def kill(self) -> None:
        """End the process, and whatever its stages started. `read` then comes to its end."""

    async def close(self) -> Exit:
        """Kill what is left, and let go of everything."""


_spare_notes: list[int] = []
"""They are used again, so that a worker can be restarted while no file may grow."""


class LocalTransport:
    node: str | None = None

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._note: int | None = None

    async def open(self) -> None:
        self._note = _spare_notes.pop() if _spare_notes else _new_note()
        # The spec, with its password, goes through the pipe. In a session of its own, Ctrl-C passes it by.
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "streamscene.service.workers.main", str(self._note)),
            pass_fds=[self._note],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )

    def write(self, data: bytes) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(data)

    async def read(self) -> bytes:
        assert self._process and self._process.stdout
        if not (chunk := await self._process.stdout.read(READ_BYTES)):
            await self._process.wait()
        return chunk

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def close(self) -> Exit:
        try:
            if self._process is None or self._note is None:
                return Exit("its process did not start")
            self.kill()
            await self._process.communicate()
            code = await self._process.wait()
            how = f"died of {signal.strsignal(-code)}" if code < 0 else f"exited with {code}"
            return Exit(f"its process {how}", os.pread(self._note, 1, 0)[0])
        finally:
            if self._note is not None:
                with mmap.mmap(self._note, 1) as note:
                    note[0] = 0
                _spare_notes.append(self._note)
            self._process = self._note = None


def _new_note() -> int:
    """The descriptor of a one-byte file, in which the worker notes the stage that has the frame."""
    if hasattr(os, "memfd_create"):  # It needs no writable folder.
        descriptor = os.memfd_create("stage at work")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, 1)
    return descriptor
