"""`streamscene reload`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def reload(
    config: Annotated[
        Path | None, Option(metavar="SITE.toml", help="The file that the service runs.")
    ] = None,
    state: Annotated[Path | None, Option(metavar="DIR", help="Or its state directory.")] = None,
) -> None:
    """Have a running service read its configuration again, and say if it is refused."""
    from streamscene.service.config.site import read_state_folder
    from streamscene.service.control.client import State, submit
    from streamscene.service.state.requests import Reload

    submit(State(state or (read_state_folder(config) if config else None)), Reload())
    print("Reloaded.")
