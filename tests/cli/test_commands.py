import json
import signal
import subprocess
import sys
from importlib.metadata import version

from streamscene import Bus
from streamscene.service.hub import Hub
from testbed.running import PLUGIN, TIMEOUT_S, event, free_endpoint, hear, parsed, streamscene


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "streamscene"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "demo" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "numba", "av", "cv2", "zmq", "pydantic", "scipy"}


def test_version():
    assert streamscene("--version").stdout == f"streamscene {version('streamscene')}\n"


def test_stages_shows_needs_gifts_and_settings():
    text = " ".join(streamscene("stages", "--plugin", PLUGIN).stdout.split())
    assert "needs Moment gives messages only tally.step=1 How much each frame adds." in text
    assert "gives Tracks" in text and "trouble.orders=(required)" in text


def test_the_demo_publishes_and_tells_what_it_learns(start, subscribe, tmp_path):
    endpoint = free_endpoint()
    subscriber = subscribe(endpoint, "flow.born")
    process = start("demo", "--fast", "--publish", endpoint, "--web", ":0")
    born = hear(subscriber, "flow.born", "junction")
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_S) == 0
    told = (tmp_path / "log").read_text()
    assert f"streamscene listen {endpoint}" in told
    assert f"Found flow {born['data']['flow']}, " in told


def test_listen_with_keys_made_by_the_key_command(tmp_path):
    assert streamscene("keys", cwd=tmp_path).returncode == 0
    keys, endpoint = tmp_path / "keys", free_endpoint()
    with Hub(None, Bus.at(endpoint, key=keys / "server.key_secret", allow=[keys / "client.key"])) as hub:
        hub.send(events := [event(kind) for kind in "abab"])
        flags = "--server-key", keys / "server.key", "--key", keys / "client.key_secret"
        done = streamscene("listen", endpoint, *flags, "--topic", "b/", "--since", 0, "--until", 4)
    assert (done.returncode, parsed(done.stdout)) == (0, events[1::2])


def test_listen_fails_if_events_that_it_was_asked_for_are_gone():
    with Hub(None, Bus.at(endpoint := free_endpoint())) as hub:
        hub.send([event(), event()])
        hub.journal.prune(0, 0)
        hub.send([event()])
        done = streamscene("listen", endpoint, "--topic", "ping", "--since", 0, "--until", 3)
    assert (done.returncode, [each["seq"] for each in parsed(done.stdout)]) == (1, [3])
    assert "Events 1 to 2 are lost" in done.stderr


def test_listen_ends_cleanly_when_its_reader_goes(start, tmp_path):
    with Hub(None, Bus.at(endpoint := free_endpoint())):
        process = start("listen", endpoint, stdout=subprocess.PIPE)
        assert json.loads(process.stdout.readline())["kind"] == "heartbeat"
        process.stdout.close()
        assert process.wait(TIMEOUT_S) == 0
    assert (tmp_path / "log").read_text() == ""
