"""All viewers: what they ask of the cameras, and the status and pictures that they share."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from streamscene.monitor.draw.shapes import read_shapes
from streamscene.monitor.preview import PER_FRAME, Preview, Quality
from streamscene.monitor.web.alerts import Ledger
from streamscene.monitor.web.site_state import SiteState
from streamscene.monitor.web.viewer import Viewer
from streamscene.values.errors import StreamsceneError
from streamscene.values.shapes import OVERLAY

QUALITIES = {"small": Quality(480, 5), "medium": Quality(800, 8), "large": Quality(1280, 15)}
MOST_VIEWERS = 100
MOST_WATCHED = 64
MOST_REQUEST_BYTES = 1 << 16
PING_S = 20.0
STATUS_S = 1.0
TICK_S, IDLE_TICKS = 0.25, 4

log = logging.getLogger(__name__)


class Audience:
    """It lives on the page's loop."""

    def __init__(self, site: SiteState, ledger: Ledger) -> None:
        self.viewers: set[Viewer] = set()
        self._site, self._ledger = site, ledger
        self._arrived: dict[str, Preview] = {}
        self._told = ledger.summary
        self._loop = asyncio.get_running_loop()
        site.on_picture = self._on_picture

    async def serve(self, request: web.Request, admitted: Callable[[], bool]) -> web.WebSocketResponse:
        if len(self.viewers) >= MOST_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MOST_VIEWERS} pages are open already")
        socket = web.WebSocketResponse(
            timeout=0.5, heartbeat=PING_S, max_msg_size=MOST_REQUEST_BYTES, compress=False
        )
        await socket.prepare(request)
        self.viewers.add(viewer := Viewer(socket, request.transport))
        viewer.offer_status(self._status())
        feeding = asyncio.create_task(viewer.feed(admitted))
        try:
            async for said in socket:
                try:
                    self._obey(
                        viewer, msgspec.json.decode(said.data) if said.type is WSMsgType.TEXT else None
                    )
                except (msgspec.DecodeError, RecursionError, TypeError, KeyError, AttributeError):
                    await socket.close(code=WSCloseCode.POLICY_VIOLATION)
        finally:
            feeding.cancel()
            self.viewers.discard(viewer)
            self._ask_cameras()
        return socket

    async def inform(self) -> None:
        """Send the status each second. It is also the page's sign of life, so it waits for nothing."""
        while True:
            await asyncio.sleep(STATUS_S)
            self._tell()
            self._ask_cameras()

    async def follow_alerts(self) -> None:
        for tick in count():
            await asyncio.sleep(TICK_S)
            if self._site.news or (self.viewers and tick % IDLE_TICKS == 0):
                try:
                    await asyncio.to_thread(self._ledger.refresh)
                except StreamsceneError as error:
                    log.debug("%s", error)  # Whoever opens the list is told.
            if self._told != self._ledger.summary:
                self._tell()

    def _tell(self) -> None:
        self._told, status = self._ledger.summary, self._status() if self.viewers else ""
        for viewer in self.viewers:
            viewer.offer_status(status)

    def _status(self) -> str:
        status = {
            "now": time.time(),
            "problem": self._site.problem,
            "alerts": self._ledger.summary,
            "cameras": [camera.summary() for camera in self._site.cameras.values()],
        }
        return msgspec.json.encode(status).decode()

    def _obey(self, viewer: Viewer, request: Any) -> None:
        if "received" in request:
            viewer.received(request["received"])
        else:
            wanted = [each for each in request["watch"].items() if each[0] in self._site.cameras]
            viewer.watch({name: QUALITIES[size] for name, size in wanted[:MOST_WATCHED]})
            self._ask_cameras()

    def _ask_cameras(self) -> None:
        best: dict[str, Quality] = {}
        for viewer in self.viewers:
            for name, quality in viewer.wants.items():
                best[name] = max(quality, best.get(name, quality))
        self._site.qualities = best

    def _on_picture(self, camera: str, picture: Preview) -> None:
        """On any thread."""
        self._arrived[camera] = picture
        with suppress(RuntimeError):  # The page has closed.
            self._loop.call_soon_threadsafe(self._hand_out, camera)

    def _hand_out(self, camera: str) -> None:
        """A packet is the length of a JSON header in four bytes, the header and the JPEG."""
        picture, health = self._arrived.pop(camera, None), self._site.cameras.get(camera)
        if not (picture and health and health.status == "up"):
            return
        # What was drawn before the watching began is known only here.
        state = {kind: message["data"] for kind, message in dict(health.state).items()} | picture["state"]
        header = msgspec.json.encode(
            {
                "camera": camera,
                "frame": picture["frame"],
                "time": picture["time"],
                "size": picture["size"],
                "state": {kind: picture["state"].get(kind) for kind in PER_FRAME},
                "shapes": [
                    shape
                    for kind, data in state.items()
                    if kind.startswith(OVERLAY)
                    for shape in read_shapes(data)
                ],
            }
        )
        packet = len(header).to_bytes(4) + header + picture["jpeg"]
        for viewer in self.viewers:
            viewer.offer_picture(camera, packet)
