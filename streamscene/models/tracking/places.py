"""Where objects come and go, and where candidates spring up that come to nothing."""

from typing import NamedTuple

import numpy as np

from streamscene.models.jit import Float2, subkernel
from streamscene.models.tracking.table import Box, area, inside

CELLS = 12
DOOR_MEMORY_TRACKS = 200.0
# The picture's edges are doors a priori, with the weight of this many tracks.
PRIOR_TRACKS, EDGE_DENSITY, INNER_DENSITY = 20.0, 3.0, 0.3
CLUTTER_MEMORY_S = 2.0


class Places(NamedTuple):
    doors: Float2
    """(CELLS, CELLS): how many tracks began or left there."""
    clutter: Float2
    """(CELLS, CELLS): the area of the candidates that began there of late."""
    width: float
    height: float


def no_places(height: int, width: int) -> Places:
    return Places(np.zeros((CELLS, CELLS)), np.zeros((CELLS, CELLS)), float(width), float(height))


@subkernel
def view_of(places: Places) -> Box:
    return 0.0, 0.0, places.width, places.height


@subkernel
def learn_door(places: Places, box: Box) -> None:
    fade(places.doors, 1 - 1 / DOOR_MEMORY_TRACKS)
    places.doors[_cell(places, box)] += 1


@subkernel
def door_density(places: Places, box: Box) -> float:
    """How likely an object is to come or go here, where 1 is the picture's average."""
    prior = INNER_DENSITY if inside(box, view_of(places), 2.0) else EDGE_DENSITY
    learned = places.doors[_cell(places, box)] * CELLS**2
    tracks = PRIOR_TRACKS
    for count in places.doors.flat:
        tracks += count
    return float((learned + PRIOR_TRACKS * prior) / tracks)


@subkernel
def add_clutter(places: Places, box: Box) -> None:
    places.clutter[_cell(places, box)] += area(box)


@subkernel
def clutter_near(places: Places, box: Box) -> float:
    """In units of the box's area: leaves make a bird doubtful, but not a lorry."""
    row, column = _cell(places, box)
    total = 0.0
    for i in range(max(row - 1, 0), min(row + 2, CELLS)):
        for j in range(max(column - 1, 0), min(column + 2, CELLS)):
            total += places.clutter[i, j]
    return total / area(box)


@subkernel
def fade(grid: Float2, keep: float) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            grid[row, column] = keep * grid[row, column] if grid[row, column] > 1e-6 else 0.0


@subkernel
def _cell(places: Places, box: Box) -> tuple[int, int]:
    row, column = (box[1] + box[3]) / 2 / places.height, (box[0] + box[2]) / 2 / places.width
    return int(min(max(row, 0.0), 0.999) * CELLS), int(min(max(column, 0.0), 0.999) * CELLS)
