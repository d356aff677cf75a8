"""The `webhook` sink."""

import base64
import hmac
import json
import re
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import monotonic, time
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes

from pydantic import Field, SecretStr, field_validator

import streamscene as ss
from streamscene_notify.notifier import Notifier, Outage, Rejected
from streamscene_notify.settings import NotifierSettings

if TYPE_CHECKING:  # httpx is slow to import, and a run with any sink loads this module.
    import httpx

EVENT_ERRORS = frozenset({400, 409, 413, 422})
SERVER_ERRORS = frozenset({401, 404, 405, 407, 408, 410, 425, 429, *range(300, 400), *range(501, 600)})
MAX_RETRY_AFTER_S = 3600
MAX_REPLY_BYTES = 1 << 16


class Webhook(Notifier):
    """Posts each event as JSON."""

    class Config(NotifierSettings):
        schemes = ("http", "https")

        headers: dict[str, SecretStr] = Field({})
        """More headers, such as `Authorization`. Their values are never logged."""
        secret: SecretStr | None = Field(None, min_length=1)
        """A key to sign each body with."""

        @field_validator("headers")
        @classmethod
        def _check_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
            for name, value in headers.items():
                if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                    raise ValueError("a header's name is letters, digits, '-' and '_'")
                if name.lower() in ("content-length", "transfer-encoding", "idempotency-key"):
                    raise ValueError(f"{name} is set for each request")
                if not re.fullmatch("[ -~]+", value.get_secret_value().strip()):
                    raise ValueError(f"the value of {name} must be one line of ASCII")
            return headers

    config: Config
    _transport: "httpx.HTTPTransport | None" = None
    _resume_at = 0.0

    def start(self) -> None:
        import httpx

        # Not a Client, which logs each URL. Many a webhook's URL is its password.
        self._transport = httpx.HTTPTransport(verify=self.config.tls())

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def deliver(self, event: ss.Message) -> None:
        if (wait_s := self._resume_at - monotonic()) > 0:
            raise Outage(f"the server asked for a pause, of which {wait_s:.0f} s are left")
        picture = self.snapshot(event) if self.config.snapshots else None
        status = self._post(event, picture)
        if picture and status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            status = self._post(event, None)
        if not 200 <= status < 300:
            text = f"the server answered HTTP {status}"
            if 300 <= status < 400:
                text += ", and redirects are not followed: set url to where it points"
            if status in EVENT_ERRORS:
                raise ss.Undeliverable(text)
            raise Outage(text) if status in SERVER_ERRORS else Rejected(text)

    def _post(self, event: ss.Message, picture: bytes | None) -> int:
        import httpx

        assert self._transport
        try:
            reply = self._transport.handle_request(self._request(event, picture))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Outage(f"cannot connect: {error}") from None
        except (httpx.TransportError, httpx.InvalidURL) as error:
            # The text of these may quote the request. And one event may be what hangs or crashes a handler.
            raise Rejected(f"no answer from the server ({type(error).__name__})") from None
        with closing(reply), suppress(httpx.TransportError):  # The status is all that counts.
            _drain(reply, monotonic() + self.config.timeout_s)
        if reply.status_code in (429, 503):
            self._resume_at = monotonic() + _retry_after_s(reply.headers.get("retry-after", ""))
        return reply.status_code

    def _request(self, event: ss.Message, picture: bytes | None) -> "httpx.Request":
        import httpx

        config, address = self.config, self.config.address
        message: dict[str, Any] = {**event, "journal": self.journal}
        if picture:
            message["jpeg"] = base64.b64encode(picture).decode()
        body = json.dumps(message).encode()
        headers = httpx.Headers({"Content-Type": "application/json", "User-Agent": "streamscene"})
        headers["Idempotency-Key"] = f"{self.journal}-{event['seq']}"
        if address.username or address.password:
            login = unquote_to_bytes(f"{address.username}:{address.password or ''}")
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        if config.secret:
            digest = hmac.digest(config.secret.get_secret_value().encode(), body, "sha256")
            headers["X-Streamscene-Signature"] = f"sha256={digest.hex()}"
        headers.update({name: value.get_secret_value().strip() for name, value in config.headers.items()})
        timeout = {"timeout": httpx.Timeout(config.timeout_s).as_dict()}
        return httpx.Request("POST", address.geturl(), headers=headers, content=body, extensions=timeout)


def _drain(reply: "httpx.Response", deadline: float) -> None:
    """A connection can be used again only once the reply is read."""
    for _ in reply.iter_raw():
        if reply.num_bytes_downloaded > MAX_REPLY_BYTES or monotonic() > deadline:
            return


def _retry_after_s(header: str) -> float:
    """The header holds seconds or a date."""
    try:
        seconds = int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time()
    except (ValueError, OverflowError):
        return 0
    return min(seconds, MAX_RETRY_AFTER_S)
