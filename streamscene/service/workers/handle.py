"""The supervisor's side of the protocol, for one run of a worker: an RPC server with a watchdog."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from typing import assert_never, cast

from streamscene.bus import wire
from streamscene.monitor.preview import Quality
from streamscene.pipeline.numbering import EventRefs
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.state.requests import Action
from streamscene.service.store import CameraStore
from streamscene.service.workers import protocol
from streamscene.service.workers.scheduler import Cost
from streamscene.service.workers.transport import Transport
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

WATCHDOG_PERIOD_S = 0.2
STOP_TIMEOUT_S = 8.0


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
        self.last_stage = 0
        """Once it has exited: the position of the stage that had the frame, from 1."""
        self._name, self._spec, self._hub, self._send = name, spec, hub, send
        self._record_cost = record_cost
        self._store = store = CameraStore(hub, name)
        self._transport: Transport | None = None
        self._unsent = [protocol.Start(spec.model_dump(), store.folder, store.keeps_snapshots).pack()]
        self._action_ids = itertools.count()
        self._replies: dict[int, asyncio.Future[str | None]] = {}
        self._in_flight: list[Message] = []
        """The events that the worker had no number for when it last sent some."""
        self._outcomes: list[str | None] = []
        """Why it ended. The first counts."""
        self._stopping = self._serving = False
        self._saving: asyncio.Task[str | None] | None = None
        self._quality: Quality | None = None
        self._timeout_s = spec.start_s

    async def run(self, transport: Transport) -> str | None:
        """Run the worker until it exits, and return its error, if any."""
        watchdog = asyncio.create_task(self._watchdog(transport))
        try:
            await transport.open()
            transport.write(b"".join(self._unsent))
            self._transport = transport
            decoder = protocol.StreamDecoder[protocol.FromWorker](protocol.FromWorker)
            while chunk := await transport.read():
                self._serving = True
                await self._receive(decoder.feed(chunk))
                self._serving = False
        finally:
            watchdog.cancel()
            reason, self.last_stage, node_lost = await transport.close()
            await self._finish_saving()
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result(f"camera {self._name} restarted before it answered: try again")
        return self._outcomes[0] if self._outcomes and not (node_lost and self._outcomes[0]) else reason

    def stop(self) -> None:
        self._stopping = True
        if self.started:
            self._timeout_s = min(self._timeout_s, STOP_TIMEOUT_S)
        else:  # It has nothing to save yet.
            self._outcomes.append(None)
            self._timeout_s = 0
        self._write(protocol.Stop())

    async def act(self, action: Action) -> None:
        action_id = next(self._action_ids)
        self._replies[action_id] = asyncio.get_running_loop().create_future()
        self._write(protocol.DoAction(action_id, action))
        try:
            if error := await self._replies[action_id]:
                raise StreamsceneError(error)
        finally:
            del self._replies[action_id]

    async def _receive(self, items: list[protocol.FromWorker]) -> None:
        # Messages that have piled up share one write to the journal, so a slow disk catches up.
        messages: list[Message] = []
        for item in items:
            if isinstance(item, protocol.Batch):
                messages += self._unpack(item)
                continue
            if not isinstance(item, protocol.Heartbeat):
                await self._publish(messages)
                messages = []
            await self._serve(item)
        await self._publish(messages)
        if self.started and not self._stopping:
            self._timeout_s = self._spec.hang_s

    def _unpack(self, batch: protocol.Batch) -> list[Message]:
        if events := [each for each in batch.messages if not isinstance(each, tuple)]:
            self._in_flight = known = self._in_flight[len(self._in_flight) - batch.in_flight :] + events
            for position, targets in batch.references.items():
                data = known[position]["data"]
                data["covers"] = EventRefs(
                    data["covers"], {index: known[at] for index, at in targets.items()}
                )
        return [
            cast(Message, wire.PackedMessage(each[0], self._name, each[1]))
            if isinstance(each, tuple)
            else each
            for each in batch.messages
        ]

    async def _publish(self, messages: list[Message]) -> None:
        if messages:
            await self._send(messages)
            if numbers := [each["seq"] for each in messages if type(each) is dict]:
                self._write(protocol.Numbered(numbers))

    async def _serve(self, item: protocol.Control) -> None:
        observer, store = self._hub.observer, self._store
        match item:
            case protocol.Heartbeat():
                self.started = True
                if (quality := observer.preview_quality(self._name)) != self._quality:
                    self._quality = quality
                    self._write(protocol.SetPreview(quality))
            case protocol.ShowPreview(preview):
                observer.on_preview(self._name, preview)
            case protocol.Ended(error, requested):
                observer.on_source_ended(self._name, error)
                self._outcomes.append(error)
                self.ended_itself = not requested
            case protocol.ActionDone(action_id, error):
                if (reply := self._replies.get(action_id)) and not reply.done():
                    reply.set_result(error)
            case protocol.Recover(stages):
                self._write(protocol.CallResult(recovery=await asyncio.to_thread(store.recover, stages)))
            case protocol.DiscardState(stage, reason):
                await asyncio.to_thread(store.discard_state, stage, reason)
                self._write(protocol.CallResult())
            case protocol.SaveCheckpoint(record, wait, cost):
                if cost:
                    self._record_cost(self._name, cost)
                if not wait and self._saving and not self._saving.done():
                    return  # The disk is behind. Waiting would hold up messages, and another will come.
                await self._finish_saving()
                self._saving = asyncio.create_task(asyncio.to_thread(store.write, store.stamp(record)))
                if wait:
                    self._write(protocol.CallResult(await self._finish_saving()))
            case _:
                assert_never(item)

    async def _finish_saving(self) -> str | None:
        saving, self._saving = self._saving, None
        return await saving if saving else None

    async def _watchdog(self, transport: Transport) -> None:
        # Periods are counted and not timed, so that a pause of our own is not taken for the worker's.
        while self._timeout_s > 0:
            await asyncio.sleep(WATCHDOG_PERIOD_S)
            self._timeout_s -= 0 if self._serving else WATCHDOG_PERIOD_S
        if self._stopping:
            self._outcomes.append("it did not stop in time")
        elif self.started:
            self._outcomes.append(f"its process hung for {self._spec.hang_s:g} s")
        else:
            self._outcomes.append(f"its stages did not start in {self._spec.start_s:g} s")
        transport.kill()

    def _write(self, item: protocol.ToWorker) -> None:
        if self._transport:
            self._transport.write(item.pack())
        else:
            self._unsent.append(item.pack())
