"""A camera's own process, started by the supervisor.

Its argument is the descriptor of a one-byte file, in which it notes which stage has the frame.
"""

import ctypes
import mmap
import os
import queue
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from streamscene.bus import wire
from streamscene.service.process import freeze_gc, log_to_stderr, use_one_thread
from streamscene.service.workers import protocol
from streamscene.service.workers.scheduler import CostMeter
from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:
    from streamscene.monitor.preview import Preview, Quality
    from streamscene.service.control.client import Action
    from streamscene.service.hub import Resume
    from streamscene.service.state.checkpoint import Record
    from streamscene.values.messages import Message

_PR_SET_PDEATHSIG = 1


class RemoteHost:
    """The supervisor as its worker sees it."""

    def __init__(self) -> None:
        # The pipes get new descriptors, so that a plugin's print goes to the log.
        self._in, self._out = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._stop = False
        self._wanted: list[Any] | None = None
        self._meter = CostMeter()
        self._unnumbered: deque[Message] = deque()
        self._results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._requests: queue.SimpleQueue[tuple[int, Action]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, name="supervisor", daemon=True).start()

    def say(self, *words: object) -> None:
        try:
            self._out.write(wire.pack(words))
            self._out.flush()
        except BrokenPipeError:
            os._exit(1)

    def result(self) -> Any:
        return self._results.get()

    def stop(self, *_: object) -> None:
        self._stop = True

    def stopping(self) -> bool:
        return self._stop

    def send(self, messages: list["Message"]) -> None:
        """As in one process, each event gets the journal's `seq` in place. Until that comes, it is 0."""
        for message in messages:
            if "seq" in message:
                message["seq"] = 0
                self._unnumbered.append(message)
        if messages:
            self.say("messages", protocol.seal(messages))

    def place(self) -> tuple[str | None, bool]:
        folder, snapshots = self._call("place")
        return folder, snapshots

    def resume(self, stages: list[str]) -> "Resume | None":
        resume: Resume | None = self._call("resume", stages)
        return resume

    def reject(self, stage: str, reason: str) -> None:
        self._call("reject", stage, reason)

    def keep(self, record: "Record", wait: bool = True) -> str | None:
        if cost := self._meter.read():
            self.say("cost", *cost)
        self.say("keep", record, wait)
        error: str | None = self.result() if wait else None
        return error

    def turn(self) -> Iterator[tuple["Action", Callable[[str | None], None]]]:
        self.say("alive")
        while not self._requests.empty():
            ticket, request = self._requests.get()
            yield request, partial(self.say, "answer", ticket)

    def wanted(self) -> "Quality | None":
        from streamscene.monitor.preview import Quality

        return Quality(*wanted) if (wanted := self._wanted) else None

    def show(self, picture: "Preview") -> None:
        self.say("picture", picture)  # The buffered writer keeps each write whole.

    def _call(self, *words: object) -> Any:
        self.say(*words)
        return self.result()

    def _listen(self) -> None:
        reader = protocol.new_reader()
        while chunk := os.read(self._in, protocol.READ_BYTES):
            reader.feed(chunk)
            for word, *rest in reader:
                if word == "stop":
                    self.stop()
                elif word == "numbered":
                    for seq in rest[0]:
                        self._unnumbered.popleft()["seq"] = seq
                elif word == "watch":
                    self._wanted = rest[0]
                elif word == "request":
                    self._requests.put((rest[0], rest[1]))
                else:
                    self._results.put(rest[0])
        os._exit(1)  # The supervisor is gone.


def main() -> None:
    if sys.platform == "linux":
        # The closed pipe tells us too, but not while a stage hangs and holds the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    use_one_thread()
    log_to_stderr(timed=True)
    host = RemoteHost()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, host.stop)

    from streamscene.service.camera import Camera
    from streamscene.service.specs import CameraSpec
    from streamscene.sources.addresses import hide_secrets

    try:
        camera = Camera(CameraSpec.model_validate(host.result()))
        camera.at_work = mmap.mmap(int(sys.argv[1]), 1)
        camera.start(host)
        freeze_gc()
        host.say("alive")
        for _ in camera.run(host):
            pass
    except StreamsceneError as error:
        host.say("ended", str(error), host.stopping())
    except Exception:
        sys.exit(hide_secrets(traceback.format_exc()))  # FFmpeg's errors hold the whole URL.
    else:
        host.say("ended", None if camera.source.live else camera.failure(), host.stopping())


if __name__ == "__main__":
    main()
