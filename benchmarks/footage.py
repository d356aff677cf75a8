"""Clips encoded as a camera would: a steady bit rate, no B-frames, and a key frame every two seconds."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

import streamscene as ss
from benchmarks.cache import cached
from testbed.clips import write_clip

FPS = 25
NOISE = 3.0
"""The sensor's, in grey levels. Without it an encoder has nothing to spend its bits on."""
BUSY_FROM_S = 20
SIZES = {240: (320, 240), 576: (768, 576), 1080: (1920, 1080), 2160: (3840, 2160)}
H264_KBIT_S = {240: 300, 576: 1200, 1080: 4000, 2160: 12000}
ENCODERS = {
    "H.264": ("libx264", 1.0, {"preset": "veryfast", "x264-params": "sliced-threads=0"}),
    "H.265": ("libx265", 0.6, {"preset": "ultrafast", "x265-params": "log-level=error:pools=none"}),
}
"""The encoder, its share of H.264's bit rate, and its options."""


class Format(NamedTuple):
    lines: int
    codec: str
    frames: int

    def __str__(self) -> str:
        return f"{self.lines}p {self.codec}"

    @property
    def size(self) -> tuple[int, int]:
        return SIZES[self.lines]


def base(quick: bool) -> Format:
    """The case from which each section varies one thing."""
    return Format(240, "H.264", 30) if quick else Format(576, "H.264", 750)


def street(data: Path | None, form: Format) -> Path:
    """The data folder's largest labelled video, or else the junction in steady traffic."""
    labelled = [each for each in videos(data) if each.with_name("gt.txt").exists()]
    if video := max(labelled, key=lambda each: each.stat().st_size, default=None):
        return film(f"{video.parent.name}-{video.stat().st_size}", form, lambda: resized(video, form.size))
    return film("junction", form, lambda: junction(form.size, from_s=BUSY_FROM_S, noise=NOISE))


def videos(data: Path | None) -> list[Path]:
    return sorted(data.glob("video/*/video.*")) if data else []


def film(name: str, form: Format, images: Callable[[], Iterable[np.ndarray]]) -> Path:
    encoder, share, options = ENCODERS[form.codec]
    rate = round(share * H264_KBIT_S[form.lines])
    options = options | {"tune": "zerolatency", "g": str(2 * FPS), "b": f"{rate}k"}
    return cached(
        f"{name}-{form.lines}p-{encoder}-{rate}k-{form.frames}.mp4",
        lambda path: write_clip(path, islice(images(), form.frames), FPS, codec=encoder, options=options),
    )


def junction(size, seconds=None, per_minute=60, from_s=0, **options) -> Iterator[np.ndarray]:
    scene = ss.Junction(size=size, duration_s=seconds, per_minute=per_minute, **options)
    return map(scene.picture, islice(scene.truths(), from_s * FPS, None))


def resized(video: Path, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """A video's pictures, over and over."""
    for frame in chain.from_iterable(map(decoded, repeat(video))):
        yield cv2.resize(frame.to_ndarray(format="bgr24"), size)


def decoded(video: Path | str) -> Iterator[av.VideoFrame]:
    """Bare decoding of a file or a camera, on one thread."""
    with av.open(str(video), options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def megabits_s(video: Path) -> float:
    with av.open(str(video)) as container:
        return container.bit_rate / 1e6
