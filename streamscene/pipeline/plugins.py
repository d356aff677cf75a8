"""Finding what the plugins offer, whether they are installed or given as files."""

import hashlib
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import pluggy

from streamscene.pipeline import hooks
from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:
    from streamscene.pipeline.sink import Sink
    from streamscene.pipeline.stage import Stage
    from streamscene.values.source import Source

T = TypeVar("T")
Files = Iterable[str | Path]

FAULTS = (Exception, SystemExit)
"""What a plugin may raise without ending the program."""

_found: ContextVar[dict[object, "Offers[Any]"] | None] = ContextVar("found", default=None)

log = logging.getLogger(__name__)


class Offers(dict[str, T]):
    """The things of one sort by name. Asking for one that is not there raises an error for users."""

    def __init__(self, sort: str) -> None:
        self.sort = sort
        self.broken: list[str] = []
        """A line for each installed plugin that did not load."""
        self._owners: dict[str, str] = {}

    def __missing__(self, name: str) -> NoReturn:
        raise StreamsceneError(
            "; ".join([f"no {self.sort} named {name!r}", suggest(name, self), *self.broken])
        )

    def add(self, owner: str, offered: dict[str, T]) -> None:
        for name, thing in offered.items():
            if name in self:
                raise StreamsceneError(
                    f"{self._owners[name]} and {owner} both have a {self.sort} named {name!r}: rename one"
                )
            self[name], self._owners[name] = thing, owner


def find_stages(files: Files = ()) -> "Offers[type[Stage]]":
    from streamscene.pipeline.stage import Stage

    return _find("stage", files, Stage)


def find_sinks(files: Files = ()) -> "Offers[type[Sink]]":
    from streamscene.pipeline.sink import Sink

    return _find("sink", files, Sink)


def find_sources(files: Files = ()) -> "Offers[Callable[[str], Source]]":
    return _find("source", files)


def find_commands() -> Offers[Callable[..., Any]]:
    return _find("command", (), group=hooks.COMMANDS_GROUP)


@contextmanager
def finding_once() -> Iterator[None]:
    """In here, each set of plugins is loaded once, however many cameras name it."""
    before = _found.set({})
    try:
        yield
    finally:
        _found.reset(before)


def describe(error: BaseException) -> str:
    """An exception in one line that a message can carry, even if it names a file that is not in UTF-8."""
    text = " ".join(str(error).split()).encode(errors="backslashreplace").decode()
    return text if isinstance(error, StreamsceneError) else f"{type(error).__name__}: {text}"


def suggest(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    if close := get_close_matches(word, names, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(names)}" if names else "there are none"


def _find(sort: str, files: Files, base: type | None = None, group: str = hooks.PROJECT) -> Offers[Any]:
    found, key = _found.get(), (sort, tuple(files))
    if found is None:
        found = {}
    if key not in found:
        found[key] = _load(sort, key[1], base, group)
    return found[key]


def _load(sort: str, files: Files, base: type | None, group: str) -> Offers[Any]:
    """A broken file is an error. A broken installed plugin matters only to one who asks for what it has."""
    offers = Offers[Any](sort)
    for point in entry_points(group=group):
        try:
            offered = _offered(point.load(), sort, base)
        except FAULTS as error:
            offers.broken.append(f"plugin {point.value} did not load: {describe(error)}")
            log.debug("%s", offers.broken[-1], exc_info=error)
        else:
            offers.add(point.value, offered)
    for path in dict.fromkeys(map(Path, files)):
        try:
            offered = _offered(_import_file(path), sort, base)
        except FAULTS as error:
            raise StreamsceneError(f"plugin {path}: {describe(error)}") from error
        offers.add(str(path), offered)
    return offers


def _offered(plugin: object, sort: str, base: type | None) -> dict[str, Any]:
    """Each plugin has a manager to itself, since in a shared call one exception skips the rest."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(plugin, "plugin")
    try:
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise StreamsceneError(str(error).partition(" in plugin ")[0]) from error
    answers = getattr(manager.hook, f"streamscene_{sort}s")()
    offered = {name: thing for answer in answers for name, thing in answer.items()}
    for name, thing in offered.items():
        if not (isinstance(name, str) and name and "." not in name):
            raise StreamsceneError(f"{name!r} cannot name a {sort}: give it a name with no '.'")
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
