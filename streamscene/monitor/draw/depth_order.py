"""Drawing the depth order: occluded outlines, and a topological sort of each overlapping group."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from streamscene.monitor.draw.colours import BLACK, MUTED, WHITE, Colour
from streamscene.monitor.draw.painter import LABEL_HEIGHT, Box, Painter

Pair = tuple[int, int, float]
"""The front id, the back id and the probability."""

_MAX_STACKS = 4
_MAX_CARDS = 6
_MIN_SURE_PROBABILITY = 0.7


def draw_box(painter: Painter, box: Box, colour: Colour, width: float, hidden_by: Sequence[Box]) -> None:
    """A solid outline that turns to thin dashes where it passes behind another box."""
    left, top, right, bottom = box
    if hidden_by:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        painter.dashes(np.add(corners, np.sign(np.mean(corners, axis=0) - corners) / 2), colour)
    with painter.behind(hidden_by):
        painter.outline(box, colour, width)


def stacks(pairs: Iterable[Pair]) -> list[list[int]]:
    """The groups of tracks that overlap, each from front to back."""
    before: dict[int, list[int]] = {}
    groups: dict[int, frozenset[int]] = {}
    for front, back, _ in pairs:
        before.setdefault(back, []).append(front)
        joined = groups.get(front, frozenset([front])) | groups.get(back, frozenset([back]))
        groups.update(dict.fromkeys(joined, joined))
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError:
        # Three objects can each cover a part of the next, and then no stack tells the truth.
        return []
    return [[id for id in order if id in group] for group in sorted(set(groups.values()), key=min)]


def draw_stacks(painter: Painter, pairs: Sequence[Pair], colours: dict[int, Colour]) -> None:
    """In the lower left corner, a row of ids for each group. Between two, `>` is sure and `?` is not."""
    rows = [row[:_MAX_CARDS] for row in stacks(pairs)[:_MAX_STACKS]]
    if not rows:
        return
    signs = {(front, back): ">" if chance >= _MIN_SURE_PROBABILITY else "?" for front, back, chance in pairs}
    pad, gap, step = 6 * painter.unit, 16 * painter.unit, (LABEL_HEIGHT + 4) * painter.unit
    title = "in front > behind"
    widths = [sum(painter.label_box(str(id), 0, 0)[2] + gap for id in row) - gap for row in rows]
    top = painter.height - 2 * pad - step * (len(rows) + 1)
    right = 3 * pad + max(painter.text_width(title), *widths)
    painter.fill((pad, top, right, painter.height - pad), BLACK, 0.8)
    painter.text(title, 2 * pad, top + 0.6 * step, MUTED)
    for number, row in enumerate(rows, 1):
        x, y = 2 * pad, top + step * (number + 0.15)
        for index, id in enumerate(row):
            if index:
                sign = signs.get((row[index - 1], id), ",")
                painter.text(sign, x - gap / 2, y + LABEL_HEIGHT * painter.unit / 2, WHITE, align=0.5)
            box = painter.label_box(str(id), x, y)
            painter.label(str(id), box, colours[id])
            x = box[2] + gap
