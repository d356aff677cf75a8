"""A frame of each of the data folder's videos, as it is."""

from pathlib import Path

from benchmarks import peer
from benchmarks.costs.comparison import on_pixels, show
from benchmarks.footage import decoded, videos


def section(data: Path | None, quick: bool) -> None:
    cases = {}
    for video in videos(data)[: 1 if quick else None]:
        first = next(decoded(video))
        name = f"{video.parent.name}, {first.width}x{first.height}"
        cases[name] = on_pixels(video, quick, 30 if quick else 150, peer.INSTALLED[:1])
    if cases:
        show("Video", cases)
    else:
        print("Not measured: it needs `--data` with videos.\n")
