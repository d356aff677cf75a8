"""A monitor page on a real hub, a plain client for it, and a real browser."""

import http.client
import json
import re
import threading
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pytest

from streamscene.bus import wire
from streamscene.monitor.web.observer import CameraInfo
from streamscene.monitor.web.settings import Web
from streamscene.service.control.client import State
from streamscene.service.hub import Hub
from streamscene.service.pictures import to_jpeg
from streamscene.service.web import linger, serving_page
from streamscene.values.attachments import Attachment
from testbed.rtsp import program
from testbed.running import TIMEOUT_S, event, eventually

TOKEN = "correct-horse-battery"
ATTACHMENTS = {"clip.saved": Attachment("Clip", r"clip-\d+-\w+\.mp4", failure="clip.failed")}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert self.status == 200, self.body
        return json.loads(self.body)


def fetch(url, path, body=None, **headers):
    """A GET, or with a body a POST. The path goes as it is written."""
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_S)) as connection:
        connection.request(
            "GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers
        )
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def page_url(log, run=1):
    """The address that the command's n-th run announced."""
    return eventually(lambda: re.findall(r"http://\S+/", log.read_text())[run - 1 :])[0]


def alert(camera="door", **data):
    snapshot = to_jpeg(np.full((120, 160, 3), 90, np.uint8))
    given = {"track": 7, "reason": "wrong_way", "position": [80, 60], "text": "moves against flow 1"}
    return event("flow.anomaly", camera, snapshot=snapshot, **given | data)


class Served:
    """A hub whose cameras are played by the test."""

    def __init__(self, folder, cameras=("door", "yard"), address=":0", token_file=None, hosts=()):
        with ExitStack() as stack:
            self.hub = stack.enter_context(Hub(State(folder), None))
            self.url = stack.enter_context(serving_page(self.hub, Web.at(address, token_file, hosts), []))
            self.site = self.hub.observer
            alerts = frozenset(["flow.anomaly"])
            self.site.set_cameras([CameraInfo(name, True, alerts, ATTACHMENTS) for name in cameras])
            self._turn, self.hub.send = threading.Lock(), self._in_turn(self.hub.send)
            stack.enter_context(self._turning())
            self.close = stack.pop_all().close

    def send(self, *messages):
        self.hub.send(list(messages))
        return [message.get("seq") for message in messages]

    def publish(self, kind, camera="door", frame=0, **data):
        self.send(wire.notice(kind, data, camera) | {"frame": frame, "time": frame / 25})

    def fetch(self, path, body=None, **headers):
        return fetch(self.url, path, body, **headers)

    def events(self, query=""):
        return self.fetch(f"/api/events?{query}").json()["events"]

    def _in_turn(self, send):
        def in_turn(messages):
            with self._turn:
                send(messages)

        return in_turn

    @contextmanager
    def _turning(self):
        stop = threading.Event()
        thread = threading.Thread(target=linger, args=(self.hub, lambda _: None, stop.is_set))
        thread.start()
        yield
        stop.set()
        thread.join()


@pytest.fixture
def serve_page(tmp_path, monkeypatch):
    """Each call serves the same state directory, so close one before the next."""
    monkeypatch.delenv("STREAMSCENE_WEB_TOKEN", raising=False)
    with ExitStack() as stack:

        def serve(locked=False, **options):
            (token_file := tmp_path / "token").write_text(f"{TOKEN}\n")
            served = Served(tmp_path / "state", token_file=token_file if locked else None, **options)
            return stack.enter_context(closing(served))

        yield serve


@pytest.fixture(scope="module")  # While it lasts, Playwright's loop keeps `asyncio.run` from working.
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = program("chromium")
    expect.set_options(timeout=1000 * TIMEOUT_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens pages. A script's error, or a breach of the content policy, fails the test."""
    pages, faults = [], []

    def visit(url, **options):
        pages.append(page := browser.new_page(**{"reduced_motion": "reduce"} | options))
        page.set_default_timeout(1000 * TIMEOUT_S)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.context.close()
    assert faults == []
