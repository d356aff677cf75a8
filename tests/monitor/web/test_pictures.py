"""The live connection, from real cameras to a plain client."""

import asyncio
import json
import math
import os
import queue
import signal
import threading
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.bus import wire
from streamscene.monitor.preview import Preview, PreviewEncoder, Quality, small_jpeg
from streamscene.monitor.web import auth, health, server, viewer, websocket
from streamscene.monitor.web.viewer import MAX_IN_FLIGHT
from streamscene.monitor.web.websocket import QUALITIES
from streamscene.values.source import Moment
from testbed.clips import number_of, numbered, write_clip
from testbed.pages import TOKEN, fetch, page_url
from testbed.running import TIMEOUT_S, event, eventually, parsed

NUMBERING = """
import os, pathlib
import streamscene as ss

class Numbering(ss.Stage):
    def process(self, moment: ss.Moment) -> None:
        self.draw(ss.Shape("point", [(1, 1)], text=str(moment.frame)))

class Fixed(ss.Stage):
    def process(self, moment: ss.Moment) -> None:
        if moment.frame == 0:
            self.draw(ss.Shape("point", [(2, 2)], text="fixed"))
            pathlib.Path(__file__).with_name(f"{self.camera}.pid").write_text(str(os.getpid()))

@ss.hookimpl
def streamscene_stages():
    return {"numbering": Numbering, "fixed": Fixed}
"""


def live(url, conversation, **options):
    async def run():
        async with asyncio.timeout(TIMEOUT_S), aiohttp.ClientSession() as session:
            return await conversation(lambda: session.ws_connect(f"{url}api/live", **options))

    return asyncio.run(run())


async def next_picture(socket):
    while (said := await socket.receive()).type is not aiohttp.WSMsgType.BINARY:
        assert said.type is aiohttp.WSMsgType.TEXT
    end = 4 + int.from_bytes(said.data[:4])
    return json.loads(said.data[4:end]), said.data[end:]


async def until(check):
    await asyncio.to_thread(eventually, check)


@pytest.mark.parametrize("cameras", [["door"], ["door", "yard"]], ids=["in process", "in workers"])
def test_a_picture_is_masked_and_comes_with_its_own_frame_s_drawings(cameras, start, tmp_path):
    write_clip(tmp_path / "clip.mp4", numbered(1000), fps=5)
    (tmp_path / "numbering.py").write_text(NUMBERING)
    (tmp_path / "site.toml").write_text(
        '[web]\naddress = 0\n[defaults]\nrealtime = true\nplugins = ["numbering.py"]\n'
        'stages = ["numbering", "fixed"]\nprivacy = [[[0.5, 0.2], [1, 0.2], [1, 1], [0.5, 1]]]\n'
        + "".join(f'[cameras.{name}]\nsource = "clip.mp4"\n' for name in cameras)
    )
    process = start("run", "--config", tmp_path / "site.toml", "--jsonl", tmp_path / "all.jsonl")

    async def watch(connect):
        socket = await connect()
        while (await socket.receive_json())["cameras"][0]["status"] != "up":
            pass
        await socket.send_json({"watch": {"door": "large"}})
        for _ in range(3):
            header, jpeg = await next_picture(socket)
            await socket.send_json({"received": "door"})
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
            assert header["frame"] == number_of(ss.Frame.from_bgr(picture))
            assert {shape["text"] for shape in header["shapes"]} == {"fixed", str(header["frame"])}
            assert picture[40:, 96:].max() < 8 < picture[40:, :64].mean()

    live(url := page_url(tmp_path / "log"), watch)
    if len(cameras) > 1:  # A file whose worker dies is down, and says why.
        eventually(lambda: all(each["status"] == "up" for each in fetch(url, "/api/cameras").json()))
        os.kill(int((tmp_path / "door.pid").read_text()), signal.SIGKILL)
        eventually(lambda: "died" in fetch(url, "/api/cameras").json()[0]["reason"])
    process.terminate()
    process.wait(TIMEOUT_S)
    kinds = {message["kind"] for message in parsed((tmp_path / "all.jsonl").read_text())}
    assert kinds - {"camera.stats"} == {"overlay.numbering", "overlay.fixed"}


def test_a_camera_is_asked_for_the_best_that_any_viewer_wants_and_for_nothing_once_they_go(serve_page):
    served = serve_page()

    async def come_and_go(connect):
        first, second = await connect(), await connect()
        await first.send_json({"watch": {"door": "large", "cellar": "large"}})
        await second.send_json({"watch": {"door": "small", "yard": "small"}})
        await until(lambda: served.site.qualities == {"door": QUALITIES["large"], "yard": QUALITIES["small"]})
        await first.close()
        await until(lambda: served.site.preview_quality("door") == QUALITIES["small"])
        await second.send_str("nonsense")
        await until(lambda: served.site.qualities == {})

    live(served.url, come_and_go)


def test_a_viewer_that_vanishes_without_closing_is_dropped(serve_page, monkeypatch):
    monkeypatch.setattr(websocket, "PING_S", 0.2)
    served = serve_page()

    async def vanish(connect):
        socket = await connect()
        while not served.site.qualities:  # Under load it may be dropped before we look.
            socket = await connect() if socket.closed else socket
            with suppress(ConnectionError):
                await socket.send_json({"watch": {"door": "large"}})
            await socket.receive()
        await until(lambda: not served.site.qualities)

    live(served.url, vanish, autoping=False)


def test_a_page_that_hangs_costs_the_camera_nothing_until_it_takes_pictures_again(serve_page, monkeypatch):
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 1e6)
    monkeypatch.setattr(viewer, "STALLED_S", 0)
    monkeypatch.setattr(websocket, "STATUS_S", 0.05)
    served = serve_page()
    served.send(event("camera.up"))
    picture = Preview(frame=0, time=0, size=[4, 3], state={}, jpeg=b"x")

    async def hang(connect):
        socket = await connect()
        await socket.send_json({"watch": {"door": "large"}})
        await until(lambda: served.site.qualities)
        await until(lambda: served.site.on_preview("door", picture) or not served.site.qualities)
        for _ in range(MAX_IN_FLIGHT + 1):
            await socket.send_json({"received": "door"})
        await until(lambda: served.site.qualities)

    live(served.url, hang)


def test_idle_connections_give_way_and_a_viewer_stays_until_its_login_runs_out(serve_page, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    monkeypatch.setattr(websocket, "STATUS_S", 0.05)
    served = serve_page(locked=True)
    cookie = served.fetch("/api/login", {"token": TOKEN}).headers["Set-Cookie"].partition(";")[0]

    async def crowd(connect):
        socket, idle = await connect(), []
        await socket.receive_json()
        for _ in range(5):
            idle.append(await asyncio.open_connection("127.0.0.1", urlsplit(served.url).port))
            assert served.fetch("/healthz").status == 200
        assert await idle[0][0].read() == b""
        for _, writer in idle:
            writer.close()
        await socket.send_json({"watch": {"door": "large"}})
        await until(lambda: served.site.qualities)
        monkeypatch.setattr(auth, "time", SimpleNamespace(time=lambda: math.inf))
        async for _ in socket:
            pass
        await until(lambda: not served.site.qualities)

    live(served.url, crowd, headers={"Cookie": cookie})


def test_a_slow_viewer_gets_the_newest_picture_and_holds_up_nobody(serve_page, monkeypatch):
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 1e6)
    monkeypatch.setattr(viewer, "STALLED_S", 1e6)
    monkeypatch.setitem(QUALITIES, "large", Quality(100, 1e9))
    served = serve_page()
    served.send(event("camera.up"))

    async def race(connect):
        slow, quick = await connect(), await connect()
        await slow.send_json({"watch": {"door": "large", "yard": "large"}})
        await until(lambda: served.site.preview_quality("yard"))
        await quick.send_json({"watch": {"door": "large", "yard": "small"}})
        await slow.send_json({"watch": {"door": "large"}})
        await until(lambda: served.site.preview_quality("yard") == QUALITIES["small"])
        for frame in range(30):
            served.site.on_preview("door", Preview(frame=frame, time=0, size=[4, 3], state={}, jpeg=b"x"))
            assert (await next_picture(quick))[0]["frame"] == frame
            await quick.send_json({"received": "door"})
        await slow.send_json({"received": "door"})
        return [(await next_picture(slow))[0]["frame"] for _ in range(MAX_IN_FLIGHT + 1)]

    assert live(served.url, race) == [*range(MAX_IN_FLIGHT), 29]


def test_frames_pass_a_busy_preview_encoder_by_and_their_drawings_are_not_lost():
    shown, free = queue.Queue(), threading.Event()
    finder = PreviewEncoder(lambda picture: free.wait() and shown.put(picture))
    finder.want(Quality(100, 1e9))
    finder.offer(Moment(0, 0, 4, 3), None, [wire.notice("tracks", {"id": [1]})])
    finder.offer(Moment(1, 1, 4, 3), None, [wire.notice("overlay.a", {"n": 1}), wire.notice("order", {})])
    free.set()
    assert shown.get()["state"] == {"tracks": {"id": [1]}}
    eventually(lambda: finder.offer(Moment(2, 2, 4, 3), None, []) or not shown.empty())
    finder.close()
    assert shown.get() == Preview(frame=2, time=2, size=[4, 3], state={"overlay.a": {"n": 1}}, jpeg=b"")


@pytest.mark.parametrize(
    ("shape", "small"), [((1080, 1920), (270, 480)), ((9, 9), (9, 9)), ((4000, 1), (480, 1))]
)
def test_pictures_shrink_to_fit_and_never_grow(shape, small):
    jpeg = small_jpeg(np.zeros((*shape, 3), np.uint8), 480)
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0).shape == small
