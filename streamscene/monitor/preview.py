"""The live preview: rate-limited JPEG frames for the page, each with that frame's own results."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypedDict

import cv2

from streamscene.pipeline.beside import Beside
from streamscene.values.frame import Frame, Pixels
from streamscene.values.messages import Message
from streamscene.values.shapes import OVERLAY
from streamscene.values.source import Moment

PER_FRAME = ("tracks", "order", "flow.tracks")
JPEG_QUALITY = 78
MIN_PERIOD_SHARE = 0.85
"""A frame may come this share of the period after the last, or jitter would halve the rate."""


class Quality(NamedTuple):
    side_px: int
    """The picture's longer side, at most."""
    fps: float


class Preview(TypedDict):
    frame: int
    time: float
    size: list[int]
    """The source's, in which `state` is measured."""
    state: dict[str, dict[str, Any]]
    """By kind: the frame's own messages, and the drawings made since the watching began."""
    jpeg: bytes
    """Empty for a source without pixels."""


class PreviewEncoder:
    """Encodes on a background worker, and skips frames while that is busy."""

    def __init__(self, show: Callable[[Preview], None]) -> None:
        self.quality: Quality | None = None
        """None while nobody watches."""
        self._show = show
        self._drawings: dict[str, dict[str, Any]] = {}
        self._worker = Beside(self._finish, lag=0, live=True)
        self._due = 0.0

    def want(self, quality: Quality | None) -> None:
        self.quality = quality
        if quality is None:
            self._drawings.clear()

    def offer(self, moment: Moment, frame: Frame | None, messages: Iterable[Message]) -> None:
        """Call it with each frame while there is a `quality`."""
        assert self.quality
        state = {}
        for message in messages:
            if message["kind"] in PER_FRAME:
                state[message["kind"]] = message["data"]
            elif message["kind"].startswith(OVERLAY):
                self._drawings[message["kind"]] = message["data"]
        self._worker.drain(timeout_s=0)
        if (now := time.monotonic()) < self._due or self._worker.busy:
            return
        self._due, size = now + MIN_PERIOD_SHARE / self.quality.fps, [moment.width, moment.height]
        picture = Preview(frame=moment.frame, time=moment.time, size=size, state=state, jpeg=b"")
        state.update(self._drawings)
        # The conversion stays on this thread, since the decoder's converter is not to be shared.
        pixels = frame.bgr if frame else None
        self._worker.submit(moment, picture, pixels, self.quality.side_px)

    def close(self) -> None:
        self._worker.close()

    def _finish(self, picture: Preview, pixels: Pixels | None, side_px: int) -> None:
        if pixels is not None:
            picture["jpeg"] = small_jpeg(pixels, side_px)
        self._show(picture)


def small_jpeg(pixels: Any, side_px: int) -> bytes:
    # Halvings are quick and do not alias, and leave a step that plain blending can make.
    while (scale := side_px / max(pixels.shape[:2])) < 1:
        scale = max(scale, 0.5)
        height, width = (max(1, int(side * scale)) for side in pixels.shape[:2])
        pixels = cv2.resize(pixels, (width, height))
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
