"""Keeping one camera running, whatever becomes of its process."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from streamscene.bus import wire
from streamscene.pipeline import wiring
from streamscene.pipeline.plugins import describe
from streamscene.pipeline.wiring import Wired
from streamscene.service.camera import Camera
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.handle import WorkerHandle
from streamscene.service.workers.scheduler import Scheduler
from streamscene.service.workers.transport import Transport
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 60.0
HEALTHY_S = 10.0
"""After a life this long, the pause before the next is the first one again."""

log = logging.getLogger(__name__)


class Services(NamedTuple):
    """What all of a site's keepers share."""

    hub: Hub
    commits: GroupCommit
    machines: Scheduler


class CameraSupervisor:
    def __init__(self, camera: Camera, around: Services, turn: asyncio.Lock) -> None:
        """Whoever holds `turn` owns the camera's saved state."""
        self.name, self.spec, self._live = camera.name, camera.spec, camera.source.live
        self._has_run, self._lives = False, 0
        self.error: str | None = None
        """Why its last process ended, if not as it should."""
        self.refused = False
        """Whether that was a fault in its set-up."""
        self.finished = False
        """Whether its file is used up."""
        self.child: WorkerHandle | None = None
        self._camera, self._turn = camera, turn
        self._hub, self._commits, self._machines = around
        self._placing: asyncio.Task[tuple[Transport, CameraSpec]] | None = None
        self._stop = asyncio.Event()
        self._last = wire.notice("", {})
        self._blame = StageCircuitBreaker(camera.pipeline.wiring)
        self.task = asyncio.create_task(self._keep())

    @property
    def has_run(self) -> bool:
        """Whether its stages have ever started."""
        return self._has_run or bool(self.child and self.child.started)

    async def stop(self) -> None:
        self._stop.set()
        if self._placing:
            self._placing.cancel()
        if self.child:
            self.child.stop()
        await self.task

    async def _keep(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                await self._one_life()
            except (StreamsceneError, OSError, ValueError) as error:
                self.error, self.refused = describe(error), isinstance(error, StreamsceneError)
            # A file is never run twice: it would be counted twice.
            if not self._live:
                self.finished = True
                self._hub.observer.on_source_ended(self.name, self.error)
                log.info("%s has ended%s", self.name, f": {self.error}" if self.error else ".")
                return
            self._announce("camera.down", reason=self.error or "stopped")
            if time.monotonic() - began >= HEALTHY_S:
                pause_s = FIRST_PAUSE_S
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), pause_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    async def _one_life(self) -> None:
        self._placing = asyncio.create_task(self._machines.schedule(self._camera, self._say_waiting))
        await asyncio.wait([self._placing])
        if self._placing.cancelled():
            self.error = None
            return
        link, spec = self._placing.result()
        async with self._turn:
            if self._stop.is_set():
                await link.close()
                return
            spec = self._next_spec(spec)
            child = self.child = WorkerHandle(
                self.name, spec, self._hub, self._send, self._machines.record_cost
            )
            try:
                self.error = await child.live(link)
            finally:
                self._has_run, self.child = self.has_run, None
            self.refused = child.ended_itself and not child.started
            if self.error and self.refused and link.node:
                self.error += f" (on node {link.node})"
            self._name_culprit(child.stage)

    def _say_waiting(self, reason: str) -> None:
        self._announce("camera.down", reason=reason)

    def _next_spec(self, spec: CameraSpec) -> CameraSpec:
        """Each life renders to a file of its own: out.mp4, then out-2.mp4."""
        self._lives += 1
        changes: dict[str, object] = {
            "ask_server": not self._live,  # Asking again would spend login attempts.
            "without": list(self._blame.left_out),
        }
        if self.spec.render and self._lives > 1:
            path = Path(self.spec.render)
            changes["render"] = str(path.with_stem(f"{path.stem}-{self._lives}"))
        return spec.model_copy(update=changes)

    async def _send(self, messages: list[Message]) -> None:
        await self._commits.send(messages)
        self._sent(messages)

    def _sent(self, messages: list[Message]) -> None:
        self._last = messages[-1]
        for message in messages:
            if isinstance(message, dict) and message["kind"] in ("camera.up", "camera.down"):
                state = message["kind"].removeprefix("camera.")
                log.info("%s is %s: %s", self.name, state, message["data"].get("reason"))

    def _name_culprit(self, place: int) -> None:
        if (culprit := self._blame.culprit(place)) and self.error:
            stage, count = culprit
            reason = self.error + ("; it is left out from now on" if stage in self._blame.left_out else "")
            self.error += f" in stage {stage}"
            log.error("%s: stage %s failed: %s", self.name, stage, reason)
            self._announce("stage.failed", stage=stage, reason=reason, count=count)

    def _announce(self, kind: str, **data: object) -> None:
        event = wire.notice(kind, data, self.name)
        event["frame"], event["time"], event["seq"] = self._last["frame"], self._last["time"], 0
        self._commits.send_now([event])
        self._sent([event])


STRIKES, STRIKES_WITHIN_S = 3, 600.0


class StageCircuitBreaker:
    def __init__(self, stages: Sequence[Wired]) -> None:
        self.left_out: list[str] = []
        """The stages that keep ending the process, and that the others can do without."""
        self._stages = stages
        self._strikes: list[tuple[str, float]] = []

    def culprit(self, place: int) -> tuple[str, int] | None:
        """The name of the stage that a process ended in, and how often that has happened of late."""
        now = time.monotonic()
        if not 0 < place <= len(self._stages):
            return None
        name = self._stages[place - 1].name
        self._strikes = [each for each in self._strikes if now - each[1] < STRIKES_WITHIN_S] + [(name, now)]
        count = sum(each == name for each, _ in self._strikes)
        if count >= STRIKES and wiring.can_run_without(self._stages, {name, *self.left_out}):
            self.left_out.append(name)
        return name, count
