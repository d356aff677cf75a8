"""Dependency injection by type: what each stage needs and gives, and whether a list of stages can run."""

import inspect
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from streamscene.pipeline.stage import PREVIOUS, Stage
from streamscene.values.detections import Detections
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Events
from streamscene.values.source import Moment
from streamscene.values.tracks import Tracks

ALWAYS_GIVEN = frozenset({Moment, Events})
MAX_STAGES = 255


class Dependency(NamedTuple):
    type: type
    optional: bool
    previous: bool

    def __str__(self) -> str:
        name = self.type.__name__
        return f"Previous[{name}]" if self.previous else f"{name} | None" if self.optional else name


@dataclass(frozen=True)
class Wired:
    """A stage under its name, with what the annotations of its `process` say."""

    name: str
    stage: type[Stage]
    needs: tuple[Dependency, ...]
    returns: tuple[type, ...]
    gives: tuple[type, ...]
    """What it returns, without the fallbacks that another giver overrides."""

    @classmethod
    def of(cls, name: str, stage: type[Stage]) -> "Wired":
        if not hasattr(stage, "process"):
            raise StreamsceneError(f"stage {name} has no process method")
        try:
            hints = get_type_hints(stage.process, include_extras=True)
        except NameError as error:
            raise StreamsceneError(f"stage {name}: in the annotations of process, {error}") from error
        needs = []
        for parameter in list(inspect.signature(stage.process).parameters.values())[1:]:
            if parameter.name not in hints or parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
                raise StreamsceneError(
                    f"stage {name}: make {parameter.name} a plain parameter with a type, such as Tracks"
                )
            needs.append(_need(name, hints[parameter.name]))
        returned = hints.get("return", NoneType)
        single = () if returned is NoneType else (returned,)
        given = get_args(returned) if get_origin(returned) is tuple else single
        gives = tuple(_need(name, hint).type for hint in given)
        return cls(name, stage, tuple(needs), gives, gives)

    @property
    def always_gives(self) -> set[type]:
        return set(self.gives) - self.stage.fallbacks


def _need(name: str, hint: Any) -> Dependency:
    previous = get_origin(hint) is Annotated and PREVIOUS in get_args(hint)
    if get_origin(hint) is Annotated:
        hint = get_args(hint)[0]
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    types = [option for option in options if option is not NoneType]
    if len(types) != 1 or not isinstance(types[0], type):
        raise StreamsceneError(f"stage {name}: {hint} cannot pass between stages; use one class, or X | None")
    return Dependency(types[0], NoneType in options, previous)


def add(stages: Sequence[Wired], new: Wired) -> list[Wired]:
    """Put a stage in place of the giver of the same type, after one whose fallback it overrides, or last."""
    replaced = [each for each in stages if each.name == new.name or each.always_gives & new.always_gives]
    if replaced:
        return [new if each is replaced[0] else each for each in stages if each not in replaced[1:]]
    for index, each in enumerate(stages):
        if each.stage.fallbacks & new.always_gives:
            return [*stages[: index + 1], new, *stages[index + 1 :]]
        if new.stage.fallbacks & each.always_gives:
            return [*stages[:index], new, *stages[index:]]
    return [*stages, new]


def without_overridden(stages: Sequence[Wired], source_gives: Set[type]) -> list[Wired]:
    """The same stages, with no fallback for a type that has another giver."""
    given = set(source_gives).union(*(each.always_gives for each in stages))
    return [
        replace(each, gives=tuple(kind for kind in each.gives if kind not in each.stage.fallbacks & given))
        for each in stages
    ]


def can_run_without(stages: Sequence[Wired], absent: Set[str]) -> bool:
    """Whether tracks are still given, and any stage runs, without these and the stages that need them."""
    lost: set[type] = set()
    running = False
    for each in stages:
        if each.name in absent or any(need.type in lost and not need.optional for need in each.needs):
            lost.update(each.gives)
        else:
            running = True
    # Even a tracker that can do without boxes for a frame has nothing to follow if they never come.
    return running and not lost & {Detections, Tracks}


def check(stages: Sequence[Wired], source_gives: Set[type]) -> None:
    """Raise unless each type has one giver and each stage comes after the givers it needs."""
    if len(stages) > MAX_STAGES:
        raise StreamsceneError(f"a camera runs at most {MAX_STAGES} stages")
    givers = dict.fromkeys(source_gives | ALWAYS_GIVEN, "the source")
    ready = set(givers)
    for index, each in enumerate(stages):
        if any(each.name == other.name for other in stages[:index]):
            raise StreamsceneError(f"stage {each.name} is listed twice")
        for given in each.gives:
            if given in givers:
                raise StreamsceneError(
                    f"{givers[given]} and {each.name} both give {given.__name__}: keep one"
                )
            givers[given] = each.name
    for each in stages:
        for need in each.needs:
            name = need.type.__name__
            if need.previous or need.type in ready:
                continue
            if need.type in givers:
                raise StreamsceneError(
                    f"stage {each.name} needs {name}, which {givers[need.type]} gives only after it: "
                    f"change their order, or ask for Previous[{name}]"
                )
            if not need.optional:
                raise StreamsceneError(
                    f"stage {each.name} needs {name}, which neither the source nor a stage gives"
                )
        ready.update(each.gives)
