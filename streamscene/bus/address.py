"""A publisher's endpoint, `tcp://HOST:PORT`."""

from contextlib import suppress

from streamscene.system.host_port import HostPort
from streamscene.values.errors import StreamsceneError

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"


class Endpoint(HostPort):
    def __str__(self) -> str:
        return f"tcp://{super().__str__()}"


def parse_endpoint(text: str) -> Endpoint:
    """From `tcp://HOST:PORT` or `HOST:PORT`."""
    with suppress(ValueError):
        if (endpoint := Endpoint.parse(text.strip().lower().removeprefix("tcp://").rstrip("/"))).port:
            return endpoint.without_alias()
    # The text is not repeated: it may be a camera's URL, given in the wrong place.
    raise StreamsceneError(f"an endpoint is tcp://HOST:PORT, such as {DEFAULT_ENDPOINT}")
