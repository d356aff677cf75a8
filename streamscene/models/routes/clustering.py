"""Online MAP clustering of paths by the dynamic Dirichlet process mixture, with split and merge moves."""

from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from streamscene.models.ddp.mixture import Atom, DynamicMixture, Member
from streamscene.models.ddp.moves import merge_gain, propose_split, statistics_of
from streamscene.models.jit import Float2
from streamscene.models.routes.family import RouteFamily

CONCENTRATION = 100.0
"""High, because the evidence for routes is tempered and the prior is not."""
WINDOW = 400
"""The latest paths may still change their labels, whichever phase they came in."""
MAX_ATOMS = 96
SURVIVAL, MIN_PROTECTED_SURVIVAL = 0.999, 0.1
SPLIT_MARGIN = 2.0
"""In nats. It keeps a route from being split and merged by turns."""
MAX_UNPENALISED, PENALTY_NATS = 24, 0.3
"""Beyond so many routes, each adds so much per path to the cost of a split."""
MAX_PENDING_MOVES, RELABELS_PER_PATH = 400, 2
MIN_PATHS = 3
"""So many make a route."""


class AtomOwner(Protocol):
    """The registry, which ties routes to atoms."""

    def protects(self, atom: Atom) -> bool:
        """Whether the atom must be kept, however long it goes unused."""

    def merge_priority(self, atom: Atom) -> tuple[float, ...]:
        """Of two atoms that merge, the higher is kept."""

    def may_merge(self, one: Atom, other: Atom) -> bool: ...

    def on_split(self, parent: Atom, child: Atom) -> None: ...


class RouteClusterer:
    def __init__(self, width: float, height: float, owner: AtomOwner) -> None:
        """The picture's size, in units of its diagonal."""
        self.family = RouteFamily(width, height)
        self.mixture = DynamicMixture(self.family, CONCENTRATION, rng=None)
        self.pending_moves: deque[Callable[[], bool]] = deque(maxlen=MAX_PENDING_MOVES)
        """Merge, split and relabel moves, for the caller to run. Each says whether it changed anything."""
        self._paths: deque[Float2] = deque(maxlen=WINDOW)
        self._owner = owner
        self._rng = np.random.default_rng(0)

    def observe(self, path: Float2) -> Member:
        mixture = self.mixture
        if len(mixture.atoms) >= MAX_ATOMS:
            spare = [atom for atom in mixture.atoms.values() if not self._owner.protects(atom)]
            mixture.remove(min(spare, key=lambda atom: len(atom.members) + atom.survival * atom.mass))
        member = mixture.observe(self.family.datum(path))
        self._paths.append(path)
        mixture.retire(WINDOW)
        self.pending_moves += (lambda: self._try_merge(member), lambda: self._try_split(member))
        self.pending_moves += [self._relabel] * RELABELS_PER_PATH
        return member

    def advance(self) -> None:
        for atom in self.mixture.atoms.values():
            if atom.survival < MIN_PROTECTED_SURVIVAL and self._owner.protects(atom):
                atom.survival = MIN_PROTECTED_SURVIVAL
        self.mixture.advance(SURVIVAL, WINDOW)

    def seed(self, path: Float2, weight: float) -> Atom:
        """An atom as if so many paths had gone this way."""
        datum, statistics = self.family.datum(path), np.zeros(self.family.size)
        statistics[datum.where] = weight * datum.amount
        return self.mixture.create(statistics, weight)

    def state_dict(self) -> dict[str, Any]:
        atoms = []
        for atom in self.mixture.atoms.values():
            inherited = self.mixture.inherited[atom.row]
            where = np.flatnonzero(inherited)
            atoms.append([atom.row, atom.mass, atom.survival, where.astype(np.int32), inherited[where]])
        labels = [member.atom.row if member.atom else 0 for member in self.mixture.members]
        return {"atoms": atoms, "labels": labels, "paths": list(self._paths)}

    def load_state(self, saved: dict[str, Any]) -> dict[int, Atom]:
        """Returns the atoms by the rows that they were saved under."""
        atoms = {}
        for row, mass, survival, where, amount in saved["atoms"]:
            atoms[row] = self.mixture.create(np.bincount(where, amount, self.family.size).astype(float), mass)
            atoms[row].survival = survival
        for row, path in zip(saved["labels"], saved["paths"], strict=True):
            if row:
                self._paths.append(np.array(path))
                self.mixture.include(self.family.datum(self._paths[-1]), atoms[row])
        return atoms

    def _penalty(self, paths: float) -> float:
        """The cost of keeping so many paths apart. Without it an open plaza would be split without end."""
        routes = sum(atom.size >= MIN_PATHS for atom in self.mixture.atoms.values())
        return paths * PENALTY_NATS * max(routes - MAX_UNPENALISED, 0)

    def _relabel(self) -> bool:
        members = self.mixture.members
        member = members[self._rng.integers(len(members))]
        atom = member.atom
        if atom and atom.size <= MIN_PATHS and self._owner.protects(atom):
            return self._try_merge(member)  # Relabelling would dissolve it without asking `may_merge`.
        self.mixture.resample(member)
        return member.atom is not atom

    def _try_split(self, member: Member) -> bool:
        atom = member.atom
        if not atom or len(atom.members) <= MIN_PATHS or len(self.mixture.atoms) >= MAX_ATOMS:
            return False
        others = [other for other in atom.members if other is not member]
        moved, gain = propose_split(self.mixture, member, others[self._rng.integers(len(others))])
        if gain < SPLIT_MARGIN + self._penalty(len(moved)):
            return False
        part = statistics_of(self.mixture, moved)
        if self.family.nested(part, self.mixture.statistics[atom.row] - part):
            return False
        self._owner.on_split(atom, self.mixture.split(moved))
        return True

    def _try_merge(self, member: Member) -> bool:
        """With the atom that this member would have joined but for its own."""
        mixture, atom = self.mixture, member.atom
        other = next((other for other in mixture.ranking(member.datum) if other is not atom), None)
        if not (atom and other and self._owner.may_merge(atom, other)):
            return False
        statistics = mixture.statistics
        gain = merge_gain(mixture, atom, other) + self._penalty(min(atom.size, other.size)) / 2
        if gain > 0 or self.family.nested(statistics[atom.row], statistics[other.row]):
            mixture.merge(*sorted((atom, other), key=self._owner.merge_priority))
            return True
        return False
