"""The progress bar and the summary of a file's run, on stderr."""

import logging
import sys
import time
from collections import Counter
from typing import TYPE_CHECKING, Self

from streamscene.values.messages import Message

if TYPE_CHECKING:
    from streamscene.service.camera import Camera

log = logging.getLogger(__name__)


class Progress:
    """A bar where stderr is a terminal, and a closing line anywhere."""

    def __init__(self, camera: "Camera", *, bar: bool = True) -> None:
        self._camera = camera
        self._events: Counter[str] = Counter()
        self._began = time.monotonic()
        self._bar = None
        if bar and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TextColumn("frames"),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
            )
            self._task = self._bar.add_task(camera.name, total=camera.source.length)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        if failure is None and not self._camera.failure():
            log.info("%s", self._summary())

    def update(self, messages: list[Message]) -> None:
        self._events.update(message["kind"] for message in messages if "seq" in message)

    def refresh(self) -> None:
        if self._bar:
            self._bar.update(self._task, completed=self._camera.frames, refresh=True)

    def _summary(self) -> str:
        frames, events, seconds = self._camera.frames, self._events, time.monotonic() - self._began
        found = {
            "track": events["track.started"] or events["flow.passed"],
            "new flow": events["flow.born"],
            "alert": sum(events[kind] for kind in self._camera.spec.alerts),
            "event": events.total(),
        }
        counts = ", ".join(counted(count, noun) for noun, count in found.items())
        return f"{self._camera.name}: {counted(frames, 'frame')} in {seconds:.1f} s; {counts}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
