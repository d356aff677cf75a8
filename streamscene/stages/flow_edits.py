"""Validation and execution of an operator's requests to name, forbid or allow a flow."""

from typing import Any

from streamscene.models.routes.registry import Route, RouteRegistry
from streamscene.values.errors import StreamsceneError

MAX_NAME = 100


def edit(registry: RouteRegistry, action: str, arguments: dict[str, Any]) -> Route:
    """Name, forbid or allow a flow, and return it."""
    if action not in ("name", "forbid", "allow"):
        raise StreamsceneError(f"no action named {action!r}; choose from name, forbid, allow, relearn")
    flow = _find(registry, arguments.get("flow"))
    if action == "name":
        flow.name = _free_name(registry, arguments.get("name"), flow)
        return flow
    if action == "forbid" and not flow.alive:
        if registry.full:
            raise StreamsceneError(f"flow {flow.id} is closed, and the camera has no room for another")
        registry.open(flow)
    flow.forbidden = action == "forbid"
    return flow


def _find(registry: RouteRegistry, key: object) -> Route:
    text = str(key).strip()
    if key is not None and (flow := registry.find(int(text) if text.isdecimal() else text)):
        return flow
    known = ", ".join(str(flow.id) for flow in registry.living) or "none yet"
    raise StreamsceneError(f"no flow {key!r} on this camera; its flows are: {known}")


def _free_name(registry: RouteRegistry, text: object, flow: Route) -> str | None:
    name = "" if text is None else str(text).strip()
    if len(name) > MAX_NAME or not name.isprintable() or name.isdecimal():
        raise StreamsceneError(f"a flow's name is one line of up to {MAX_NAME} characters, and not a number")
    if (other := registry.find(name)) and other is not flow:
        raise StreamsceneError(f"flow {other.id} is already named {name!r}: rename it first")
    return name or None
