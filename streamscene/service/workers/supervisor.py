"""The site's supervisor: a `CameraSupervisor` for each camera, with reloads, requests and retention."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from streamscene.service.config.site import Site, read_config
from streamscene.service.control.dispatcher import commit, dispatch_requests, dry_run, refuse_reload
from streamscene.service.hub import Hub
from streamscene.service.state.requests import Action, Reply
from streamscene.service.web import camera_infos
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.restart import CameraSupervisor
from streamscene.service.workers.scheduler import Scheduler
from streamscene.values.errors import StreamsceneError, describe
from streamscene.values.messages import Message

TICK_S = 0.1
RETENTION_TICKS, MAX_RETENTION_BATCHES = 10, 4

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self, site: Site, hub: Hub, output: Callable[[list[Message]], None], scheduler: Scheduler
    ) -> None:
        """`output` sees every message, after the hub."""
        self._site, self._hub, self._output = site, hub, output
        self._commits, self._scheduler = GroupCommit(hub, output), scheduler
        self._not_reloadable = site.bus, site.state, site.web
        self._cameras: dict[str, CameraSupervisor] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reloading = asyncio.Lock()
        self._requests: set[asyncio.Task[None]] = set()
        self._has_run = False

    async def run(self, stopping: Callable[[], bool], wants_reload: Callable[[], bool]) -> None:
        """Until told to stop, or until there is nothing left that could run."""
        try:
            await self._apply(self._site)
            ticks = 0
            while not stopping() and not self._nothing_to_run():
                await asyncio.sleep(TICK_S)
                if posted := self._hub.send_posted():
                    self._output(posted)
                if wants_reload():
                    self._start_reload(lambda _: None)
                dispatch_requests(self._hub, forward=self._start_action, reload=self._start_reload)
                # Not before a camera runs: after a long pause, retention would take what it resumes from.
                ticks += self._has_run
                if ticks >= RETENTION_TICKS and not await self._apply_retention():
                    ticks = 0
        finally:
            async with self._reloading:
                await asyncio.gather(*(each.stop() for each in self._cameras.values()))
            for task in self._requests:
                task.cancel()
        for each in self._cameras.values():
            if each.error and (each.finished or (each.setup_failed and not self._has_run)):
                raise StreamsceneError(f"{each.name}: {each.error.removeprefix(f'{each.name}: ')}")

    async def _act(self, action: Action) -> None:
        """Pass an action to its camera's worker or, while there is none, do it on the saved state."""
        name = action.camera
        while self._locks[name].locked():
            if name in self._cameras and (worker := self._cameras[name].worker):
                return await worker.act(action)
            await asyncio.sleep(TICK_S)
        async with self._locks[name]:
            plugins = self._cameras[name].spec.plugins if name in self._cameras else ()
            outcome = await asyncio.to_thread(dry_run, self._hub, action, plugins)
            self._output(commit(self._hub, name, *outcome))

    async def _reload(self, path: Path) -> None:
        """Read the configuration again. If any of it is wrong, nothing changes."""
        async with self._reloading:
            site = await asyncio.to_thread(read_config, path)
            if (site.bus, site.state, site.web) != self._not_reloadable:
                raise StreamsceneError("a change to `state`, `bus`, `web` or the keys takes a restart")
            for camera in site.cameras:
                self._scheduler.check(camera)
            self._site = site
            self._hub.set_retention(site.retention)
            if self._hub.sinks:
                await asyncio.to_thread(self._hub.sinks.apply, site.sinks)
            await self._apply(site)
        log.info("Reloaded %s.", site.path)

    async def _apply(self, site: Site) -> None:
        specs = {camera.name: camera.spec for camera in site.cameras}
        stale = [each for name, each in self._cameras.items() if specs.get(name) != each.spec]
        await asyncio.gather(*(each.stop() for each in stale))
        for each in stale:
            del self._cameras[each.name]
            if self._hub.publisher:
                self._hub.publisher.forget(each.name)
        self._hub.observer.set_cameras(camera_infos(site.cameras))
        for camera in site.cameras:
            if camera.name not in self._cameras:
                lock = self._locks[camera.name]
                self._cameras[camera.name] = CameraSupervisor(camera, self._commits, self._scheduler, lock)

    async def _apply_retention(self) -> bool:
        """Several batches, since one a tick is less than a large site adds. True if more is due."""
        for _ in range(MAX_RETENTION_BATCHES):
            if not self._hub.apply_retention():
                return False
            await asyncio.sleep(0)
        return True

    def _nothing_to_run(self) -> bool:
        cameras = self._cameras.values()
        self._has_run = self._has_run or any(each.has_run for each in cameras)
        for each in cameras:
            if each.task.done():
                each.task.result()  # A fault of our own ends the service, and does not idle one camera.
        if self._reloading.locked():
            return False
        # Where no camera's stages can start at all, the set-up is wrong and waiting will not mend it.
        return all(each.task.done() or (each.setup_failed and not self._has_run) for each in cameras)

    def _start_action(self, action: Action, reply: Reply) -> bool:
        self._start(self._act(action), reply)
        return True

    def _start_reload(self, reply: Reply) -> None:
        def log_and_reply(error: str | None) -> None:
            if error:
                log.error("Not reloaded: %s", error)
            reply(error)

        if self._site.path is None:
            refuse_reload(log_and_reply)
        else:
            self._start(self._reload(self._site.path), log_and_reply)

    def _start(self, work: Coroutine[Any, Any, None], reply: Reply) -> None:
        def finish(task: asyncio.Task[None]) -> None:
            self._requests.discard(task)
            if not task.cancelled():
                reply(describe(error) if (error := task.exception()) else None)

        self._requests.add(task := asyncio.create_task(work))
        task.add_done_callback(finish)
