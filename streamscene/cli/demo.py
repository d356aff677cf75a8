"""`streamscene demo`."""

from typing import Annotated

from typer import Option

from streamscene.cli.options import OUTPUT, Jsonl, Render
from streamscene.cli.signals import Signals
from streamscene.cli.web import WebAddress

CHECKPOINT_S = 4
"""The page reads from checkpoints how far learning has come."""
RETENTION_MEGABYTES = 50
"""It may run for weeks, and its temporary folder may lie in memory."""


def demo(
    duration: Annotated[
        float | None, Option(min=0.1, metavar="SECONDS", help="Stop after this much of the scene.")
    ] = None,
    fast: Annotated[bool, Option("--fast", help="Do not wait for real time.")] = False,
    publish: Annotated[
        str, Option(metavar="ENDPOINT", help="Publish here.", rich_help_panel=OUTPUT)
    ] = "tcp://127.0.0.1:5555",
    jsonl: Jsonl = None,
    render: Render = None,
    web: WebAddress = None,
) -> None:
    """Watch it learn the routes of a built-in junction, live, on the monitor page."""
    from streamscene.bus.sockets import Bus
    from streamscene.cli.demo_console import DemoConsole, welcome
    from streamscene.cli.launch import run_camera
    from streamscene.cli.outputs import JsonLines, check_outputs
    from streamscene.monitor.web.server import listen
    from streamscene.monitor.web.settings import Web
    from streamscene.service.camera import Camera, open_camera_source
    from streamscene.service.hub import Hub
    from streamscene.service.specs import CameraSpec, Retention
    from streamscene.service.web import serving_page, state_for_page
    from streamscene.sources.synthetic import Junction

    check_outputs(jsonl, render)
    bus, page, signals = Bus.at(publish), Web.at(web or ""), Signals()
    listen(page).close()  # A second demo finds both of its ports taken, and this is the one to tell of.
    spec = CameraSpec(realtime=not fast, render=render, checkpoint_s=CHECKPOINT_S)
    camera = Camera(spec, open_camera_source(spec, Junction(duration_s=duration)))
    with (
        JsonLines(jsonl, signals.stop) as lines,
        state_for_page(page, None) as state,
        Hub(state, bus, Retention(megabytes=RETENTION_MEGABYTES)) as hub,
        serving_page(hub, page, [camera]) as url,
    ):
        welcome(str(url), str(bus.address))
        run_camera(camera, hub, lines, signals, lambda camera: DemoConsole(camera, lines.on_terminal))
