"""The slowest frames of a run that is long enough to end phases and to learn routes."""

from collections.abc import Generator
from itertools import chain, count
from pathlib import Path

import streamscene as ss
from benchmarks.costs.timing import best_of, profile
from benchmarks.footage import FPS, base, street
from benchmarks.tables import table

LAPS = 6


class Looped(ss.Source):
    name, gives = "looped", frozenset({ss.Frame})

    def __init__(self, clip: Path) -> None:
        self._video = ss.open_source(clip)

    def read(self) -> Generator[ss.Sample, None, None]:
        for frame, (moment, values) in enumerate(chain.from_iterable(self._video.read() for _ in count())):
            yield ss.Sample(moment._replace(frame=frame, time=frame / FPS), values)


def section(data: Path | None, quick: bool) -> None:
    form = base(quick)
    clip, frames = street(data, form), form.frames * (2 if quick else LAPS)
    figures = best_of({"ours": lambda: profile(Looped(clip), frames, skip=form.frames)}, quick)
    del figures["tracks"]
    print(f"{frames / FPS:.0f} s of the {form} clip in a loop, without the first lap. CPU ms a frame:\n")
    table(
        ["Part", "Mean", "Median", "p99", "Worst", "p99 / median"],
        ([name, *cost, cost.p99 / cost.median if cost.median else None] for name, cost in figures.items()),
    )
