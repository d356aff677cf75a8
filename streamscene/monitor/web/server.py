"""The web server, on its own thread and event loop, so that it delays neither the hub nor a camera."""

import asyncio
import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from streamscene.bus.journal import JournalReader
from streamscene.monitor.web.app import BROADCASTER, application
from streamscene.monitor.web.auth import Authenticator
from streamscene.monitor.web.settings import Web
from streamscene.monitor.web.site_state import SiteState
from streamscene.monitor.web.websocket import Broadcaster
from streamscene.system.host_port import HostPort
from streamscene.values.errors import StreamsceneError

MAX_CONNECTIONS = 300
GRACE_S = 0.1
CLOSE_TIMEOUT_S = 3.0
CLIENT_ERRORS = HttpProcessingError, web.RequestPayloadError, ConnectionError

log = logging.getLogger(__name__)


@contextmanager
def serving(site: SiteState, settings: Web) -> Iterator[str]:
    """Gives the page's URL."""
    started: Future[None] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        app = application(site, journal, Authenticator(settings, port))
        runner = web.AppRunner(
            app, access_log=None, logger=_ErrorLog(__name__), shutdown_timeout=GRACE_S, auto_decompress=False
        )
        await runner.setup()
        assert runner.server
        admit = partial(_accept, runner.server, app[BROADCASTER])
        with closing(await asyncio.get_running_loop().create_server(admit, sock=listener)):
            started.set_result(None)
            await asyncio.wrap_future(stop)
        await runner.cleanup()

    def run() -> None:
        with closing(journal):
            try:
                asyncio.run(serve())
            except Exception as error:
                if started.done():
                    raise
                started.set_exception(error)

    with listen(settings) as listener:
        journal, port = JournalReader(site.store.journal_path), listener.getsockname()[1]
        thread = threading.Thread(target=run, name="web", daemon=True)
        thread.start()
        started.result()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.address.host, settings.address.host)
        try:
            yield f"http://{HostPort(host, port)}/"
        finally:
            stop.set_result(None)
            thread.join(CLOSE_TIMEOUT_S)


def _accept(server: web.Server, broadcaster: Broadcaster) -> web.RequestHandler:
    """Evict the oldest connections over the limit, so that idle ones cannot use up the file descriptors."""
    if (excess := len(connections := server.connections) + 1 - MAX_CONNECTIONS) > 0:
        spared = {viewer.transport for viewer in broadcaster.viewers}
        for oldest in [each.transport for each in connections if each.transport not in spared][:excess]:
            if oldest:
                oldest.abort()
    return server()


def listen(settings: Web) -> socket.socket:
    address = settings.address
    try:
        family, *_, place = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        return socket.create_server(place, family=family, dualstack_ipv6=address.host == "::")
    except (socket.gaierror, UnicodeError):
        reason = "no such host is known"
    except OSError as error:
        reason = {
            errno.EADDRINUSE: (
                "the port is in use, perhaps by another streamscene: stop that one, or choose another port "
                "with --web PORT or under [web]"
            ),
            errno.EADDRNOTAVAIL: "that is not an address of this machine",
        }.get(error.errno or 0, os.strerror(error.errno or 0))
    raise StreamsceneError(f"cannot serve the page on {address}: {reason}")


class _ErrorLog(logging.Logger):
    """A request that is not HTTP is the sender's fault, and must not fill the log with tracebacks."""

    def handle(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if record.levelno >= logging.WARNING and not isinstance(error, CLIENT_ERRORS):
            log.handle(record)
