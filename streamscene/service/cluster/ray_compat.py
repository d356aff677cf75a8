"""Every use of Ray's private API, for which Ray is pinned to one minor release. Import it after `prepare`."""

from pathlib import Path
from typing import Any

from ray._private import services, state
from ray._private.node import Node
from ray._private.parameter import RayParams

Resources = dict[str, dict[str, float]]
"""By node."""


def has_local_node() -> bool:
    return bool(services.find_node_ids())


def total_and_free_resources() -> tuple[Resources, Resources]:
    return state.total_resources_per_node(), state.available_resources_per_node()


class _NodeWithoutApiServer(Node):  # type: ignore[misc]
    def start_api_server(self, **_: Any) -> None:
        pass


class RayNode:
    """Starts one machine's Ray processes. The settings are those of `RayParams`."""

    def __init__(self, *, head: bool, **settings: Any) -> None:
        self._node = _NodeWithoutApiServer(RayParams(**settings), head=head)
        self._node.check_version_info()
        self.logs = Path(self._node.get_logs_dir_path())

    def dead_processes(self) -> list[str]:
        return [name for name, _ in self._node.dead_processes()]

    def stop(self, *, graceful: bool) -> None:
        self._node.kill_all_processes(check_alive=False, allow_graceful=graceful)
