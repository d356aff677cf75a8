"""The WebSocket endpoint: it broadcasts the status and the preview frames to all viewers."""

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
from streamscene.monitor.web.alerts import AlertIndex
from streamscene.monitor.web.site_state import SiteState
from streamscene.monitor.web.viewer import Viewer
from streamscene.values.errors import StreamsceneError
from streamscene.values.shapes import OVERLAY

QUALITIES = {"small": Quality(480, 5), "medium": Quality(800, 8), "large": Quality(1280, 15)}
MAX_VIEWERS = 100
MAX_WATCHED = 64
MAX_REQUEST_BYTES = 1 << 16
PING_S = 20.0
STATUS_S = 1.0
TICK_S, IDLE_TICKS = 0.25, 4

log = logging.getLogger(__name__)


class Broadcaster:
    """It runs on the server's event loop, and asks each camera for the best quality that a viewer wants."""

    def __init__(self, site: SiteState, alerts: AlertIndex) -> None:
        self.viewers: set[Viewer] = set()
        self._site, self._alerts = site, alerts
        self._arrived: dict[str, Preview] = {}
        self._sent_summary = alerts.summary
        self._loop = asyncio.get_running_loop()
        site.preview_callback = self._on_preview

    async def serve(self, request: web.Request, authorised: Callable[[], bool]) -> web.WebSocketResponse:
        if len(self.viewers) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already")
        socket = web.WebSocketResponse(
            timeout=0.5, heartbeat=PING_S, max_msg_size=MAX_REQUEST_BYTES, compress=False
        )
        await socket.prepare(request)
        self.viewers.add(viewer := Viewer(socket, request.transport))
        viewer.offer_status(self._status())
        feeding = asyncio.create_task(viewer.feed(authorised))
        try:
            async for said in socket:
                try:
                    asked = msgspec.json.decode(said.data) if said.type is WSMsgType.TEXT else None
                    self._handle_request(viewer, asked)
                except (msgspec.DecodeError, RecursionError, TypeError, KeyError, AttributeError):
                    await socket.close(code=WSCloseCode.POLICY_VIOLATION)
        finally:
            feeding.cancel()
            self.viewers.discard(viewer)
            self._update_qualities()
        return socket

    async def broadcast_status(self) -> None:
        """Send the status each second. It is also the heartbeat, so it never blocks."""
        while True:
            await asyncio.sleep(STATUS_S)
            self._send_status()
            self._update_qualities()

    async def poll_alerts(self) -> None:
        for tick in count():
            await asyncio.sleep(TICK_S)
            if self._site.pending_alerts or (self.viewers and tick % IDLE_TICKS == 0):
                try:
                    await asyncio.to_thread(self._alerts.refresh)
                except StreamsceneError as error:
                    log.debug("%s", error)  # Whoever opens the list is told.
            if self._sent_summary != self._alerts.summary:
                self._send_status()

    def _send_status(self) -> None:
        self._sent_summary, status = self._alerts.summary, self._status() if self.viewers else ""
        for viewer in self.viewers:
            viewer.offer_status(status)

    def _status(self) -> str:
        status = {
            "now": time.time(),
            "problem": self._site.problem,
            "alerts": self._alerts.summary,
            "cameras": [camera.summary() for camera in self._site.cameras.values()],
        }
        return msgspec.json.encode(status).decode()

    def _handle_request(self, viewer: Viewer, request: Any) -> None:
        if "received" in request:
            viewer.received(request["received"])
        else:
            wanted = [each for each in request["watch"].items() if each[0] in self._site.cameras]
            viewer.watch({name: QUALITIES[size] for name, size in wanted[:MAX_WATCHED]})
            self._update_qualities()

    def _update_qualities(self) -> None:
        best: dict[str, Quality] = {}
        for viewer in self.viewers:
            for name, quality in viewer.wants.items():
                best[name] = max(quality, best.get(name, quality))
        self._site.qualities = best

    def _on_preview(self, camera: str, picture: Preview) -> None:
        """On any thread."""
        self._arrived[camera] = picture
        with suppress(RuntimeError):  # The page has closed.
            self._loop.call_soon_threadsafe(self._broadcast_preview, camera)

    def _broadcast_preview(self, camera: str) -> None:
        """A packet is the length of a JSON header in four bytes, the header and the JPEG."""
        picture, health = self._arrived.pop(camera, None), self._site.cameras.get(camera)
        if not (picture and health and health.status == "up"):
            return
        # What was drawn before the watching began is known only here.
        state = {kind: message["data"] for kind, message in dict(health.state).items()} | picture["state"]
        overlays = (data for kind, data in state.items() if kind.startswith(OVERLAY))
        fields = {
            "camera": camera,
            "frame": picture["frame"],
            "time": picture["time"],
            "size": picture["size"],
            "state": {kind: picture["state"].get(kind) for kind in PER_FRAME},
            "shapes": [shape for data in overlays for shape in read_shapes(data)],
        }
        header = msgspec.json.encode(fields)
        packet = len(header).to_bytes(4) + header + picture["jpeg"]
        for viewer in self.viewers:
            viewer.offer_picture(camera, packet)
