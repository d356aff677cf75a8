"""Segmentation beside Felzenszwalb and Huttenlocher's method.

python -m benchmarks.regions                  accuracy on made-up mosaics, then costs
python -m benchmarks.regions FOLDER           on pictures with BSDS500's .mat files beside them
python -m benchmarks.regions FOLDER --parts   also with each departure from the tutorial taken back
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from subprocess import DEVNULL

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb
from streamscene_regions import Agreement, Example, Tuning, overlaps, read_examples, segment

import streamscene as ss
from benchmarks.processes import running
from benchmarks.tables import table

BSDS_SIZE = 481, 321
PARTS = {
    "the first start, with no search": Tuning(effort=0),
    "no expected Rand index": Tuning(rand_weight=0),
    "the marginal likelihood alone": Tuning(rand_weight=0, credit=0, sharpness=1),
}


def peer(bgr: np.ndarray) -> np.ndarray:
    return felzenszwalb(bgr, scale=500, sigma=0.8, min_size=1500)


def ours(tuning: Tuning) -> Callable[[np.ndarray], np.ndarray]:
    return lambda bgr: segment(bgr, tuning=tuning)[0].labels


def mosaics(count: int) -> Iterator[Example]:
    """Cells with wavy borders, each of its own colour and grain, under uneven light."""
    rng, shape = np.random.default_rng(0), BSDS_SIZE[::-1]

    def noise(*sigmas: float) -> np.ndarray:
        field = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), sigmas[0], sigmaY=sigmas[-1])
        return field / field.std()

    for _ in range(count):
        y, x = np.indices(shape) + 8 * np.array([noise(25), noise(25)])
        seeds = rng.uniform(0, shape, (rng.integers(4, 11), 2))
        truth = np.argmin([np.hypot(y - row, x - column) for row, column in seeds], axis=0)
        grains = [rng.uniform(2, 22) * noise(*rng.uniform(0.5, 3, 2)) for _ in seeds]
        colours = rng.uniform(70, 170, (len(seeds), 1)) + rng.normal(0, 15, (len(seeds), 3))
        picture = colours[truth] + (np.choose(truth, grains) + 6 * noise(40))[..., None]
        yield Example(picture.clip(0, 255).astype(np.uint8), [truth])


def accuracy(examples: list[Example], parts: bool) -> None:
    def row(name: str, method: Callable[[np.ndarray], np.ndarray]) -> list[object]:
        scores = []
        for pixels, truths in examples:
            labels = method(ss.Picture(pixels).bgr)
            agreement = np.mean([Agreement.of(overlaps(truth, labels)) for truth in truths], axis=0)
            scores.append([*agreement, len(np.unique(labels))])
        return [name, *np.mean(scores, axis=0).tolist()]

    methods = {"Felzenszwalb": peer, "streamscene": ours(Tuning())}
    methods |= {f"streamscene, {name}": ours(tuning) for name, tuning in PARTS.items() if parts}
    table(["Method", "PRI", "VI, bits", "Covering", "Regions"], (row(*each) for each in methods.items()))


def junction(size: tuple[int, int]) -> np.ndarray:
    sample = next(each for each in ss.Junction(size=size, duration_s=1).read() if isinstance(each, ss.Sample))
    return next(value for value in sample.values if isinstance(value, ss.Frame)).bgr


def costs(pictures: Iterable[tuple[str, np.ndarray]], superpixels: int) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        given, labels = Path(folder, "given.png"), Path(folder, "labels.png")
        for name, bgr in pictures:
            ss.write_picture(given, bgr)
            with running("segment", given, labels, "--superpixels", superpixels, stdout=DEVNULL) as process:
                peak_mb = 0.0
                # The kernel's own peak would count this process's memory, from before the child's exec.
                while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                    status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
                    peak_mb = int(status[0]) / 1024 if status else peak_mb
                    time.sleep(0.02)
            if ended[1]:
                raise RuntimeError(f"segment failed on {name}")
            ours_s, start = ended[2].ru_utime + ended[2].ru_stime, time.process_time()
            peer(bgr)
            peer_s = time.process_time() - start
            yield [name, "{1}x{0}".format(*bgr.shape), ours_s, peer_s, ours_s / peer_s, peak_mb]


def section(data: Path | None, quick: bool) -> None:
    """The whole command, with its start-up, against the peer's one call."""
    sizes = [(160, 120)] if quick else [BSDS_SIZE, (1920, 1080)]
    pictures = [("junction", junction(size)) for size in sizes]
    if data and not quick:
        paths = sorted(data.glob("images/bsds-test/*.jpg")) or sorted(data.glob("*.jpg"))
        pictures += [(path.name, ss.read_picture(path).bgr) for path in paths[:3]]
    header = ["Picture", "Size", "`segment`, CPU s", "Felzenszwalb, CPU s", "Ratio", "Peak MB"]
    table(header, costs(pictures, 100 if quick else 1000))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--parts", action="store_true")
    options = parser.parse_args()
    accuracy(list(read_examples(options.folder) if options.folder else mosaics(6)), options.parts)
    section(options.folder, quick=False)
