"""Reading the commands' inputs: masks, pictures, folders and videos."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import streamscene as ss
from streamscene_restore.planes import MAX_PIXELS, Image
from streamscene_restore.training import MIN_SIDE

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".pgm", ".ppm"})
MAX_LABEL = 31
"""A mask that is no brighter holds the numbers of objects."""

log = logging.getLogger("streamscene.restore")


def read_mask(path: Path) -> NDArray[np.bool_]:
    """What is bright, in whatever colour and on whatever scale, or else what is painted or erased."""
    mask = ss.read_picture(path, MAX_PIXELS)
    marks = np.atleast_3d(mask.pixels).max(2)
    if mask.alpha is not None and np.ptp(mask.alpha):
        painted = np.asarray(mask.alpha > mask.alpha.max() // 2)
        if not _two_toned(marks[painted]):
            return ~painted if painted.mean() > 0.5 else painted
        marks = marks * painted
    return np.asarray(marks > (marks.max() // 2 if marks.max() > MAX_LABEL else 0))


def _two_toned(marks: Image) -> bool:
    black, bright = marks <= marks.max() // 8, marks >= marks.max() - marks.max() // 8
    return bool(marks.any() and black.mean() > 0.5 and np.mean(black | bright) > 0.95)


def pictures_of(source: str, frames: int, every_s: float) -> Iterator[Image]:
    """Those of a folder and its subfolders, of one picture's file, or of a video or camera."""
    path = Path(source)
    if "://" not in source and path.is_dir():
        entries = path.rglob("[!.]*")
        files = sorted(each for each in entries if each.suffix.lower() in SUFFIXES and each.is_file())
        if not files:
            raise ss.StreamsceneError(f"{path}: there are no pictures in this folder")
        for file in files:
            try:
                yield _read(file)
            except ss.StreamsceneError as error:
                log.warning("left out %s", error)
    elif "://" not in source and path.suffix.lower() in SUFFIXES:
        yield _read(path)
    else:
        yield from _frames(ss.open_source(source), frames, every_s)


def _read(path: Path) -> Image:
    pixels = ss.read_picture(path, MAX_PIXELS).pixels
    if min(pixels.shape[:2]) < MIN_SIDE:
        raise ss.StreamsceneError(f"{path}: it is under {MIN_SIDE} pixels wide or high")
    return pixels


def _frames(source: ss.Source, count: int, every_s: float) -> Iterator[Image]:
    if ss.Frame not in source.gives:
        raise ss.StreamsceneError(f"{source.name}: this source has no pictures")
    source.want(frozenset({ss.Frame}))
    due = -np.inf
    with closing(source.read()) as items:
        for item in items:
            if isinstance(item, ss.Link) and not item.up:
                raise ss.StreamsceneError(f"{source.name}: {item.reason}")
            if isinstance(item, ss.Sample) and item.moment.time >= due:
                due, count = item.moment.time + every_s, count - 1
                yield from (value.bgr for value in item.values if isinstance(value, ss.Frame))
                if not count:
                    return
