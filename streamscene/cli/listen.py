"""`streamscene listen`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamscene.cli.options import SECURITY, option
from streamscene.cli.signals import Signals
from streamscene.values.errors import StreamsceneError

POLL_PERIOD_S = 0.2


def listen(
    endpoint: Annotated[str, Argument(help="Where `run` or `demo` publishes.")] = "tcp://127.0.0.1:5555",
    topic: Annotated[
        list[str] | None,
        Option(metavar="PREFIX", help="Only topics that begin so, such as flow. or tracks/door/."),
    ] = None,
    since: Annotated[
        int | None,
        Option(min=0, max=1 << 62, metavar="SEQ", help="Begin after this event; 0 gives them all."),
    ] = None,
    until: Annotated[int | None, Option(min=0, metavar="SEQ", help="Exit at this event.")] = None,
    server_key: Annotated[Path | None, option(SECURITY, "FILE", "The publisher's .key file.")] = None,
    key: Annotated[Path | None, option(SECURITY, "FILE", "Your own .key_secret file.")] = None,
) -> None:
    """Print what is published as JSON lines, missing no event."""
    from streamscene.bus.subscriber import Subscriber
    from streamscene.cli.outputs import JsonLines

    if since is not None and until is not None and until < since:
        raise StreamsceneError(f"--until {until} comes before --since {since}")
    signals = Signals()
    signals.catch()
    subscriber = Subscriber(endpoint, topic or (), since=since, until=until, server_key=server_key, key=key)
    with subscriber, JsonLines("-", signals.stop) as lines:
        while not (subscriber.done or signals.stopping()):
            if message := subscriber.receive(POLL_PERIOD_S):
                lines.write([message])
                lines.flush()
    if subscriber.done and subscriber.lost:
        raise StreamsceneError(f"{subscriber.lost} of the events asked for are no longer kept")
