"""Restarting a camera's worker with exponential backoff, and a circuit breaker for stages that crash it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import ValidationError

from streamscene.bus import wire
from streamscene.pipeline import wiring
from streamscene.service.camera import Camera
from streamscene.service.specs import CameraSpec
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.handle import WorkerHandle
from streamscene.service.workers.scheduler import Assignment, Scheduler
from streamscene.system.backoff import Backoff
from streamscene.values.errors import StreamsceneError, describe
from streamscene.values.messages import Message

MIN_BACKOFF_S, MAX_BACKOFF_S = 0.25, 60.0
MIN_HEALTHY_RUN_S = 10.0
"""A run this long resets the backoff."""
MAX_CRASHES, CRASH_WINDOW_S = 3, 600.0

log = logging.getLogger(__name__)


class StageCircuitBreaker:
    """Disables a stage in which the worker keeps hanging or crashing, if the others can do without it."""

    def __init__(self, stages: Sequence[wiring.Wired]) -> None:
        self.disabled: list[str] = []
        self._stages = stages
        self._crashes: list[tuple[str, float]] = []

    def record_crash(self, position: int) -> tuple[str, int] | None:
        """Give the name of the stage at a position from 1, and its crashes within the window."""
        if not 0 < position <= len(self._stages):
            return None
        name, now = self._stages[position - 1].name, time.monotonic()
        self._crashes = [each for each in self._crashes if now - each[1] < CRASH_WINDOW_S] + [(name, now)]
        count = sum(each == name for each, _ in self._crashes)
        if count >= MAX_CRASHES and wiring.can_run_without(self._stages, {name, *self.disabled}):
            self.disabled.append(name)
        return name, count


class CameraSupervisor:
    def __init__(
        self, camera: Camera, commits: GroupCommit, scheduler: Scheduler, lock: asyncio.Lock
    ) -> None:
        """Whoever holds `lock` owns the camera's saved state."""
        self.name, self.spec, self._live = camera.name, camera.spec, camera.source.live
        self.error: str | None = None
        """Why its last worker ended, if not as it should."""
        self.setup_failed = False
        """Whether that was a fault in its set-up."""
        self.finished = False
        """Whether its file is used up."""
        self.worker: WorkerHandle | None = None
        self._camera, self._lock, self._scheduler = camera, lock, scheduler
        self._commits, self._hub = commits, commits.hub
        self._has_run, self._runs = False, 0
        self._scheduling: asyncio.Task[Assignment] | None = None
        self._stop = asyncio.Event()
        self._last_message = wire.notice("", {})
        self._breaker = StageCircuitBreaker(camera.pipeline.wiring)
        self.task = asyncio.create_task(self._restart_until_stopped())

    @property
    def has_run(self) -> bool:
        """Whether its stages have ever started."""
        return self._has_run or bool(self.worker and self.worker.started)

    async def stop(self) -> None:
        self._stop.set()
        if self._scheduling:
            self._scheduling.cancel()
        if self.worker:
            self.worker.stop()
        await self.task

    async def _restart_until_stopped(self) -> None:
        backoff = Backoff(MIN_BACKOFF_S, MAX_BACKOFF_S)
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                await self._run_worker()
            except (StreamsceneError, OSError, ValueError, ValidationError) as error:
                self.error, self.setup_failed = describe(error), isinstance(error, StreamsceneError)
            # A file is never run twice: it would be counted twice.
            if not self._live:
                self.finished = True
                self._hub.observer.on_source_ended(self.name, self.error)
                log.info("%s has ended%s", self.name, f": {self.error}" if self.error else ".")
                return
            self._emit_down(self.error or "stopped")
            if time.monotonic() - began >= MIN_HEALTHY_RUN_S:
                backoff.reset()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), backoff.next())

    async def _run_worker(self) -> None:
        self._scheduling = asyncio.create_task(self._scheduler.schedule(self._camera, self._emit_down))
        await asyncio.wait([self._scheduling])
        if self._scheduling.cancelled():
            self.error = None
            return
        transport, spec = self._scheduling.result()
        async with self._lock:
            if self._stop.is_set():
                await transport.close()
                return
            spec, record_cost = self._next_spec(spec), self._scheduler.record_cost
            self.worker = worker = WorkerHandle(self.name, spec, self._hub, self._send, record_cost)
            try:
                self.error = await worker.run(transport)
            finally:
                self._has_run, self.worker = self.has_run, None
            self.setup_failed = worker.ended_itself and not worker.started
            if self.error and self.setup_failed and transport.node:
                self.error += f" (on node {transport.node})"
            self._report_crash(worker.last_stage)

    def _next_spec(self, spec: CameraSpec) -> CameraSpec:
        """Each run renders to a file of its own: out.mp4, then out-2.mp4."""
        self._runs += 1
        changes: dict[str, object] = {
            "ask_server": not self._live,  # Asking again would spend login attempts.
            "without": list(self._breaker.disabled),
        }
        if self.spec.render and self._runs > 1:
            path = Path(self.spec.render)
            changes["render"] = str(path.with_stem(f"{path.stem}-{self._runs}"))
        return spec.model_copy(update=changes)

    async def _send(self, messages: list[Message]) -> None:
        await self._commits.send(messages)
        self._on_sent(messages)

    def _on_sent(self, messages: list[Message]) -> None:
        self._last_message = messages[-1]
        for message in messages:
            if isinstance(message, dict) and message["kind"] in ("camera.up", "camera.down"):
                state = message["kind"].removeprefix("camera.")
                log.info("%s is %s: %s", self.name, state, message["data"].get("reason"))

    def _report_crash(self, position: int) -> None:
        if (crash := self._breaker.record_crash(position)) and self.error:
            stage, count = crash
            reason = self.error + ("; it is left out from now on" if stage in self._breaker.disabled else "")
            self.error += f" in stage {stage}"
            log.error("%s: stage %s failed: %s", self.name, stage, reason)
            self._emit("stage.failed", stage=stage, reason=reason, count=count)

    def _emit_down(self, reason: str) -> None:
        self._emit("camera.down", reason=reason)

    def _emit(self, kind: str, **data: object) -> None:
        event, last = wire.notice(kind, data, self.name), self._last_message
        event["frame"], event["time"], event["seq"] = last["frame"], last["time"], 0
        self._commits.send_now([event])
        self._on_sent([event])
