import pytest

from streamscene.bus.sockets import Bus
from streamscene.service.control.client import State
from streamscene.service.hub import Hub
from testbed.running import free_endpoint


class Station:
    """A publisher and its journal, which a test can switch off and on."""

    def __init__(self, folder):
        self.endpoint, self.folder, self.hub = free_endpoint(), folder, None

    def on(self, name="state", **security):
        self.off()
        self.hub = Hub(State(self.folder / name), Bus.at(self.endpoint, **security))
        return self.hub

    def off(self):
        if self.hub:
            self.hub.__exit__()
        self.hub = None


@pytest.fixture
def station(tmp_path):
    station = Station(tmp_path)
    yield station
    station.off()
