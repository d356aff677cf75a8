"""Group commit: many cameras' events in one write to the journal."""

import asyncio
from collections.abc import Callable

from streamscene.service.hub import Hub
from streamscene.values.messages import Message


class GroupCommit:
    """Each write waits for the disk. The slower that is, the more cameras share the next one."""

    def __init__(self, hub: Hub, output: Callable[[list[Message]], None]) -> None:
        """`output` sees every message after the hub, and in the same order."""
        self.hub, self._output = hub, output
        self._waiting: list[tuple[list[Message], asyncio.Future[None]]] = []

    async def send(self, messages: list[Message]) -> None:
        """As `Hub.send`, batched with the other calls of this iteration of the event loop."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        self._waiting.append((messages, sent := loop.create_future()))
        await sent

    def send_now(self, messages: list[Message]) -> None:
        self.hub.send(messages)
        self._output(messages)

    def _commit(self) -> None:
        waiting, self._waiting = [each for each in self._waiting if not each[1].cancelled()], []
        try:
            self.send_now([message for messages, _ in waiting for message in messages])
        except Exception as error:
            for _, sent in waiting:
                sent.set_exception(error)
        else:
            for _, sent in waiting:
                sent.set_result(None)
