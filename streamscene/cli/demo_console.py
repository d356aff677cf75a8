"""The demo's terminal output: notable events, and a live table of the flows."""

import math
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from streamscene.cli.progress import Progress, counted
from streamscene.values.messages import Message
from streamscene.values.source import Moment

if TYPE_CHECKING:
    from streamscene.service.camera import Camera

SHARE_CELLS = 20
EDGE = 0.3
"""How much of the picture, from each side, counts as that side."""


def welcome(url: str, endpoint: str) -> None:
    console = Console(stderr=True, highlight=False)
    console.print(
        "[bold]streamscene[/] is watching a made-up junction, of which it has been told nothing. It "
        "follows the traffic and learns its routes. A detour opens after a minute, and later someone "
        "drives the wrong way. Ctrl-C ends it.\n\nWatch it in a browser:",
        width=min(80, console.width),
    )
    console.print(Text(f"    {url}\n", "bold cyan"))
    console.print("Or listen from another terminal:")
    console.print(Text(f"    streamscene listen {endpoint} --topic flow.passed\n", "cyan"))


class DemoConsole(Progress):
    """Prints notable events as they come, above a live table of the flows."""

    def __init__(self, camera: "Camera", plain: bool) -> None:
        super().__init__(camera, bar=False)
        self._console = Console(stderr=True, highlight=False, force_interactive=False if plain else None)
        self._live = Live(console=self._console, auto_refresh=False)
        self._state: dict[str, dict[str, Any]] = {}
        self._time, self._counted = 0.0, 0

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.refresh()
        self._live.stop()
        if not self._console.is_terminal:
            self._console.line()
        super().__exit__(failure)

    def update(self, messages: list[Message]) -> None:
        super().update(messages)
        for message in messages:
            self._time = message["time"]
            self._counted += message["kind"] == "flow.passed" and message["data"]["counted"]
            if "seq" not in message:
                self._state[message["kind"]] = message["data"]
            elif line := self._describe_event(message["kind"], message["data"]):
                self._console.print(Text.assemble((f"{_clock(self._time)}  ", "dim"), line))

    def refresh(self) -> None:
        in_view = len(self._state.get("tracks", {}).get("id", ()))
        pairs = self._state.get("order", {}).get("pairs", ())
        parts = [f"{in_view} in view", f"{self._counted} passed"]
        parts += [f"{front} is in front of {back}" for front, back, _ in pairs[:2]]
        status = Text.assemble((f"\n{_clock(self._time)}  ", "bold"), ", ".join(parts), no_wrap=True)
        self._live.update(Group(status, self._flows()), refresh=True)

    def _describe_event(self, kind: str, data: dict[str, Any]) -> Text | None:
        if kind == "flow.born":
            return Text(f"Found flow {data['flow']}, {self._describe_path(data['path'])}.", "green")
        if kind == "flow.died" and data["merged_into"] is not None:
            return Text(f"Flow {data['flow']} turns out to be part of flow {data['merged_into']}.")
        if kind == "flow.died":
            tracks = counted(data["count"], "track")
            return Text(f"Flow {data['flow']} is out of use after {tracks}.", "yellow")
        if kind == "flow.anomaly":
            return Text(f"Alert: track {data['track']} {data['text']}.", "bold red")
        return None

    def _flows(self) -> Table | Text:
        flows = self._state.get("flow.field", {}).get("flows")
        if not flows:
            return Text("No flow yet: it takes a few tracks.", "dim")
        table = Table("flow", "runs", "passed", "share of traffic", box=None, header_style="dim")
        table.columns[0].justify = table.columns[2].justify = "right"
        for flow in flows:
            bar = "▇" * math.ceil(SHARE_CELLS * flow["share"])
            share = Text.assemble(f"{flow['share']:4.0%} ", (bar, "green"))
            table.add_row(str(flow["id"]), self._describe_path(flow["path"]), str(flow["count"]), share)
        return table

    def _describe_path(self, path: list[list[float]]) -> str:
        moment = self._camera.pipeline.value(Moment)
        if not (path and moment):
            return "somewhere"
        start, end = (_place(x / moment.width, y / moment.height) for x, y in (path[0], path[-1]))
        return f"from {start} to {end}" if start != end else f"at the {start}"


def _place(x: float, y: float) -> str:
    words = ["top" * (y < EDGE), "bottom" * (y > 1 - EDGE), "left" * (x < EDGE), "right" * (x > 1 - EDGE)]
    return " ".join(filter(None, words)) or "middle"


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
