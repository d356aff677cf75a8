"""Denoising and inpainting, beside non-local means, BM3D and OpenCV.

python -m benchmarks.restore [FOLDER] [--sigma 25] [--only denoising inpainting parts costs] [--no-bm3d]

With no folder it takes parts of scikit-image samples that the shipped prior did not learn from.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from skimage import data as samples
from skimage.restoration import denoise_nl_means
from streamscene_restore import Prior, denoise, denoising, groups, inpaint
from streamscene_restore.inputs import pictures_of

import streamscene as ss
from benchmarks.tables import records, table

SIGMAS = [255 * level for level in (0.02, 0.05, 0.1, 0.2, 0.5)]
"""The thesis's."""
# A child's own peak: `ru_maxrss` would begin at its parent's.
PEAK = """
import atexit, time
from streamscene.cli import main
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(time.process_time(), peak()))
main()
"""


def pictures(folder):
    if folder:
        found = list(pictures_of(str(folder), 1, 0))
    else:
        motorcycle = samples.stereo_motorcycle()[0][..., ::-1]
        found = [motorcycle[100:292, 250:442], motorcycle[:192, 520:712], samples.page()[:, :192]]
    return [cv2.cvtColor(ss.Picture(each).bgr, cv2.COLOR_BGR2GRAY).astype(float) for each in found]


def psnr(clean, result):
    return 10 * np.log10(255**2 / np.mean((clean - result.clip(0, 255)) ** 2))


def score(method, cleans, sigma):
    """Mean PSNR and CPU seconds. As in published figures, the noise is neither rounded nor clipped."""
    rng, start = np.random.default_rng(0), time.process_time()
    scores = [psnr(clean, method(clean + rng.normal(0, sigma, clean.shape), sigma)) for clean in cleans]
    return f"{np.mean(scores):.2f}", time.process_time() - start


def ours(**options):
    return lambda noisy, sigma: denoise(noisy / 255, sigma, **options) * 255


def compare_denoising(cleans, sigmas, with_bm3d=True):
    methods = {
        "non-local means": lambda noisy, sigma: denoise_nl_means(noisy, 5, 6, h=0.6 * sigma, sigma=sigma),
        "quick": ours(quick=True),
        "sigma estimated": lambda noisy, _: denoise(noisy / 255) * 255,
        "denoise": ours(),
    }
    if with_bm3d and find_spec("bm3d"):
        from bm3d import bm3d

        methods["bm3d"] = bm3d
    rows = []
    for sigma in sigmas:
        results = {name: score(method, cleans, sigma) for name, method in methods.items()}
        ratio = results["denoise"][1] / results["bm3d"][1] if "bm3d" in results else None
        rows.append(
            {"sigma": sigma} | {name: each[0] for name, each in results.items()} | {"CPU / bm3d's": ratio}
        )
    records(rows)


def strokes(shape, width, rng):
    mask = np.zeros(shape, np.uint8)
    return cv2.polylines(mask, [rng.integers(0, shape[::-1], (6, 2)).astype(np.int32)], False, 255, width)


def fill_score(method, cleans, width):
    rng, scores = np.random.default_rng(0), []
    for clean in cleans:
        mask = strokes(clean.shape, width, rng)
        scores.append(
            psnr(clean[mask > 0], method(np.where(mask, 0, clean).astype(np.uint8), mask)[mask > 0])
        )
    return f"{np.mean(scores):.2f}"


def compare_inpainting(cleans):
    methods = {
        "OpenCV Telea": lambda given, mask: cv2.inpaint(given, mask, 3, cv2.INPAINT_TELEA),
        "OpenCV Navier-Stokes": lambda given, mask: cv2.inpaint(given, mask, 3, cv2.INPAINT_NS),
        "inpaint": inpaint,
    }
    rows = ([width, *(fill_score(each, cleans, width) for each in methods.values())] for width in (3, 7, 15))
    table(["stroke, px", *methods], rows)


def parts(cleans):
    """What each part of the model is worth."""
    prior = Prior.shipped()

    def on_base(noisy, sigma):
        base = cv2.GaussianBlur(noisy, (0, 0), 25)
        return base + denoising.by_prior(np.float32(noisy - base), sigma, prior.fine, sparse=True)

    def groups_alone(noisy, sigma):
        planes = np.float32([noisy, cv2.GaussianBlur(noisy, (0, 0), sigma / 25)])
        return groups.refine(planes[:1], planes[1:], np.float32([sigma]), 7, 32)[0]

    methods = {
        "the prior alone": ours(quick=True),
        "with Gaussian residues": ours(quick=True, prior=replace(prior, fine=replace(prior.fine, tail=1e6))),
        "with the base image taken out first": on_base,
        "groups, from a blurred picture": groups_alone,
        "groups, from the prior's estimate": ours(),
    }
    rows = (
        [name, *(score(method, cleans, sigma)[0] for sigma in (5, 25))] for name, method in methods.items()
    )
    table(["denoising", "sigma 5", "sigma 25"], rows)
    priors = {
        f"patches of {each.side} px": replace(prior, coarse=each) for each in (prior.fine, prior.coarse)
    }
    rows = (
        [name, fill_score(lambda *given, own=own: inpaint(*given, prior=own), cleans, 7)]
        for name, own in priors.items()
    )
    table(["inpainting", "stroke of 7 px"], rows)


def costs(size):
    """Whole commands, start-up included, on a colour picture."""
    rng, clean = np.random.default_rng(0), cv2.resize(samples.stereo_motorcycle()[0], size)
    with tempfile.TemporaryDirectory() as folder:
        given, mask, out = (Path(folder, f"{name}.png") for name in ("given", "mask", "out"))
        ss.write_picture(given, (clean + rng.normal(0, 25, clean.shape)).clip(0, 255).astype(np.uint8))
        hole = strokes(size[::-1], 7, rng)
        hole[: size[1] // 2, : size[0] // 3] = 255
        ss.write_picture(mask, hole)
        commands = {
            "denoise --quick": ["denoise", given, out, "--sigma", "25", "--quick"],
            "denoise": ["denoise", given, out, "--sigma", "25"],
            "inpaint, strokes and a sixth of the picture": ["inpaint", given, mask, out],
        }

        def measure(words):
            seconds, kilobytes = subprocess.check_output([sys.executable, "-c", PEAK, *words]).split()
            return float(seconds), int(kilobytes) // 1000

        header = ["{}x{} in colour".format(*size), "CPU s", "peak MB"]
        table(header, ([name, *measure(words)] for name, words in commands.items()))


def section(data: Path | None, quick: bool) -> None:
    cleans = pictures(None)[:1]
    compare_denoising([cleans[0][:64, :64]] if quick else cleans, [25.0])
    costs((160, 120) if quick else (768, 576))


if __name__ == "__main__":
    names = ["denoising", "inpainting", "parts", "costs"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sigma", type=float, nargs="+", default=SIGMAS)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--no-bm3d", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    chosen = pictures(options.folder)
    if "denoising" in options.only:
        compare_denoising(chosen, options.sigma, not options.no_bm3d)
    if "inpainting" in options.only:
        compare_inpainting(chosen)
    if "parts" in options.only:
        parts(chosen)
    if "costs" in options.only:
        costs((1920, 1080))
