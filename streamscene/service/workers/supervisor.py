"""Many cameras at once, each in a process of its own."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from streamscene.pipeline.plugins import describe
from streamscene.service.config.site import Site, read_config
from streamscene.service.control import client as requests
from streamscene.service.control.offline import commit, dry_run
from streamscene.service.hub import Hub
from streamscene.service.web import listings
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.restart import CameraSupervisor, Services
from streamscene.service.workers.scheduler import LocalScheduler, Scheduler
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

TICK_S = 0.1
TIDY_TICKS, TIDY_BATCHES = 10, 4

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self, site: Site, hub: Hub, output: Callable[[list[Message]], None], machines: Scheduler | None = None
    ) -> None:
        """`output` sees every message, after the hub."""
        self._site, self._hub, self._output = site, hub, output
        self._around = Services(hub, GroupCommit(hub, output), machines or LocalScheduler())
        self._fixed = site.bus, site.state, site.web
        self._keepers: dict[str, CameraSupervisor] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reloading = asyncio.Lock()
        self._errands: set[asyncio.Task[None]] = set()
        self._has_run = False

    async def run(self, stopping: Callable[[], bool], wants_reload: Callable[[], bool]) -> None:
        """Until told to stop, or until there is nothing left that could run."""
        try:
            await self._apply(self._site)
            ticks = 0
            while not stopping() and not self._over():
                await asyncio.sleep(TICK_S)
                if posted := self._hub.send_posted():
                    self._output(posted)
                if wants_reload():
                    self._start(self._serve(None, None))
                for ticket, request in requests.collect(self._hub.state):
                    self._start(self._serve(ticket, request))
                # Not before a camera runs: after a long pause, retention would take what it resumes from.
                ticks += self._has_run
                if ticks >= TIDY_TICKS and not await self._tidy():
                    ticks = 0
        finally:
            async with self._reloading:
                await asyncio.gather(*(keeper.stop() for keeper in self._keepers.values()))
            for errand in self._errands:
                errand.cancel()
        for keeper in self._keepers.values():
            if keeper.error and (keeper.finished or (keeper.refused and not self._has_run)):
                raise StreamsceneError(f"{keeper.name}: {keeper.error.removeprefix(f'{keeper.name}: ')}")

    async def act(self, request: requests.Action) -> None:
        """Pass an action to its camera's process or, while there is none, do it on the saved state."""
        name = request["camera"]
        while self._turns[name].locked():
            if name in self._keepers and (child := self._keepers[name].child):
                return await child.request(request)
            await asyncio.sleep(TICK_S)
        async with self._turns[name]:
            plugins = self._keepers[name].spec.plugins if name in self._keepers else ()
            outcome = await asyncio.to_thread(dry_run, self._hub, request, plugins)
            self._output(commit(self._hub, name, *outcome))

    async def reload(self) -> None:
        """Read the configuration again. If any of it is wrong, nothing changes."""
        if self._site.path is None:
            raise StreamsceneError("this run has no configuration to reload")
        async with self._reloading:
            site = await asyncio.to_thread(read_config, self._site.path)
            if (site.bus, site.state, site.web) != self._fixed:
                raise StreamsceneError("a change to `state`, `bus`, `web` or the keys takes a restart")
            for camera in site.cameras:
                self._around.machines.check(camera)
            self._site = site
            self._hub.retain(site.retention)
            if self._hub.sinks:
                await asyncio.to_thread(self._hub.sinks.apply, site.sinks)
            await self._apply(site)
        log.info("Reloaded %s.", site.path)

    async def _apply(self, site: Site) -> None:
        wanted = {camera.name: camera for camera in site.cameras}
        going = [
            keeper
            for name, keeper in self._keepers.items()
            if name not in wanted or wanted[name].spec != keeper.spec
        ]
        await asyncio.gather(*(keeper.stop() for keeper in going))
        for keeper in going:
            del self._keepers[keeper.name]
            if self._hub.publisher:
                self._hub.publisher.forget(keeper.name)
        self._hub.observer.set_cameras(listings(site.cameras))
        for name, camera in wanted.items():
            if name not in self._keepers:
                self._keepers[name] = CameraSupervisor(camera, self._around, self._turns[name])

    async def _tidy(self) -> bool:
        """Several batches, since one a tick is less than a large site adds. True if more is due."""
        for _ in range(TIDY_BATCHES):
            if not self._hub.tidy():
                return False
            await asyncio.sleep(0)
        return True

    def _over(self) -> bool:
        keepers = self._keepers.values()
        self._has_run = self._has_run or any(keeper.has_run for keeper in keepers)
        for keeper in keepers:
            if keeper.task.done():
                keeper.task.result()  # A fault of our own ends the service, and does not idle one camera.
        if self._reloading.locked():
            return False
        # Where no camera's stages can start at all, the set-up is wrong and waiting will not mend it.
        return all(keeper.task.done() or (keeper.refused and not self._has_run) for keeper in keepers)

    def _start(self, errand: Coroutine[Any, Any, None]) -> None:
        self._errands.add(task := asyncio.create_task(errand))
        task.add_done_callback(self._errands.discard)

    async def _serve(self, ticket: Path | None, request: requests.Request) -> None:
        problem = None
        try:
            await (self.reload() if request is None else self.act(request))
        except Exception as error:
            problem = describe(error)
            if request is None:
                log.error("Not reloaded: %s", problem)
        if ticket:
            requests.reply(ticket, problem)
