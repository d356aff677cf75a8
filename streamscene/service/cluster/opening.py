"""From `--cluster ADDRESS` to machines that cameras can run on."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from streamscene.service.camera import Camera
from streamscene.service.cluster.access import Head, joined
from streamscene.service.machines import Machines, ThisMachine
from streamscene.service.state import State


@contextmanager
def open_machines(address: str | None, cameras: Iterable[Camera], state: State | None) -> Iterator[Machines]:
    """With no address, Ray is not so much as imported."""
    if address is None:
        yield ThisMachine()
        return
    with joined(Head.parse(address)):
        from streamscene.service.cluster.placing import Cluster

        with closing(Cluster(state)) as cluster:
            for camera in cameras:
                cluster.check(camera)
            yield cluster
