"""The `clips` stage: event-triggered recording with pre-roll and post-roll."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

import streamscene as ss
from streamscene_clips.encoder import Encoder
from streamscene_clips.preroll import PrerollBuffer, Segment, size_of
from streamscene_clips.storage import CLIP_NAME, MEGABYTE, ClipStorage, StoredClip, folder_name

VERSION = 1
LAG_FRAMES = 25
"""From a file, a clip is announced this long after it is cut, so that every run says the same."""
RESET_TIMEOUT_S, CLOSE_TIMEOUT_S = 2.0, 20.0
PRUNE_PERIOD_S = 3600.0

log = logging.getLogger(__name__)


class WriteJob(NamedTuple):
    writing: Future[StoredClip]
    events: list[ss.Message]
    data: dict[str, Any]
    size: int
    due_frame: int


class Clips(ss.Stage):
    """Keeps an MP4 of the seconds around chosen events."""

    attachments: ClassVar = {
        "clip.saved": ss.Attachment("Clip", CLIP_NAME.pattern, folder_setting="folder", failure="clip.failed")
    }

    class Config(ss.Config):
        kinds: Annotated[
            list[str], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
        ] = Field(["flow.anomaly", "zone.loitering"], min_length=1)
        """The kinds of event that get a clip, such as `zone.*`."""
        before_s: float = Field(5, ge=0, le=600)
        """How much to show before an event."""
        after_s: float = Field(5, ge=0, le=600)
        """How much to show after it."""
        longest_s: float = Field(60, gt=0, le=3600)
        """Events whose clips would overlap share one, up to this length."""
        folder: Path | None = None
        """Where each camera gets a folder for its clips. By default they go in the state directory."""
        megabytes: float = Field(1000, gt=0)
        """The oldest clips go when this camera's take more."""
        days: float = Field(30, gt=0)
        """Older clips go."""
        spare_megabytes: float = Field(200, ge=0)
        """No clip is written that would leave less of the disk free, since the journal needs room too."""
        memory_megabytes: float = Field(200, gt=0)
        """The most video to hold in memory. A clip that would take over half of it is written in parts."""
        crf: int = Field(26, ge=1, le=51)
        """The quality where pictures are encoded anew. Lower is better and larger."""

        @model_validator(mode="after")
        def _check_lengths(self) -> Self:
            if not 0 < self.before_s + self.after_s <= self.longest_s:
                raise ValueError("before_s and after_s together must be above 0, and at most longest_s")
            return self

    config: Config

    def start(self) -> None:
        config = self.config
        if config.folder:
            folder = config.folder.expanduser() / folder_name(self.camera)
        elif self.folder:
            folder = self.folder / "clips"
        else:
            raise ss.StreamsceneError("clips have nowhere to go: give --state DIR, or set clips.folder")
        self._storage = ClipStorage(folder.absolute(), config.megabytes, config.days, config.spare_megabytes)
        try:
            self._storage.open()
        except OSError as error:
            raise ss.StreamsceneError(f"cannot keep clips in {folder}: {error.strerror}") from error
        self._half_memory = config.memory_megabytes * MEGABYTE / 2
        self._buffer = PrerollBuffer(config.before_s, config.after_s, config.longest_s, self._half_memory)
        self._encoder, self._encoding = Encoder(config.crf, self.live), False
        self._writer = ThreadPoolExecutor(1, "clip writer")
        self._jobs: deque[WriteJob] = deque()
        self._events: Sequence[ss.Message] = ()
        self._frame, self._prune_at = 0, 0.0

    def process(
        self, moment: ss.Moment, events: ss.Events, frame: ss.Frame, packets: ss.Packets | None
    ) -> None:
        # A frame's events are read one frame late, when those of the stages after this one are among them.
        self._request_clips(events)
        self._frame = moment.frame
        encoding = packets is None or (not packets[-1].encoding.fits_mp4 if packets else self._encoding)
        if encoding != self._encoding:
            self._finish()
            self._encoding = encoding
        for segment in self._buffer.add(self._encoder.feed(frame, moment) if encoding else packets or []):
            self._write(segment)
        while self._jobs and self._is_due(self._jobs[0]):
            self._emit_result(self._jobs.popleft())
        if moment.time >= self._prune_at:
            self._prune_at = moment.time + PRUNE_PERIOD_S
            self._writer.submit(self._storage.prune)

    def reset(self) -> None:
        # No frame may come for days, and the last clip before a camera went dark is the one that is wanted.
        self._flush(RESET_TIMEOUT_S)

    def close(self) -> None:
        self._flush(CLOSE_TIMEOUT_S)
        self._encoder.close()
        self._writer.shutdown(wait=not self.live)

    def save(self) -> dict[str, Any]:
        events = [event for job in self._jobs for event in job.events]
        events += (event for request in self._buffer.requests for event in request.events)
        events += filter(self._triggers_clip, self._events)
        return {"version": VERSION, "number": self._storage.number, "open": ss.sequence_numbers(events)}

    def restore(self, saved: dict[str, Any] | None, since: Sequence[ss.Message]) -> None:
        """Say which events lost their clip to a crash."""
        if saved is None:
            return
        if saved["version"] != VERSION:
            raise ss.StreamsceneError(f"its state has version {saved['version']}, and not {VERSION}")
        lost, numbers = set(saved["open"]), [saved["number"], self._storage.number]
        for event in since:
            if event["kind"] in ("clip.saved", "clip.failed"):
                lost -= set(event["data"]["covers"])
                numbers.append(event["data"].get("clip", 0))
            elif self._triggers_clip(event):
                lost.add(event["seq"])
        self._storage.number = max(numbers)
        if lost:
            self.emit("clip.failed", covers=sorted(lost), reason="the camera's process ended first")

    def _triggers_clip(self, event: ss.Message) -> bool:
        kind = event["kind"]
        patterns = (each + "*" * each.endswith(".") for each in self.config.kinds)
        return not kind.startswith("clip.") and any(fnmatchcase(kind, pattern) for pattern in patterns)

    def _request_clips(self, following: Sequence[ss.Message]) -> None:
        events, self._events = self._events, following
        for event in events:
            if self._triggers_clip(event):
                self._buffer.add_event(event)

    def _finish(self) -> None:
        for segment in self._buffer.add(self._encoder.flush()) + self._buffer.finish():
            self._write(segment)

    def _flush(self, timeout_s: float) -> None:
        self._request_clips(())
        self._finish()
        wait([job.writing for job in self._jobs], timeout_s if self.live else None)
        while self._jobs and self._jobs[0].writing.done():
            self._emit_result(self._jobs.popleft())

    def _write(self, segment: Segment) -> None:
        if not segment.packets:
            return self._fail(segment.events, "no key frame came in time, or none fitted in memory_megabytes")
        size = size_of(segment.packets)
        waiting = [job for job in self._jobs if not job.writing.done()]
        if waiting and size + sum(job.size for job in waiting) > self._half_memory:
            if self.live:
                reason = "the disk is too slow: earlier clips are still being written"
                return self._fail(segment.events, reason)
            wait([job.writing for job in waiting])
        first = segment.events[0]
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(first["wall"]))
        data = {
            "kinds": sorted({event["kind"] for event in segment.events}),
            "start": round(segment.packets[0].time, 3),
            "end": round(segment.packets[-1].time, 3),
            "complete": segment.complete,
            "reencoded": self._encoding,
        }
        name = stamp if self.live else f"frame{first['frame']}"
        writing = self._writer.submit(self._storage.put, segment.packets, name)
        self._jobs.append(WriteJob(writing, list(segment.events), data, size, self._frame + LAG_FRAMES))

    def _is_due(self, job: WriteJob) -> bool:
        return job.writing.done() if self.live else self._frame >= job.due_frame

    def _emit_result(self, job: WriteJob) -> None:
        if error := job.writing.exception():
            known = isinstance(error, OSError) and error.strerror
            reason = f"cannot write in {self._storage.folder}: {known}" if known else str(error)
            return self._fail(job.events, reason)
        number, path, size, _ = job.writing.result()
        self.emit("clip.saved", clip=number, path=str(path), bytes=size, covers=job.events, **job.data)

    def _fail(self, events: list[ss.Message], reason: str) -> None:
        log.error("%s: a clip is lost: %s", self.camera, reason)
        self.emit("clip.failed", covers=events, reason=reason)
