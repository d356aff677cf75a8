"""Scheduling on Ray: an actor for each run of a camera, on a node that has room and meets its needs."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError

from streamscene.service.camera import Camera
from streamscene.service.cluster import requirements
from streamscene.service.cluster.actor import WorkerActor
from streamscene.service.cluster.estimates import CostEstimates, reservation
from streamscene.service.cluster.ray_compat import Resources, total_and_free_resources
from streamscene.service.cluster.transport import RemoteTransport, Router, batch_delay_s
from streamscene.service.state.directory import StateDirectory
from streamscene.service.workers.scheduler import Assignment, Cost, Scheduler
from streamscene.sources.addresses import DEVICE
from streamscene.system.atomic_file import make_private_folder
from streamscene.values.errors import StreamsceneError

POLL_PERIOD_S = 2.0
MAX_SILENT_WAIT_S = 60.0
"""A camera that has waited this long says so, even if there seems to be room."""

T = TypeVar("T")
log = logging.getLogger(__name__)


class RayScheduler(Scheduler):
    """Schedules on the cluster that this process has joined."""

    def __init__(self, state: StateDirectory | None) -> None:
        self._actor = ray.remote(WorkerActor)
        self._router = Router(ray.util.get_node_ip_address())
        self._estimates = CostEstimates(state.folder / "costs.json" if state else None)
        self._marker = _write_marker(state.folder.absolute() / "cameras") if state else None
        # Ray's calls block while the head is away, and the cameras that run must go on.
        self._executor = ThreadPoolExecutor(1, "ray")
        self._cameras: set[str] = set()
        self._query: asyncio.Future[tuple[Resources, Resources]] | None = None
        self._query_at = 0.0

    def record_cost(self, camera: str, cost: Cost) -> None:
        self._estimates.record(camera, cost)

    def close(self) -> None:
        self._estimates.save()
        self._router.close()
        self._executor.shutdown(wait=False, cancel_futures=True)
        if self._marker:
            self._marker.unlink(missing_ok=True)

    def check(self, camera: Camera) -> None:
        if DEVICE.fullmatch(camera.spec.source):
            raise StreamsceneError(
                f"{camera.name}: a device cannot move between machines: serve it over RTSP"
            )
        if camera.spec.render:
            raise StreamsceneError(
                "--render would write on whichever node has the camera: leave out --cluster"
            )

    async def schedule(self, camera: Camera, on_wait: Callable[[str], None]) -> Assignment:
        self._cameras.add(camera.name)
        modules = [each.stage.__module__ for each in camera.pipeline.wiring]
        needs = requirements.collect(modules, camera.spec.plugins, self._marker)
        unfit: dict[str, str] = {}
        while True:
            cost = self._estimates.reservation(camera.name, camera.spec.cores)
            actor = await self._call(self._new_actor, cost, list(unfit))
            try:
                answer = _call_actor(actor.prepare, needs)
                node = await self._await_actor(answer, camera, cost, unfit, on_wait)
            except BaseException:
                self._kill(actor)
                raise
            if node and not node["problem"]:
                break
            self._kill(actor)
            if node:
                unfit[node["id"]] = f"node {node['name']} {node['problem']}"
                log.warning("%s: %s.", camera.name, unfit[node["id"]])
        log.info("%s is placed on node %s, with %g cores and %g MB.", camera.name, node["name"], *cost)
        run, kill = partial(self._run, actor), partial(self._kill, actor)
        transport = RemoteTransport(self._router, node["key"], node["name"], run, kill)
        return transport, camera.spec.model_copy(update=node["changes"])

    def _new_actor(self, cost: Cost, avoid: Collection[str]) -> Any:
        # Ray never restarts it: the supervisor asks for a new one once it has fenced the old one.
        return self._actor.options(
            num_cpus=cost.cores,
            memory=int(1e6 * cost.megabytes),
            scheduling_strategy="SPREAD",
            label_selector={"ray.io/node-id": f"!in({','.join(avoid)})"} if avoid else None,
            enable_task_events=False,
        ).remote()

    async def _await_actor(
        self,
        answer: "asyncio.Future[T]",
        camera: Camera,
        cost: Cost,
        unfit: dict[str, str],
        on_wait: Callable[[str], None],
    ) -> T | None:
        """None if the camera is to ask again, with another reservation."""
        began, full, reported = time.monotonic(), False, False
        try:
            while not (await asyncio.wait([answer], timeout=POLL_PERIOD_S))[0]:
                total, free = await self._resources()
                if self._forget_oversized(camera, cost, total):
                    return None
                # Twice, since this very actor may have taken the last room and still be starting.
                was_full, full = full, not _fits(cost, free, unfit)
                stuck = (was_full and full) or time.monotonic() - began > MAX_SILENT_WAIT_S
                if reported or answer.done() or not stuck:
                    continue
                if unfit:  # The supervisor retries them later, by when they may have been mended.
                    raise StreamsceneError(f"{'; '.join(unfit.values())}; no other node has room")
                on_wait(f"waiting for a node with {cost.cores:g} cores and {cost.megabytes:g} MB free")
                reported = True
            return answer.result()
        except RayError as error:
            raise ChildProcessError(f"its actor did not start: {_summary(error)}") from None
        finally:
            answer.cancel()

    def _forget_oversized(self, camera: Camera, cost: Cost, total: Resources) -> bool:
        """Only running corrects a measurement, so one that no node could hold would stand for ever."""
        guess = reservation(None, camera.spec.cores)
        if oversized := not _fits(cost, total) and _fits(guess, total):
            text = "%s was measured at %g cores and %g MB, which no node has: it is measured again."
            log.warning(text, camera.name, *cost)
            self._estimates.forget(camera.name)
        return oversized

    async def _resources(self) -> tuple[Resources, Resources]:
        """Total and free. One query serves all waiting cameras, and shows no node while the head is down."""
        if self._query is None or (self._query.done() and time.monotonic() >= self._query_at):
            self._query = self._call(total_and_free_resources)
            self._query_at = time.monotonic() + POLL_PERIOD_S / 2
        await asyncio.wait([query := self._query], timeout=POLL_PERIOD_S)
        return query.result() if query.done() and not query.exception() else ({}, {})

    async def _run(self, actor: Any) -> str:
        hub = self._router
        try:
            return str(await _call_actor(actor.run, hub.endpoint, hub.key, batch_delay_s(len(self._cameras))))
        except RayError as error:
            return f"is lost: {_summary(error)}"

    def _kill(self, actor: Any) -> None:
        self._executor.submit(ray.kill, actor)

    def _call(self, function: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._executor, function, *arguments)


def _call_actor(method: Any, *arguments: Any) -> "asyncio.Future[Any]":
    return asyncio.wrap_future(method.remote(*arguments).future())


def _fits(cost: Cost, nodes: Resources, unfit: Collection[str] = ()) -> bool:
    return any(
        has.get("CPU", 0) >= cost.cores and has.get("memory", 0) >= 1e6 * cost.megabytes
        for node, has in nodes.items()
        if node not in unfit
    )


def _summary(error: RayError) -> str:
    """Ray's last line names the cause, and goes on to give advice."""
    return str(error).strip().splitlines()[-1].strip().partition(". ")[0][:200]


def _write_marker(folder: Path) -> Path | None:
    """A node that sees this file sees the folder itself, and not one of the same name or an old copy."""
    with suppress(OSError):
        for old in make_private_folder(folder).glob(".hub-*"):
            old.unlink()
        (marker := folder / f".hub-{uuid.uuid4().hex}").touch(0o600)
        return marker
    return None
