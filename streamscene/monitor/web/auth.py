"""Authentication: bearer token or signed session cookie, Host and Origin checks, and security headers."""

import hmac
import socket
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from streamscene.monitor.web.settings import Web

SESSION_S = 30 * 86_400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC_ROUTES = frozenset({"page", "static", "health", "login"})
"""The routes that tell nothing of the site."""


class Authenticator:
    def __init__(self, settings: Web, port: int) -> None:
        self._token, self._hosts = settings.token, settings.hosts
        self._loopback = settings.address.loopback
        self._names = {"localhost", settings.address.host, *(host.partition(":")[0] for host in self._hosts)}
        if not self._loopback:
            own = socket.gethostname().lower()
            self._names |= {own, f"{own}.local"}
        self._cookie = f"streamscene-{port}"  # Browsers share cookies between a host's ports.

    @property
    def locked(self) -> bool:
        return self._token is not None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if not self._is_allowed_host(host):
            raise web.HTTPForbidden(text="this Host is not known here: add it to `hosts` under [web]")
        if origin is not None and origin.lower().partition("://")[2] not in {host, *self._hosts}:
            raise web.HTTPForbidden(text="requests from other sites are refused")
        route = getattr(request.match_info.route.resource, "name", None)
        if route not in _PUBLIC_ROUTES and not self.is_authorised(request):
            raise web.HTTPUnauthorized(text="a token is needed", headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    def is_authorised(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if not self.locked or (scheme.lower() == "bearer" and self.is_token(given)):
            return True
        until, _, signature = request.cookies.get(self._cookie, "").partition(".")
        return _same(signature, self._signed(until)) and time.time() < int(until)

    def is_token(self, given: str) -> bool:
        return self._token is None or _same(given.strip(), self._token)

    def begin_session(self, request: web.Request, response: web.Response) -> None:
        """The cookie is signed with the token, so it outlives a restart and ends when the token changes."""
        until = str(int(time.time()) + SESSION_S)
        response.set_cookie(
            self._cookie,
            f"{until}.{self._signed(until)}",
            max_age=SESSION_S,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )

    def end_session(self, response: web.Response) -> None:
        response.del_cookie(self._cookie)

    def _signed(self, text: str) -> str:
        return hmac.new(str(self._token).encode(), ascii(text).encode(), "sha256").hexdigest()

    def _is_allowed_host(self, host: str) -> bool:
        """Against DNS rebinding, which needs a host name: an IP address cannot be rebound."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name).is_loopback or not self._loopback
        except ValueError:
            return False


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-cache, private")
    response.headers["Server"] = "streamscene"


def _same(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)
