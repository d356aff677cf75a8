"""A probe from its start to its verdict."""

from dataclasses import asdict, dataclass
from typing import Any

from streamscene.probe import findings
from streamscene.probe.capacity import Capacity, estimate
from streamscene.probe.capture import capture, locate
from streamscene.probe.figures import Figures, measure
from streamscene.probe.findings import Finding
from streamscene.sources.containers import Unreadable

VERSION = 1


@dataclass(frozen=True)
class Report:
    source: str
    """Free of secrets."""
    findings: list[Finding]
    stream: Figures | None = None
    capacity: Capacity | None = None

    @property
    def verdict(self) -> str:
        levels = {each.level for each in self.findings}
        return next((level for level in ("fault", "warning") if level in levels), "ok")

    def data(self) -> dict[str, Any]:
        return {"v": VERSION, "verdict": self.verdict, **asdict(self)}


def probe(spec: str, seconds: float, with_capacity: bool = True) -> Report:
    address = locate(spec)
    encoded = len(address.targets) > 1
    try:
        taken = capture(address, seconds)
        figures = measure(taken)
    except Unreadable as error:
        return Report(address.shown, [findings.of_failure(error, address, encoded)])
    found, capacity = list(findings.of_stream(figures)), None
    if with_capacity and not figures.broke_off:
        capacity = estimate(taken, figures)
        found[:0] = findings.of_capacity(capacity)
    return Report(address.shown, found, figures, capacity)
