"""The settings that both sinks share, and those of `mqtt`."""

import re
import ssl
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, SecretStr, field_validator, model_validator

import streamscene as ss
from streamscene_notify.schedule import span

ROUTINE = ("track.*", "order.*", "flow.passed", "flow.phase", "flow.born", "flow.died", "flow.edited")

Texts = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=200)]],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Names = Annotated[
    Texts, BeforeValidator(lambda value: re.split(r"\s*,\s*", value) if isinstance(value, str) else value)
]


class NotifierSettings(ss.Config):
    model_config = ConfigDict(hide_input_in_errors=True, coerce_numbers_to_str=True)
    schemes: ClassVar[tuple[str, str]]
    """Without TLS, and with it."""

    url: SecretStr
    """Where to send. It may hold a login, and is never logged."""
    kinds: Names | None = None
    """The kinds of event to send, such as `zone.*`. By default, all but the routine of tracks and flows."""
    cameras: Names | None = None
    """The cameras to send for. By default, all."""
    schedule: Texts | None = None
    """Send only events that happened in these hours, such as `mon-fri 22:00-06:00`. By default, always."""
    timezone: ZoneInfo | None = None
    """The schedule's time zone, such as `Europe/Oslo`. By default, the machine's."""
    snapshots: bool = False
    """Whether an alert's picture is sent with it."""
    timeout_s: float = Field(10, gt=0, le=600)
    """How long to wait for the far end."""
    patience_s: float = Field(600, gt=0)
    """How long an event may be rejected, for no clear reason, before the next goes ahead of it."""
    ca_file: Path | None = None
    """The certificates to trust, in place of the system's."""
    cert_file: Path | None = None
    """A client certificate in PEM."""
    key_file: Path | None = None
    """Its private key, unless that is in the same file."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value().strip()
        try:
            parts = urlsplit(text)
            sound = parts.scheme in cls.schemes and parts.hostname and parts.port != 0 and text.isprintable()
        except ValueError:  # Its text quotes the URL.
            sound = False
        if not sound or parts.fragment:
            plain, secure = cls.schemes
            raise ValueError(
                f"write {secure}://HOST or {plain}://HOST, with any / ? # in a password percent-encoded"
            )
        return SecretStr(text)

    @field_validator("schedule")
    @classmethod
    def _check_schedule(cls, schedule: list[str] | None) -> list[str] | None:
        for text in schedule or ():
            span(text)
        return schedule

    @model_validator(mode="after")
    def _check_certificates(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.ca_file or self.cert_file:
            if not self.secure:
                raise ValueError(f"certificates are set, but the url is not {self.schemes[1]}://")
            try:
                self.tls()
            except OSError as error:
                raise ValueError(f"cannot load ca_file, cert_file or key_file: {error.strerror}") from None
        return self

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def secure(self) -> bool:
        return self.address.scheme == self.schemes[1]

    def tls(self) -> ssl.SSLContext:
        """It checks the certificate and the host's name."""
        context = ssl.create_default_context(cafile=self.ca_file)
        if self.cert_file:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(self.cert_file, self.key_file, password="")
        return context

    def accepts_camera(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def accepts_kind(self, kind: str) -> bool:
        patterns = (each + "*" * each.endswith(".") for each in self.kinds or ROUTINE)
        return any(fnmatchcase(kind, pattern) for pattern in patterns) == (self.kinds is not None)

    def accepts(self, event: ss.Message) -> bool:
        if not (self.accepts_camera(event["camera"]) and self.accepts_kind(event["kind"])):
            return False
        clock = datetime.fromtimestamp(event["wall"], self.timezone)
        return self.schedule is None or any(span(text).contains(clock) for text in self.schedule)


class MqttSettings(NotifierSettings):
    schemes = ("mqtt", "mqtts")

    username: str | None = None
    """The login, unless it is in the url."""
    password: SecretStr | None = None
    """Its password."""
    prefix: str = "streamscene"
    """What every topic starts with. Each site on a broker needs its own."""
    home_assistant: bool = True
    """Whether to announce the cameras to Home Assistant."""
    discovery_prefix: str = "homeassistant"
    """Where Home Assistant looks for announcements."""
    client_id: str | None = None
    """By default it is made from the machine's name, the sink's name and the prefix."""
    protocol: str = "5"
    """`5` or `3.1.1`. Only with 5 can a broker say that it refuses a message."""

    @field_validator("prefix", "discovery_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not (re.fullmatch("[^$+#][^+#]{0,199}", prefix := prefix.rstrip("/")) and prefix.isprintable()):
            raise ValueError("a prefix is 1 to 200 printable characters, with no + or # and no leading $")
        return prefix

    @model_validator(mode="after")
    def _check_connection(self) -> Self:
        if self.protocol not in ("5", "3.1.1"):
            raise ValueError("protocol is 5 or 3.1.1")
        if self.address.path.strip("/") or self.address.query:
            raise ValueError("a broker's url ends at the port; topics are set by prefix")
        if self.password and not (self.username or self.address.username):
            raise ValueError("password needs username")
        return self
