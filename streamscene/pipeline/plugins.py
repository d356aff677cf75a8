"""Plugin discovery, from entry points and from files."""

import hashlib
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import pluggy

from streamscene.pipeline import hooks
from streamscene.values.errors import FAULTS, StreamsceneError, describe, suggest

if TYPE_CHECKING:  # `--help` finds the commands, and must not wait for pydantic and NumPy.
    from streamscene.pipeline.sink import Sink
    from streamscene.pipeline.stage import Stage
    from streamscene.values.source import Source

T = TypeVar("T")
Files = Iterable[str | Path]

_found: ContextVar[dict[object, "Registry[Any]"]] = ContextVar("found")

log = logging.getLogger(__name__)


class Registry(dict[str, T]):
    """Stages, sinks, sources or commands by name. A missing name raises an error for users."""

    def __init__(self, category: str) -> None:
        self.category = category
        self.broken: list[str] = []
        """A line for each installed plugin that did not load."""
        self._owners: dict[str, str] = {}

    def __missing__(self, name: str) -> NoReturn:
        reasons = [f"no {self.category} named {name!r}", suggest(name, self), *self.broken]
        raise StreamsceneError("; ".join(reasons))

    def add(self, owner: str, offered: dict[str, T]) -> None:
        for name, thing in offered.items():
            if name in self:
                raise StreamsceneError(
                    f"{self._owners[name]} and {owner} both have a {self.category} named {name!r}: rename one"
                )
            self[name], self._owners[name] = thing, owner


def find_stages(files: Files = ()) -> "Registry[type[Stage]]":
    from streamscene.pipeline.stage import Stage

    return _find("stage", files, Stage)


def find_sinks(files: Files = ()) -> "Registry[type[Sink]]":
    from streamscene.pipeline.sink import Sink

    return _find("sink", files, Sink)


def find_sources(files: Files = ()) -> "Registry[Callable[[str], Source]]":
    return _find("source", files)


def find_commands() -> Registry[Callable[..., Any]]:
    return _find("command", (), group=hooks.COMMANDS_GROUP)


@contextmanager
def finding_once() -> Iterator[None]:
    """In here, each set of plugins is loaded once, however many cameras name it."""
    before = _found.set({})
    try:
        yield
    finally:
        _found.reset(before)


def _find(category: str, files: Files, base: type | None = None, group: str = hooks.PROJECT) -> Registry[Any]:
    found, key = _found.get({}), (category, tuple(files))
    if key not in found:
        found[key] = _load(category, key[1], base, group)
    return found[key]


def _load(category: str, files: Files, base: type | None, group: str) -> Registry[Any]:
    """A broken file is an error. A broken installed plugin matters only to one who asks for what it has."""
    registry = Registry[Any](category)
    for point in entry_points(group=group):
        try:
            offered = _offered(point.load(), category, base)
        except FAULTS as error:
            registry.broken.append(f"plugin {point.value} did not load: {describe(error)}")
            log.debug("%s", registry.broken[-1], exc_info=error)
        else:
            registry.add(point.value, offered)
    for path in dict.fromkeys(map(Path, files)):
        try:
            offered = _offered(_import_file(path), category, base)
        except FAULTS as error:
            raise StreamsceneError(f"plugin {path}: {describe(error)}") from error
        registry.add(str(path), offered)
    return registry


def _offered(plugin: object, category: str, base: type | None) -> dict[str, Any]:
    """Each plugin has a manager to itself, since in a shared call one exception skips the rest."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(plugin, "plugin")
    try:
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise StreamsceneError(str(error).partition(" in plugin ")[0]) from error
    answers = getattr(manager.hook, f"streamscene_{category}s")()
    offered = {name: thing for answer in answers for name, thing in answer.items()}
    for name, thing in offered.items():
        if not (isinstance(name, str) and name and "." not in name):
            raise StreamsceneError(f"{name!r} cannot name a {category}: give it a name with no '.'")
        if base and not (isinstance(thing, type) and issubclass(thing, base)):
            raise StreamsceneError(f"{name!r} is not a subclass of streamscene.{base.__name__}")
        if not callable(thing):
            raise StreamsceneError(f"{name!r} is not a function or class")
    return offered


def _import_file(path: Path) -> ModuleType:
    # The name is the path's alone, so that a file called json.py shadows nothing.
    name = f"streamscene_plugin_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise StreamsceneError("no such Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
