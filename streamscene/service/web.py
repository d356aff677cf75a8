"""Wiring the monitor page to a hub: its view of the cameras and of the state directory."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from streamscene.monitor.web.observer import CameraInfo
from streamscene.monitor.web.settings import Web
from streamscene.monitor.web.site_state import CheckpointSummary, SiteState
from streamscene.pipeline.plugins import find_stages
from streamscene.pipeline.stage import Stage
from streamscene.service.camera import Camera
from streamscene.service.control.client import State
from streamscene.service.control.dispatcher import dispatch_requests
from streamscene.service.hub import Hub
from streamscene.service.state.packing import unpack_state
from streamscene.service.state.scratch import scratch_folder
from streamscene.stages.flow import FlowStage
from streamscene.stages.phases import PhasesStage
from streamscene.values.messages import Message

LINGER_TICK_S = 0.1


class _SiteStore(State):
    def saved(self, camera: str) -> CheckpointSummary:
        if (record := self.checkpoint_file(camera).read()) is None:
            return CheckpointSummary()
        flow, phases = (
            (unpack_state(entry["state"]) if (entry := record["stages"].get(stage)) else None) or {}
            for stage in ("flow", "phases")
        )
        field, doubted = PhasesStage.saved_field(phases), PhasesStage.saved_in_view_check(phases)
        return CheckpointSummary(field, FlowStage.saved_progress(flow), doubted, record.get("background"))


@contextmanager
def state_for_page(web: Web | None, state: State | None) -> Iterator[State | None]:
    """The page needs a journal and snapshots. Where none are to be kept, they last as long as the run."""
    if state or not web:
        yield state
    else:
        with scratch_folder() as folder:
            yield State(folder)


@contextmanager
def serving_page(hub: Hub, web: Web | None, cameras: Iterable[Camera]) -> Iterator[str | None]:
    """Serve the page, if it is asked for, and give its URL."""
    if web is None:
        yield None
        return
    from streamscene.monitor.web.server import serving  # aiohttp is slow to import.

    assert hub.state and hub.journal
    site = hub.observer = SiteState(hub.journal, _SiteStore(hub.state.folder))
    site.set_cameras(camera_infos(cameras))
    with serving(site, web) as url:
        yield url


def camera_infos(cameras: Iterable[Camera]) -> list[CameraInfo]:
    installed = find_stages()  # A stage's old attachments are still shown once a camera no longer runs it.
    return [_camera_info(camera, installed) for camera in cameras]


def _camera_info(camera: Camera, installed: dict[str, type[Stage]]) -> CameraInfo:
    attachments, folders = {}, {}
    for name, stage in (installed | {each.name: each.stage for each in camera.pipeline.wiring}).items():
        for kind, attachment in stage.attachments.items():
            attachments[kind] = attachment
            if isinstance(folder := camera.spec.settings.get(f"{name}.{attachment.folder_setting}"), str):
                folders[kind] = Path(folder).expanduser()
    return CameraInfo(camera.name, camera.source.live, frozenset(camera.spec.alerts), attachments, folders)


def linger(hub: Hub, output: Callable[[list[Message]], None], stopping: Callable[[], bool]) -> None:
    """Go on serving operators when no camera runs any more."""
    while not stopping():
        output(hub.send_posted())
        dispatch_requests(hub, output)
        time.sleep(LINGER_TICK_S)
