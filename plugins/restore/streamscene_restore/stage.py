"""The `restore` stage."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from pydantic import Field

import streamscene as ss
from streamscene_restore.background import FilledBackground, Pixels, fill_background
from streamscene_restore.inpainting import Mask
from streamscene_restore.prior import Prior
from streamscene_restore.snapshots import CleanedSnapshot, assess_noise, clean

T = TypeVar("T")

LAG_FRAMES = 25
SETTLE_S = 5.0
"""A background is filled no sooner than this after it was begun."""
MAX_UNSEEN = 0.5
REWRITE_S = 3600.0
"""How often the file of a background with nothing to fill is written."""

log = logging.getLogger(__name__)


class PendingSnapshot(NamedTuple):
    picture: Pixels
    alerts: list[ss.Message]


class Restore(ss.Stage):
    """Cleans the snapshots of night-time alerts, and fills in background that was never uncovered."""

    attachments: ClassVar = {"restore.cleaned": ss.Attachment("Cleaned")}

    class Config(ss.Config):
        snapshots: bool = True
        """Whether to clean snapshots. Only those that are kept in a state directory are."""
        dark: float = Field(70, ge=0, le=256)
        """A snapshot whose median grey level is below this is of the night, as is one with no colour."""
        noisy: float = Field(5, ge=0)
        """Any other is cleaned if it has this many grey levels of noise."""
        quick: bool = True
        """Whether to clean with the prior alone, which is several times as fast and less exact."""
        waiting: int = Field(4, ge=1, le=32)
        """The most snapshots to hold. A live camera skips those that come while so many wait."""
        share: float = Field(0.1, gt=0, le=1)
        """The most of a core that each job takes on a live camera, however many alerts come."""
        background: bool = True
        """Whether to fill the background."""
        period_s: float = Field(60, ge=1)
        """How often to fill it."""
        prior: Path | None = None
        """A file from `streamscene train-prior`, in place of the shipped prior."""

    config: Config

    def start(self) -> None:
        self._prior = Prior.load(self.config.prior.expanduser()) if self.config.prior else Prior.shipped()
        self._cleaning: ss.Beside[CleanedSnapshot | None] = self.beside(self._clean, lag=LAG_FRAMES)
        self._filling: ss.Beside[FilledBackground | None] = self.beside(self._fill, lag=LAG_FRAMES)
        self._pending: deque[PendingSnapshot] = deque()
        self._skipped: list[ss.Message] = []
        self._events: Sequence[ss.Message] = ()
        self._frame: ss.Frame | None = None
        self._moment = ss.Moment(0, 0.0, 0, 0)
        self._path = self.folder / "restore" / "background.png" if self.folder else None
        try:
            if self._path:
                self._path.parent.mkdir(0o700, exist_ok=True)
                self._path.unlink(missing_ok=True)  # It may show what a new privacy mask hides.
        except ss.StreamsceneError as error:  # Snapshots go through the hub, and need no shared folder.
            self._path = None
            if self.config.background:
                log.warning("%s: restore writes no background.png: %s.", self.camera, error)
        self.reset()

    def reset(self) -> None:
        self._filled: FilledBackground | None = None
        self._background: ss.Background | None = None
        self._fill_at: float | None = None
        self._rewrite_at = -math.inf

    def process(
        self, moment: ss.Moment, events: ss.Events, frame: ss.Frame, background: ss.Background | None
    ) -> FilledBackground | None:
        # A frame's events are read one frame late, when they are all there and alerts have their snapshots.
        if self._events:
            self._read_events()
        self._moment, self._events, self._frame, self._background = moment, events, frame, background
        self._report_skipped()
        if self._pending:
            self._collect(moment)
            while len(self._pending) > self.config.waiting:  # A file waits, and skips none.
                self._collect(self._overdue())
        if background and self.config.background:
            self._update_background(moment, background)
        return self._filled

    def close(self) -> None:
        self._read_events()
        if self._pending and self._cleaning.busy:
            self._take(self._overdue())
        if self.live:
            self._skipped += (alert for pending in self._pending for alert in pending.alerts)
        else:
            for pending in self._pending:
                self._emit_cleaned(pending, self._clean(pending.picture))
            self._filling.take(self._overdue())
            if self._background and self.config.background and self._path:
                self._fill(self._background.bgr, self._background.unseen)
        self._report_skipped()

    def _read_events(self) -> None:
        events, self._events = self._events, ()
        if any(each["kind"] == "camera.changed" for each in events):
            self._filling.drop()
            self.reset()
        alerts = [each for each in events if "snapshot" in each["data"] and "covers" not in each["data"]]
        if not (alerts and self._frame and self.folder and self.config.snapshots):
            return
        if self.live and len(self._pending) >= self.config.waiting:
            self._skipped += alerts
        else:
            self._pending.append(PendingSnapshot(self._frame.bgr, alerts))

    def _overdue(self) -> ss.Moment:
        """A moment at which, in a file, any job is due."""
        return self._moment._replace(frame=self._moment.frame + LAG_FRAMES)

    def _collect(self, moment: ss.Moment) -> None:
        """The first shot stays queued while it is cleaned, so that a break in the picture cannot lose it."""
        self._take(moment)
        if self._pending:
            self._cleaning.submit(self._moment, self._pending[0].picture)

    def _take(self, moment: ss.Moment) -> None:
        try:
            done = self._cleaning.take(moment)
        except Exception:
            if not self._cleaning.busy:
                self._skipped += self._pending.popleft().alerts
            raise
        if done:
            self._emit_cleaned(self._pending.popleft(), done.value)

    def _clean(self, picture: Pixels) -> CleanedSnapshot | None:
        noisy = assess_noise(picture, self.config.dark, self.config.noisy)
        return noisy and self._call(self._cleaning, clean, noisy, self._prior, self.config.quick)

    def _call(self, work: ss.Beside[Any], function: Callable[..., T], *arguments: Any) -> T:
        """A file waits for the result, so another process would gain it nothing."""
        share = self.config.share
        return work.apart(function, *arguments, share=share) if self.live else function(*arguments)

    def _emit_cleaned(self, pending: PendingSnapshot, cleaned: CleanedSnapshot | None) -> None:
        if cleaned:
            covers, (jpeg, sigma, brightness) = pending.alerts, cleaned
            self.emit("restore.cleaned", covers=covers, sigma=sigma, brightness=brightness, snapshot=jpeg)

    def _report_skipped(self) -> None:
        if self._skipped:
            skipped, self._skipped = self._skipped, []
            self.emit("restore.skipped", covers=skipped)

    def _update_background(self, moment: ss.Moment, background: ss.Background) -> None:
        if self._fill_at is None:
            self._fill_at = moment.time + SETTLE_S
        if self._filling.busy:
            if (done := self._filling.take(moment)) and done.value:
                self._filled = done.value
        elif moment.time >= self._fill_at:
            settled = background.unseen.mean() <= MAX_UNSEEN
            self._fill_at = moment.time + (self.config.period_s if settled else SETTLE_S)
            self._filling.submit(moment, background.bgr, background.unseen)

    def _fill(self, picture: Pixels, unseen: Mask) -> FilledBackground | None:
        if unseen.mean() > MAX_UNSEEN:
            return None
        if unseen.any():
            filled = self._call(self._filling, fill_background, picture, unseen, self._prior)
        else:
            filled = FilledBackground(picture, unseen)
        if self._path and (not self.live or unseen.any() or time.monotonic() >= self._rewrite_at):
            ss.write_picture(self._path, filled.picture)
            self._rewrite_at = -math.inf if unseen.any() else time.monotonic() + REWRITE_S
        return filled
