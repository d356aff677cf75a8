"""A worker process on this machine."""

import asyncio
import mmap
import os
import signal
import sys
import tempfile
from contextlib import suppress

from streamscene.service import channel
from streamscene.service.link import Exit

_spare_notes: list[int] = []
"""They are used again, so that a worker can be restarted while no file may grow."""


class LocalLink:
    node: str | None = None

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._note: int | None = None

    async def open(self) -> None:
        self._note = _spare_notes.pop() if _spare_notes else _new_note()
        # The spec, with its password, goes through the pipe. In a session of its own, Ctrl-C passes it by.
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "streamscene.service.worker", str(self._note)),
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
        if not (chunk := await self._process.stdout.read(channel.READ_BYTES)):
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
