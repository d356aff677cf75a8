"""Denoising and inpainting with a learned image prior.

The public names are listed in `__init__.pyi` and imported on first use, since every run imports this module.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
