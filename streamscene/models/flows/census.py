"""Learning from finished tracks, and counting each on its flow."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from streamscene.models.ddp.mixture import Atom, Member
from streamscene.models.flows.contraflow import Contraflow
from streamscene.models.flows.learner import goes_somewhere
from streamscene.models.flows.register import Flow, Register
from streamscene.models.flows.route_sums import LENGTH, PATHS
from streamscene.models.jit import Float2

Ticket = TypeVar("Ticket")

MIN_COVERAGE = 0.5
"""A track counts on a flow if it went this much of the usual way, so a broken track counts at most once."""
MAX_STRAYED = 0.25
MAX_WAITING = 64


@dataclass(slots=True)
class Waiting(Generic[Ticket]):
    ticket: Ticket
    member: Member
    until: float
    doubted: tuple[Atom, float] | None = None
    """Its atom, and that atom's size, when it last seemed out of place there."""


class Census(Generic[Ticket]):
    """The first tracks on a route end before it is a flow, or before it is told from the one it forks off.

    They wait a while, so that they count on it too.
    """

    def __init__(self, register: Register, wait_s: float, min_idle_s: float) -> None:
        self.register = register
        self.waiting: deque[Waiting[Ticket]] = deque()
        self._wait_s, self._min_idle_s = wait_s, min_idle_s
        self._contraflows: dict[Flow, Contraflow] = defaultdict(Contraflow)
        self._last_time: float | None = None

    def admit(self, ticket: Ticket, path: Float2, against: int, time: float) -> bool:
        """Learn from a track. If true, its ticket will come out of `settle`; if not, it has no flow."""
        if not goes_somewhere(path):
            return False
        register = self.register
        traffic = register.traffic(0.0 if self._last_time is None else time - self._last_time)
        register.miss(register.living, traffic, time, self._min_idle_s)
        self._last_time = time
        if opposed := register.find(against):
            self._contraflows = defaultdict(
                Contraflow, {flow: held for flow, held in self._contraflows.items() if flow.atom.row}
            )
            released = [self.learn(held) for held in self._contraflows[opposed].against(path)]
            if atoms := [member.atom for member in released if member.atom]:
                register.tolerate(opposed, max(atoms, key=atoms.count))
            return False
        member = self.learn(path)
        if (flow := register.living_on(member.atom)) in self._contraflows:
            self._contraflows[flow].along()
        register.uncounted.add(member)
        self.waiting.append(Waiting(ticket, member, time + self._wait_s))
        return True

    def glimpse(self, strokes: Float2, time: float) -> None:
        """Learn from motion that only the pixels show. It says nothing about which other routes are open."""
        rivals = [flow for flow in self.register.living if flow.source == "pixels"]
        self.register.miss(rivals, 1.0, time, self._min_idle_s)
        self.learn(strokes)

    def learn(self, path: Float2) -> Member:
        member = self.register.learner.observe(path)
        assert member.atom
        self.register.use(member.atom)
        return member

    def settle(self, time: float) -> list[tuple[Ticket, Flow | None]]:
        """The tracks whose flow is known by now, or that can wait no longer, each with its flow."""
        settled = []
        for _ in range(len(self.waiting)):
            waiting = self.waiting.popleft()
            if time < waiting.until and len(self.waiting) < MAX_WAITING and self._in_doubt(waiting):
                self.waiting.append(waiting)
                continue
            self.register.uncounted.remove(waiting.member)
            settled.append((waiting.ticket, self._flow_of(waiting.member)))
        return settled

    def count(self, flow: Flow | None, length: float) -> Flow | None:
        """Count a track of this length on a flow, and return the flow, if it went far enough."""
        if not (flow and flow.alive) or self.is_piece(flow, length):
            return None
        flow.count += 1
        return flow

    def is_piece(self, flow: Flow | None, length: float) -> bool:
        """Whether a track went too little of its flow's usual way or, with no flow, of the shortest one's."""
        statistics = self.register.learner.mixture.statistics
        rows = [
            each.atom.row
            for each in ([flow] if flow else self.register.living)
            if each.source == "tracks" or flow
        ]
        usual = min((statistics[row, LENGTH] / statistics[row, PATHS] for row in rows), default=0.0)
        return bool(length <= MIN_COVERAGE * usual)

    def _in_doubt(self, waiting: Waiting[Ticket]) -> bool:
        atom, learner = waiting.member.atom, self.register.learner
        if not (atom and self.register.living_on(atom)):
            return atom is not None
        if waiting.doubted != (atom, atom.size):
            waiting.doubted = atom, atom.size
            statistics = learner.mixture.statistics[atom.row]
            return learner.family.strayed(statistics, waiting.member.datum, 1) > MAX_STRAYED
        return True

    def _flow_of(self, member: Member) -> Flow | None:
        register = self.register
        return register.living_on(member.atom) or next(
            filter(None, map(register.living_on, register.learner.mixture.ranking(member.datum))), None
        )
