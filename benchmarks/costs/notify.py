"""How fast the notify plugin's sinks deliver to far ends on loopback."""

import shutil
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path

import msgspec
from streamscene_notify.mqtt import Mqtt
from streamscene_notify.webhook import Webhook

from benchmarks.tables import table
from streamscene import testing
from testbed.notify import Hook, Mosquitto

EVENTS = 500


def post(port: int, events: list) -> None:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for event in events:
            connection.request("POST", "/", msgspec.json.encode(event))
            connection.getresponse().read()


def section(data: Path | None, quick: bool) -> None:
    events = [
        testing.event("flow.anomaly", track=at, reason="wrong_way") for at in range(20 if quick else EVENTS)
    ]
    with ExitStack() as stack:
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Hook))
        server.answer, server.requests, server.taken, server.reply_headers = lambda _: 200, [], [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/"
        senders = {
            "bare `http.client`": (partial(post, server.server_port), lambda: len(server.taken)),
            "webhook": (partial(testing.deliver, Webhook, url=url), lambda: len(server.taken)),
        }
        if shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            broker = Mosquitto(folder, ["log_dest none"], None, None)
            broker.start()
            stack.callback(broker.stop)
            senders["mqtt"] = partial(testing.deliver, Mqtt, url=broker.url), lambda: len(broker.events())

        def row(name: str) -> list:
            send, arrived = senders[name]
            before, began = arrived(), time.perf_counter()
            send(events)
            rate = len(events) / (time.perf_counter() - began)
            return [name, arrived() - before, rate]

        rounds = [list(map(row, senders)) for _ in range(1 if quick else 3)]
    table(["Sender", "Events that arrived", "Events a second"], map(max, zip(*rounds, strict=True)))
