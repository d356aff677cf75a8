import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat
from streamscene_regions import Agreement, Calibration, commands, overlaps, segment

import streamscene as ss


@pytest.fixture
def picture(tmp_path, street):
    ss.write_picture(path := tmp_path / "straße 道.png", street[0])
    return path


def streamscene(*arguments):
    command = [sys.executable, "-m", "streamscene", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_segment_writes_labels_colours_and_alternatives(picture, tmp_path, street):
    labels, colour = tmp_path / "étiquettes.PNG", tmp_path / "look.jpg"
    done = streamscene(
        "segment", picture, labels, "--colour", colour, "--alternatives", 1, "--superpixels", 200
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert f"{labels}: 4 regions" in done.stdout and "nats behind" in done.stdout
    first, second = (
        ss.read_picture(tmp_path / name).pixels for name in ("étiquettes.PNG", "étiquettes-2.PNG")
    )
    assert first.shape == second.shape == street[1].shape and not np.array_equal(first, second)
    assert Agreement.of(overlaps(street[1], first)).covering > 0.95
    assert ss.read_picture(colour).pixels.shape == ss.read_picture(tmp_path / "look-2.jpg").pixels.shape


@pytest.mark.parametrize(
    ("labels", "options", "said"),
    [
        ("out.jpg", {}, "must be kept exactly"),
        ("out.webp", {}, "must be kept exactly"),
        ("nowhere/out.png", {}, "no folder"),
        ("straße 道.png", {}, "also an input"),
        ("out.png", {"colour": "out.png"}, "over the labels"),
        ("out.png", {"calibration": "straße 道.png"}, "not a file from `calibrate-regions`"),
        ("out.png", {"calibration": "none.json"}, "No such file"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(picture, tmp_path, labels, options, said):
    with pytest.raises(ss.StreamsceneError, match=said):
        commands.segment(
            picture, tmp_path / labels, **{key: tmp_path / name for key, name in options.items()}
        )
    assert list(tmp_path.iterdir()) == [picture]


def test_a_calibration_from_either_kind_of_labels_segments_a_new_picture(tmp_path, street):
    picture, truth = street
    ss.write_picture(tmp_path / "a.JPG", picture)
    drawn = np.empty((1, 1), object)
    drawn[0, 0] = {"Segmentation": truth.astype(np.uint16) + 1}
    savemat(tmp_path / "a.mat", {"groundTruth": drawn})
    ss.write_picture(tmp_path / "b.png", picture[::-1].copy())
    ss.write_picture(tmp_path / "b.labels.png", (np.eye(4, 3)[truth[::-1]] * 255).astype(np.uint8))
    commands.calibrate_regions(tmp_path, tmp_path / "site.json")
    fitted = Calibration.read(tmp_path / "site.json")
    (found,) = segment(picture[:, ::-1], superpixels=400, calibration=fitted)
    assert Agreement.of(overlaps(truth[:, ::-1], found.labels)).covering > 0.9


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "holds no picture"),
        ({"a.png": (40, 40)}, "has no a.mat or a.labels.png"),
        ({"a.png": (40, 40), "a.labels.png": (40, 30)}, "its size"),
        ({"a.png": (40, 40), "a.labels.png": (40, 40)}, "no example has two regions"),
        ({"a.png": (40, 40), "a.mat": None}, "not a BSDS500 file"),
    ],
)
def test_a_folder_that_teaches_nothing_is_refused(tmp_path, files, said):
    for name, shape in files.items():
        if shape:
            ss.write_picture(tmp_path / name, np.zeros(shape, np.uint8))
        else:
            (tmp_path / name).write_text("notes")
    with pytest.raises(ss.StreamsceneError, match=said):
        commands.calibrate_regions(tmp_path, tmp_path / "site.json")


def test_a_run_that_does_not_segment_imports_little():
    script = """
import sys, streamscene_regions.commands
assert not {"numpy", "pydantic"} & set(sys.modules)
streamscene_regions.streamscene_stages()
assert not {"scipy", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
