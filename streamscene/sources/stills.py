"""Still pictures in files."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Pixels

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp", ".bmp")
DEEP, TRANSPARENT = SUFFIXES[:3], (*SUFFIXES[:3], ".webp")
# By EXIF orientation: whether to transpose, and then the steps along rows and columns.
TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class Picture:
    """An upright picture."""

    pixels: NDArray[Any]
    """(h, w) grey or (h, w, 3) BGR, of uint8 or uint16."""
    alpha: NDArray[Any] | None = None
    """(h, w), of the same type."""
    profile: bytes | None = None
    """Its ICC colour profile."""

    @property
    def bgr(self) -> Pixels:
        """(h, w, 3) of uint8."""
        pixels = _eight_bits(self.pixels)
        return pixels if pixels.ndim == 3 else np.dstack((pixels,) * 3)


def read_picture(path: str | os.PathLike[str], max_pixels: int = MAX_PIXELS) -> Picture:
    """Read a picture file. One of over `max_pixels` is refused before it is decoded."""
    too_large = f"{path}: the picture is too large: the limit is {max_pixels / 1e6:g} megapixels"
    unreadable = f"{path}: not a picture that can be read, or a damaged one"
    try:
        with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
            header = Image.open(file)
            if header.width * header.height > max_pixels:
                raise StreamsceneError(too_large)
            # OpenCV keeps 16 bits of colour, but it makes up the rest of a file that is cut short.
            orientation = None if header.format == "TIFF" else header.getexif().get(ExifTags.Base.Orientation)
            header.load()
            file.seek(0)
            pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    except Image.DecompressionBombError as error:
        raise StreamsceneError(too_large) from error
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        reason = getattr(error, "strerror", None)
        raise StreamsceneError(f"{path}: {reason}" if reason else unreadable) from error
    if pixels is None:
        raise StreamsceneError(unreadable)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise StreamsceneError(f"{path}: its samples are {pixels.dtype}: save it with 8 or 16 bits")
    transpose, down, across = TURNS.get(orientation or 1, (False, 1, 1))
    planes = np.atleast_3d(pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    grey = planes.shape[2] < 3 or header.mode == "LA"
    return Picture(
        np.ascontiguousarray(planes[..., 0] if grey else planes[..., :3]),
        planes[..., -1].copy() if planes.shape[2] in (2, 4) else None,
        None if header.mode == "CMYK" else header.info.get("icc_profile"),
    )


def check_picture_path(path: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    """Refuse, before slow work, a place where no picture can be written or that holds one of `inputs`."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise StreamsceneError(f"{path}: a picture's name must end in one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise StreamsceneError(f"{path}: there is no folder {path.parent}")
    if path.is_dir():
        raise StreamsceneError(f"{path}: is a folder")
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise StreamsceneError(f"{path}: is also an input, and would be lost: choose another name")


def write_picture(path: str | os.PathLike[str], picture: Picture | NDArray[Any]) -> None:
    """Replace a file in one step. Its ending says the format, and depth or alpha that this lacks is lost."""
    check_picture_path(path)
    path, suffix = Path(path), Path(path).suffix.lower()
    picture = picture if isinstance(picture, Picture) else Picture(picture)
    pixels, profile = picture.pixels, picture.profile
    if picture.alpha is not None and suffix in TRANSPARENT:
        profile = profile if pixels.ndim == 3 else None  # OpenCV writes alpha only beside colour.
        pixels = np.dstack((*[pixels] * (1 if pixels.ndim == 3 else 3), picture.alpha))
    kinds, blocks = ([cv2.IMAGE_METADATA_ICCP], [np.frombuffer(profile, np.uint8)]) if profile else ([], [])
    done, content = cv2.imencodeWithMetadata(
        suffix, pixels if suffix in DEEP else _eight_bits(pixels), kinds, blocks
    )
    if not done:
        raise StreamsceneError(f"{path}: this picture does not fit in a {suffix} file: use .png")
    draft = path.with_name(f".picture-{os.getpid()}-{id(content)}.draft")
    try:
        draft.write_bytes(content.tobytes())
        draft.replace(path)
    except OSError as error:
        raise StreamsceneError(f"{path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def _eight_bits(pixels: NDArray[Any]) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=1 / 257) if pixels.dtype == np.uint16 else pixels)
