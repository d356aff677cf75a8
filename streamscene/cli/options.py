"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

OUTPUT, STAGES, SOURCE, SECURITY = "Output", "Stages", "Source", "Security"


def option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Jsonl = Annotated[str | None, option(OUTPUT, "FILE|-", "Write every message as a JSON line.")]
Render = Annotated[str | None, option(OUTPUT, "OUT.mp4", "Write a video with the results drawn on.")]
Plugins = Annotated[
    list[Path] | None, option(STAGES, "FILE.py", "Load a plugin without installing it.", "--plugin")
]
