"""Reading a training set: pictures with their ground-truth segmentations."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

import streamscene as ss
from streamscene_regions.arrays import Ints

PICTURES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
DRAWN = ".labels"
MAX_REGIONS = 2_000


class Example(NamedTuple):
    pixels: NDArray[Any]
    truths: list[Ints]
    """(h, w) region numbers from 0, for each person."""


def read_examples(folder: str | os.PathLike[str]) -> Iterator[Example]:
    """Each picture NAME.jpg goes with a NAME.mat as in BSDS500, or with any number of NAME.labels*.png."""
    if not Path(folder).is_dir():
        raise ss.StreamsceneError(f"{folder}: not a folder")
    paths = sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))
    pictures, labels = [], defaultdict(list)
    for path in paths:
        name, drawn, _ = path.stem.lower().partition(DRAWN)
        if path.suffix.lower() == ".mat" or (drawn and path.suffix.lower() in PICTURES):
            labels[name].append(path)
        elif path.suffix.lower() in PICTURES:
            pictures.append(path)
    if not pictures:
        raise ss.StreamsceneError(f"{folder}: holds no picture")
    if bare := [path for path in pictures if not labels[path.stem.lower()]]:
        stem = bare[0].stem
        raise ss.StreamsceneError(f"{bare[0]}: has no {stem}.mat or {stem}{DRAWN}.png beside it")
    for path in pictures:
        pixels = ss.read_picture(path).pixels
        truths = [truth for each in labels[path.stem.lower()] for truth in _truths(each, pixels.shape[:2])]
        yield Example(pixels, truths)


def _truths(path: Path, shape: tuple[int, ...]) -> Iterator[Ints]:
    if path.suffix.lower() == ".mat":
        try:
            drawings = [each["Segmentation"][0, 0] for each in loadmat(path)["groundTruth"][0]]
        except (MatReadError, OSError, LookupError, ValueError, TypeError, NotImplementedError) as error:
            raise ss.StreamsceneError(f"{path}: not a BSDS500 file with a groundTruth") from error
    else:
        drawings = [ss.read_picture(path).pixels]
    for drawing in drawings:
        if drawing.shape[:2] != shape:
            raise ss.StreamsceneError(f"{path}: its size is not that of its picture")
        planes = np.atleast_3d(drawing).astype(np.int64)
        values, truth = np.unique(planes @ 65536 ** np.arange(planes.shape[2]), return_inverse=True)
        if len(values) > MAX_REGIONS:
            raise ss.StreamsceneError(
                f"{path}: has over {MAX_REGIONS} values: give each region one, and save it without loss"
            )
        yield truth
