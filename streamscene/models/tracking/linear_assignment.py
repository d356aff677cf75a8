"""Sparse linear assignment (Jonker-Volgenant): the matching of greatest total gain."""

import numpy as np

from streamscene.models.jit import Float1, Int1, subkernel
from streamscene.models.spatial_grid import AdjacencyLists


@subkernel
def linear_assignment(options: AdjacencyLists, gains: Float1, columns: int) -> Int1:
    """Each row's column, or -1. `gains` go with `options.items`, and only those above 0 count.

    Rows come in one at a time, each along its shortest augmenting path (Jonker and Volgenant). A path ends
    at a free column, or at a row that goes without. The search stays among the neighbours that compete.
    """
    rows = len(options.first) - 1
    chosen, held_gain = np.full(rows, -1), np.zeros(rows)
    owner, price = np.full(columns, -1), np.zeros(columns)
    distance, by_row, by_gain = np.zeros(columns), np.full(columns, -1), np.zeros(columns)
    # queue[:settled] are the columns whose distance is final, and queue[settled:reached] the others in reach.
    queue, reached_from, settled_from = np.full(columns, -1), np.full(columns, -1), np.full(columns, -1)
    for start in range(rows):
        row, so_far, shortest, loser, column = start, 0.0, np.inf, start, -1
        settled = reached = 0
        while True:
            if so_far < shortest:
                shortest, loser = so_far, row
            for option in range(options.first[row], options.first[row + 1]):
                other = options.items[option]
                if gains[option] > 0 and settled_from[other] != start:
                    if reached_from[other] != start:
                        reached_from[other], distance[other], queue[reached] = start, np.inf, other
                        reached += 1
                    if so_far - gains[option] + price[other] < distance[other]:
                        distance[other] = so_far - gains[option] + price[other]
                        by_row[other], by_gain[other] = row, gains[option]
            for place in range(settled + 1, reached):
                if distance[queue[place]] < distance[queue[settled]]:
                    queue[place], queue[settled] = queue[settled], queue[place]
            if settled == reached or distance[queue[settled]] >= shortest:
                column, chosen[loser] = chosen[loser], -1
                break
            column, settled = queue[settled], settled + 1
            settled_from[column], row = start, owner[column]
            if row < 0:
                shortest = distance[column]
                break
            so_far = distance[column] + held_gain[row] - price[column]
        for place in range(settled):
            price[queue[place]] += shortest - distance[queue[place]]
        while column >= 0:
            row = by_row[column]
            owner[column], held_gain[row] = row, by_gain[column]
            chosen[row], column = column, chosen[row]
    return chosen
