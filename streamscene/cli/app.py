"""The Typer application and its commands."""

from typing import Annotated

import typer

from streamscene.cli import (
    compile_ahead,
    demo,
    flows,
    keys,
    listen,
    new_plugin,
    node,
    probe,
    reload,
    run,
    stages,
    web,
)
from streamscene.cli.plugin_commands import PluginGroup

app = typer.Typer(cls=PluginGroup, add_completion=False, pretty_exceptions_enable=False)
app.command(cls=web.WebCommand)(demo.demo)
app.command(cls=web.WebCommand)(run.run)
app.command()(probe.probe)
app.command()(listen.listen)
app.add_typer(flows.app, name="flows")
app.command()(stages.stages)
app.command()(new_plugin.new_plugin)
app.command()(reload.reload)
app.command()(keys.keys)
app.command()(node.node)
app.command("compile")(compile_ahead.compile_ahead)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamscene {version('streamscene')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Tracks, depth order and learned routes from fixed cameras, published over ZeroMQ.

    Begin with `streamscene demo`.
    """
