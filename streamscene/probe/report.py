"""The probe: capture, measure, diagnose, and give a verdict."""

from dataclasses import asdict, dataclass
from typing import Any

from streamscene.probe import findings
from streamscene.probe.capacity import Capacity, estimate
from streamscene.probe.capture import capture, locate
from streamscene.probe.findings import Finding
from streamscene.probe.measurements import Measurements, measure
from streamscene.sources.ffmpeg.containers import Unreadable

VERSION = 1


@dataclass(frozen=True)
class Report:
    source: str
    """Free of secrets."""
    findings: list[Finding]
    stream: Measurements | None = None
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
        measurements = measure(taken)
    except Unreadable as error:
        return Report(address.shown, [findings.of_failure(error, address, encoded)])
    found, capacity = list(findings.of_stream(measurements)), None
    if with_capacity and not measurements.broke_off:
        capacity = estimate(taken, measurements)
        found[:0] = findings.of_capacity(capacity)
    return Report(address.shown, found, measurements, capacity)
