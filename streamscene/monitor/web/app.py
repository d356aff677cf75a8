"""The page's routes."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamscene.bus.journal import JournalReader
from streamscene.monitor.draw import colours
from streamscene.monitor.web.alerts import Ledger
from streamscene.monitor.web.api import Api, Form, filled, json
from streamscene.monitor.web.auth import Guard, confine
from streamscene.monitor.web.metrics import VERSION, registry_of
from streamscene.monitor.web.site_state import SiteState
from streamscene.monitor.web.websocket import Audience
from streamscene.values.errors import StreamsceneError

STATIC = Path(__file__).with_name("static")
MOST_BODY_BYTES = 1 << 14
AUDIENCE = web.AppKey("audience", Audience)


class Login(Form):
    token: str


def application(site: SiteState, journal: JournalReader, guard: Guard) -> web.Application:
    """Call it on the loop that is to run it."""
    ledger = Ledger(site, journal)
    audience = Audience(site, ledger)
    registry = registry_of(site, lambda: len(audience.viewers))

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def health(_: web.Request) -> web.Response:
        problem = site.problem
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

    async def metrics(_: web.Request) -> web.Response:
        body = await asyncio.to_thread(generate_latest, registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def about(_: web.Request) -> web.Response:
        facts = {"version": VERSION, "journal": site.journal.id, "locked": guard.locked}
        return json(facts | {"last_seq": site.journal.last_seq, "colours": colours.palettes()})

    async def login(request: web.Request) -> web.Response:
        if not guard.is_token(filled(Login, await request.read()).token):
            raise web.HTTPForbidden(text="that is not the token")
        guard.begin_session(request, response := json({}))
        return response

    async def logout(_: web.Request) -> web.Response:
        guard.end_session(response := json({}))
        return response

    async def live(request: web.Request) -> web.WebSocketResponse:
        return await audience.serve(request, partial(guard.admits, request))

    async def informing(_: web.Application) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(each) for each in (audience.inform(), audience.follow_alerts())]
        yield
        for task in tasks:
            task.cancel()

    app = web.Application(middlewares=[guard.check, _explained], client_max_size=MOST_BODY_BYTES)
    app.add_routes(
        [
            web.get("/", page, name="page"),
            web.get("/static/{file:(?:js/|css/)?[a-z]+[.](?:js|css|svg)}", _static, name="static"),
            web.get("/healthz", health, name="health"),
            web.get("/metrics", metrics),
            web.post("/api/login", login, name="login"),
            web.post("/api/logout", logout),
            web.get("/api/about", about),
            web.get("/api/live", live),
            *Api(site, journal, ledger).routes(),
        ]
    )
    app[AUDIENCE] = audience
    app.on_response_prepare.append(confine)
    app.cleanup_ctx.append(informing)
    return app


async def _static(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / request.match_info["file"])


@web.middleware
async def _explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StreamsceneError as error:
        raise web.HTTPConflict(text=str(error)) from None
