"""An event's media files: the thumbnail of its snapshot, and the path of an attached video."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamscene.monitor.draw.colours import ALERT, WHITE
from streamscene.monitor.preview import small_jpeg
from streamscene.values.messages import Message

THUMBNAIL_PX = 480
CROP_SHARE = 0.55


def thumbnail(snapshot: bytes, event: Message) -> bytes | None:
    """A close view of the event's `position` with a ring around it, or else the whole picture."""
    picture: Any = cv2.imdecode(np.frombuffer(snapshot, np.uint8), cv2.IMREAD_COLOR) if snapshot else None
    if picture is None:
        return None
    size = np.array(picture.shape[1::-1])
    match event["data"].get("position"):
        case [int() | float() as x, int() | float() as y]:
            radius = max(2, round(0.06 * size.max()))
            # A position is where the object meets the ground.
            centre = np.clip([x, y - radius / 2], 0, size).astype(int)
            for colour, width in ((WHITE, 2 + radius // 16), (ALERT, 1 + radius // 24)):
                cv2.circle(picture, centre.tolist(), radius, colour, width, cv2.LINE_AA)
            span = np.ceil(np.minimum(size, CROP_SHARE * size.max() * np.array([1, 10 / 16]))).astype(int)
            left, top = np.clip(centre - span // 2, 0, size - span)
            picture = picture[top : top + span[1], left : left + span[0]]
    return small_jpeg(picture, THUMBNAIL_PX)


def video_path(event: Message, pattern: str, folders: Iterable[Path]) -> Path | None:
    """Any stage may emit any path, so it is served only if its name matches and it lies in `folders`."""
    given = event["data"].get("path")
    if not isinstance(given, str):
        return None
    try:
        path = Path(given).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        return None
    inside = any(path.is_relative_to(folder.resolve()) for folder in folders)
    return path if inside and re.fullmatch(pattern, path.name, re.ASCII) and path.is_file() else None
