"""`streamscene flows`: see, count and edit what a camera has learned."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:
    from streamscene.service.learned import SavedFlows

app = typer.Typer(no_args_is_help=True, help="See, count and edit the flows that a camera has learned.")

Flow = Annotated[str, Argument(metavar="FLOW", help="The flow's id or name.")]
Camera = Annotated[str | None, Option(metavar="NAME", help="Needed where the state has several cameras.")]
Cameras = Annotated[str | None, Option(metavar="NAME", help="Only this camera.")]
Folder = Annotated[
    Path | None, Option("--state", metavar="DIR", help="The run's state. By default that of live cameras.")
]
Site = Annotated[Path | None, Option("--config", metavar="SITE.toml", help="Take the state's place from it.")]
Since = Annotated[
    str | None,
    Option("--from", metavar="TIME", help="Such as 2027-03-28 or '2027-03-28 07:30'; in a file, 0:15:00."),
]
Until = Annotated[str | None, Option("--to", metavar="TIME", help="Up to, but without, this time.")]
Zone = Annotated[
    str | None, Option("--timezone", metavar="ZONE", help="Such as Europe/Berlin. By default this machine's.")
]
Recorded = Annotated[
    str | None, Option(metavar="TIME", help="When a file's recording began, to report by the site's clock.")
]


@app.command("list")
def list_flows(camera: Cameras = None, folder: Folder = None, site: Site = None) -> None:
    """Show the living flows, with their names and counts."""
    for learned in _all(folder, site, camera):
        _show(learned)


@app.command()
def draw(
    out: Annotated[Path, Argument(metavar="OUT.png", help="A PNG or JPEG file.")] = Path("flows.png"),
    flow: Annotated[list[str] | None, Option(metavar="FLOW", help="Only this one. May be repeated.")] = None,
    since: Since = None,
    until: Until = None,
    zone: Zone = None,
    recorded: Recorded = None,
    camera: Camera = None,
    folder: Folder = None,
    site: Site = None,
) -> None:
    """Draw the flows over the camera's picture, beside their timelines."""
    import cv2

    from streamscene.monitor.reports.figure import figure

    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise StreamsceneError(f"{out}: the picture's name must end in .png or .jpg")
    learned = _one(folder, site, camera)
    period = learned.period(since, until, zone, recorded)
    if period.empty:
        raise StreamsceneError(f"the journal has nothing of camera {learned.camera} in that period")
    only = {period.history.find(each) for each in flow or ()}
    picture = figure(period, learned.field, learned.checkpoint.background, only)
    out.write_bytes(cv2.imencode(out.suffix, picture)[1].tobytes())
    print(f"Wrote {out}.", file=sys.stderr)


@app.command()
def counts(
    out: Annotated[str, Argument(metavar="OUT.csv|-", help="By default, standard output.")] = "-",
    every: Annotated[str, Option(metavar="INTERVAL", help="Such as 30s, 15m, 1h, 1d or 1w.")] = "15m",
    since: Since = None,
    until: Until = None,
    zone: Zone = None,
    recorded: Recorded = None,
    camera: Cameras = None,
    folder: Folder = None,
    site: Site = None,
) -> None:
    """Write the count of each flow in each interval as CSV."""
    from streamscene.monitor.reports.clocks import interval_s
    from streamscene.monitor.reports.counts import rows, write_csv

    if out != "-" and Path(out).is_file() and Path(out).suffix.lower() != ".csv":
        raise StreamsceneError(f"{out} exists and is no .csv file: give the counts another name")
    step_s = interval_s(every)
    periods = [learned.period(since, until, zone, recorded) for learned in _all(folder, site, camera)]
    if all(period.empty for period in periods):
        raise StreamsceneError("the journal has nothing in that period")
    table = chain(*(rows(period, step_s) for period in periods))
    if out == "-":
        write_csv(sys.stdout, table)
    else:
        # Without the byte order mark, Excel garbles every name that is not ASCII.
        with Path(out).open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(file, table)
        print(f"Wrote {out}.", file=sys.stderr)


@app.command()
def name(
    flow: Flow,
    name: Annotated[str, Argument(metavar="NAME", help="An empty name takes the name away.")],
    camera: Camera = None,
    folder: Folder = None,
    site: Site = None,
) -> None:
    """Name a flow. The name stays through merges and restarts."""
    _show(_one(folder, site, camera).after("name", flow=flow, name=name))


@app.command()
def forbid(flow: Flow, camera: Camera = None, folder: Folder = None, site: Site = None) -> None:
    """Raise an alert for every track that takes a flow."""
    _show(_one(folder, site, camera).after("forbid", flow=flow))


@app.command()
def allow(flow: Flow, camera: Camera = None, folder: Folder = None, site: Site = None) -> None:
    """Make a forbidden flow an ordinary one again."""
    _show(_one(folder, site, camera).after("allow", flow=flow))


@app.command()
def relearn(
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    camera: Camera = None,
    folder: Folder = None,
    site: Site = None,
) -> None:
    """Forget a camera's flows, with their names, and learn afresh. Past counts stay."""
    learned = _one(folder, site, camera)
    if not yes:
        loss = f"Camera {learned.camera} would forget its flows, their names and which are forbidden"
        if not sys.stdin.isatty():
            raise StreamsceneError(f"{loss}: add --yes to go ahead")
        typer.confirm(f"{loss}. Go ahead?", abort=True)
    _show(learned.after("relearn"))


def _all(folder: Path | None, site: Path | None, camera: str | None) -> list["SavedFlows"]:
    from streamscene.service.config.site import read_state_folder
    from streamscene.service.control.client import State
    from streamscene.service.learned import saved_flows

    return saved_flows(State(folder or (read_state_folder(site) if site else None)), camera)


def _one(folder: Path | None, site: Path | None, camera: str | None) -> "SavedFlows":
    found = _all(folder, site, camera)
    if len(found) > 1:
        raise StreamsceneError(f"choose one with --camera: {', '.join(each.camera for each in found)}")
    return found[0]


def _show(learned: "SavedFlows") -> None:
    from rich.console import Console

    from streamscene.monitor.reports.listing import listing

    Console(highlight=False, markup=False, emoji=False).print(listing(learned.camera, learned.field))
