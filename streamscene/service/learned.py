"""A camera's flows as its state directory has them, whether or not the camera is running."""

from dataclasses import dataclass
from typing import Any

from streamscene.monitor.reports.clocks import ReportClock, SiteClock, StreamClock, zone_named
from streamscene.monitor.reports.history import KINDS, History
from streamscene.monitor.reports.period import Period
from streamscene.service.control.client import State
from streamscene.service.state.directory import Checkpoint
from streamscene.values.errors import StreamsceneError

_STAGE = "phases"


@dataclass(frozen=True)
class Learned:
    state: State
    checkpoint: Checkpoint

    @property
    def camera(self) -> str:
        return self.checkpoint.camera

    @property
    def field(self) -> dict[str, Any]:
        """As the data of a `flow.field` message."""
        nothing = {"size": self.checkpoint.size or (640, 480), "grid": (1, 1), "flows": []}
        return self.checkpoint.stages[_STAGE].get("field") or nothing

    def period(
        self,
        since: str | None = None,
        until: str | None = None,
        zone: str | None = None,
        recorded: str | None = None,
    ) -> Period:
        """A file's times count from its start, unless `recorded` says when that was."""
        site_zone, live = None if zone is None else zone_named(zone), self.checkpoint.live
        clock: ReportClock = SiteClock(site_zone)
        if not live and recorded is not None:
            clock = SiteClock(site_zone, clock.parse(recorded))
        elif not live:
            clock = StreamClock()
        events = self.state.events(self.camera, KINDS)
        history = History(events, self.field["flows"], live, self.checkpoint.seen)
        return Period.of(self.camera, history, clock, since, until)

    def after(self, action: str, **arguments: Any) -> "Learned":
        """Have the camera carry out an action, and read the outcome."""
        self.state.request(self.camera, _STAGE, action, **arguments)
        return Learned(self.state, self.state.checkpoint(self.camera))


def learned_by(state: State, camera: str | None = None) -> list[Learned]:
    """By one camera, or by each that learns flows."""
    known = state.cameras()
    checkpoints = map(state.checkpoint, known if camera is None else [camera])
    if found := [Learned(state, checkpoint) for checkpoint in checkpoints if _STAGE in checkpoint.stages]:
        return found
    whose = "no camera has" if camera is None else f"camera {camera} has not"
    raise StreamsceneError(f"in {state.folder} {whose} saved flows yet: they come from the stage {_STAGE}")
