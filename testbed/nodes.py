"""A real Ray cluster, in a network namespace that has only loopback, so that nothing can leave it."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from testbed.running import COMMAND, TIMEOUT_S, eventually

HEAD = "127.0.0.1:6379"
"""The namespace is ours alone, and so are its ports."""
LANES = Path(__file__).with_name("lanes.py")
ISOLATE = ["unshare", "--user", "--map-root-user", "--net"]
_HOLD = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print(flush=True)
sys.stdin.read()
"""


def can_isolate():
    try:
        return subprocess.run([*ISOLATE, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


class Machine:
    """A command with all the processes under it."""

    def __init__(self, process, log):
        self.process, self.log, self._family = process, log, set()

    def said(self):
        return self.log.read_text()

    def await_line(self, text):
        eventually(lambda: text in self.said() or self.process.poll() is not None)
        assert text in self.said(), self.said()
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                top = psutil.Process(self.process.pid)
                self._family |= {top, *top.children(recursive=True)}
        return self._family

    def signal(self, number):
        for each in self.family():
            with suppress(psutil.NoSuchProcess):
                each.send_signal(number)

    def kill(self):
        """As a power cut does: no process outlives another to tell of it."""
        self.signal(signal.SIGSTOP)
        self.signal(signal.SIGKILL)
        self.process.wait()


class Rack(ExitStack):
    def __enter__(self):
        # Ray's sockets need a short path.
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="rack", ignore_cleanup_errors=True)))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.enter_context(subprocess.Popen([*ISOLATE, sys.executable, "-c", _HOLD], **pipes))
        assert holder.stdout.readline(), "there is no network namespace to be had"
        self.inside = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]
        self.env = os.environ | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "TMPDIR": str(self.folder)}
        self._started = 0
        return self

    def start(self, *arguments, command=COMMAND, env=None):
        self._started += 1
        log = self.folder / f"{self._started}.log"
        with log.open("w") as file:
            whole = [*self.inside, *command, *map(str, arguments)]
            process = subprocess.Popen(whole, stdout=file, stderr=file, env=self.env | (env or {}))
        self.callback((machine := Machine(process, log)).kill)
        return machine

    def finish(self, *arguments, **options):
        machine = self.start(*arguments, **options)
        return machine.process.wait(TIMEOUT_S), machine.said()

    def head(self, **options):
        return self.start("node", HEAD, "--head", "--name", "head", **options).await_line("is the head of")

    def node(self, name, cores=1, megabytes=4000, **options):
        """It is ready once it says `is in the cluster`."""
        sizes = "--cores", cores, "--megabytes", megabytes
        return self.start("node", HEAD, "--name", name, *sizes, **options)
