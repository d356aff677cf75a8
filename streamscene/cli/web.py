"""The option `--web [ADDRESS]`, whose value may be left out."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from streamscene.cli.options import OUTPUT
from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:
    from streamscene.monitor.web.settings import Web
    from streamscene.service.config.site import Site

_ADDRESS = re.compile(
    r"""
        80 | \d{3,} | \* | localhost | \d+(\.\d+){3} | \[?[\da-f]*:[\da-f]*:[\da-f:.]*\]?
        | (\[[\da-f:.]+\] | [\w.*-]*) : \d+
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""A port, a host by number, or any host with a port. Other short numbers are camera devices."""

WebAddress = Annotated[
    str | None,
    Option(
        "--web",
        metavar="[ADDRESS]",
        help="Serve the monitor page, on 127.0.0.1:8650 or on this PORT or HOST:PORT.",
        rich_help_panel=OUTPUT,
        show_default=False,
    ),
]


class WebCommand(TyperCommand):
    """What follows `--web` is its value only if it looks like an address, and is not a source."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        following = [*args[1:], ""]
        return super().parse_args(
            ctx,
            [
                "--web=" if word == "--web" and place < end and not _is_address(following[place]) else word
                for place, word in enumerate(args)
            ],
        )


def web_settings(site: "Site", address: str | None) -> "Web | None":
    from streamscene.monitor.web.settings import Web

    if address and site.web:
        raise StreamsceneError(f"{site.path} has a [web] table: say there where to serve the page")
    return site.web or (None if address is None else Web.at(address))


def _is_address(word: str) -> bool:
    return bool(_ADDRESS.fullmatch(word)) and not Path(word).is_file()
