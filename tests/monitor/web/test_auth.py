import socket
import time
from urllib.parse import urlsplit

import pytest

from streamscene.monitor.web import auth
from streamscene.monitor.web.settings import Web, parse_address
from streamscene.values.errors import StreamsceneError
from testbed.pages import TOKEN, alert

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
PRIVATE = ["/metrics", "/api/about", "/api/cameras", "/api/events", "/api/events/1/snapshot", "/api/kinds"]


def test_a_token_guards_all_that_tells_of_the_site(serve_page):
    served = serve_page(locked=True)
    served.send(alert())
    others = ["live", "events/1/video", "events/1/thumbnail", "background", "field", "flows", "nothing"]
    for path in [*PRIVATE, *(f"/api/{each}?camera=door" for each in others)]:
        for given in ("", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"):
            assert served.fetch(path, Authorization=given).status == 401, (path, given)
    assert served.fetch("/api/acknowledge", {}).status == served.fetch("/api/flows", {}).status == 401
    assert {served.fetch(path, Authorization=f"Bearer {TOKEN}").status for path in PRIVATE} == {200}
    assert {served.fetch(path).status for path in ("/", "/static/js/main.js", "/healthz")} == {200}


def test_a_login_gives_a_cookie_that_hides_the_token_and_expires(serve_page, monkeypatch):
    served = serve_page(locked=True)
    assert served.fetch("/api/login", {"token": "wrong"}).status == 403
    given = served.fetch("/api/login", {"token": TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in given and "SameSite=Strict" in given and TOKEN not in given
    cookie = given.partition(";")[0]
    assert served.fetch("/metrics", Cookie=cookie).status == 200
    assert served.fetch("/metrics", Cookie=cookie.replace("=", "=9")).status == 401
    later = time.time() + auth.SESSION_S + 1
    monkeypatch.setattr(auth.time, "time", lambda: later)
    assert served.fetch("/metrics", Cookie=cookie).status == 401


def test_foreign_hosts_and_origins_are_refused(serve_page):
    served = serve_page()
    own = urlsplit(served.url).netloc
    for host in ("other.example", f"localhost.other.example:{own[-5:]}", "192.0.2.1", "[", ""):
        assert served.fetch("/", Host=host).status == 403, host
    for host in (own, "LOCALHOST:9", "[::1]:80"):
        assert served.fetch("/api/about", Host=host).status == 200, host
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"http://{own}.other.example"):
        assert served.fetch("/api/acknowledge", {}, Origin=origin).status == 403, origin
        assert served.fetch("/api/live", Origin=origin, **UPGRADE).status == 403, origin
    assert served.fetch("/api/live", Origin=f"http://{own}", **UPGRADE).status == 101


def test_a_proxy_s_name_is_admitted_once_it_is_listed(serve_page):
    served = serve_page(locked=True, hosts=["Cams.example"])
    proxied = {"Origin": "https://cams.example"}
    assert served.fetch("/healthz", Host="cams.example", **proxied).status == 200
    assert "Secure" in served.fetch("/api/login", {"token": TOKEN}, **proxied).headers["Set-Cookie"]


def test_every_answer_confines_the_page_and_only_its_own_files_are_served(serve_page):
    served = serve_page()
    for path in ("/", "/api/events", "/nothing"):
        assert "default-src 'none'" in served.fetch(path).headers["Content-Security-Policy"]
    for path in ("../app.py", "js/../../app.py", "%2e%2e/app.py", "js/", "/etc/a.js", "js/absent.js"):
        assert served.fetch(f"/static/{path}").status == 404, path


def test_bad_requests_get_a_reason_and_leave_no_traceback(serve_page, caplog):
    served = serve_page()
    for query in ("limit=0", "after=x", f"after={2**63}", "start=nan", "colour=red"):
        answer = served.fetch(f"/api/events?{query}")
        assert (answer.status, answer.body.partition(b":")[0].decode()) == (400, query.partition("=")[0])
    assert served.fetch("/api/flows", [1]).status == 400
    assert served.fetch("/api/login", "not compressed", **{"Content-Encoding": "gzip"}).status == 400
    assert served.fetch("/api/flows", {"camera": "x" * 20_000}).status == 413
    assert served.fetch("/api/flows?camera=../cellar").status == 404
    with socket.create_connection(("127.0.0.1", urlsplit(served.url).port)) as raw:
        raw.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert b" 400 " in raw.recv(100)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("", ("127.0.0.1", 8650)),
        ("9000", ("127.0.0.1", 9000)),
        ("localhost:9000", ("127.0.0.1", 9000)),
        ("http://0.0.0.0:80/", ("0.0.0.0", 80)),
        ("*", ("0.0.0.0", 8650)),
        ("::1", ("::1", 8650)),
        ("[::]:9000", ("::", 9000)),
    ],
)
def test_addresses_are_read_as_people_write_them(text, address):
    assert parse_address(text) == address


def test_leaving_loopback_takes_a_token_of_some_length(monkeypatch):
    monkeypatch.setenv("STREAMSCENE_WEB_TOKEN", "")
    for options in ({"address": "0.0.0.0"}, {"hosts": ["cams.example"]}):
        with pytest.raises(StreamsceneError, match="needs a login token"):
            Web.at(**options)
    monkeypatch.setenv("STREAMSCENE_WEB_TOKEN", "short")
    with pytest.raises(StreamsceneError, match="16 to"):
        Web.at("0.0.0.0")
    monkeypatch.setenv("STREAMSCENE_WEB_TOKEN", TOKEN)
    assert Web.at("0.0.0.0").token == TOKEN and TOKEN not in repr(Web.at())
    for text in ("70000", "rtsp://user:secret@camera/1"):
        with pytest.raises(StreamsceneError, match=r"HOST:PORT, such as 127\.0\.0\.1:8650$"):
            Web.at(text)
