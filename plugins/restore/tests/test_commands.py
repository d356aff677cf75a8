import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from streamscene_restore import Prior, commands, denoise
from streamscene_restore.inputs import pictures_of, read_mask

import streamscene as ss

HOLE = np.zeros((96, 128), bool)
HOLE[40:45, 10:100] = True


def streamscene(*words):
    return subprocess.run(
        [sys.executable, "-m", "streamscene", *map(str, words)], capture_output=True, text=True
    )


def test_denoise_keeps_depth_and_alpha_and_says_the_noise(tmp_path, scene, noisy):
    given, out = tmp_path / "nuit é.png", tmp_path / "夜.png"
    alpha = scene[..., 0].astype(np.uint16) * 200
    ss.write_picture(given, ss.Picture(noisy(scene, 20).astype(np.uint16) * 257, alpha))
    done = streamscene("denoise", given, out, "--quick")
    assert done.returncode == 0 and float(done.stderr.split()[2]) == pytest.approx(20, abs=2)
    result = ss.read_picture(out)
    assert result.pixels.dtype == np.uint16 and np.array_equal(result.alpha, alpha)
    assert cv2.PSNR(result.bgr, scene) > 30


def test_the_input_is_never_overwritten(tmp_path, scene):
    ss.write_picture(given := tmp_path / "a.png", scene)
    done = streamscene("denoise", given, given)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "would be lost" in done.stderr
    assert np.array_equal(ss.read_picture(given).pixels, scene)


def test_what_was_erased_is_filled_and_opaque(tmp_path, scene):
    given, mask, out = (tmp_path / f"{name}.png" for name in "abc")
    ss.write_picture(given, ss.Picture(scene * ~HOLE[..., None], ~HOLE * np.uint8(255)))
    ss.write_picture(mask, HOLE.astype(np.uint8))
    commands.inpaint(given, mask, out)
    result = ss.read_picture(out)
    assert result.alpha.min() == 255 and cv2.PSNR(result.pixels, scene) > 40


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("ones.png", HOLE.astype(np.uint8)),
        ("objects.png", (HOLE * (1 + np.arange(128) // 30)).astype(np.uint8)),
        ("erased.png", ss.Picture(np.indices(HOLE.shape, np.uint8).sum(0, np.uint8), ~HOLE * np.uint8(255))),
        ("erased black.png", ss.Picture(HOLE * np.uint8(0), ~HOLE * np.uint8(255))),
        ("two inks.png", ss.Picture(HOLE * np.arange(128, dtype=np.uint8), HOLE * np.uint8(255))),
        ("deep.png", HOLE * np.uint16(65535)),
        ("ringing.jpg", HOLE * np.uint8(255)),
        ("red.png", HOLE[..., None] * np.uint8([0, 0, 200])),
        ("opaque.png", ss.Picture(HOLE * np.uint8(255), np.full(HOLE.shape, 255, np.uint8))),
        ("black on clear.png", ss.Picture(~HOLE * np.uint8(255), HOLE * np.uint8(255))),
        ("white on clear.png", ss.Picture(np.full(HOLE.shape, 255, np.uint8), HOLE * np.uint8(128))),
    ],
)
def test_a_mask_is_read_however_it_was_saved(tmp_path, name, mask):
    ss.write_picture(tmp_path / name, mask)
    assert np.array_equal(read_mask(tmp_path / name), HOLE)


def test_a_prior_from_a_folder_suits_its_pictures_better_than_the_shipped_one(tmp_path, noisy, caplog):
    down, across = np.indices((64, 64))
    weave = (128 + 30 * np.sin(2.1 * across + 0.8 * down)).astype(np.uint8)
    (folder := tmp_path / "day").mkdir()
    ss.write_picture(folder / "A.PNG", weave)
    (folder / "broken.jpg").write_text("no picture")
    (folder / "notes.txt").write_text("none either")
    commands.train_prior([str(tmp_path)], tmp_path / "own.npz", hyperplanes=2, rounds=3)
    assert "broken.jpg" in caplog.text and "notes" not in caplog.text
    own, shipped = (
        cv2.PSNR(denoise(noisy(weave, 25), 25, prior=prior, quick=True), weave)
        for prior in (Prior.load(tmp_path / "own.npz"), None)
    )
    assert own > shipped + 3


def test_frames_are_taken_at_intervals(tmp_path):
    with av.open(path := str(tmp_path / "clip.mp4"), "w") as video:
        stream = video.add_stream("mpeg4", 10, width=64, height=48)
        for level in range(0, 200, 5):
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), level, np.uint8), "bgr24"))
            )
        video.mux(stream.encode())
    assert [each.mean() for each in pictures_of(path, 3, 0.95)] == pytest.approx([0, 50, 100], abs=8)


def test_training_on_nothing_is_refused(tmp_path):
    with pytest.raises(ss.StreamsceneError, match="no pictures"):
        commands.train_prior([str(tmp_path)], tmp_path / "a.npz")
    ss.write_picture(tmp_path / "black.png", np.zeros((40, 40), np.uint8))
    with pytest.raises(ss.StreamsceneError, match="blank"):
        commands.train_prior([str(tmp_path)], tmp_path / "a.npz")


def test_listing_the_commands_imports_nothing_heavy():
    code = "import sys, streamscene_restore.commands; print({'numpy', 'pydantic', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
