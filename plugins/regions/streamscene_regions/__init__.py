"""Layered segmentation of pictures and of a camera's background."""

import lazy_loader

import streamscene as ss

# Every run imports this module, so the API is loaded when it is first used.
# Its names stay out of `dir`, because pluggy reads all that are there.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@ss.hookimpl
def streamscene_stages() -> "dict[str, type[ss.Stage]]":
    from streamscene_regions.stage import RegionsStage

    return {"regions": RegionsStage}
