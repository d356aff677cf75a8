"""A worker process on another machine."""

import asyncio
from collections.abc import Awaitable, Callable

from streamscene.service.cluster.exchange import Line
from streamscene.service.link import Exit

ANSWER_S = 3.0


class RemoteLink:
    def __init__(
        self, node: str, line: Line, run: Callable[[], Awaitable[str]], dismiss: Callable[[], None]
    ) -> None:
        """`run` lasts as long as the relay does, and says why it failed. `dismiss` ends the relay."""
        self.node: str | None = node
        self.write, self.read = line.write, line.read
        self._line, self._run, self._dismiss = line, run, dismiss
        self._watch: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._watch = asyncio.create_task(self._outlive())

    def kill(self) -> None:
        self._line.ask_to_kill()
        asyncio.get_running_loop().call_later(ANSWER_S, self._lose, "does not answer")

    async def close(self) -> Exit:
        if self._watch:
            self._watch.cancel()
        self._dismiss()
        return self._lose("was given up")

    async def _outlive(self) -> None:
        self._lose(await self._run())

    def _lose(self, what: str) -> Exit:
        return self._line.end(Exit(f"its node {self.node} {what}", lost=True))
