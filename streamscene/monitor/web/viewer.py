"""One WebSocket client, with backpressure: only the newest status and frames wait for a slow browser."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from streamscene.monitor.preview import Quality

MAX_IN_FLIGHT = 2
"""The pictures of a camera that may be on their way. More would only grow old in the network's buffers."""
MIN_PERIOD_SHARE = 0.6
STALLED_S = 10.0
"""A page that takes no picture for this long has hung, though its browser may still answer pings."""


class Viewer:
    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport | None) -> None:
        self.socket, self.transport = socket, transport
        self.watching: dict[str, Quality] = {}
        self._status: str | None = None
        self._unsent: dict[str, bytes] = {}
        self._in_flight: Counter[str] = Counter()
        self._due: dict[str, float] = {}
        self._sent_at: dict[str, float] = {}
        self._wake = asyncio.Event()

    @property
    def wants(self) -> dict[str, Quality]:
        """What it watches, but for the cameras whose pictures it has stopped taking."""
        since = time.monotonic() - STALLED_S
        return {
            name: quality
            for name, quality in self.watching.items()
            if self._in_flight[name] < MAX_IN_FLIGHT or self._sent_at[name] > since
        }

    def watch(self, watching: dict[str, Quality]) -> None:
        self.watching = watching
        self._unsent = {name: each for name, each in self._unsent.items() if name in watching}

    def offer_status(self, status: str) -> None:
        self._status = status
        self._wake.set()

    def offer_picture(self, camera: str, packet: bytes) -> None:
        """Another viewer may have asked the camera for more pictures than this one wants."""
        if (quality := self.watching.get(camera)) and (now := time.monotonic()) >= self._due.get(camera, 0):
            self._unsent[camera], self._due[camera] = packet, now + MIN_PERIOD_SHARE / quality.fps
            self._wake.set()

    def received(self, camera: str) -> None:
        if self._in_flight[camera]:
            self._in_flight[camera] -= 1
            self._wake.set()

    async def feed(self, authorised: Callable[[], bool]) -> None:
        with suppress(ConnectionError):
            while await self._wake.wait():
                self._wake.clear()
                if status := self._status:
                    if not authorised():  # Its login has run out.
                        await self.socket.close()
                        return
                    self._status = None
                    await self.socket.send_str(status)
                for camera in list(self._unsent):
                    if self._in_flight[camera] < MAX_IN_FLIGHT and (packet := self._unsent.pop(camera, None)):
                        self._in_flight[camera] += 1
                        self._sent_at[camera] = time.monotonic()
                        await self.socket.send_bytes(packet)
