"""`streamscene run`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from streamscene.cli.options import OUTPUT, SECURITY, SOURCE, STAGES, Jsonl, Plugins, Render, option
from streamscene.cli.signals import Signals
from streamscene.cli.web import WebAddress
from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:
    from streamscene.service.config.site import Site


def run(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE",
            help="Video files, RTSP or HTTP URLs, camera devices, detections (.txt) or tracks (.csv).",
        ),
    ] = None,
    config: Annotated[Path | None, option(SOURCE, "SITE.toml", "Take the cameras from a file.")] = None,
    name: Annotated[list[str] | None, option(SOURCE, "NAME", "The camera's name, once per source.")] = None,
    detections: Annotated[
        str | None, option(SOURCE, "FILE", "A detector's boxes, in MOTChallenge text or CSV.")
    ] = None,
    fps: Annotated[float | None, option(SOURCE, "N", "For sources that do not say.")] = None,
    size: Annotated[str | None, option(SOURCE, "WxH", "For sources that do not say.")] = None,
    realtime: Annotated[bool, option(SOURCE, None, "Play a file at its own speed.", "--realtime")] = False,
    exact: Annotated[bool, option(SOURCE, None, "Take no short cut in decoding.", "--exact")] = False,
    cluster: Annotated[
        str | None, option(SOURCE, "HOST:PORT", "Run the cameras on the cluster whose head is here.")
    ] = None,
    jsonl: Jsonl = None,
    render: Render = None,
    web: WebAddress = None,
    publish: Annotated[
        str | None, option(OUTPUT, "ENDPOINT", "Publish here. Live sources: tcp://127.0.0.1:5555.")
    ] = None,
    state: Annotated[
        Path | None, option(OUTPUT, "DIR", "Journal and checkpoints. Live sources: a per-user folder.")
    ] = None,
    settings: Annotated[
        list[str] | None, option(STAGES, "STAGE.KEY=VALUE", "Any setting of `streamscene stages`.", "--set")
    ] = None,
    plugins: Plugins = None,
    stage: Annotated[list[str] | None, option(STAGES, "NAME", "Add a stage to the defaults.")] = None,
    stages: Annotated[str | None, option(STAGES, "A,B,C", "The whole list of stages.")] = None,
    sink: Annotated[
        list[str] | None, option(OUTPUT, "[NAME=]TYPE", "Deliver the events through this sink.")
    ] = None,
    key: Annotated[Path | None, option(SECURITY, "FILE", "The publisher's .key_secret file.")] = None,
    allow: Annotated[list[Path] | None, option(SECURITY, "FILE", "Admit this subscriber's .key.")] = None,
    replay_port: Annotated[
        int, Option(min=0, max=65_535, metavar="PORT", help="0 takes any free one.", rich_help_panel=SECURITY)
    ] = 0,
) -> None:
    """Run the pipeline over files or live cameras."""
    from streamscene.bus.address import DEFAULT_ENDPOINT
    from streamscene.bus.sockets import Bus
    from streamscene.cli.launch import launch
    from streamscene.cli.outputs import JsonLines, check_outputs
    from streamscene.monitor.web.settings import Web
    from streamscene.service.config.site import read_config

    given: dict[str, Any] = {
        "detections": detections,
        "fps": fps,
        "size": size,
        "realtime": realtime or None,
        "exact": exact or None,
        "render": render,
        "settings": settings and dict(map(_setting, settings)),
        "plugins": plugins and [str(path) for path in plugins],
        "add": stage,
        "sinks": sink,
        "stages": None if stages is None else [each.strip() for each in stages.split(",") if each.strip()],
    }
    options = {flag: value for flag, value in given.items() if value is not None}
    signals = Signals()
    with JsonLines(jsonl, signals.stop) as lines:
        if config and (sources or name or options):
            raise StreamsceneError("with --config, the sources and their options belong in that file")
        site = read_config(config) if config else _site(sources or [], name or [], options)
        bus = None
        if publish or key or allow or replay_port:
            if site.bus:
                raise StreamsceneError(f"{config} has a [bus] table: say there where to publish")
            bus = Bus.at(publish or DEFAULT_ENDPOINT, replay_port=replay_port, key=key, allow=allow or ())
        specs = [camera.spec for camera in site.cameras]
        inputs = [path for spec in specs for path in (spec.source, spec.detections, *spec.plugins)]
        check_outputs(jsonl, render, [config, key, *(allow or ()), *inputs])
        if web and site.web:
            raise StreamsceneError(f"{site.path} has a [web] table: say there where to serve the page")
        page = site.web or (None if web is None else Web.at(web))
        launch(site, bus or site.bus, state or site.state, lines, signals, cluster, page)


def _site(sources: list[str], names: list[str], options: dict[str, Any]) -> "Site":
    from streamscene.service.camera import Camera
    from streamscene.service.config.secrets import expand
    from streamscene.service.config.site import Site
    from streamscene.service.sinks.manager import plan_sinks
    from streamscene.service.specs import CameraSpec, validated

    if not sources:
        raise StreamsceneError("give a source or --config, as in `streamscene run clip.mp4 --jsonl -`")
    if names and len(names) != len(sources):
        raise StreamsceneError("give --name once for each source, or not at all")
    for flag in ("render", "detections"):
        if flag in options and len(sources) > 1:
            raise StreamsceneError(f"--{flag} goes with one source")
    choices, given = options.pop("sinks", ()), options.get("settings", {})
    # A sink's password need not stand on the command line, where others can read it.
    ours = tuple(f"{choice.partition('=')[0]}." for choice in choices)
    given |= expand({key: value for key, value in given.items() if key.startswith(ours)}, Path.cwd())
    sinks, options["settings"] = plan_sinks(choices, given, options.get("plugins", ()))
    cameras: dict[str, Camera] = {}
    for index, source in enumerate(sources):
        own = {"source": source, "name": names[index] if names else None}
        camera = Camera(validated(CameraSpec, options | own))
        if cameras.setdefault(camera.name, camera) is not camera:
            raise StreamsceneError(f"two sources are called {camera.name}: give each a --name of its own")
        for name in {each.name for each in sinks} & {each.name for each in camera.pipeline.wiring}:
            raise StreamsceneError(f"a stage and a sink are both called {name}: use --sink other={name}")
    return Site(list(cameras.values()), sinks=sinks)


def _setting(text: str) -> tuple[str, Any]:
    """Lists, tables and null are JSON. The rest stays text, which the setting's own type then reads."""
    key, equals, value = text.partition("=")
    if not equals or "." not in key:
        raise StreamsceneError(f"--set {key}: write it as STAGE.KEY=VALUE, such as track.max_gap_s=2")
    if value.startswith(("[", "{", '"')) or value == "null":
        with suppress(ValueError, RecursionError):
            return key.strip(), json.loads(value)
    return key.strip(), value
