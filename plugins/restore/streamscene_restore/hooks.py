"""The entry point for stages."""

import streamscene as ss
from streamscene_restore.stage import Restore


@ss.hookimpl
def streamscene_stages() -> dict[str, type[ss.Stage]]:
    return {"restore": Restore}
