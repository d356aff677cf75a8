"""Running a checked site from the command line: here for files, and under the supervisor for live cameras."""

import logging
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

from streamscene.bus.address import DEFAULT_ENDPOINT
from streamscene.bus.sockets import Bus
from streamscene.cli.outputs import JsonLines
from streamscene.cli.progress import Progress
from streamscene.cli.signals import Signals
from streamscene.monitor.web.settings import Web
from streamscene.service.api import LocalHost
from streamscene.service.camera import Camera
from streamscene.service.cluster.connect import open_scheduler
from streamscene.service.config.site import Site
from streamscene.service.control.client import State
from streamscene.service.hub import Hub
from streamscene.service.process import freeze_gc, log_to_stderr
from streamscene.service.store import CameraStore
from streamscene.service.web import linger, serving_page, state_for_page
from streamscene.service.workers.scheduler import Scheduler
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

REFRESH_S = 0.1

log = logging.getLogger(__name__)


def launch(
    site: Site,
    bus: Bus | None,
    folder: Path | None,
    lines: JsonLines,
    signals: Signals,
    cluster: str | None = None,
    web: Web | None = None,
) -> None:
    live = any(camera.source.live for camera in site.cameras)
    state = State(folder) if folder or live else None
    bus = bus or (Bus.at(DEFAULT_ENDPOINT) if live else None)
    with (
        state_for_page(web, state) as kept,
        Hub(kept, bus, site.retention, site.sinks) as hub,
        serving_page(hub, web, site.cameras) as url,
        hub.draining(signals.stopping),
    ):
        if url:
            log.info("The monitor page is at %s", url)
        if url and not (live or any(camera.spec.realtime for camera in site.cameras)):
            log.info("Files run as fast as they can: add --realtime to watch them at their own speed.")
        side_by_side = len(site.cameras) > 1 and any(camera.spec.realtime for camera in site.cameras)
        if live or side_by_side or cluster is not None:
            log_to_stderr(timed=True)
            with open_scheduler(cluster, site.cameras, kept) as scheduler:
                if bus and state:
                    log.info("Publishing on %s, with state in %s.", bus.address, state.folder)
                _supervise(site, hub, lines, signals, scheduler)
        else:
            _run_files(site.cameras, hub, lines, signals)
        unfinished = None if live else signals.received
        if url and not signals.stopping() and sys.stderr.isatty():
            log.info("Finished. The page stays up until Ctrl-C.")
            linger(hub, partial(_output, lines), signals.stopping)
    if unfinished:
        raise typer.Exit(128 + unfinished)


def run_camera(
    camera: Camera, hub: Hub, lines: JsonLines, signals: Signals, make_progress: Callable[[Camera], Progress]
) -> None:
    """Run one camera in this process."""
    host = LocalHost(hub, camera.name, signals.stopping, partial(_output, lines))
    camera.start(CameraStore(hub, camera.name))
    freeze_gc()
    hub.await_subscribers()
    signals.catch()
    refresh_at, prompt = 0.0, camera.spec.realtime
    with make_progress(camera) as progress:
        for messages in camera.run(host):
            lines.write(messages)
            progress.update(messages)
            if prompt:
                lines.flush()
            if (now := time.monotonic()) >= refresh_at:
                refresh_at = now + REFRESH_S
                _output(lines, hub.send_posted())
                progress.refresh()
    hub.observer.on_source_ended(camera.name, None)
    if failure := camera.failure():
        raise StreamsceneError(failure)


def _run_files(cameras: list[Camera], hub: Hub, lines: JsonLines, signals: Signals) -> None:
    """One bad file does not hold up the others."""
    failed = 0
    waiting, total = cameras[::-1], len(cameras)
    cameras.clear()  # So that each camera's memory goes when it is done.
    while waiting and not signals.stopping():
        camera = waiting.pop()
        try:
            run_camera(camera, hub, lines, signals, partial(Progress, bar=not lines.on_terminal))
        except StreamsceneError as error:
            if total == 1:
                raise
            failed += 1
            hub.observer.on_source_ended(camera.name, str(error))
            log.error("%s", error)
    if failed:
        raise StreamsceneError(f"{failed} of {total} files did not run cleanly")


def _supervise(site: Site, hub: Hub, lines: JsonLines, signals: Signals, scheduler: Scheduler) -> None:
    import asyncio

    from streamscene.service.workers.supervisor import Supervisor

    output = partial(_output, lines)
    freeze_gc()
    signals.catch(reloads=site.path is not None)
    asyncio.run(Supervisor(site, hub, output, scheduler).run(signals.stopping, signals.wants_reload))


def _output(lines: JsonLines, messages: list[Message]) -> None:
    lines.write(messages)
    lines.flush()
