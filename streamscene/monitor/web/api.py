"""The page's HTTP API: cameras, flows, events and their media."""

import asyncio
import math
import time
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streamscene.bus.journal import MAX_SEQ, EventQuery, JournalReader
from streamscene.monitor.web import media
from streamscene.monitor.web.alerts import AlertIndex
from streamscene.monitor.web.flows import FlowPanel
from streamscene.monitor.web.site_state import SiteState
from streamscene.values.messages import Message

ACKNOWLEDGE_TIMEOUT_S, POLL_S = 20.0, 0.03
MAX_CONCURRENT_EDITS = 2
"""Each holds a thread until its camera answers, and the lists need the others."""
MAX_CACHED_CAMERAS = 16
CACHE_HEADERS = {"Cache-Control": "private, max-age=86400"}

Seq = Annotated[int, Field(ge=0, le=MAX_SEQ)]
F = TypeVar("F", bound="RequestModel")


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class EventFilter(RequestModel):
    camera: str | None = None
    kind: str | None = None
    """By default the alerts, and with `*` all events."""
    open: bool = False
    start: float = -math.inf
    end: float = math.inf
    after: Seq = 0
    before: Seq = MAX_SEQ
    limit: int = Field(50, ge=1, le=200)


class FlowEdit(RequestModel):
    camera: str
    flow: int = Field(ge=1, le=MAX_SEQ)
    action: Literal["name", "forbid", "allow"]
    name: str = ""


class Api:
    def __init__(self, site: SiteState, journal: JournalReader, alerts: AlertIndex) -> None:
        self._site, self._journal, self._alerts = site, journal, alerts
        self._flows = lru_cache(MAX_CACHED_CAMERAS)(partial(FlowPanel, site, journal))
        self._editing = asyncio.Semaphore(MAX_CONCURRENT_EDITS)
        self._acknowledging = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        event = r"/api/events/{seq:[0-9]{1,18}}"
        return [
            web.get("/api/cameras", self.cameras),
            web.get("/api/background", self.background),
            web.get("/api/field", self.field),
            web.get("/api/flows", self.flows),
            web.post("/api/flows", self.edit),
            web.get("/api/kinds", self.kinds),
            web.get("/api/events", self.events),
            web.post("/api/acknowledge", self.acknowledge),
            web.get(f"{event}/snapshot", self.snapshot),
            web.get(f"{event}/thumbnail", self.thumbnail),
            web.get(f"{event}/video", self.video),
        ]

    async def cameras(self, request: web.Request) -> web.Response:
        names = [self._camera(request.query["camera"])] if "camera" in request.query else self._site.cameras
        cameras = [each for name, each in self._site.cameras.items() if name in names]
        return json([each.summary() | {"frames": each.frames, "stage_ms": each.stage_ms} for each in cameras])

    async def background(self, request: web.Request) -> web.Response:
        saved = await asyncio.to_thread(self._site.store.saved, self._camera(request.query.get("camera")))
        return _jpeg(saved.background, {})

    async def field(self, request: web.Request) -> web.Response:
        return json(await asyncio.to_thread(self._flows(self._camera(request.query.get("camera"))).drawing))

    async def flows(self, request: web.Request) -> web.Response:
        return json(await asyncio.to_thread(self._flows(self._camera(request.query.get("camera"))).report))

    async def edit(self, request: web.Request) -> web.Response:
        edit = parse_request(FlowEdit, await request.read())
        camera, act = self._camera(edit.camera), self._site.store.request
        async with self._editing:
            await asyncio.to_thread(act, camera, "phases", edit.action, flow=edit.flow, name=edit.name)
        self._flows(camera).expire()
        return json({})

    async def kinds(self, _: web.Request) -> web.Response:
        return json(await asyncio.to_thread(self._journal.kinds))

    async def events(self, request: web.Request) -> web.Response:
        wanted = parse_request(EventFilter, dict(request.query))
        search = await self._search(wanted)
        found = await asyncio.to_thread(self._alerts.search, search, wanted.limit + 1, wanted.open)
        return json({"events": found[: wanted.limit], "more": len(found) > wanted.limit})

    async def acknowledge(self, request: web.Request) -> web.Response:
        """Answers once it is in the journal."""
        search = await self._search(parse_request(EventFilter, await request.read()))
        async with self._acknowledging:  # Or two operators would both acknowledge the same alert.
            events = await asyncio.to_thread(self._alerts.acknowledgements, search)
            self._site.posted.extend(events)
            deadline = time.monotonic() + ACKNOWLEDGE_TIMEOUT_S
            while events and self._alerts.summary["revision"] < (events[-1]["seq"] or MAX_SEQ):
                if time.monotonic() > deadline:
                    raise web.HTTPServiceUnavailable(text="the service is busy, and will note this later")
                await asyncio.sleep(POLL_S)
                await asyncio.to_thread(self._alerts.refresh)
        return json({"acknowledged": sum(len(event["data"]["covers"]) for event in events)})

    async def snapshot(self, request: web.Request) -> web.Response:
        return _jpeg(await asyncio.to_thread(self._snapshot, int(request.match_info["seq"])), CACHE_HEADERS)

    async def thumbnail(self, request: web.Request) -> web.Response:
        event = await self._event(request)
        small = await asyncio.to_thread(lambda: media.thumbnail(self._snapshot(event["seq"]), event))
        return _jpeg(small, CACHE_HEADERS)

    async def video(self, request: web.Request) -> web.FileResponse:
        event = await self._event(request)
        attachment, folders = self._site.attachments.get(event["kind"]), [self._site.store.folder]
        if (health := self._site.cameras.get(event["camera"])) and event["kind"] in health.info.folders:
            folders.append(health.info.folders[event["kind"]])
        pattern = attachment.video if attachment else None
        if pattern and (path := await asyncio.to_thread(media.video_path, event, pattern, folders)):
            return web.FileResponse(path, headers={"Content-Type": "video/mp4"})
        raise web.HTTPNotFound(text="the video is no longer kept, or is on another machine")

    def _camera(self, name: str | None) -> str:
        if name not in self._site.cameras:
            raise web.HTTPNotFound(text="there is no such camera")
        return str(name)

    def _snapshot(self, seq: int) -> bytes:
        try:
            return self._site.store.snapshot(seq).read_bytes()
        except OSError:
            return b""

    async def _event(self, request: web.Request) -> Message:
        seq = int(request.match_info["seq"])
        if event := (await asyncio.to_thread(self._alerts.events, [seq])).get(seq):
            return event
        raise web.HTTPNotFound(text="the journal has no such event")

    async def _search(self, wanted: EventFilter) -> EventQuery:
        kinds: Mapping[str, Any] = self._alerts.alert_kinds(wanted.camera)
        if wanted.kind:
            named = await asyncio.to_thread(self._journal.kinds) if wanted.kind == "*" else [wanted.kind]
            kinds = dict.fromkeys(named, None if wanted.camera is None else [wanted.camera])
        return EventQuery(kinds, wanted.after, wanted.before, wanted.start, wanted.end)


def parse_request(form: type[F], given: bytes | dict[str, str]) -> F:
    try:
        return form.model_validate_json(given) if isinstance(given, bytes) else form.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise web.HTTPBadRequest(text=": ".join([*map(str, first["loc"]), first["msg"]])) from None


def json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


def _jpeg(content: bytes | None, headers: dict[str, str]) -> web.Response:
    if not content:
        raise web.HTTPNotFound(text="there is no such picture")
    return web.Response(body=content, content_type="image/jpeg", headers=headers)
