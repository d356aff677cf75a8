"""The option `--web [ADDRESS]`, whose value may be left out."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer.core import TyperCommand

from streamscene.cli.options import OUTPUT, option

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
    option(
        OUTPUT,
        "[ADDRESS]",
        "Serve the monitor page, on 127.0.0.1:8650 or on this PORT or HOST:PORT.",
        "--web",
    ),
]


class WebCommand(TyperCommand):
    """What follows `--web` is its value only if it looks like an address, and is not a source."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        following = [*args[1:], ""]
        words = [
            "--web=" if word == "--web" and place < end and not _is_address(following[place]) else word
            for place, word in enumerate(args)
        ]
        return super().parse_args(ctx, words)


def _is_address(word: str) -> bool:
    return bool(_ADDRESS.fullmatch(word)) and not Path(word).is_file()
