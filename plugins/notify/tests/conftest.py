"""Real far ends on loopback: a mosquitto, and an HTTP server."""

import ssl
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import trustme

import streamscene as ss
from streamscene import testing
from testbed.notify import Hook, Mosquitto, wait_until


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def mosquitto(tmp_path):
    brokers = []

    def make(*settings, login=None, acl=None):
        brokers.append(Mosquitto(tmp_path, settings, login, acl))
        brokers[-1].start()
        return brokers[-1]

    yield make
    for broker in brokers:
        broker.stop()


@pytest.fixture
def server():
    """Makes servers. `answer` gives an event's status, or None to hang up."""
    servers = []

    def make(answer=lambda event: 200, pem=None, **reply_headers):
        made = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
        made.answer, made.requests, made.taken = answer, [], []
        made.reply_headers = {name.replace("_", "-"): value for name, value in reply_headers.items()}
        made.url = f"http{'s' * bool(pem)}://127.0.0.1:{made.server_port}/hook"
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            made.socket = context.wrap_socket(made.socket, server_side=True)
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(made)
        return made

    yield make
    for made in servers:
        made.shutdown()
        made.server_close()


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """An authority of our own, and its certificates for loopback and for another name."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    for name, host in {"right": "127.0.0.1", "other": "other.invalid"}.items():
        authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(folder / name)
    return SimpleNamespace(**{path.name: str(path) for path in folder.iterdir()})


class Alarm(ss.Stage):
    def process(self, moment: ss.Moment) -> None:
        self.emit("alarm", number=moment.frame)


@pytest.fixture
def alarms():
    """A whole run, in which an event for each frame goes to an installed sink."""

    def run(sink, count=5, **settings):
        settings = {f"{sink}.{key}": value for key, value in settings.items()}
        return ss.run(
            testing.Paths({1: [(9, 9)] * (count - 1)}), stages=[Alarm], sinks=[sink], settings=settings
        )

    return run
