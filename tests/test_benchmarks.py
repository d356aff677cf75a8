import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.costs.timing import FrameCost
from benchmarks.processes import cpu_seconds, memory
from testbed.clips import numbered, write_clip
from testbed.rtsp import library
from testbed.running import TIMEOUT_S

ROOT = Path(__file__).parents[1]
SECTIONS = "frames phases objects videos interfaces live start replay table overhead plugins notify"


@pytest.fixture(scope="module")
def benchmarks(tmp_path_factory):
    command = [sys.executable, "-m", "benchmarks", "--quick", "--cache", tmp_path_factory.mktemp("cache")]
    return lambda *arguments: subprocess.run(
        [*command, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=2 * TIMEOUT_S
    )


def cells(report, row, column):
    """From every table that has both."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", report, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if column in header:
            found += [each[header.index(column)] for each in rows if re.fullmatch(row, each[0])]
    return [float(cell.replace(",", "")) for cell in found]


@pytest.fixture(scope="module")
def report(benchmarks, tmp_path_factory):
    library("onnxruntime")
    data = tmp_path_factory.mktemp("data")
    (data / "video/yard").mkdir(parents=True)
    write_clip(data / "video/yard/video.mp4", numbered(20))
    (data / "mot/pair").mkdir(parents=True)
    boxes = (f"{frame},-1,{left + frame},50,20,40,0.9\n" for frame in range(1, 31) for left in (10, 200))
    (data / "mot/pair/det.txt").write_text("".join(boxes))

    done = benchmarks(*SECTIONS.split(), "--data", data)

    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_quick_run_measures_what_it_says(report):
    assert re.findall(r"^## (\w+)", report, re.MULTILINE) == SECTIONS.split()
    assert len(cells(report, r"240p H\.26[45], 0\.\d Mbit/s", "p99 without decoding")) == 2
    assert cells(report, "10", "Tracks") == pytest.approx([10, 10], abs=3)
    assert cells(report, "pair", "Tracks") == [2]
    assert cells(report, "yard, 160x120", "Decoding alone")
    assert cells(report, "`streamscene run --jsonl`", "This / decoding")
    assert cells(report, "`Subscriber`.*", "Events given") == [2000, 20]
    assert cells(report, "concourse x 10", "People") == [100]
    assert len(cells(report, "(zones|clips|onnx).*", "Its stage, mean")) == 7
    assert cells(report, "webhook", "Events that arrived") == [20]


def test_live_cameras_are_measured_with_their_workers(mediamtx, report):
    assert len(cells(report, "streamscene, [12] at once", "Cameras per core")) == 2
    assert cells(report, "each further camera", "USS, MB")[0] > 0


def test_a_wrong_section_or_folder_is_refused(benchmarks, tmp_path):
    assert "no section is named speed" in benchmarks("speed").stderr
    assert "holds no folder named video" in benchmarks("--data", tmp_path).stderr


def test_the_warm_up_does_not_count():
    assert FrameCost.of([1.0] * 50 + [0.002] * 199 + [0.202]) == pytest.approx((3, 2, 2, 202))


def test_a_process_is_measured_with_its_descendants():
    before = memory(os.getpid())
    hoard = "hoard = b'x' * 100_000_000; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", hoard], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        assert memory(os.getpid()).uss_mb > before.uss_mb + 50
        assert cpu_seconds(os.getpid(), children=False) + cpu_seconds(child.pid) <= cpu_seconds(os.getpid())
        child.communicate(b"\n")
