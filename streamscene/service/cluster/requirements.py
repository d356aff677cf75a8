"""What a camera needs of a node: the same packages, its plugin files and, for some stages, its folder."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypedDict

from streamscene.system.atomic_file import atomic_write, make_private_folder

PROJECT = "streamscene"
FOLDER_VARIABLE = "STREAMSCENE_NODE_FOLDER"


class Requirements(TypedDict):
    versions: dict[str, str]
    files: list[tuple[str, bytes]]
    marker: str | None
    """A file that the hub has just made beside the cameras' folders."""


def collect(modules: Iterable[str], files: Iterable[str], marker: Path | None) -> Requirements:
    """`modules` are those that define the camera's stages."""
    installed = _installed()
    tops = {PROJECT, *(module.partition(".")[0] for module in modules)}
    return Requirements(
        versions=dict(installed[top] for top in sorted(tops) if top in installed),
        files=[(Path(each).name, Path(each).read_bytes()) for each in dict.fromkeys(files)],
        marker=str(marker) if marker else None,
    )


def install(requirements: Requirements) -> dict[str, Any]:
    """On the node: `problem` if it will not do, and otherwise the changes to the camera's spec."""
    for name, wanted in requirements["versions"].items():
        try:
            if (found := metadata.version(name)) != wanted:
                return {"problem": f"has {name} {found}, and the hub has {wanted}"}
        except metadata.PackageNotFoundError:
            return {"problem": f"lacks {name} {wanted}: install it there"}
    try:
        plugins = [str(_store(name, content)) for name, content in requirements["files"]]
    except OSError as error:
        return {"problem": f"cannot keep a plugin in {error.filename}: {error.strerror}"}
    shared = requirements["marker"] is not None and os.path.exists(requirements["marker"])  # noqa: PTH110 (it may be forbidden)
    return {"problem": None, "changes": {"plugins": plugins, "shares_folder": shared}}


@cache
def _installed() -> dict[str, tuple[str, str]]:
    """Each plugin's distribution and version, by its top package."""
    return {
        point.module.partition(".")[0]: (point.dist.name, point.dist.version)
        for point in metadata.entry_points(group=PROJECT)
        if point.dist
    }


def _store(name: str, content: bytes) -> Path:
    """Filed by its content, so that all of a node's cameras share it, and whatever Numba compiles of it."""
    digest = hashlib.sha256(content).hexdigest()[:32]
    folder = os.environ.get(FOLDER_VARIABLE) or tempfile.mkdtemp(prefix="streamscene-")
    path = make_private_folder(Path(folder, digest)) / name
    if not (path.exists() and path.read_bytes() == content):
        with atomic_write(path) as partial:
            partial.write_bytes(content)
    return path
