"""Tracks from elsewhere, as a table of frame, id, x and y."""

import logging
import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from streamscene.sources.addresses import safe_name
from streamscene.sources.tables.text_table import FRAME_SPELLINGS, Column, TextTable
from streamscene.values.source import Item, Moment, Sample, Source
from streamscene.values.tracks import Tracks

SPELLINGS = {
    "frame": FRAME_SPELLINGS,
    "id": ("trackid", "trackerid", "track", "objectid", "id"),
    "x": ("x", "xpx", "posx", "positionx"),
    "y": ("y", "ypx", "posy", "positiony"),
}
# A track ends once it is unseen for this long, and for this many of the table's usual steps.
MAX_GAP_S = 3.0
MAX_GAP_STEPS = 5

log = logging.getLogger(__name__)


class TrackTable(Source):
    """Only frame numbers that have rows are frames. Each box is a point."""

    gives = frozenset({Tracks})

    def __init__(self, table: TextTable, fps: float | None, size: tuple[int, int] | None) -> None:
        found = table.find(SPELLINGS)
        if missing := [name for name in SPELLINGS if name not in found]:
            raise table.error(
                f"found no column named {missing[0]}: tracks need the header frame,id,x,y, "
                "and MOTChallenge detections the ending .txt"
            )
        if not fps:
            raise table.error("a table of tracks does not say its frame rate: give fps (--fps)")
        self.name, self._fps = safe_name(table.path.stem), fps
        frames, ids, points = _by_track(table, found)
        self._size = size or _extent(points)
        if np.mean(((points < 0) | (points > self._size)).any(axis=1)) > 0.5:
            width, height = self._size
            raise table.error(f"most points lie outside the {width}x{height} picture: x and y must be pixels")

        steps, goes_on = np.diff(frames), ids[1:] == ids[:-1]
        usual_step = np.median(steps[goes_on]) if goes_on.any() else 1
        max_gap = int(min(max(MAX_GAP_S * fps, MAX_GAP_STEPS * usual_step), frames.max()))
        goes_on &= steps <= max_gap
        velocity = np.zeros(points.shape, np.float32)
        for axis in range(2):
            np.divide(np.diff(points[:, axis]) * fps, steps, out=velocity[1:, axis], where=goes_on)
        del steps

        last = np.flatnonzero(np.append(~goes_on, True))
        last = last[np.argsort(frames[last], kind="stable")]
        deadlines, self._ended = frames[last] + max_gap, ids[last]

        rows = np.argsort(frames, kind="stable")
        frames = frames[rows]
        self._starts = np.flatnonzero(np.concatenate(([True], frames[1:] != frames[:-1], [True])))
        self._frames = frames[self._starts[:-1]]
        self._ended_starts = np.append(0, deadlines.searchsorted(self._frames))
        self._rows, self._ids, self._points, self._velocity = rows, ids, points, velocity
        self.length = len(self._frames)

    def read(self) -> Generator[Item, None, None]:
        for index, frame in enumerate(map(int, self._frames)):
            rows = self._rows[self._starts[index] : self._starts[index + 1]]
            points = self._points.take(rows, axis=0)
            tracks = Tracks(
                ids=self._ids[rows],
                boxes=np.concatenate((points, points), axis=1),
                velocity=self._velocity.take(rows, axis=0).astype(np.float64).round(1),
                labels=[None] * len(rows),
                measured=np.ones(len(rows), np.bool_),
                ended=self._ended[self._ended_starts[index] : self._ended_starts[index + 1]].copy(),
            )
            yield Sample(Moment(frame, frame / self._fps, *self._size), (tracks,))


def _by_track(
    table: TextTable, found: dict[str, int]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Frames, ids and points, sorted by id and then frame, with one row for each pair of them."""
    frames, ids, x, y = table.read([Column(name, at, name in ("frame", "id")) for name, at in found.items()])
    if frames.min() < 0:
        raise table.error(f"frame {frames.min():.0f} is negative")
    rows = np.lexsort((frames, ids))
    rows = rows[np.isfinite(x + y)[rows]]
    if not len(rows):
        raise table.error("no row has both x and y")
    if len(rows) < len(frames):
        log.warning("%s: left out %d rows with no position", table.path, len(frames) - len(rows))
    frames, ids = frames[rows], ids[rows]
    x, y = x[rows], y[rows]
    del rows
    first = np.append(True, (frames[1:] != frames[:-1]) | (ids[1:] != ids[:-1]))
    clashes = np.flatnonzero(~first[1:] & ((x[1:] != x[:-1]) | (y[1:] != y[:-1])))
    if len(clashes):
        track, frame = ids[clashes[0]], frames[clashes[0]]
        raise table.error(f"id {track:.0f} is in two places in frame {frame:.0f}: give each its own id")
    points = np.column_stack((x[first], y[first]))
    del x, y
    return frames[first].astype(np.int64), ids[first].astype(np.int64), points


def _extent(points: NDArray[np.float64]) -> tuple[int, int]:
    right, bottom = points.max(axis=0, initial=0)
    return math.floor(right) + 1, math.floor(bottom) + 1
