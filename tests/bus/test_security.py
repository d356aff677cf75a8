import msgpack
import pytest
import zmq

from streamscene import Bus, StreamsceneError
from streamscene.bus.keys import make_keys, read_pair, read_public
from testbed.running import TIMEOUT_S, event, hear


@pytest.fixture
def keys(tmp_path):
    make_keys(tmp_path / "keys", ["server", "friend", "stranger"])
    return tmp_path / "keys"


def ask(port, *frames, patience_s=TIMEOUT_S, keys=None):
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.linger = 0
        if keys:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = keys
        socket.connect(f"tcp://127.0.0.1:{port}")
        socket.send_multipart(frames)
        return msgpack.unpackb(socket.recv()) if socket.poll(1e3 * patience_s) else None


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "192.0.2.1", "eth0"])
def test_an_address_beyond_loopback_needs_keys(host):
    with pytest.raises(StreamsceneError, match="needs a key"):
        Bus.at(f"tcp://{host}:6000")


@pytest.mark.parametrize("endpoint", ["tcp://localhost:6000", "127.0.0.1:6000", "tcp://[::1]:6000"])
def test_loopback_needs_none(endpoint):
    assert Bus.at(endpoint).address.port == 6000


@pytest.mark.parametrize(
    "endpoint", ["", "6000", "tcp://host", "tcp://host:99999", "rtsp://me:secret@cam:554/"]
)
def test_a_bad_endpoint_gets_an_example_and_is_not_repeated(endpoint):
    with pytest.raises(StreamsceneError, match=r"^an endpoint is tcp://HOST:PORT, such as [\w:/.]+$"):
        Bus.at(endpoint)


def test_a_key_with_nobody_to_allow_is_refused(keys):
    with pytest.raises(StreamsceneError, match="keys to allow"):
        Bus.at("tcp://127.0.0.1:6000", key=keys / "server.key_secret")


def test_secret_keys_are_private_and_never_overwritten(keys):
    before = (keys / "server.key_secret").read_bytes()
    assert (keys / "server.key_secret").stat().st_mode & 0o777 == 0o600
    with pytest.raises(StreamsceneError, match="exists"):
        make_keys(keys, ["server"])
    assert (keys / "server.key_secret").read_bytes() == before


def test_the_wrong_kind_of_key_file_is_named(keys):
    (keys / "junk").write_text('public-key = "short"')
    for name, complaint in (("server.key", "no secret key"), ("junk", "not a key file"), ("x", "no such")):
        with pytest.raises(StreamsceneError, match=complaint):
            read_pair(keys / name)


def test_only_allowed_keys_get_the_feed_and_the_replay(station, subscribe, keys):
    station.on(key=keys / "server.key_secret", allow=[keys / "friend.key"]).send([event()])
    options = {"since": 0, "patience_s": 1.2}
    friend, stranger = (
        subscribe(
            station.endpoint, server_key=keys / "server.key", key=keys / f"{name}.key_secret", **options
        )
        for name in ("friend", "stranger")
    )
    keyless = subscribe(station.endpoint, **options)
    port = hear(friend, "heartbeat")["data"]["replay"]
    assert hear(friend, "ping")["seq"] == 1
    for outsider in (stranger, keyless):
        assert outsider.receive(TIMEOUT_S)["kind"] == "subscriber.disconnected"
    request, server = msgpack.packb({"after": 0}), read_public(keys / "server.key")
    assert ask(port, request, keys=(server, *read_pair(keys / "friend.key_secret")))["through"] == 1
    assert ask(port, request, keys=(server, *read_pair(keys / "stranger.key_secret")), patience_s=0.5) is None
    assert ask(port, request, patience_s=0.5) is None


def test_replay_refuses_bad_requests_and_limits_its_answers(station, subscribe):
    hub = station.on()
    hub.send([event() for _ in range(1500)] + [event(text="x" * 400_000) for _ in range(5)])
    port = hear(subscribe(station.endpoint), "heartbeat")["data"]["replay"]
    bad = [{}, [1], {"after": -1}, {"after": "0"}, {"after": 2**64 - 1}, {"after": 0, "topics": ["a"] * 65}]
    for frames in [
        [b"\xc1"],
        [b""],
        [b"a", b"b"],
        [b"\x91" * 5000],
        *([msgpack.packb(each)] for each in bad),
    ]:
        assert ask(port, *frames).keys() == {"v", "error"}
    assert ask(port, msgpack.packb({"after": 0, "topics": ["a" * 20_000]}), patience_s=0.3) is None
    assert ask(port, msgpack.packb({"after": 0}))["through"] == 1000
    assert ask(port, msgpack.packb({"after": 1500}))["through"] == 1503


def test_a_port_in_use_is_named(station, tmp_path):
    station.on()
    with pytest.raises(StreamsceneError, match=f"{station.endpoint}: the port is in use"):
        type(station.hub)(None, Bus.at(station.endpoint))
