"""The hub as one camera in the same process sees it."""

from typing import TYPE_CHECKING

from streamscene.service.hub import Hub, Resume
from streamscene.service.state.checkpoint import Record

if TYPE_CHECKING:
    from streamscene.monitor.preview import Preview, Quality


class HubHost:
    def __init__(self, hub: Hub, camera: str) -> None:
        self.hub, self.camera, self.send = hub, camera, hub.send

    def place(self) -> tuple[str | None, bool]:
        return self.hub.place(self.camera)

    def resume(self, stages: list[str]) -> Resume | None:
        return self.hub.resume(self.camera, stages)

    def reject(self, stage: str, reason: str) -> None:
        self.hub.reject(self.camera, stage, reason)

    def keep(self, record: Record, wait: bool = True) -> str | None:
        return self.hub.keep(self.camera, self.hub.stamp(record))

    def wanted(self) -> "Quality | None":
        return self.hub.observer.preview_quality(self.camera)

    def show(self, picture: "Preview") -> None:
        self.hub.observer.on_preview(self.camera, picture)
