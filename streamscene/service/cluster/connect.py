"""Getting into a Ray cluster: with a token, and with nothing said to anyone outside it."""

import logging
import os
import resource
import socket
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from streamscene.service.camera import Camera
from streamscene.service.state.directory import StateDirectory
from streamscene.service.workers.scheduler import LocalScheduler, Scheduler
from streamscene.values.errors import StreamsceneError

DEFAULT_PORT = 6379
REACH_S = 5.0
DESCRIPTORS = 65_536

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


class Head(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Head":
        try:
            url = urlsplit(f"//{text.strip()}")
            if url.hostname and not (url.path or url.query or url.username) and url.port != 0:
                return cls(url.hostname, url.port or DEFAULT_PORT)
        except ValueError:
            pass
        raise StreamsceneError(f"give the cluster's head as HOST:PORT, such as 10.0.0.1:{DEFAULT_PORT}")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def reach(self) -> str:
        """This machine's address on the way there. Ray itself would try for minutes."""
        try:
            with socket.create_connection(self, REACH_S) as connection:
                return str(connection.getsockname()[0])
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise StreamsceneError(f"no cluster answers at {self}: {reason}") from None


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
    if not (os.environ.get("RAY_AUTH_TOKEN", "").strip() or _holds_text(path)):
        raise StreamsceneError(
            f"no cluster token can be read from {path} or RAY_AUTH_TOKEN: "
            "make one with `ray get-auth-token --generate`, and copy it to every machine"
        )


def raise_descriptor_limit() -> None:
    """The hub and the head each hold a few connections for every camera, and the usual limit is 1,024."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if now < (wanted := DESCRIPTORS if most == resource.RLIM_INFINITY else min(most, DESCRIPTORS)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


@contextmanager
def explained(head: Head) -> Iterator[None]:
    """Ray's refusals, each in one line."""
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
def joined(head: Head) -> Iterator[None]:
    """Be the owner of the actors that are made in here. They end when this process does."""
    prepare()
    head.reach()
    import ray
    from ray._private.services import find_node_ids

    if not find_node_ids():
        raise StreamsceneError(
            f"this machine is not in the cluster: first start `streamscene node {head} --cores 0` on it"
        )
    with explained(head):
        ray.init(str(head), logging_level=logging.ERROR)
    try:
        yield
    finally:
        ray.shutdown()


def _holds_text(path: str) -> bool:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return bool(file.read(4096).strip())
    except OSError:
        return False


@contextmanager
def open_scheduler(
    address: str | None, cameras: Iterable[Camera], state: StateDirectory | None
) -> Iterator[Scheduler]:
    """With no address, Ray is not so much as imported."""
    if address is None:
        yield LocalScheduler()
        return
    with joined(Head.parse(address)):
        from streamscene.service.cluster.scheduler import RayScheduler

        with closing(RayScheduler(state)) as cluster:
            for camera in cameras:
                cluster.check(camera)
            yield cluster
