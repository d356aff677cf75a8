"""Asking Ray for an actor for each life of a camera."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import ray
from ray._private.state import available_resources_per_node, total_resources_per_node
from ray.exceptions import RayError

from streamscene.service.camera import Camera
from streamscene.service.cluster import requirements
from streamscene.service.cluster.actor import WorkerActor
from streamscene.service.cluster.estimates import CostEstimates, claim
from streamscene.service.cluster.transport import RemoteTransport, Router, batch_delay_s
from streamscene.service.specs import CameraSpec
from streamscene.service.state.directory import StateDirectory
from streamscene.service.workers.scheduler import Cost
from streamscene.service.workers.transport import Transport
from streamscene.sources.addresses import DEVICE
from streamscene.system.atomic_file import make_private_folder
from streamscene.values.errors import StreamsceneError

LOOK_S = 2.0
PATIENCE_S = 60.0
"""A camera that has waited this long says so, even if there seems to be room."""

T = TypeVar("T")
log = logging.getLogger(__name__)


class Room(NamedTuple):
    """Ray's resources, by node."""

    whole: dict[str, dict[str, float]]
    free: dict[str, dict[str, float]]


class RayScheduler:
    """The machines of the cluster that this process has joined."""

    def __init__(self, state: StateDirectory | None) -> None:
        self._actor = ray.remote(WorkerActor)
        self._router = Router(ray.util.get_node_ip_address())
        self._estimates = CostEstimates(state.folder / "costs.json" if state else None)
        self._marker = _mark(state.folder.absolute() / "cameras") if state else None
        # Ray's calls block while the head is away, and the cameras that run must go on.
        self._caller = ThreadPoolExecutor(1, "ray")
        self._cameras: set[str] = set()
        self._room: asyncio.Future[Room] | None = None
        self._look_at = 0.0
        self.record_cost = self._estimates.note

    def close(self) -> None:
        self._estimates.save()
        self._router.close()
        self._caller.shutdown(wait=False, cancel_futures=True)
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

    async def schedule(self, camera: Camera, waiting: Callable[[str], None]) -> tuple[Transport, CameraSpec]:
        self._cameras.add(camera.name)
        modules = [each.stage.__module__ for each in camera.pipeline.wiring]
        needs = requirements.pack(modules, camera.spec.plugins, self._marker)
        unfit: dict[str, str] = {}
        while True:
            cost = self._estimates.claim(camera.name, camera.spec.cores)
            actor = await self._call(self._new_actor, cost, list(unfit))
            try:
                node = await self._await_room(_ask(actor.prepare, needs), camera, cost, unfit, waiting)
            except BaseException:
                self._dismiss(actor)
                raise
            if node and not node["problem"]:
                break
            self._dismiss(actor)
            if node:
                unfit[node["id"]] = f"node {node['name']} {node['problem']}"
                log.warning("%s: %s.", camera.name, unfit[node["id"]])
        log.info("%s is placed on node %s, with %g cores and %g MB.", camera.name, node["name"], *cost)
        line = self._router.expect(node["key"])
        link = RemoteTransport(node["name"], line, partial(self._run, actor), partial(self._dismiss, actor))
        return link, camera.spec.model_copy(update=node["changes"])

    def _new_actor(self, cost: Cost, avoid: Collection[str]) -> Any:
        # Ray never restarts it: the keeper asks for a new one once it has shut the old one out.
        return self._actor.options(
            num_cpus=cost.cores,
            memory=int(1e6 * cost.megabytes),
            scheduling_strategy="SPREAD",
            label_selector={"ray.io/node-id": f"!in({','.join(avoid)})"} if avoid else None,
            enable_task_events=False,
        ).remote()

    async def _await_room(
        self,
        answer: "asyncio.Future[T]",
        camera: Camera,
        cost: Cost,
        unfit: dict[str, str],
        waiting: Callable[[str], None],
    ) -> T | None:
        """None if the camera is to ask again, with another claim."""
        began, full, said = time.monotonic(), False, False
        try:
            while not (await asyncio.wait([answer], timeout=LOOK_S))[0]:
                room = await self._look()
                if self._drop_outsize(camera, cost, room):
                    return None
                # Twice, since this very actor may have taken the last room and still be starting.
                was_full, full = full, not _fits(cost, room.free, unfit)
                if (
                    said
                    or answer.done()
                    or not ((was_full and full) or time.monotonic() - began > PATIENCE_S)
                ):
                    continue
                if unfit:  # The keeper tries them again later, by when they may have been mended.
                    raise StreamsceneError(f"{'; '.join(unfit.values())}; no other node has room")
                waiting(f"waiting for a node with {cost.cores:g} cores and {cost.megabytes:g} MB free")
                said = True
            return answer.result()
        except RayError as error:
            raise ChildProcessError(f"its actor did not start: {_gist(error)}") from None
        finally:
            answer.cancel()

    def _drop_outsize(self, camera: Camera, cost: Cost, room: Room) -> bool:
        """Only running corrects a measurement, so one that no node could hold would stand for ever."""
        guess = claim(None, camera.spec.cores)
        if outsize := not _fits(cost, room.whole) and _fits(guess, room.whole):
            text = "%s was measured at %g cores and %g MB, which no node has: it is measured again."
            log.warning(text, camera.name, *cost)
            self._estimates.forget(camera.name)
        return outsize

    async def _look(self) -> Room:
        """One look serves all cameras that wait. It shows no node while the head is away."""
        if self._room is None or (self._room.done() and time.monotonic() >= self._look_at):
            self._room = self._call(lambda: Room(total_resources_per_node(), available_resources_per_node()))
            self._look_at = time.monotonic() + LOOK_S / 2
        room = self._room
        await asyncio.wait([room], timeout=LOOK_S)
        return room.result() if room.done() and not room.exception() else Room({}, {})

    async def _run(self, actor: Any) -> str:
        hub = self._router
        try:
            return str(await _ask(actor.run, hub.endpoint, hub.key, batch_delay_s(len(self._cameras))))
        except RayError as error:
            return f"is lost: {_gist(error)}"

    def _dismiss(self, actor: Any) -> None:
        self._caller.submit(ray.kill, actor)

    def _call(self, function: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._caller, function, *arguments)


def _ask(method: Any, *arguments: Any) -> "asyncio.Future[Any]":
    return asyncio.wrap_future(method.remote(*arguments).future())


def _fits(cost: Cost, nodes: dict[str, dict[str, float]], unfit: Collection[str] = ()) -> bool:
    return any(
        has.get("CPU", 0) >= cost.cores and has.get("memory", 0) >= 1e6 * cost.megabytes
        for node, has in nodes.items()
        if node not in unfit
    )


def _gist(error: RayError) -> str:
    """Ray's last line names the cause, and goes on to give advice."""
    return str(error).strip().splitlines()[-1].strip().partition(". ")[0][:200]


def _mark(folder: Path) -> Path | None:
    """A node that sees this file sees the folder itself, and not one of the same name or an old copy."""
    with suppress(OSError):
        for old in make_private_folder(folder).glob(".hub-*"):
            old.unlink()
        (marker := folder / f".hub-{uuid.uuid4().hex}").touch(0o600)
        return marker
    return None
