"""`streamscene probe`."""

import json
import logging
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

STATUS = {"ok": 0, "fault": 1, "warning": 3}
WIDTHS = 60, 110

log = logging.getLogger(__name__)


def probe(
    source: Annotated[str, Argument(metavar="URL", help="An RTSP or HTTP URL, a device or a video file.")],
    seconds: Annotated[float, Option(metavar="N", help="How long to watch: 1 to 120.")] = 10,
    capacity: Annotated[bool, Option(help="Run the stages, to see how many such cameras fit.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say whether a camera works, what to mend, and how many such this machine can carry.

    It logs in once. As in a configuration, ${NAME} and ${file:PATH} in the URL stand for a secret.
    The exit status is 0 if it works, 3 if it works with warnings, and 1 if it does not.
    """
    if not 1 <= seconds <= 120:
        raise BadParameter("give 1 to 120", param_hint="--seconds")

    from streamscene.probe import report, text
    from streamscene.service.config.secrets import expand

    if sys.stderr.isatty():
        log.info("Connecting, and watching for %g s.", seconds)
    result = report.probe(expand(source, Path.cwd(), "URL"), seconds, capacity)
    width = min(max(shutil.get_terminal_size((WIDTHS[1], 0)).columns, WIDTHS[0]), WIDTHS[1])
    print(json.dumps(result.data()) if as_json else text.describe(result, width))
    raise Exit(STATUS[result.verdict])
