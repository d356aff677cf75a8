"""A table of a camera's current flows, for a terminal."""

from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from streamscene.monitor.draw.flow_map import flow_count
from streamscene.monitor.draw.painter import printable

_PLACES = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def listing(camera: str, field: dict[str, Any]) -> Table | Text:
    if not field["flows"]:
        return Text(f"{camera} has no flows yet.")
    id, tracks, share = (Column(header, justify="right") for header in ("flow", "tracks", "share"))
    table = Table(id, Column("name", overflow="fold"), tracks, share, "way", "", box=box.SIMPLE_HEAD)
    table.title, table.title_justify, table.title_style = Text(camera, "bold"), "left", "bold"
    for flow in sorted(field["flows"], key=lambda flow: flow["id"]):
        way = " to ".join(_place(point, field["size"]) for point in flow["path"][:1] + flow["path"][-1:])
        name, mark = Text(printable(flow["name"] or "")), Text("forbidden" * flow["forbidden"], "red")
        table.add_row(str(flow["id"]), name, flow_count(flow), f"{flow['share']:.0%}", way, mark)
    return table


def _place(point: list[float], size: list[int]) -> str:
    column, row = (min(2, max(0, int(3 * value / side))) for value, side in zip(point, size, strict=True))
    return _PLACES[row][column]
