"""Generated inputs, kept from one run to the next."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

VARIABLE = "BENCHMARK_CACHE"


def folder() -> Path:
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_path("streamscene") / "benchmarks")


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The file of this name, which appears whole or not at all."""
    path = folder().absolute() / name
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(Path(scratch, name))
            Path(scratch, name).replace(path)
    return path
