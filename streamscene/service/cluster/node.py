"""`streamscene node`: starting and watching one machine's Ray processes.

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

import psutil

from streamscene.service.cluster.actor import NAME_VARIABLE
from streamscene.service.cluster.connect import prepare, probe_head, translating_errors
from streamscene.service.cluster.requirements import FOLDER_VARIABLE
from streamscene.system.host_port import HostPort
from streamscene.values.errors import StreamsceneError

OBJECT_STORE_BYTES = 100 << 20
"""Near the least that Ray takes. Nothing of ours is kept there, and it would claim 30% of the memory."""
POLL_PERIOD_S, LOG_CLEANUP_PERIOD_S = 0.2, 3600.0
MAX_LOG_AGE_S = 86_400
_PROCESS_LOG = re.compile(
    r"(?:worker-|python-core-(?:worker|driver)-|event_CORE_WORKER|event_EXPORT_TASK)"
    r".*[-_](?P<pid>\d{1,7})\.(?:out|err|log)(?:\.\d+)?"
)

log = logging.getLogger(__name__)


def serve(
    head: HostPort,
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
    own_address = _check_bindable(head) if is_head else probe_head(head)
    plugins = TemporaryDirectory(prefix="streamscene-")  # It goes when this process ends.
    os.environ.update({NAME_VARIABLE: name, FOLDER_VARIABLE: plugins.name})

    from streamscene.service.cluster.ray_compat import RayNode

    with translating_errors(head):
        node = RayNode(
            head=is_head,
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
    catch_signals()
    log.info("Node %s is %s the cluster at %s.", name, "the head of" if is_head else "in", head)
    cleanup_at = 0.0
    while not stopping():
        if dead := node.dead_processes():
            node.stop(graceful=False)
            raise StreamsceneError(
                f"Ray's {dead[0]} has ended, as it does when the head is gone or has given this node up; "
                f"its logs are in {node.logs}"
            )
        if time.monotonic() >= cleanup_at:
            cleanup_at = time.monotonic() + LOG_CLEANUP_PERIOD_S
            with suppress(OSError):
                delete_old_logs(node.logs)
        time.sleep(POLL_PERIOD_S)
    node.stop(graceful=True)


def _check_bindable(head: HostPort) -> str:
    """The head's address as a number, once it is known to be ours and free."""
    try:
        family, *_, address = socket.getaddrinfo(*head, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise StreamsceneError(f"a head cannot listen at {head}: {reason}") from None
    if address[0] in ("0.0.0.0", "::"):
        raise StreamsceneError("give the head the address at which the other machines reach it")
    return str(address[0])


def delete_old_logs(logs: Path) -> None:
    """Ray never deletes an actor's logs, and a camera that keeps failing starts an actor every minute."""
    before = time.time() - MAX_LOG_AGE_S
    for path in logs.rglob("*"):
        if (match := _PROCESS_LOG.fullmatch(path.name)) and not psutil.pid_exists(int(match["pid"])):
            with suppress(OSError):
                if path.stat().st_mtime < before:
                    path.unlink()
