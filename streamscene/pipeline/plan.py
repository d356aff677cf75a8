"""From names and settings to a checked list of stages."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from streamscene.pipeline import wiring
from streamscene.pipeline.plugins import find_stages
from streamscene.pipeline.settings import Config, configure
from streamscene.pipeline.stage import Stage
from streamscene.pipeline.wiring import Wired
from streamscene.values.detections import Detections
from streamscene.values.errors import StreamsceneError, suggest
from streamscene.values.frame import Frame
from streamscene.values.tracks import Tracks

StageChoice = str | type[Stage]
"""An installed stage's name, or a class, whose name is then its own in lower case."""


class Step(NamedTuple):
    wired: Wired
    config: Config


def plan(
    source_gives: Set[type],
    *,
    stages: Sequence[StageChoice] | None = None,
    add: Sequence[StageChoice] = (),
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
) -> list[Step]:
    """Choose, wire and configure a camera's stages, or say what is wrong. Nothing is started.

    `stages` is the whole list (by default, the built-in ones that suit the source), `add` goes on top of
    it, and `settings` has keys such as `track.max_gap_s`.
    """
    chosen = choose(source_gives, stages, add, plugins)
    wiring.check(chosen, source_gives)

    by_stage: dict[str, dict[str, Any]] = {each.name: {} for each in chosen}
    for path, value in (settings or {}).items():
        name, _, key = path.partition(".")
        if name not in by_stage:
            raise StreamsceneError(f"{path}: no stage named {name!r} runs here; {suggest(name, by_stage)}")
        by_stage[name][key] = value
    steps = [Step(each, configure(each.name, each.stage.Config, by_stage[each.name])) for each in chosen]
    given = {*source_gives, *(kind for each in chosen for kind in each.gives)}
    for wired, config in steps:
        for kind, error in wired.stage.requires(config).items():
            if kind not in given:
                raise StreamsceneError(f"{wired.name}: {error}")
    return steps


def choose(
    source_gives: Set[type],
    stages: Sequence[StageChoice] | None = None,
    add: Sequence[StageChoice] = (),
    plugins: Iterable[str | Path] = (),
) -> list[Wired]:
    """The stages in their order, not yet checked against each other."""
    listed, files = default_stages(source_gives) if stages is None else stages, list(plugins)
    # Classes alone need nothing that is installed, and so no Numba.
    named = files or any(isinstance(choice, str) for choice in (*listed, *add))
    known = find_stages(files) if named else {}

    def wire(choice: StageChoice) -> Wired:
        if isinstance(choice, str):
            return Wired.of(choice, known[choice])
        return Wired.of(choice.__name__.lower(), choice)

    chosen = reduce(wiring.add, map(wire, add), list(map(wire, listed)))
    return wiring.without_overridden(chosen, source_gives)


def default_stages(source_gives: Set[type]) -> list[str]:
    if Tracks in source_gives:
        return ["flow", "phases"]
    detect = [] if Detections in source_gives and Frame not in source_gives else ["detect"]
    layers = ["layers"] if Frame in source_gives else []
    return [*detect, "track", *layers, "flow", "phases", "order"]
