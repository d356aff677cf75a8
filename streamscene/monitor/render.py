"""Rendering a run to MP4, with the overlay."""

import math
from collections.abc import Iterable
from pathlib import Path

from streamscene.monitor.draw.painter import canvas
from streamscene.monitor.overlay import Overlay
from streamscene.monitor.video import VideoWriter
from streamscene.values.frame import Frame
from streamscene.values.messages import Message
from streamscene.values.source import Moment

_MIN_SIDE_PX = 640
_MAX_SIDE_PX = 4096


class Renderer:
    def __init__(self, path: str | Path) -> None:
        """Opens the MP4 file at once, so that a bad path shows before any work is done."""
        self._video = VideoWriter(path)
        self._overlay = Overlay()

    def write(self, moment: Moment, frame: Frame | None, messages: Iterable[Message]) -> None:
        """Add one frame, given the camera's messages since the last. Without pixels the ground is plain."""
        self._overlay.take(messages)
        picture = canvas(frame.bgr if frame else None, *legible_size(moment.width, moment.height))
        self._overlay.draw(picture, moment)
        self._video.write(moment.time, picture)

    def close(self) -> None:
        self._video.close()


def legible_size(width: int, height: int) -> tuple[int, int]:
    """The source's size, multiplied where it is too small for text and shrunk where too large to play."""
    side = max(width, height)
    scale = min(math.ceil(_MIN_SIDE_PX / side), _MAX_SIDE_PX / side)
    return max(1, round(width * scale)), max(1, round(height * scale))
