import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

import streamscene as ss

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], RGB[:1, :1]])
def test_a_picture_comes_back_as_it_was_written(tmp_path, suffix, depth, pixels):
    path, pixels = tmp_path / f"straße 夜{suffix}", pixels.astype(depth) * (np.iinfo(depth).max // 255)
    ss.write_picture(path, pixels)
    read = ss.read_picture(path)
    assert read.pixels.dtype == depth and np.array_equal(read.pixels, pixels) and read.alpha is None
    assert read.bgr[0, 0, 0] == RGB[0, 0, 0]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path, exif=exif, lossless=True)
    with path.open("rb") as file:
        upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))[..., ::-1]
    assert np.abs(ss.read_picture(path).pixels - upright.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", ".png"), ("P", ".gif"), ("1", ".png"), ("LA", ".png"), ("CMYK", ".jpg")]
)
def test_other_modes_give_their_colours(tmp_path, mode, suffix):
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / f"a{suffix}")
    read = ss.read_picture(path)
    assert np.abs(read.bgr[..., ::-1] - np.asarray(Image.open(path).convert("RGB"), int)).mean() < 2
    assert read.pixels.ndim == (2 if mode in ("1", "LA") else 3)


@pytest.mark.parametrize(
    ("mode", "suffix", "options"),
    [
        ("RGBA", ".tif", {}),
        ("LA", ".tif", {}),
        ("RGBA", ".tga", {}),
        ("L", ".png", {"transparency": 100}),
        ("P", ".gif", {"transparency": 100}),
    ],
)
def test_transparency_is_read_and_does_not_darken(tmp_path, mode, suffix, options):
    Image.fromarray(np.dstack([RGB, RGB[::-1, :, 0]])).convert(mode).save(
        path := tmp_path / f"a{suffix}", **options
    )
    with Image.open(path) as image:
        read, expected = ss.read_picture(path), np.asarray(image.convert("RGBA"))
    assert np.array_equal(np.dstack([read.bgr[..., ::-1], read.alpha]), expected)


@pytest.mark.parametrize(
    ("suffix", "pixels"),
    [(".png", RGB), (".tif", RGB), (".webp", RGB), (".png", RGB[..., 0]), (".png", RGB * np.uint16(250))],
)
def test_alpha_and_profile_are_kept(tmp_path, suffix, pixels, capfd):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    alpha = np.atleast_3d(pixels)[::-1, :, 0]
    ss.write_picture(path := tmp_path / f"a{suffix}", ss.Picture(pixels, alpha, profile))
    read = ss.read_picture(path)
    assert np.array_equal(read.pixels, pixels) and np.array_equal(read.alpha, alpha)
    assert read.profile == profile and not capfd.readouterr().err


def test_a_private_file_behind_a_link_stays_so(tmp_path):
    (target := tmp_path / "a.png").touch(0o600)
    (link := tmp_path / "link.png").symlink_to(target)
    ss.write_picture(link, RGB)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert np.array_equal(ss.read_picture(target).pixels, RGB)


def test_sixteen_bits_are_scaled_for_a_format_of_eight(tmp_path):
    ss.write_picture(tmp_path / "a.bmp", RGB.astype(np.uint16) * 257)
    assert np.array_equal(ss.read_picture(tmp_path / "a.bmp").pixels, RGB)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix, share):
    ss.write_picture(path := tmp_path / f"a{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ss.StreamsceneError, match="damaged"):
        ss.read_picture(path)


def test_refusals_name_their_cause(tmp_path):
    ss.write_picture(path := tmp_path / "a.png", RGB)
    (link := tmp_path / "link.png").symlink_to(path)
    for cause, call in {
        "too large": lambda: ss.read_picture(path, 100),
        "No such file": lambda: ss.read_picture(tmp_path / "b.png"),
        "would be lost": lambda: ss.check_picture_path(link, path),
        "must end in": lambda: ss.write_picture(tmp_path / "a.txt", RGB),
        "does not fit": lambda: ss.write_picture(tmp_path / "a.webp", np.zeros((1, 20_000), np.uint8)),
        "no folder": lambda: ss.write_picture(tmp_path / "b" / "a.png", RGB),
    }.items():
        with pytest.raises(ss.StreamsceneError, match=cause):
            call()
