"""The aiohttp application: routes, middleware and background tasks."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from streamscene.bus.journal import JournalReader
from streamscene.monitor.draw import colours
from streamscene.monitor.web.alerts import AlertIndex
from streamscene.monitor.web.api import Api, RequestModel, json, parse_request
from streamscene.monitor.web.auth import Authenticator, add_security_headers
from streamscene.monitor.web.metrics import VERSION, SiteCollector
from streamscene.monitor.web.site_state import SiteState
from streamscene.monitor.web.websocket import Broadcaster
from streamscene.values.errors import StreamsceneError

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 1 << 14
BROADCASTER = web.AppKey("broadcaster", Broadcaster)


class Login(RequestModel):
    token: str


def application(site: SiteState, journal: JournalReader, auth: Authenticator) -> web.Application:
    """Call it on the loop that is to run it."""
    alerts = AlertIndex(site, journal)
    broadcaster = Broadcaster(site, alerts)
    registry = CollectorRegistry()
    registry.register(SiteCollector(site, lambda: len(broadcaster.viewers)))
    ProcessCollector(registry=registry)

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def health(_: web.Request) -> web.Response:
        problem = site.problem
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

    async def metrics(_: web.Request) -> web.Response:
        body = await asyncio.to_thread(generate_latest, registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def about(_: web.Request) -> web.Response:
        facts: dict[str, object] = {"version": VERSION, "journal": site.journal.id, "locked": auth.locked}
        facts["attachments"] = {kind: each._asdict() for kind, each in site.attachments.items()}
        return json(facts | {"last_seq": site.journal.last_seq, "colours": colours.palettes()})

    async def login(request: web.Request) -> web.Response:
        if not auth.is_token(parse_request(Login, await request.read()).token):
            raise web.HTTPForbidden(text="that is not the token")
        auth.begin_session(request, response := json({}))
        return response

    async def logout(_: web.Request) -> web.Response:
        auth.end_session(response := json({}))
        return response

    async def live(request: web.Request) -> web.WebSocketResponse:
        return await broadcaster.serve(request, partial(auth.is_authorised, request))

    async def background_tasks(_: web.Application) -> AsyncIterator[None]:
        tasks = list(map(asyncio.create_task, (broadcaster.broadcast_status(), broadcaster.poll_alerts())))
        yield
        for task in tasks:
            task.cancel()

    app = web.Application(middlewares=[auth.check, _conflict_errors], client_max_size=MAX_BODY_BYTES)
    routes = [
        web.get("/", page, name="page"),
        web.get("/static/{file:(?:js/|css/)?[a-z]+[.](?:js|css|svg)}", _static, name="static"),
        web.get("/healthz", health, name="health"),
        web.get("/metrics", metrics),
        web.post("/api/login", login, name="login"),
        web.post("/api/logout", logout),
        web.get("/api/about", about),
        web.get("/api/live", live),
        *Api(site, journal, alerts).routes(),
    ]
    app.add_routes(routes)
    app[BROADCASTER] = broadcaster
    app.on_response_prepare.append(add_security_headers)
    app.cleanup_ctx.append(background_tasks)
    return app


async def _static(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / request.match_info["file"])


@web.middleware
async def _conflict_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StreamsceneError as error:
        raise web.HTTPConflict(text=str(error)) from None
