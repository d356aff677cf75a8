import os
import pty
import re
import socket
import subprocess
import sys

import pytest
import typer

from streamscene.cli.app import app
from testbed.pages import fetch, page_url
from testbed.running import COMMAND, PLUGIN, TIMEOUT_S, eventually, free_endpoint, streamscene

LIGHT = "--plugin", PLUGIN, "--stages", "tally"


@pytest.mark.parametrize(
    ("words", "web", "sources"),
    [
        ("--web clip.mp4", "", ["clip.mp4"]),
        ("clip.mp4 --web", "", ["clip.mp4"]),
        ("--web --realtime clip.mp4", "", ["clip.mp4"]),
        ("--web 0", "", ["0"]),
        ("--web rtsp://10.0.0.7:554", "", ["rtsp://10.0.0.7:554"]),
        ("--web http://10.0.0.7:8080", "", ["http://10.0.0.7:8080"]),
        ("--web 9000 clip.mp4", "9000", ["clip.mp4"]),
        ("clip.mp4 --web 0.0.0.0", "0.0.0.0", ["clip.mp4"]),
        ("--web [::1]:9000 0", "[::1]:9000", ["0"]),
        ("--web=cams clip.mp4", "cams", ["clip.mp4"]),
        ("-- --web", None, ["--web"]),
    ],
)
def test_what_follows_web_is_its_address_only_if_it_looks_like_one(words, web, sources):
    given = typer.main.get_command(app).commands["run"].make_context("run", words.split()).params
    assert (given["web"], list(given["sources"])) == (web, sources)


def test_a_second_demo_says_in_one_line_that_the_page_s_port_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = streamscene("demo", "--web", port, "--publish", f"tcp://127.0.0.1:{port}")
    told = f"streamscene: cannot serve the page on 127.0.0.1:{port}: the port is in use, perhaps by another"
    assert done.returncode == 1 and done.stderr.startswith(told) and done.stderr.count("\n") == 1


def test_a_run_without_the_page_loads_no_server(short_clip):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "run", short_clip, *LIGHT]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imported and not re.search("aiohttp|prometheus", imported)


def test_on_a_terminal_the_page_outlasts_its_file_and_then_leaves_nothing(short_clip, tmp_path):
    ours, theirs = pty.openpty()
    command, told = [*COMMAND, "run", "--web", ":0", short_clip, *LIGHT], ""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        os.close(theirs)
        try:
            while "until Ctrl-C" not in told:
                told += os.read(ours, 4096).decode(errors="replace")
            url = re.search(r"http://\S+/", told)[0]
            assert fetch(url, "/api/cameras").json()[0]["status"] == "ended"
            assert len(fetch(url, "/api/events?kind=tally").json()["events"]) == 20
        finally:
            process.terminate()
        assert process.wait(TIMEOUT_S) == 0
    os.close(ours)
    assert list(tmp_path.iterdir()) == []


def test_the_page_follows_a_reload_and_its_own_table_takes_a_restart(start, rtsp_camera, tmp_path):
    site, source = tmp_path / "site.toml", rtsp_camera(started=False).url
    head = f'state = "state"\n[bus]\npublish = "{free_endpoint()}"\n'
    head += f'[defaults]\nplugins = ["{PLUGIN}"]\nstages = ["tally"]\n'
    site.write_text(f'{head}[web]\naddress = 0\n[cameras.door]\nsource = "{source}"\n')
    start("run", "--config", site)
    url = page_url(tmp_path / "log")
    site.write_text(site.read_text().replace("door", "gate"))
    assert streamscene("reload", "--config", site).returncode == 0
    eventually(
        lambda: (
            [(each["name"], each["status"]) for each in fetch(url, "/api/cameras").json()]
            == [("gate", "down")]
        )
    )
    site.write_text(site.read_text().replace("address = 0", "address = 1"))
    assert "takes a restart" in streamscene("reload", "--config", site).stderr
