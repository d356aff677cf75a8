"""What the pipeline itself spends on a stage: many stages that do nothing, less none, over their number."""

from collections.abc import Generator
from functools import partial
from pathlib import Path

import numpy as np

import streamscene as ss
from benchmarks.costs.timing import FrameCost, best_of, time_per_item
from benchmarks.tables import table

STAGES, FRAMES = 20, 2_000
PICTURE = np.zeros((1080, 1920), np.uint8)


class Still(ss.Source):
    name, gives = "still", frozenset({ss.Frame})

    def read(self) -> Generator[ss.Sample, None, None]:
        frame = ss.Frame.from_grey(PICTURE)
        for number in range(FRAMES):
            yield ss.Sample(ss.Moment(number, number / 25, 1920, 1080), (frame,))


def reader() -> type[ss.Stage]:
    class Reader(ss.Stage):
        def process(self, frame: ss.Frame) -> None:
            pass

    return Reader


def giver() -> type[ss.Stage]:
    class Own:
        pass

    value = Own()

    class Giver(ss.Stage):
        def process(
            self, moment: ss.Moment, frame: ss.Frame, tracks: ss.Tracks | None, last: ss.Previous[Own]
        ) -> Own:
            return value

    return Giver


def frame(stages: list[type[ss.Stage]]) -> FrameCost:
    named = [type(f"Stage{index}", (stage,), {}) for index, stage in enumerate(stages)]
    pipeline = ss.Pipeline(Still(), stages=named)
    pipeline.start()
    cost = time_per_item(map(pipeline.step, list(pipeline.source.read())))
    assert not pipeline.failures
    assert np.shares_memory(pipeline.value(ss.Frame).luma, PICTURE), "the picture was copied"
    return cost


def section(data: Path | None, quick: bool) -> None:
    kinds = {"a stage that takes the frame": reader, "a stage that takes four values and gives one": giver}
    runs = {text: partial(frame, [make() for _ in range(STAGES)]) for text, make in kinds.items()}
    costs = best_of(runs | {"none": partial(frame, [])}, quick)
    empty = costs.pop("none").mean
    rows = [(text, 1e3 * (cost.mean - empty) / STAGES) for text, cost in costs.items()]
    table(["What the pipeline spends on", "CPU µs a frame"], [("no stage", 1e3 * empty), *rows])
