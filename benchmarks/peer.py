"""The baselines: OpenCV's MOG2 on a shrunk picture, and the trackers of the `trackers` package."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from supervision import Detections

WIDTH = 384
MIN_AREA = 0.0006
TRACKERS = {
    "ByteTrack": ("ByteTrackTracker", {}),
    "BoT-SORT": ("BoTSORTTracker", {"enable_cmc": False}),  # The camera is fixed.
}
INSTALLED = list(TRACKERS) if find_spec("trackers") else []


def from_pixels(video: Path | str, tracker: str = "ByteTrack") -> Iterator[dict]:
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    return from_boxes(_mog2(capture), capture.get(cv2.CAP_PROP_FPS), tracker)


def from_boxes(frames: Iterable[Detections], fps: float, tracker: str = "ByteTrack") -> Iterator[dict]:
    """Its tracks, in the shape of `tracks` messages."""
    import trackers

    name, options = TRACKERS[tracker]
    update = getattr(trackers, name)(frame_rate=fps, **options).update
    for frame, found in enumerate(map(update, frames)):
        known = found.tracker_id >= 0
        yield {
            "kind": "tracks",
            "frame": frame,
            "data": {"id": found.tracker_id[known], "box": found.xyxy[known]},
        }


def _mog2(capture: cv2.VideoCapture) -> Iterator[Detections]:
    subtractor = cv2.createBackgroundSubtractorMOG2()
    while (image := capture.read()[1]) is not None:
        shrink = min(1.0, WIDTH / image.shape[1])
        _, solid = cv2.threshold(subtractor.apply(cv2.resize(image, None, fx=shrink, fy=shrink)), 200, 1, 0)
        solid = cv2.erode(cv2.dilate(cv2.erode(solid, None), None, iterations=3), None, iterations=2)
        stats = cv2.connectedComponentsWithStats(solid)[2][1:]
        left, top, width, height, _ = stats[stats[:, 4] > MIN_AREA * solid.size].T / shrink
        boxes = np.column_stack([left, top, left + width, top + height])
        yield Detections(boxes, confidence=np.full(len(boxes), 0.9))
