"""The worker's side of the protocol: an RPC stub that is its camera's `Store` and `Host`."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import partial
from mmap import mmap
from queue import SimpleQueue
from typing import assert_never

from streamscene.monitor.preview import Preview, Quality
from streamscene.pipeline.numbering import in_flight
from streamscene.service.camera import Camera
from streamscene.service.process import freeze_gc
from streamscene.service.specs import CameraSpec
from streamscene.service.state.checkpoint import CheckpointData, Recovery
from streamscene.service.state.requests import Action, Reply
from streamscene.service.workers import protocol
from streamscene.service.workers.scheduler import CostMeter
from streamscene.service.workers.transport import READ_BYTES
from streamscene.sources.addresses import hide_secrets
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message


class Worker:
    def __init__(self, pipe_in: int, pipe_out: int, stop: threading.Event) -> None:
        self._in, self._out, self._stop = pipe_in, os.fdopen(pipe_out, "wb"), stop
        self.stopping = stop.is_set
        self._quality: Quality | None = None
        self._meter = CostMeter()
        self._starts = SimpleQueue[protocol.Start]()
        self._results = SimpleQueue[protocol.CallResult]()
        self._actions = SimpleQueue[protocol.DoAction]()
        threading.Thread(target=self._receive, name="supervisor", daemon=True).start()
        start = self._starts.get()
        self._spec, self.folder, self.keeps_snapshots = start.spec, start.folder, start.keeps_snapshots

    def run(self, current_stage: mmap) -> None:
        try:
            camera = Camera(CameraSpec.model_validate(self._spec))
            camera.start(self, current_stage)
            freeze_gc()
            self._write(protocol.Heartbeat())
            for _ in camera.run(self):
                pass
        except StreamsceneError as error:
            self._write(protocol.Ended(str(error), self.stopping()))
        except Exception:
            sys.exit(hide_secrets(traceback.format_exc()))  # FFmpeg's errors hold the whole URL.
        else:
            self._write(protocol.Ended(None if camera.source.live else camera.failure(), self.stopping()))

    def recover(self, stages: list[str]) -> Recovery | None:
        self._write(protocol.Recover(stages))
        return self._results.get().recovery

    def discard_state(self, stage: str, reason: str) -> None:
        self._write(protocol.DiscardState(stage, reason))
        self._results.get()

    def save_checkpoint(self, record: CheckpointData, wait: bool = True) -> str | None:
        self._write(protocol.SaveCheckpoint(record, wait, self._meter.read()))
        return self._results.get().error if wait else None

    def send(self, messages: list[Message]) -> None:
        if events := [message for message in messages if "seq" in message]:
            before, references = in_flight.add(events)
            self._write(protocol.Batch(protocol.seal(messages), before, references))
        elif messages:
            self._write(protocol.Batch(protocol.seal(messages)))

    def poll_actions(self) -> Iterator[tuple[Action, Reply]]:
        self._write(protocol.Heartbeat())
        while not self._actions.empty():
            request = self._actions.get()
            yield request.action, partial(self._reply, request.id)

    def preview_quality(self) -> Quality | None:
        return self._quality

    def show_preview(self, preview: Preview) -> None:
        self._write(protocol.ShowPreview(preview))  # The buffered writer keeps each write whole.

    def _reply(self, request_id: int, error: str | None) -> None:
        self._write(protocol.ActionDone(request_id, error))

    def _write(self, item: protocol.FromWorker) -> None:
        try:
            self._out.write(item.pack())
            self._out.flush()
        except BrokenPipeError:
            os._exit(1)

    def _receive(self) -> None:
        decoder = protocol.StreamDecoder[protocol.ToWorker](protocol.ToWorker)
        while chunk := os.read(self._in, READ_BYTES):
            for item in decoder.feed(chunk):
                match item:
                    case protocol.Numbered(numbers):
                        in_flight.acknowledge(numbers)
                    case protocol.Start():
                        self._starts.put(item)
                    case protocol.Stop():
                        self._stop.set()
                    case protocol.SetPreview(quality):
                        self._quality = quality
                    case protocol.DoAction():
                        self._actions.put(item)
                    case protocol.CallResult():
                        self._results.put(item)
                    case _:
                        assert_never(item)
        os._exit(1)  # The supervisor is gone.
