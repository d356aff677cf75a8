"""A camera's folder, as seen from a machine that does not have it."""

import os
from pathlib import Path, PosixPath

from streamscene.values.errors import StreamsceneError


class _Unshared(PosixPath):
    """Any use raises. Files written in a folder of the node's own would be lost when the camera moves."""

    def __str__(self) -> str:
        raise StreamsceneError(
            "this stage keeps files in the camera's folder, which this node does not share: "
            "mount the state directory's `cameras` at the same path on every node"
        )

    __fspath__ = __str__


UNSHARED: Path = _Unshared(os.devnull, "this node does not share the camera's folder")
"""Nothing can be made under this name, so a plain `Path` that is built from it fails too."""
