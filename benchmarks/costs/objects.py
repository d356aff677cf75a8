"""A frame, by the number of objects."""

import configparser
from pathlib import Path

import streamscene as ss
from benchmarks.costs.comparison import on_boxes, on_pixels, show
from benchmarks.costs.timing import Figures
from benchmarks.crowds import Walkers
from benchmarks.footage import FPS, base

FRAMES = 200
PEER_BOXES = 20_000
"""The peers stop after about so many, since their cost grows faster than the crowd."""


def crowds(quick: bool) -> list[Walkers]:
    form = base(quick) if quick else base(quick)._replace(frames=FRAMES)
    return [Walkers(number, form) for number in ((0, 10) if quick else (0, 10, 100, 1000))]


def section(data: Path | None, quick: bool) -> None:
    every = crowds(quick)
    print(f"### From pixels, at {every[0].form}\n")
    show("Objects", {f"{crowd.number:,}": on_pixels(crowd.clip(), quick) for crowd in every})

    print("### From boxes\n")
    cases = {f"{crowd.number:,}": _made_up(crowd, quick) for crowd in every}
    for path in sorted(data.glob("mot/*/det.txt")) if data else ():
        info = configparser.ConfigParser()
        info.read(path.with_name("seqinfo.ini"))
        fps = info.getfloat("Sequence", "frameRate", fallback=FPS)
        cases[path.parent.name] = on_boxes(ss.open_source(path, fps=fps), fps, quick, 30 if quick else None)
    show("Objects", cases)


def _made_up(crowd: Walkers, quick: bool) -> Figures:
    source = ss.open_source(crowd.detections(), fps=FPS, size=crowd.form.size)
    source.length = crowd.form.frames
    return on_boxes(source, FPS, quick, PEER_BOXES // max(crowd.number, 1))
