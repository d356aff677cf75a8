"""A site's TOML file, read and checked as a whole before anything opens."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import to_jsonable_python

from streamscene.bus.address import DEFAULT_ENDPOINT
from streamscene.bus.sockets import Bus
from streamscene.monitor.web.settings import Web
from streamscene.pipeline.plan import choose
from streamscene.pipeline.plugins import find_sinks, finding_once
from streamscene.pipeline.settings import Config, SettingError
from streamscene.service.camera import Camera, open_camera_source
from streamscene.service.config.secrets import expand
from streamscene.service.sinks.manager import SinkPlan
from streamscene.service.specs import CameraOptions, CameraSpec, Retention, Spec, validated
from streamscene.sources.addresses import DEVICE, URL
from streamscene.values.errors import StreamsceneError

MAX_BYTES = 4 << 20


class BusTable(Spec):
    publish: str = DEFAULT_ENDPOINT
    replay_port: Annotated[int, Field(ge=0, le=65_535)] = 0
    key: str | None = None
    allow: list[str] = Field(default_factory=list)


class WebTable(Spec):
    address: str | int = "127.0.0.1:8650"
    token_file: str | None = None
    hosts: list[str] = Field(default_factory=list)


class CameraTable(CameraOptions):
    source: Annotated[str, Field(min_length=1)]
    detections: str | None = None


class SinkTable(Spec):
    """Its other keys are the sink's settings."""

    type: str
    plugins: list[str]


class SiteTable(Spec):
    state: str | None = None
    bus: dict[str, Any] | None = None
    web: dict[str, Any] | None = None
    retention: dict[str, Any] = Field(default_factory=dict)
    defaults: dict[str, Any] = Field(default_factory=dict)
    sinks: dict[str, dict[str, Any]] = Field(default_factory=dict)
    cameras: dict[str, dict[str, Any]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Site:
    """Cameras that have been checked, and where their messages go."""

    cameras: list[Camera]
    state: Path | None = None
    bus: Bus | None = None
    retention: Retention | None = None
    path: Path | None = None
    sinks: list[SinkPlan] = field(default_factory=list)
    web: Web | None = None


@finding_once()
def read_config(path: Path) -> Site:
    folder = path.absolute().parent
    table = validated(SiteTable, expand(_load(path), folder))
    retention, bus = validated(Retention, table.retention, "retention"), None
    if table.bus is not None:
        given = validated(BusTable, table.bus, "bus")
        with _prefixed("bus"):
            key, allow = given.key and _path(folder, given.key), [_path(folder, each) for each in given.allow]
            bus = Bus.at(given.publish, replay_port=given.replay_port, key=key, allow=allow)
    if not table.cameras:
        raise StreamsceneError(f'{path} names no camera: add [cameras.NAME] with source = "rtsp://..."')
    options, settings = _split(table.defaults)
    shared = validated(CameraOptions, options, "defaults")
    sinks = [_sink(name, own, shared.plugins, folder) for name, own in table.sinks.items()]
    used: set[str] = set()
    cameras = [_camera(name, own, options, settings, used, folder) for name, own in table.cameras.items()]
    for stage in settings.keys() - used:
        raise StreamsceneError(f"defaults.{stage}: no camera runs a stage named {stage!r}")
    return Site(cameras, _state(folder, table.state), bus, retention, path, sinks, _web(table.web, folder))


def read_state_folder(path: Path) -> Path | None:
    """Only `state`, for commands that have no need of the secrets."""
    folder = path.absolute().parent
    table = validated(SiteTable, expand({"state": _load(path).get("state")}, folder))
    return _state(folder, table.state)


def _camera(
    name: str,
    table: dict[str, Any],
    shared_options: dict[str, Any],
    shared_settings: dict[str, dict[str, Any]],
    used: set[str],
    folder: Path,
) -> Camera:
    """Shared settings apply to the stages that this camera runs, which are added to `used`."""
    key_path = f"cameras.{name}"
    options, own_settings = _split(table)
    given = validated(CameraTable, shared_options | options, key_path)
    is_file = not (URL.fullmatch(given.source) or DEVICE.fullmatch(given.source))
    values: dict[str, Any] = given.model_dump() | {
        "name": name,
        "ask_server": False,
        "source": str(_path(folder, given.source)) if is_file else given.source,
        "detections": given.detections and str(_path(folder, given.detections)),
        "plugins": [str(_path(folder, each)) for each in given.plugins],
    }
    spec = CameraSpec(**values)
    with _prefixed(key_path):
        source = open_camera_source(spec)
        chosen = choose(source.gives, spec.stages, spec.add, spec.plugins)
    running = {each.name: each.stage.Config for each in chosen}
    used.update(running)
    for stage in own_settings.keys() - set(running):
        choices = ", ".join(running)
        raise StreamsceneError(f"{key_path}.{stage}: no such stage runs here; choose from {choices}")
    own, shared = _dotted(own_settings, running, folder), _dotted(shared_settings, running, folder)
    try:
        return Camera(CameraSpec(**values, settings=shared | own), source)
    except SettingError as error:
        origin = "defaults" if error.key in shared.keys() - own else key_path
        raise StreamsceneError(f"{origin}{'.' if error.key else ': '}{error}") from None
    except StreamsceneError as error:
        raise StreamsceneError(f"{key_path}: {error}") from None


def _sink(name: str, table: dict[str, Any], shared_plugins: list[str], folder: Path) -> SinkPlan:
    own = {key: table[key] for key in SinkTable.model_fields if key in table}
    given = validated(SinkTable, {"type": name, "plugins": shared_plugins} | own, f"sinks.{name}")
    with _prefixed(f"sinks.{name}"):
        sink = find_sinks([_path(folder, each) for each in given.plugins])[given.type]
    settings = {key: value for key, value in table.items() if key not in own}
    try:
        return SinkPlan.of(name, sink, _resolve_paths(sink.Config, settings, folder))
    except StreamsceneError as error:
        raise StreamsceneError(f"sinks{'.' if isinstance(error, SettingError) else ': '}{error}") from None


def _web(table: dict[str, Any] | None, folder: Path) -> Web | None:
    if table is None:
        return None
    given = validated(WebTable, table, "web")
    token_file = _path(folder, given.token_file) if given.token_file else None
    with _prefixed("web"):
        return Web.at(given.address, token_file, given.hosts)


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise StreamsceneError(f"{path}: a configuration is at most {MAX_BYTES >> 20} MB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise StreamsceneError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise StreamsceneError(f"{path}: save it as UTF-8") from None
    except RecursionError:
        raise StreamsceneError(f"{path}: its tables or lists are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise StreamsceneError(f"{path} is not valid TOML: {error}") from None


def _split(table: dict[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """A camera's own keys, and the tables inside it, which are its stages' settings."""
    settings = {key: value for key, value in table.items() if isinstance(value, dict)}
    return {key: value for key, value in table.items() if key not in settings}, settings


def _resolve_paths(model: type[Config], settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Settings that a plugin declares as paths are relative to the file, like all others in it."""
    fields = getattr(model, "model_fields", {})
    paths = {key for key, each in fields.items() if each.annotation in (Path, Path | None)}
    return {
        key: str(_path(folder, value)) if key in paths and isinstance(value, str) else value
        for key, value in settings.items()
    }


def _dotted(tables: dict[str, Any], running: dict[str, type[Config]], folder: Path) -> dict[str, Any]:
    settings = {name: _resolve_paths(model, tables.get(name, {}), folder) for name, model in running.items()}
    flat = {f"{stage}.{key}": value for stage, keys in settings.items() for key, value in keys.items()}
    # TOML's dates and times become text, which can be sent to a worker and which pydantic reads back.
    plain: dict[str, Any] = to_jsonable_python(flat)
    return plain


def _path(folder: Path, text: str) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111 (that raises for an unknown user)


def _state(folder: Path, text: str | None) -> Path | None:
    return None if text is None else _path(folder, text)


@contextmanager
def _prefixed(key_path: str) -> Iterator[None]:
    try:
        yield
    except StreamsceneError as error:
        raise StreamsceneError(f"{key_path}: {error}") from None
