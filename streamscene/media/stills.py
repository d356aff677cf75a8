"""Reading and writing picture files, with their bit depth, alpha, EXIF orientation and ICC profile."""

import io
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from streamscene.system.atomic_file import atomic_write
from streamscene.values.errors import StreamsceneError
from streamscene.values.frame import Pixels

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp", ".bmp")
SIXTEEN_BIT, TRANSPARENT = SUFFIXES[:3], (*SUFFIXES[:3], ".webp")
OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 3},
    "TIFF": {"compression": "tiff_lzw"},
    "WEBP": {"lossless": True, "exact": True},
}
# By EXIF orientation: whether to transpose, and then the steps along rows and columns.
ORIENTATIONS = {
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
            deep = _may_be_16_bit(header)
            orientation = None if header.format == "TIFF" else header.getexif().get(ExifTags.Base.Orientation)
            header.load()  # Even for OpenCV, which makes up the rest of a file that is cut short.
            file.seek(0)
            if deep:
                pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
            else:
                mode = "L" if header.mode in ("1", "L", "LA") else "RGB"
                pixels = _swapped(np.array(header.convert(mode + "A" * header.has_transparency_data)))
    except Image.DecompressionBombError as error:
        raise StreamsceneError(too_large) from error
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        reason = getattr(error, "strerror", None)
        raise StreamsceneError(f"{path}: {reason}" if reason else unreadable) from error
    if pixels is None:
        raise StreamsceneError(unreadable)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise StreamsceneError(f"{path}: its samples are {pixels.dtype}: save it with 8 or 16 bits")
    transpose, down, across = ORIENTATIONS.get(orientation or 1, (False, 1, 1))
    planes = np.atleast_3d(pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    grey = planes.shape[2] < 3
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
    if not os.access(path.resolve().parent, os.W_OK):
        raise StreamsceneError(f"{path}: its folder cannot be written to")
    if path.is_dir():
        raise StreamsceneError(f"{path}: is a folder")
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise StreamsceneError(f"{path}: is also an input, and would be lost: choose another name")


def write_picture(path: str | os.PathLike[str], picture: Picture | NDArray[Any]) -> None:
    """Replace a file in one step. Its ending says the format, and depth or alpha that this lacks is lost."""
    check_picture_path(path)
    path, suffix = Path(path), Path(path).suffix.lower()
    picture = picture if isinstance(picture, Picture) else Picture(picture)
    try:
        content = _encoded(picture, suffix)
    except (OSError, ValueError, cv2.error) as error:
        raise StreamsceneError(f"{path}: this picture does not fit in a {suffix} file: use .png") from error
    try:
        with atomic_write(path.resolve()) as partial:
            partial.write_bytes(content)
    except OSError as error:
        raise StreamsceneError(f"{path}: {error.strerror}") from error


def _may_be_16_bit(header: ImageFile.ImageFile) -> bool:
    """Whether it is for OpenCV to decode, since Pillow cuts colour to 8 bits."""
    return (
        header.mode[0] in "IF"
        or header.format in ("PPM", "JPEG2000", "AVIF")
        or (header.mode != "CMYK" and any(re.search(";16[BLN]", str(tile.args)) for tile in header.tile))
    )


def _encoded(picture: Picture, suffix: str) -> bytes:
    grey, profile = picture.pixels.ndim == 2, picture.profile
    alpha = [picture.alpha] if picture.alpha is not None and suffix in TRANSPARENT else []
    if picture.pixels.dtype == np.uint16 and suffix in SIXTEEN_BIT and (alpha or not grey):
        # OpenCV writes alpha only beside colour, and a profile only in PNG.
        blocks = [np.frombuffer(profile, np.uint8)] if profile and suffix == ".png" and not grey else []
        planes = np.dstack([picture.pixels] * (3 if grey else 1) + alpha)
        done, content = cv2.imencodeWithMetadata(
            suffix, planes, [cv2.IMAGE_METADATA_ICCP] * len(blocks), blocks
        )
        if not done:
            raise ValueError
        return content.tobytes()
    pixels = np.dstack([picture.pixels, *alpha]) if alpha else picture.pixels
    image = Image.fromarray(_swapped(pixels if suffix in SIXTEEN_BIT else _eight_bits(pixels)))
    kind, file = Image.registered_extensions()[suffix], io.BytesIO()
    icc = {"icc_profile": profile} if profile and not (grey and kind == "WEBP") else {}  # WebP has no grey.
    image.save(file, kind, **icc, **OPTIONS.get(kind, {}))
    return file.getvalue()


def _swapped(pixels: NDArray[Any]) -> NDArray[Any]:
    """From RGB to BGR or back. Grey and alpha stay."""
    channels = np.atleast_3d(pixels).shape[2]
    return pixels if channels < 3 else pixels.take([2, 1, 0, 3][:channels], 2)


def _eight_bits(pixels: NDArray[Any]) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=1 / 257) if pixels.dtype == np.uint16 else pixels)
