"""A camera's folder, as seen from a machine that does not have it."""

from pathlib import PosixPath

from streamscene.values.errors import StreamsceneError


class UnsharedFolder(PosixPath):
    """Any use raises. Files written in a folder of the node's own would be lost when the camera moves."""

    def __str__(self) -> str:
        raise StreamsceneError(
            "this stage keeps files in the camera's folder, which this node does not share: "
            "mount the state directory's `cameras` at the same path on every node"
        )
