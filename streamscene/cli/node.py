"""`streamscene node`."""

import socket
from typing import Annotated

from typer import Argument, Option

from streamscene.cli.signals import Signals
from streamscene.service.process import log_to_stderr


def node(
    address: Annotated[str, Argument(metavar="HOST:PORT", help="Where the cluster's head listens.")],
    head: Annotated[bool, Option("--head", help="Be that head.")] = False,
    cores: Annotated[
        int | None, Option(min=0, metavar="N", help="To give to cameras. By default all, but none on a head.")
    ] = None,
    megabytes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="To give to cameras. By default, the memory that is free."),
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="For messages. By default, the host's.")] = None,
) -> None:
    """Lend this machine to a cluster, for `run --cluster`."""
    from streamscene.service.cluster.connect import parse_head
    from streamscene.service.cluster.node import serve

    log_to_stderr(timed=True)
    signals = Signals()
    serve(
        parse_head(address),
        is_head=head,
        name=name or socket.gethostname(),
        cores=0 if head and cores is None else cores,
        megabytes=megabytes,
        catch_signals=signals.catch,
        stopping=signals.stopping,
    )
