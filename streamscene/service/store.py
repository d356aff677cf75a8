"""A camera's checkpoint and the journal's tail after it, from which its stages recover."""

import logging
from contextlib import suppress

from streamscene.bus import wire
from streamscene.service.hub import Hub
from streamscene.service.state.checkpoint import CheckpointData, Recovery, StageEntry
from streamscene.system.atomic_file import make_private_folder

MAX_REPLAYED_EVENTS = 100_000

log = logging.getLogger(__name__)


class CameraStore:
    """The `camera.Store` of the hub's own process. A worker calls it by RPC."""

    def __init__(self, hub: Hub, camera: str) -> None:
        self._hub, self._camera = hub, camera
        self.keeps_snapshots = hub.keeps_snapshots
        self.folder: str | None = None
        if hub.state:
            self.folder = str(folder := hub.state.camera_folder(camera).absolute())
            with suppress(OSError):  # On a full disk the camera still runs.
                make_private_folder(folder)

    def recover(self, stages: list[str]) -> Recovery | None:
        state, journal = self._hub.state, self._hub.journal
        if not (state and journal):
            return None
        saved = state.checkpoint_file(self._camera).recover()["stages"]
        entries = {name: saved.get(name, StageEntry(state=None, settings={}, seq=0)) for name in stages}
        after = min((entry["seq"] for entry in entries.values()), default=journal.last_seq)
        events = journal.latest(self._camera, after, MAX_REPLAYED_EVENTS)
        if saved and (lost := journal.count_lost(after)):
            gap = wire.notice("journal.gap", {"lost": lost}, self._camera)
            events.append(gap | {"seq": journal.last_seq})
        return Recovery(stages=entries, events=events)

    def discard_state(self, stage: str, reason: str) -> None:
        assert self._hub.state
        copy = self._hub.state.checkpoint_file(self._camera).discard_state(stage)
        text = "%s: %s. The stage starts afresh, and the checkpoint is kept as %s."
        log.error(text, self._camera, reason, copy)

    def save_checkpoint(self, record: CheckpointData, wait: bool = True) -> str | None:
        return self.write(self.stamp(record))

    def stamp(self, record: CheckpointData) -> CheckpointData:
        """Mark a checkpoint as accounting for all events so far. Call it in order with `Hub.send`."""
        for entry in record["stages"].values():
            entry["seq"] = self._hub.last_seq
        return record

    def write(self, record: CheckpointData) -> str | None:
        """Write a stamped checkpoint, from any thread. Return the error, if any."""
        if not self._hub.state:
            return None
        file = self._hub.state.checkpoint_file(self._camera)
        return self._hub.try_write(f"{self._camera}'s checkpoint", lambda: file.update(record))
