"""A dependent Dirichlet process mixture, by collapsed Gibbs sampling.

D_t = T(S_q(D_t-1)) ⊕ H_t (5.57), with each D_t and all parameters integrated out.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from streamscene.models.ddp.family import Datum, Family
from streamscene.models.jit import Float1

NEGLIGIBLE_WEIGHT = 1e-3


@dataclass(eq=False, slots=True)
class Atom:
    """One component. It keeps its identity from phase to phase."""

    row: int
    """Its row in the mixture's statistics, or 0 once it is gone."""
    members: "dict[Member, None]" = field(default_factory=dict)
    """The observations that may still change their label, as an ordered set."""
    mass: float = 0.0
    """M_t-1(k): the weight of the observations that may not."""
    survival: float = 1.0
    """q_k^t: the probability that it has lasted since it was last seen."""
    merged_into: "Atom | None" = None
    """Once it is gone, the atom that took its last members."""

    @property
    def size(self) -> float:
        return self.mass + len(self.members)


@dataclass(eq=False, slots=True)
class Member:
    """An observation and its label, which is None if its atom was removed."""

    datum: Datum
    atom: Atom | None = None


class DynamicMixture:
    """Call `observe` for a phase's data, then `resample` and the moves at will, then `advance`.

    Without a generator every draw takes the likeliest choice, which climbs to a mode and keeps labels steady.
    """

    def __init__(self, family: Family, concentration: float, rng: np.random.Generator | None) -> None:
        self.family, self.concentration, self.rng = family, concentration, rng
        self.atoms: dict[int, Atom] = {}
        """By row."""
        self.members: deque[Member] = deque()
        """Oldest first."""
        self.statistics = np.zeros((8, family.size))
        """Per row, of everything in the atom. Row 0 stays empty: it stands for the innovation H_t."""
        self.inherited = np.zeros_like(self.statistics)
        """The part of `statistics` that no member accounts for."""
        self._weights = np.zeros(8)
        self._weights[0] = concentration

    def observe(self, datum: Datum) -> Member:
        """Label one more observation, given all before it (algorithm 3)."""
        return self.include(datum, self._draw(datum) or self.create())

    def resample(self, member: Member) -> None:
        """The Gibbs update of one label (5.4.3). Updating the atom is then only a matter of sums."""
        if old := member.atom:
            self._leave(member, old)
            new = self._draw(member.datum) or (self.create() if old.size else old)
            self._join(member, new)
            if not old.size:
                self.remove(old, merged_into=new)

    def sweep(self) -> None:
        for member in self.members:
            self.resample(member)

    def retire(self, keep: int = 0) -> None:
        """Fix the labels of all but the latest members, and leave only their sums."""
        while len(self.members) > keep:
            member = self.members.popleft()
            if atom := member.atom:
                del atom.members[member]
                self.inherited[atom.row, member.datum.where] += member.datum.amount
                atom.mass, atom.survival = atom.mass + 1, 1.0
                self._update_weight(atom)

    def advance(self, survival: float, keep: int = 0) -> None:
        """Go to the next phase: subsample (5.50), then move what is left (5.56)."""
        self.retire(keep)
        for atom in [atom for atom in self.atoms.values() if atom.mass]:
            before = self.inherited[atom.row]
            after, atom.mass = self.family.transition(before, atom.mass)
            if after is not before:
                self.statistics[atom.row] += after - before
                before[:] = after
            atom.survival *= survival
            self._update_weight(atom)
            if self._weights[atom.row] < NEGLIGIBLE_WEIGHT:
                self.remove(atom)

    def log_predictive(self, datum: Datum) -> float:
        """The log probability of an observation under the whole mixture (5.72)."""
        return float(np.logaddexp.reduce(self._scores(datum)[1]) - np.log(self._weights.sum()))

    def ranking(self, datum: Datum) -> list[Atom]:
        """The atoms that explain an observation better than a new one would, best first."""
        rows, scores = self._scores(datum)
        return [self.atoms[rows[index]] for index in np.argsort(-scores) if scores[index] > scores[0]]

    def create(self, inherited: Float1 | None = None, mass: float = 0.0) -> Atom:
        row = next(row for row in range(1, len(self.atoms) + 2) if row not in self.atoms)
        if row == len(self._weights):
            self.statistics, self.inherited, self._weights = (
                np.concatenate((rows, np.zeros_like(rows[:8])))
                for rows in (self.statistics, self.inherited, self._weights)
            )
        if inherited is not None:
            self.statistics[row] = self.inherited[row] = inherited
        atom = self.atoms[row] = Atom(row, mass=mass)
        self._update_weight(atom)
        return atom

    def include(self, datum: Datum, atom: Atom) -> Member:
        """Add an observation whose label is given."""
        member = Member(datum)
        self.members.append(member)
        self._join(member, atom)
        return member

    def split(self, members: Iterable[Member]) -> Atom:
        """Give these members an atom of their own."""
        new = self.create()
        for member in members:
            assert member.atom
            self._leave(member, member.atom)
            self._join(member, new)
        return new

    def merge(self, atom: Atom, into: Atom) -> None:
        self.statistics[into.row] += self.statistics[atom.row]
        self.inherited[into.row] += self.inherited[atom.row]
        into.mass += atom.mass
        into.members |= atom.members
        for member in atom.members:
            member.atom = into
        atom.members = {}
        self._update_weight(into)
        self.remove(atom, into)

    def remove(self, atom: Atom, merged_into: Atom | None = None) -> None:
        for member in atom.members:
            member.atom = None
        del self.atoms[atom.row]
        self.statistics[atom.row] = self.inherited[atom.row] = self._weights[atom.row] = 0
        atom.row, atom.members, atom.mass, atom.merged_into = 0, {}, 0.0, merged_into

    def _scores(self, datum: Datum) -> tuple[list[int], Float1]:
        rows = self._weights.nonzero()[0]
        fits = self.family.log_predictive(self.statistics, rows, datum)
        return rows.tolist(), np.log(self._weights[rows]) + fits

    def _draw(self, datum: Datum) -> Atom | None:
        """None stands for a new atom."""
        rows, scores = self._scores(datum)
        if self.rng:
            scores += self.rng.gumbel(size=len(rows))
        return self.atoms.get(rows[scores.argmax()])

    def _join(self, member: Member, atom: Atom) -> None:
        member.atom = atom
        atom.members[member] = None
        self.statistics[atom.row][member.datum.where] += member.datum.amount
        self._update_weight(atom)

    def _leave(self, member: Member, atom: Atom) -> None:
        del atom.members[member]
        self.statistics[atom.row][member.datum.where] -= member.datum.amount
        self._update_weight(atom)

    def _update_weight(self, atom: Atom) -> None:
        """ω_k of algorithm 2: an atom that has a member is known to have survived."""
        self._weights[atom.row] = atom.size if atom.members else atom.survival * atom.mass
