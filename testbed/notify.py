"""Receivers for the notify plugin, on loopback: a mosquitto, and a webhook's handler."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from paho.mqtt import client as paho

from testbed.ports import free_port

TIMEOUT_S = 30


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def program(name):
    path = shutil.which(os.environ.get(name.upper(), name), path=f"{os.environ['PATH']}:/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return path


class Mosquitto:
    """`port` is for the sink, with the settings given. `heard` fills through a plain listener of its own."""

    def __init__(self, folder, settings, login, acl):
        self.port, self._watch_port = free_port(), free_port()
        self.url, self.heard = f"mqtt://127.0.0.1:{self.port}", []
        self._process = self._watcher = None
        lines = [f"user {getpass.getuser()}", "per_listener_settings true", "set_tcp_nodelay true"]
        lines += [f"listener {self._watch_port} 127.0.0.1", "allow_anonymous true"]
        lines += [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not login).lower()}", *settings]
        if login:
            subprocess.run([program("mosquitto_passwd"), "-c", "-b", folder / "logins", *login], check=True)
            lines.append(f"password_file {folder / 'logins'}")
        if acl:
            (folder / "acl").write_text("".join(f"topic {rule}\n" for rule in acl))
            lines.append(f"acl_file {folder / 'acl'}")
        self._config = folder / "mosquitto.conf"
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._config])
        wait_until(self._listens)
        self._watcher = self.watch(self.heard)

    def stop(self):
        if self._watcher:
            self._watcher.disconnect()
            self._watcher.loop_stop()
        if self._process:
            self._process.kill()
            self._process.wait()

    def watch(self, heard):
        client, subscribed = paho.Client(paho.CallbackAPIVersion.VERSION2), threading.Event()
        client.on_message = lambda _client, _data, message: heard.append(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self._watch_port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert subscribed.wait(TIMEOUT_S)
        return client

    def said(self, pattern):
        """The payloads so far on matching topics."""
        self._settle(self._watcher, self.heard)
        return [each.payload for each in list(self.heard) if paho.topic_matches_sub(pattern, each.topic)]

    def events(self):
        return [json.loads(payload) for payload in self.said("+/+/event/+")]

    def retained(self):
        """What a subscriber who comes now is told."""
        heard = []
        client = self.watch(heard)
        self._settle(client, heard)
        client.disconnect()
        client.loop_stop()
        return {each.topic: each.payload.decode() for each in heard if each.retain}

    def _settle(self, client, heard):
        mark = os.urandom(8)
        client.publish("mark", mark, qos=1)
        wait_until(lambda: any(each.payload == mark for each in list(heard)))

    def _listens(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Hook(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body, event=json.loads(body))
        self.server.requests.append(request)
        status = self.server.answer(request.event)
        if status is None:
            self.close_connection = True
            return
        if status < 300:
            self.server.taken.append(request.event)
        self.send_response(status)
        for header in {"Content-Length": "0", **self.server.reply_headers}.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass
