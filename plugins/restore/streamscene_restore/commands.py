"""`streamscene denoise`, `inpaint` and `train-prior`."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import streamscene as ss
import streamscene_restore as restore

Given = Annotated[Path, Argument(metavar="IN", help="A grey or colour picture.")]
Result = Annotated[Path, Argument(metavar="OUT", help="Its ending says the format.")]
PriorFile = Annotated[Path | None, Option(help="A file from train-prior, in place of the shipped prior.")]


def denoise(
    given: Given,
    out: Result,
    sigma: Annotated[
        float | None,
        Option(help="The noise's standard deviation, on a scale of 0 to 255. Estimated by default."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Be several times as fast, and less exact.")] = False,
    prior: PriorFile = None,
) -> None:
    """Take the noise out of a picture."""
    from rich.progress import track

    from streamscene_restore.planes import MAX_PIXELS

    ss.check_picture_path(out, given)
    picture = ss.read_picture(given, MAX_PIXELS)
    progress = partial(track, description="Denoising", transient=True) if sys.stdout.isatty() else iter
    pixels = restore.denoise(picture.pixels, sigma, prior=_load(prior), quick=quick, progress=progress)
    ss.write_picture(out, replace(picture, pixels=pixels))
    if sigma is None:
        print(f"estimated noise: {restore.estimate_noise(picture.pixels):.1f} grey levels", file=sys.stderr)


def inpaint(
    given: Given,
    mask: Annotated[Path, Argument(help="A picture of the same size: bright where to fill, and else black.")],
    out: Result,
    prior: PriorFile = None,
) -> None:
    """Fill in a part of a picture from what is around it."""
    from streamscene_restore.inputs import read_mask
    from streamscene_restore.planes import MAX_PIXELS

    ss.check_picture_path(out, given, mask)
    picture, hole = ss.read_picture(given, MAX_PIXELS), read_mask(mask)
    fill = partial(restore.inpaint, mask=hole, prior=_load(prior))
    alpha = None if picture.alpha is None else fill(picture.alpha)
    ss.write_picture(out, replace(picture, pixels=fill(picture.pixels), alpha=alpha))
    if not hole.any():
        print(f"{mask} marks nothing, so the picture is unchanged", file=sys.stderr)
    elif hole.mean() > 0.5:
        print(f"{mask} marks most of the picture: what is bright in it was filled", file=sys.stderr)


def train_prior(
    sources: Annotated[list[str], Argument(help="Folders of pictures, pictures, videos or cameras.")],
    out: Annotated[Path, Option(help="The .npz file to write.")],
    hyperplanes: Annotated[int, Option(help="How many for each size of patch.")] = 24,
    rounds: Annotated[int, Option(help="How many rounds of EM.")] = 16,
    frames: Annotated[int, Option(min=1, help="The most frames to take from a video or camera.")] = 30,
    every_s: Annotated[float, Option(min=0, max=86_400, help="The seconds between them.")] = 2,
) -> None:
    """Learn an image prior for denoise, inpaint and the restore stage."""
    from streamscene_restore.inputs import pictures_of

    writable = out.parent.is_dir() and os.access(out.parent, os.W_OK)
    if out.suffix.lower() != ".npz" or not writable or out.is_dir():
        raise ss.StreamsceneError(f"{out}: --out must name a .npz file in a folder that can be written to")
    pictures = (picture for source in sources for picture in pictures_of(source, frames, every_s))
    restore.train(pictures, hyperplanes=hyperplanes, rounds=rounds).save(out)


def _load(path: Path | None) -> "restore.Prior | None":
    return None if path is None else restore.Prior.load(path)


@ss.hookimpl
def streamscene_commands() -> dict[str, Callable[..., None]]:
    return {"denoise": denoise, "inpaint": inpaint, "train-prior": train_prior}
