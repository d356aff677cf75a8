"""`streamscene segment`, `resegment` and `calibrate-regions`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo, format_filename

import streamscene as ss

LOSSLESS = (".png", ".tif", ".tiff")


def segment(
    picture: Annotated[Path, Argument(metavar="IN")],
    labels: Annotated[Path, Argument(metavar="LABELS", help="A PNG or TIFF of region numbers, from 1.")],
    colour: Annotated[Path | None, Option("--colour", "--color", help="Also a picture to look at.")] = None,
    alternatives: Annotated[
        int, Option(min=0, max=19, help="Also the next most probable, as LABELS-2.png and so on.")
    ] = 0,
    superpixels: Annotated[int, Option(min=50, max=2000, help="More give finer regions.")] = 1000,
    calibration: Annotated[Path | None, Option(help="A file from calibrate-regions.")] = None,
) -> None:
    """Divide a picture into regions."""
    from streamscene_regions import segmentation
    from streamscene_regions.calibration import Calibration
    from streamscene_regions.palette import coloured

    if labels.suffix.lower() not in LOSSLESS:
        raise ss.StreamsceneError(
            f"{labels}: region numbers must be kept exactly: end its name in .png or .tif"
        )
    ranks = range(1, alternatives + 2)
    outputs = [_ranked(path, rank) for path in (labels, colour) if path for rank in ranks]
    for path in outputs:
        ss.check_picture_path(path, picture)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ss.StreamsceneError(f"{colour}: would be written over the labels: choose another name")
    fitted = Calibration.read(calibration) if calibration else None
    given = ss.read_picture(picture)
    pixels = segmentation.visible(given)
    found = segmentation.segment(pixels, len(ranks), superpixels=superpixels, calibration=fitted)
    for rank, each in enumerate(found, 1):
        ss.write_picture(path := _ranked(labels, rank), each.labels)
        if colour:
            ss.write_picture(_ranked(colour, rank), coloured(given.bgr, each.labels))
        behind = f", {found[0].score - each.score:.1f} nats behind" if rank > 1 else ""
        echo(f"{format_filename(path)}: {each.count} region{'s' * (each.count > 1)}{behind}")
    if len(found) < len(ranks):
        echo("The search met no other segmentation that clearly differs.", err=True)


def resegment(camera: str, state: Annotated[Path | None, Option(help="The state directory.")] = None) -> None:
    """Have a camera divide its background into regions again."""
    ss.State(state).request(camera, "regions", "segment")
    echo("Asked. The event regions.found follows once the camera has done it.")


def calibrate_regions(
    folder: Annotated[Path, Argument(help="Pictures, each with a NAME.mat or NAME.labels.png.")],
    out: Annotated[Path, Argument(help="The JSON file to write.")],
) -> None:
    """Fit the constants of `segment` to people's segmentations."""
    from streamscene_regions.examples import read_examples
    from streamscene_regions.fitting import calibrate

    if out.suffix.lower() != ".json" or out.is_dir() or not out.parent.is_dir():
        raise ss.StreamsceneError(f"{out}: name a .json file in a folder that exists")
    calibrate(read_examples(folder)).write(out)


def _ranked(path: Path, rank: int) -> Path:
    return path if rank == 1 else path.with_stem(f"{path.stem}-{rank}")


@ss.hookimpl
def streamscene_commands() -> dict[str, Callable[..., None]]:
    return {"segment": segment, "resegment": resegment, "calibrate-regions": calibrate_regions}
