"""One life of a worker process, from the supervisor's side."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

from streamscene.bus import wire
from streamscene.service.control.client import Action
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.workers import protocol
from streamscene.service.workers.scheduler import Cost
from streamscene.service.workers.transport import Transport
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

TICK_S = 0.2
STOP_GRACE_S = 8.0


class WorkerHandle:
    def __init__(
        self,
        name: str,
        spec: CameraSpec,
        hub: Hub,
        send: Callable[[list[Message]], Awaitable[None]],
        record_cost: Callable[[str, Cost], None],
    ) -> None:
        self.started = False
        """Whether its stages got as far as running."""
        self.ended_itself = False
        """Whether it came to an end, or refused to start, with nobody stopping it."""
        self.stage = 0
        """Once it is gone: the place of the stage that had the frame, from 1."""
        self._name, self._spec, self._hub, self._send = name, spec, hub, send
        self._record_cost = record_cost
        self._link: Transport | None = None
        self._unsent = [wire.pack(["start", spec.model_dump()])]
        self._tickets = itertools.count()
        self._answers: dict[int, asyncio.Future[str | None]] = {}
        self._ending: list[str | None] = []
        self._stopping = self._serving = False
        self._keeping: asyncio.Task[str | None] | None = None
        self._wanted: object = None
        self._left_s = spec.start_s

    async def live(self, link: Transport) -> str | None:
        """Run it until it is gone, and return what went wrong, if anything."""
        watchdog = asyncio.create_task(self._watch(link))
        try:
            await link.open()
            self._link = link
            self._tell()
            reader = protocol.new_reader()
            while chunk := await link.read():
                reader.feed(chunk)
                self._serving = True
                await self._hear(list(reader))
                self._serving = False
        finally:
            watchdog.cancel()
            reason, self.stage, lost = await link.close()
            await self._kept()
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result(f"camera {self._name} restarted before it answered: try again")
        return self._ending[0] if self._ending and not (lost and self._ending[0]) else reason

    def stop(self) -> None:
        self._stopping = True
        if self.started:
            self._left_s = min(self._left_s, STOP_GRACE_S)
        else:  # It has nothing to save yet.
            self._ending.append(None)
            self._left_s = 0
        self._tell("stop")

    async def request(self, request: Action) -> None:
        ticket = next(self._tickets)
        self._answers[ticket] = asyncio.get_running_loop().create_future()
        self._tell("request", ticket, request)
        try:
            if error := await self._answers[ticket]:
                raise StreamsceneError(error)
        finally:
            del self._answers[ticket]

    async def _hear(self, lines: list[list[Any]]) -> None:
        # Messages that have piled up share one write to the journal, so a slow disk catches up.
        items: list[Any] = []
        for line in lines:
            if line[0] == "messages":
                items += line[1]
            elif line[0] == "alive":
                self.started = True
                if (wanted := self._hub.observer.preview_quality(self._name)) != self._wanted:
                    self._wanted = wanted
                    self._tell("watch", wanted)
            else:
                await self._pass_on(items)
                items = []
                await self._obey(*line)
        await self._pass_on(items)
        if self.started and not self._stopping:
            self._left_s = self._spec.hang_s

    async def _pass_on(self, items: list[Any]) -> None:
        if items:
            name, sealed = self._name, wire.PackedMessage
            batch: list[Any] = [
                sealed(each[0], name, each[1]) if type(each) is list else each for each in items
            ]
            await self._send(batch)
            if numbers := [each["seq"] for each in items if type(each) is dict]:
                self._tell("numbered", numbers)

    async def _obey(self, word: str, *rest: Any) -> None:
        hub, name = self._hub, self._name
        if word == "cost":
            self._record_cost(name, Cost(*rest))
        elif word == "picture":
            hub.observer.on_preview(name, *rest)
        elif word == "ended":
            hub.observer.on_source_ended(name, rest[0])
            self._ending.append(rest[0])
            self.ended_itself = not rest[1]
        elif word == "answer":
            if (answer := self._answers.get(rest[0])) and not answer.done():
                answer.set_result(rest[1])
        elif word == "keep":
            if not rest[1] and self._keeping and not self._keeping.done():
                return  # The disk is behind. Waiting would hold up messages, and another will come.
            await self._kept()
            self._keeping = asyncio.create_task(asyncio.to_thread(hub.keep, name, hub.stamp(rest[0])))
            if rest[1]:
                self._tell("result", await self._kept())
        elif word == "place":
            self._tell("result", hub.place(name))
        elif word == "resume":
            self._tell("result", await asyncio.to_thread(hub.resume, name, *rest))
        elif word == "reject":
            await asyncio.to_thread(hub.reject, name, *rest)
            self._tell("result", None)

    async def _kept(self) -> str | None:
        keeping, self._keeping = self._keeping, None
        return await keeping if keeping else None

    async def _watch(self, link: Transport) -> None:
        # Ticks are counted and not timed, so that a pause of our own is not blamed on the worker.
        while self._left_s > 0:
            await asyncio.sleep(TICK_S)
            self._left_s -= 0 if self._serving else TICK_S
        if self._stopping:
            self._ending.append("it did not stop in time")
        elif self.started:
            self._ending.append(f"its process hung for {self._spec.hang_s:g} s")
        else:
            self._ending.append(f"its stages did not start in {self._spec.start_s:g} s")
        link.kill()

    def _tell(self, *words: object) -> None:
        if words:
            self._unsent.append(wire.pack(words))
        if self._link:
            self._link.write(b"".join(self._unsent))
            self._unsent.clear()
