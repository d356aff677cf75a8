"""Connecting to a Ray cluster, with token authentication and no usage reports."""

import logging
import os
import resource
import socket
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from streamscene.service.state.directory import StateDirectory
from streamscene.service.workers.scheduler import Scheduler
from streamscene.system.host_port import HostPort
from streamscene.values.errors import StreamsceneError

if TYPE_CHECKING:  # It loads FFmpeg, of which a node's own process has no need.
    from streamscene.service.camera import Camera

DEFAULT_PORT = 6379
CONNECT_TIMEOUT_S = 5.0
MAX_DESCRIPTORS = 65_536

FORCED = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Whatever its name says, this keeps Ray from finding its own address by aiming at a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
DEFAULTS = {
    # Ray's own failure detector: five missed answers. Its defaults take over a minute for a silent node.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "2000",
    "RAY_worker_niceness": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    # The head would remember 100,000 dead actors, and each start of a camera leaves one.
    "RAY_maximum_gcs_destroyed_actor_cached_count": "1000",
    "RAY_maximum_gcs_dead_worker_cached_count": "1000",
    "RAY_ROTATION_MAX_BYTES": str(20 << 20),
    "RAY_ROTATION_BACKUP_COUNT": "2",
}


def parse_head(text: str) -> HostPort:
    with suppress(ValueError):
        if (head := HostPort.parse(text, port=DEFAULT_PORT)).port:
            return head
    raise StreamsceneError(f"give the cluster's head as HOST:PORT, such as 10.0.0.1:{DEFAULT_PORT}")


def probe_head(head: HostPort) -> str:
    """Give this machine's address on the way there, or raise. Ray itself would retry for minutes."""
    try:
        with socket.create_connection(head, CONNECT_TIMEOUT_S) as connection:
            return str(connection.getsockname()[0])
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StreamsceneError(f"no cluster answers at {head}: {reason}") from None


def prepare() -> None:
    """Call before importing Ray, which reads its settings only once."""
    if find_spec("ray") is None:
        raise StreamsceneError("a cluster needs Ray: pip install 'streamscene[cluster]'")
    if os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
        raise StreamsceneError("RAY_AUTH_MODE must be `token`: otherwise anyone can run code on the nodes")
    os.environ.update(DEFAULTS | dict(os.environ) | FORCED)
    raise_descriptor_limit()
    # Ray aborts over a file that it cannot read.
    path = os.environ.get("RAY_AUTH_TOKEN_PATH") or os.path.expanduser("~/.ray/auth_token")  # noqa: PTH111
    if os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        if file.read(4096).strip():
            return
    raise StreamsceneError(
        f"no cluster token can be read from {path} or RAY_AUTH_TOKEN: "
        "make one with `ray get-auth-token --generate`, and copy it to every machine"
    )


def raise_descriptor_limit() -> None:
    """The hub and the head each hold a few connections for every camera, and the usual limit is 1,024."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if now < (wanted := MAX_DESCRIPTORS if most == resource.RLIM_INFINITY else min(most, MAX_DESCRIPTORS)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


@contextmanager
def translating_errors(head: HostPort) -> Iterator[None]:
    """Turn Ray's errors into ours, of one line each."""
    from ray.exceptions import AuthenticationError

    try:
        yield
    except AuthenticationError:
        raise StreamsceneError(
            f"the cluster at {head} does not take this token: it has another, or runs with no authentication"
        ) from None
    except (ConnectionError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error.__cause__ or error).split())[:400]
        raise StreamsceneError(f"cannot use the cluster at {head}: {reason}") from None


@contextmanager
def open_scheduler(
    address: str | None, cameras: Iterable["Camera"], state: StateDirectory | None
) -> Iterator[Scheduler]:
    """With no address, Ray is not imported. With one, the actors end when this process does."""
    if address is None:
        yield Scheduler()
        return
    head = parse_head(address)
    prepare()
    probe_head(head)
    import ray

    from streamscene.service.cluster.ray_compat import has_local_node
    from streamscene.service.cluster.scheduler import RayScheduler

    if not has_local_node():
        raise StreamsceneError(
            f"this machine is not in the cluster: first start `streamscene node {head} --cores 0` on it"
        )
    with translating_errors(head):
        ray.init(str(head), logging_level=logging.ERROR)
    try:
        with closing(RayScheduler(state)) as scheduler:
            for camera in cameras:
                scheduler.check(camera)
            yield scheduler
    finally:
        ray.shutdown()
