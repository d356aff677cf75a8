"""Boxes from another detector, in MOTChallenge text: alone, or beside their video."""

import configparser
import logging
import math
import re
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamscene.sources.addresses import safe_name
from streamscene.sources.tables.text_table import FRAME_SPELLINGS, Column, TextTable
from streamscene.values.detections import Detections
from streamscene.values.source import Item, Moment, Sample, Source, SourceWrapper

MAX_FRAMES = 10_000_000
POSITIONS = {"frame": 0, "left": 2, "top": 3, "width": 4, "height": 5, "score": 6}
SPELLINGS = {
    "frame": FRAME_SPELLINGS,
    "left": ("left", "bbleft", "bboxleft", "x1", "xmin", "x"),
    "top": ("top", "bbtop", "bboxtop", "y1", "ymin", "y"),
    "width": ("width", "bbwidth", "bboxwidth", "w"),
    "height": ("height", "bbheight", "bboxheight", "h"),
    "score": ("score", "conf", "confidence"),
    "label": ("label", "classname", "class", "category"),
}

log = logging.getLogger(__name__)


class DetectionsByFrame:
    """A whole detections file, by frame. The file counts frames from 1, unless it has a frame 0."""

    def __init__(self, table: TextTable) -> None:
        words: dict[str, int] = {}
        columns = _columns(table, words)
        read = dict(zip((each.name for each in columns), table.read(columns), strict=True))
        frames, left, top, width, height = (read[name] for name in POSITIONS if name != "score")
        if frames.min() < 0 or frames.max() > MAX_FRAMES:
            raise table.error(f"frame numbers must be from 1 to {MAX_FRAMES}")
        frames -= min(frames.min(), 1)
        self.length = int(frames.max()) + 1
        rows = np.flatnonzero((width > 0) & (height > 0) & np.isfinite(left + top))
        if not len(rows):
            raise table.error("no box has a size: rows must be frame,id,left,top,width,height,score")
        if len(rows) < len(frames):
            log.warning("%s: left out %d boxes with no place or size", table.path, len(frames) - len(rows))
        rows = rows[np.argsort(frames[rows], kind="stable")]
        self._frames = frames[rows].astype(np.int64)
        self._scores = _probabilities(read["score"][rows]) if "score" in read else np.ones(len(rows))
        self._labels = None
        if "label" in read:
            numbers = np.nan_to_num(read["label"][rows], nan=len(words)).astype(np.int64)
            self._labels = np.array([*map(_label, words), None], object)[numbers]
        self._boxes = np.column_stack((left, top, left + width, top + height))[rows]

    @property
    def extent(self) -> tuple[int, int]:
        right, bottom = self._boxes[:, 2:].max(axis=0, initial=1)
        return math.ceil(right), math.ceil(bottom)

    def at(self, frame: int) -> Detections:
        start, stop = self._frames.searchsorted((frame, frame + 1)).tolist()
        labels = None if self._labels is None else self._labels[start:stop].tolist()
        return Detections(self._boxes[start:stop].copy(), self._scores[start:stop].copy(), labels)


class DetectionFile(Source):
    """Every frame up to the last one named is a frame, with or without boxes."""

    gives = frozenset({Detections})

    def __init__(self, table: TextTable, fps: float | None, size: tuple[int, int] | None) -> None:
        self.name = safe_name(table.path.stem)
        self._boxes = DetectionsByFrame(table)
        stated_fps, stated_size, stated_length = _sequence_info(table.path)
        if not (fps := fps or stated_fps):
            raise table.error("a detections file does not say its frame rate: give fps (--fps)")
        self._fps = fps
        self._size = size or stated_size or self._boxes.extent
        self.length = max(self._boxes.length, stated_length)

    def read(self) -> Generator[Item, None, None]:
        for frame in range(self.length or 0):
            yield Sample(Moment(frame, frame / self._fps, *self._size), (self._boxes.at(frame),))


class WithDetections(SourceWrapper):
    """A video whose frames each come with their boxes."""

    def __init__(self, video: Source, table: TextTable) -> None:
        super().__init__(video)
        self.gives |= {Detections}
        self._boxes, self._path = DetectionsByFrame(table), table.path

    def read(self) -> Generator[Item, None, None]:
        frame = -1
        with closing(self._items()) as items:
            for item in items:
                if isinstance(item, Sample):
                    frame = item.moment.frame
                    item = Sample(item.moment, (*item.values, self._boxes.at(frame)))
                yield item
        if self._boxes.length > frame + 1:
            text = "%s has boxes for %d frames, its video only %d"
            log.warning(text, self._path, self._boxes.length, frame + 1)


def _columns(table: TextTable, words: dict[str, int]) -> list[Column]:
    if table.names:
        found = table.find(SPELLINGS)
    else:
        found = {name: index for name, index in POSITIONS.items() if index < table.width}
    if missing := [name for name in POSITIONS if name not in found and name != "score"]:
        raise table.error(f"found no {missing[0]}: rows must be frame,id,left,top,width,height,score")
    return [Column(key, at, key == "frame", words if key == "label" else None) for key, at in found.items()]


def _label(word: str) -> str | None:
    """A class number may be saved as 2.0, and MOTChallenge's -1 is no class."""
    word = re.sub(r"^(-?\d+)[.,]0+$", r"\1", word)
    return None if word == "-1" else word


def _probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scores of any range as 0 to 1, in the same order. A box with no score is taken as certain."""
    known = ~np.isnan(scores) & (scores != -1)
    if not scores[known].any():
        return np.ones(len(scores))
    low, high = scores[known].min(), scores[known].max()
    if low >= 0 and high > 10:
        scores = scores / max(high, 100)
    elif low < 0 or high > 1:
        return np.nan_to_num(0.5 + 0.5 * np.tanh(scores / 2), nan=1)
    return np.where(known, scores, 1)


def _sequence_info(path: Path) -> tuple[float | None, tuple[int, int] | None, int]:
    """Frame rate, size and length from MOTChallenge's seqinfo.ini, beside the file or above its folder."""
    folder, parser = path.absolute().parent, configparser.ConfigParser()
    with suppress(configparser.Error, KeyError, ValueError):
        above = [folder.parent / "seqinfo.ini"] if folder.name in ("det", "gt") else []
        parser.read([*above, folder / "seqinfo.ini"], encoding="utf-8-sig")
        info = parser["Sequence"]
        fps, length = float(info["frameRate"]), int(info["seqLength"])
        size = int(info["imWidth"]), int(info["imHeight"])
        if 0 < fps < math.inf and min(size) > 0 and length <= MAX_FRAMES:
            return fps, size, length
    return None, None, 0
