"""Entry and exit maps: the birth density of tracks, and the density of clutter."""

from streamscene.models.boxes import Box, area, inside, middle
from streamscene.models.jit import Float2, inlined, subkernel
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import MAP_CELLS, Scene, view_of


@subkernel
def learn_entry_or_exit(scene: Scene, box: Box, p: Params) -> None:
    decay(scene.entry_exit_map, 1 - 1 / p.entry_memory_tracks)
    scene.entry_exit_map[_cell(scene, box)] += 1


@subkernel
def birth_density(scene: Scene, box: Box, p: Params) -> float:
    """How likely an object is to come or go here, where 1 is the picture's average."""
    prior = p.inner_birth_density if inside(box, view_of(scene), 2.0) else p.border_birth_density
    learned, tracks = scene.entry_exit_map[_cell(scene, box)] * MAP_CELLS**2, p.entry_prior_tracks
    for row in range(MAP_CELLS):
        for column in range(MAP_CELLS):
            tracks += scene.entry_exit_map[row, column]
    return float((learned + p.entry_prior_tracks * prior) / tracks)


@inlined
def add_clutter(scene: Scene, box: Box, weight: float) -> None:
    scene.clutter_map[_cell(scene, box)] += weight * area(box)


@subkernel
def clutter_near(scene: Scene, box: Box) -> float:
    """In units of the box's area: leaves make a bird doubtful, but not a lorry."""
    row, column = _cell(scene, box)
    total = 0.0
    for i in range(max(row - 1, 0), min(row + 2, MAP_CELLS)):
        for j in range(max(column - 1, 0), min(column + 2, MAP_CELLS)):
            total += scene.clutter_map[i, j]
    return total / area(box)


@inlined
def decay(grid: Float2, keep: float) -> None:
    for row in range(MAP_CELLS):
        for column in range(MAP_CELLS):
            grid[row, column] = keep * grid[row, column] if grid[row, column] > 1e-6 else 0.0


@inlined
def _cell(scene: Scene, box: Box) -> tuple[int, int]:
    row, column = middle(box, 1) / scene.height, middle(box, 0) / scene.width
    return int(min(max(row, 0.0), 0.999) * MAP_CELLS), int(min(max(column, 0.0), 0.999) * MAP_CELLS)
