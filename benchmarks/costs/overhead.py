"""What the pipeline itself spends on each stage, a frame: `python -m benchmarks.stage_overhead`.

It is the CPU time of a pipeline with many stages that do nothing, less that of one with none, over their
number. Each figure is the least of several rounds. The exit status is 1 if one is above the limit.
"""

import sys
import time
from collections.abc import Generator

import numpy as np

import streamscene as ss

LIMIT_US = 5.0
STAGES, FRAMES, ROUNDS = 20, 2_000, 7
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


def frame_us(stages: list[type[ss.Stage]]) -> float:
    named = [type(f"Stage{index}", (stage,), {}) for index, stage in enumerate(stages)]
    pipeline = ss.Pipeline(Still(), stages=named)
    pipeline.start()
    samples, least = list(pipeline.source.read()), float("inf")
    for _ in range(ROUNDS):
        began = time.process_time()
        for sample in samples:
            pipeline.step(sample)
        least = min(least, time.process_time() - began)
    assert not pipeline.failures
    assert np.shares_memory(pipeline.value(ss.Frame).luma, PICTURE), "the picture was copied"
    return 1e6 * least / FRAMES


def main() -> int:
    empty = frame_us([])
    print(f"{empty:5.2f} us a frame with no stage")
    worst = 0.0
    for make, text in ((reader, "takes the frame"), (giver, "takes four values and gives one")):
        each = (frame_us([make() for _ in range(STAGES)]) - empty) / STAGES
        print(f"{each:5.2f} us for each stage that {text}")
        worst = max(worst, each)
    return int(worst > LIMIT_US)


if __name__ == "__main__":
    sys.exit(main())
