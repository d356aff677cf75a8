"""Plugins' commands, loaded lazily when no built-in command matches."""

import logging
from typing import Any

import typer
from typer.core import TyperGroup

from streamscene.values.errors import FAULTS, StreamsceneError, describe

log = logging.getLogger(__name__)


class PluginGroup(TyperGroup):
    _added = False

    def list_commands(self, ctx: Any) -> list[str]:
        for problem in self._add_plugins():
            log.error("%s", problem)
        return super().list_commands(ctx)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        problems = [] if args[0] in self.commands else self._add_plugins()
        if problems and args[0] not in self.commands:
            raise StreamsceneError("; ".join([f"no command named {args[0]!r}", *problems]))
        return super().resolve_command(ctx, args)

    def _add_plugins(self) -> list[str]:
        """Add their commands once, and say what went wrong."""
        from streamscene.pipeline.plugins import find_commands

        if self._added:
            return []
        self._added = True
        try:
            offers = find_commands()
        except StreamsceneError as error:
            return [str(error)]
        for name, offer in offers.items():
            try:
                if name in self.commands:
                    raise StreamsceneError("streamscene has a command of that name")
                self.commands[name] = _command(name, offer)
            except FAULTS as error:
                offers.broken.append(f"a plugin's command {name} is left out: {describe(error)}")
        return offers.broken


def _command(name: str, offer: Any) -> Any:
    holder = typer.Typer(add_completion=False)
    if isinstance(offer, typer.Typer):
        holder.add_typer(offer, name=name)
    else:
        holder.command(name)(offer)
    return typer.main.get_group(holder).commands[name]
