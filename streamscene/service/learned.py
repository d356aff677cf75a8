"""Reading a camera's flows from its checkpoint and the journal, whether or not the camera is running."""

from dataclasses import dataclass
from typing import Any

from streamscene.monitor.reports.clocks import FootageClock, ReportClock, SiteClock, zone_named
from streamscene.monitor.reports.history import KINDS, History
from streamscene.monitor.reports.period import Period
from streamscene.service.control.client import State
from streamscene.service.state.directory import Checkpoint
from streamscene.stages.phases import PhasesStage
from streamscene.values.errors import StreamsceneError

_STAGE = "phases"


@dataclass(frozen=True)
class SavedFlows:
    state: State
    checkpoint: Checkpoint

    @property
    def camera(self) -> str:
        return self.checkpoint.camera

    @property
    def field(self) -> dict[str, Any]:
        """As the data of a `flow.field` message."""
        empty = {"size": self.checkpoint.size or (640, 480), "grid": (1, 1), "flows": []}
        return PhasesStage.saved_field(self.checkpoint.stages[_STAGE]) or empty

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
            clock = FootageClock()
        events = self.state.events(self.camera, KINDS)
        history = History(events, self.field["flows"], live, self.checkpoint.seen)
        return Period.of(self.camera, history, clock, since, until)

    def after(self, action: str, **arguments: Any) -> "SavedFlows":
        """Have the camera carry out an action, and read the outcome."""
        self.state.request(self.camera, _STAGE, action, **arguments)
        return SavedFlows(self.state, self.state.checkpoint(self.camera))


def saved_flows(state: State, camera: str | None = None) -> list[SavedFlows]:
    """Of one camera, or of each that learns flows."""
    known = state.cameras()
    checkpoints = map(state.checkpoint, known if camera is None else [camera])
    if found := [SavedFlows(state, checkpoint) for checkpoint in checkpoints if _STAGE in checkpoint.stages]:
        return found
    whose = "no camera has" if camera is None else f"camera {camera} has not"
    raise StreamsceneError(f"in {state.folder} {whose} saved flows yet: they come from the stage {_STAGE}")
