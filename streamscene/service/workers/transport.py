"""The transport of a worker's bytes, and its local form: a child process with pipes."""

import asyncio
import mmap
import os
import signal
import tempfile
from contextlib import suppress
from typing import NamedTuple, Protocol

from streamscene.system.child_process import launch

READ_BYTES = 1 << 16


class Exit(NamedTuple):
    reason: str
    """How the process ended, for when it did not report that itself."""
    stage: int = 0
    """The position of the stage that had the frame, counted from 1, or 0 for none."""
    node_lost: bool = False
    """Whether its machine went, so that a timeout was not the worker's fault."""


class Transport(Protocol):
    """One run of one worker. It carries the protocol's bytes without decoding them."""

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
        """Kill what is left, and release its resources."""


_spare_stage_files: list[int] = []
"""They are used again, so that a worker can be restarted while no file may grow."""


class LocalTransport:
    node: str | None = None

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._stage_file: int | None = None

    async def open(self) -> None:
        self._stage_file = _spare_stage_files.pop() if _spare_stage_files else _new_stage_file()
        self._process = await launch(
            asyncio.create_subprocess_exec,
            "streamscene.service.workers.main",
            str(self._stage_file),
            pass_fds=[self._stage_file],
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
            if self._process is None or self._stage_file is None:
                return Exit("its process did not start")
            self.kill()
            await self._process.communicate()
            code = await self._process.wait()
            how = f"died of {signal.strsignal(-code)}" if code < 0 else f"exited with {code}"
            return Exit(f"its process {how}", os.pread(self._stage_file, 1, 0)[0])
        finally:
            if self._stage_file is not None:
                with mmap.mmap(self._stage_file, 1) as shared:
                    shared[0] = 0
                _spare_stage_files.append(self._stage_file)
            self._process = self._stage_file = None


def _new_stage_file() -> int:
    """The descriptor of a one-byte file, in which the worker notes the stage that has the frame."""
    if hasattr(os, "memfd_create"):  # It needs no writable folder.
        descriptor = os.memfd_create("current stage")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, 1)
    return descriptor
