"""One machine's Ray processes.

`ray start` cannot do this: with usage reports and the dashboard both off, its head still starts a process
that asks the clouds' metadata addresses where it is, and tells Ray's makers that reporting is off.
"""

import logging
import os
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from streamscene.service.cluster.actor import NAME_VARIABLE
from streamscene.service.cluster.connect import Head, explained, prepare
from streamscene.service.cluster.requirements import FOLDER_VARIABLE
from streamscene.values.errors import StreamsceneError

OBJECT_STORE_BYTES = 100 << 20
"""Near the least that Ray takes. Nothing of ours is kept there, and it would claim 30% of the memory."""
POLL_S, SWEEP_PERIOD_S = 0.2, 3600.0

log = logging.getLogger(__name__)


def serve(
    head: Head,
    *,
    is_head: bool,
    name: str,
    cores: int | None,
    megabytes: int | None,
    catch_signals: Callable[[], None],
    stopping: Callable[[], bool],
) -> None:
    """Run until told to stop, or until one of Ray's processes ends."""
    prepare()
    own_address = _claim(head) if is_head else head.reach()
    plugins = TemporaryDirectory(prefix="streamscene-")  # It goes when this process ends.
    os.environ.update({NAME_VARIABLE: name, FOLDER_VARIABLE: plugins.name})

    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class QuietNode(Node):  # type: ignore[misc]
        def start_api_server(self, **_: Any) -> None:
            pass

    settings = RayParams(
        node_ip_address=own_address,
        node_name=name,
        gcs_server_port=head.port if is_head else None,
        gcs_address=None if is_head else str(head),
        num_cpus=cores,
        memory=megabytes and megabytes * 1_000_000,
        object_store_memory=OBJECT_STORE_BYTES,
        dashboard_agent_listen_port=0,
        include_dashboard=False,
        no_monitor=True,
    )
    with explained(head):
        node = QuietNode(settings, head=is_head)
        node.check_version_info()
    catch_signals()
    log.info("Node %s is %s the cluster at %s.", name, "the head of" if is_head else "in", head)
    sweep_at = 0.0
    while not stopping():
        if dead := node.dead_processes():
            node.kill_all_processes(check_alive=False, allow_graceful=False)
            raise StreamsceneError(
                f"Ray's {dead[0][0]} has ended, as it does when the head is gone or has given this node up; "
                f"its logs are in {node.get_logs_dir_path()}"
            )
        if time.monotonic() >= sweep_at:
            sweep_at = time.monotonic() + SWEEP_PERIOD_S
            with suppress(OSError):
                sweep(Path(node.get_logs_dir_path()))
        time.sleep(POLL_S)
    node.kill_all_processes(check_alive=False, allow_graceful=True)


def _claim(head: Head) -> str:
    """The head's address as a number, once it is known to be ours and free."""
    try:
        family, *_, place = socket.getaddrinfo(*head, type=socket.SOCK_STREAM)[0]
        socket.create_server(place, family=family).close()
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise StreamsceneError(f"a head cannot listen at {head}: {reason}") from None
    if place[0] in ("0.0.0.0", "::"):
        raise StreamsceneError("give the head the address at which the other machines reach it")
    return str(place[0])


KEEP_S = 86_400
_OF_A_PROCESS = re.compile(
    r"(?:worker-|python-core-(?:worker|driver)-|event_CORE_WORKER|event_EXPORT_TASK)"
    r".*[-_](?P<pid>\d{1,7})\.(?:out|err|log)(?:\.\d+)?"
)


def sweep(logs: Path) -> None:
    """A camera that keeps failing starts an actor every minute."""
    before = time.time() - KEEP_S
    for path in logs.rglob("*"):
        if (match := _OF_A_PROCESS.fullmatch(path.name)) and not psutil.pid_exists(int(match["pid"])):
            with suppress(OSError):
                if path.stat().st_mtime < before:
                    path.unlink()
