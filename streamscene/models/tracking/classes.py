"""Class voting, and the joining of a detector's boxes that are parts of one road user."""

from enum import IntEnum

import numpy as np

from streamscene.models.boxes import Box, area, gap, intersection, middle, side
from streamscene.models.jit import inlined
from streamscene.models.tracking.params import Params
from streamscene.models.tracking.state import MAX_VOTES, Track


class Kind(IntEnum):
    """What the tracker needs to know of a label."""

    OTHER = 0
    PERSON = 1
    CYCLE = 2
    CAR = 3
    TRUCK = 4
    BUS = 5


KINDS = {
    label: kind
    for kind, labels in {
        Kind.PERSON: "person pedestrian people rider",
        Kind.CYCLE: "bicycle bike cyclist motorcycle motorbike motorcyclist motor moped scooter tricycle",
        Kind.CAR: "car van taxi suv pickup vehicle",
        Kind.TRUCK: "truck lorry tractor trailer caravan",
        Kind.BUS: "bus coach tram train",
    }.items()
    for label in labels.split()
}


@inlined
def vote(track: Track, label: int, weight: float) -> None:
    """The track's label is the one with the most weight. A new one takes the place of the weakest."""
    if not label:
        return
    place = 0
    for other in range(MAX_VOTES):
        if track.vote_labels[other] == label:
            place = other
            break
        place = other if track.votes[other] < track.votes[place] else place
    if track.vote_labels[place] != label:
        track.vote_labels[place], track.votes[place] = label, 0.0
    track.votes[place] += weight
    for other in range(MAX_VOTES):
        place = other if track.votes[other] > track.votes[place] else place
    track.label = track.vote_labels[place]


@inlined
def rides(person: Box, cycle: Box, p: Params) -> bool:
    """Whether a person is over the cycle, with their feet above its wheels' lowest point."""
    across = side(intersection(person, cycle), 0) / min(side(person, 0), side(cycle, 0))
    return (
        across > p.rider_overlap
        and middle(person, 1) < middle(cycle, 1)
        and cycle[1] + p.rider_seat * side(cycle, 1) < person[3] < cycle[3] + p.rider_feet * side(cycle, 1)
        and area(person) > p.rider_min_area * area(cycle)
        and side(person, 1) < p.rider_max_height * side(cycle, 1)
    )


@inlined
def are_coupled(a: Box, b: Box, kinds: tuple[int, int], east: float, south: float, p: Params) -> bool:
    """Whether two vehicles that move as one stand like a lorry's parts, or a car and its trailer.

    Seen from the side they are end to end in one lane. Seen end on, every queue overlaps, so one must be
    a lorry and both equally wide.
    """
    if min(kinds[0], kinds[1]) < Kind.CAR or max(kinds[0], kinds[1]) == Kind.BUS:
        return False
    if gap(a, b) > min(p.towing_s * np.hypot(east, south), p.coupling_gap * np.sqrt(min(area(a), area(b)))):
        return False
    if abs(south) < p.coupling_slope * abs(east):
        level = abs(a[3] - b[3]) < p.coupling_level * max(side(a, 1), side(b, 1))
        return level and side(intersection(a, b), 0) < p.coupling_overlap * min(side(a, 0), side(b, 0))
    aligned = max(abs(a[0] - b[0]), abs(a[2] - b[2])) < p.coupling_width * min(side(a, 0), side(b, 0))
    return aligned and max(kinds[0], kinds[1]) == Kind.TRUCK
