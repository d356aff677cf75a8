"""The hub's end of every remote camera's protocol: one encrypted ZeroMQ socket.

A Ray call for each batch would cost the hub several times what the batch itself does. Each frame begins
with a tag. A relay says HELLO, then DATA, and at last EXIT. It is told DATA and KILL.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

import zmq
from zmq.auth.thread import ThreadAuthenticator

from streamscene.bus import wire
from streamscene.service.cluster.actor import DATA, HELLO, KILL
from streamscene.service.workers.transport import Exit

POLL_S = 0.01
FRAMES_A_TURN = 1_000
QUEUE_FRAMES = 16
BATCHES_A_SECOND = 2_500
LONGEST_HOLD_S = 0.2
_MORE, _NOW = zmq.SNDMORE.value, zmq.NOBLOCK.value


def batch_delay_s(cameras: int) -> float:
    """How long each relay gathers bytes, so that the hub's work per batch does not grow with the site."""
    return min(LONGEST_HOLD_S, cameras / BATCHES_A_SECOND)


class Router:
    def __init__(self, host: str) -> None:
        """Listen on this address, at any free port."""
        self.lines: dict[bytes, Connection] = {}
        """By the relay's public key, which is new for each life. No other is admitted or heard."""
        with ExitStack() as stack:
            context = stack.enter_context(zmq.Context())
            guard = ThreadAuthenticator(context)
            guard.start()
            stack.callback(guard.stop)
            guard.configure_curve_callback("*", self)
            self._socket = socket = stack.enter_context(context.socket(zmq.ROUTER))
            socket.linger, socket.backlog, socket.sndhwm, socket.rcvhwm = 0, 4096, 0, QUEUE_FRAMES
            socket.tcp_keepalive, socket.ipv6 = 1, ":" in host
            self.key, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_server = True
            socket.bind(f"tcp://[{host}]:*" if ":" in host else f"tcp://{host}:*")
            self.endpoint = socket.get_string(zmq.LAST_ENDPOINT)
            self._opened = stack.pop_all()
        self._polling: asyncio.Handle | None = None

    def callback(self, domain: str, key: bytes) -> bool:
        """Whether to admit a client, as pyzmq's authenticator asks it."""
        return key in self.lines

    def expect(self, key: bytes) -> "Connection":
        self._polling = self._polling or asyncio.get_running_loop().call_soon(self._poll)
        line = self.lines[key] = Connection(self, key)
        return line

    def send(self, key: bytes, frame: bytes) -> None:
        self._socket.send(key, _MORE)
        self._socket.send(frame)

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        self._opened.close()

    def _poll(self) -> None:
        """On a timer, since waking for each frame costs more than reading it."""
        loop, receive = asyncio.get_running_loop(), self._socket.recv
        try:
            for _ in range(FRAMES_A_TURN):
                line, frame = self.lines.get(receive(_NOW)), receive()
                if line:
                    line.hear(frame)
        except zmq.Again:
            self._polling = loop.call_later(POLL_S, self._poll)
        else:
            self._polling = loop.call_soon(self._poll)


class Connection:
    """One life's bytes. Once it has ended, nothing that its relay sends is heard."""

    def __init__(self, router: Router, key: bytes) -> None:
        self.exit: Exit | None = None
        self._router, self._key = router, key
        self._unsent: list[bytes] | None = []
        """None once the relay has connected."""
        self._unread: list[bytes] = []
        self._news = asyncio.Event()

    def write(self, data: bytes) -> None:
        self._send(DATA + data)

    def ask_to_kill(self) -> None:
        self._send(KILL)

    async def read(self) -> bytes:
        while not (self._unread or self.exit):
            self._news.clear()
            await self._news.wait()
        chunks, self._unread = self._unread, []
        return b"".join(chunks)

    def end(self, how: Exit) -> Exit:
        """The first word on how it went stands."""
        self.exit = self.exit or how
        self._router.lines.pop(self._key, None)
        self._news.set()
        return self.exit

    def hear(self, frame: bytes) -> None:
        if (tag := frame[:1]) == DATA:
            self._unread.append(frame[1:])
            self._news.set()
        elif tag == HELLO:
            waiting, self._unsent = self._unsent or [], None
            for each in waiting:
                self._send(each)
        else:
            self.end(Exit(*wire.unpack(frame[1:])))

    def _send(self, frame: bytes) -> None:
        if self._unsent is not None:
            self._unsent.append(frame)
        elif not self.exit:
            self._router.send(self._key, frame)


ANSWER_S = 3.0


class RemoteTransport:
    def __init__(
        self, node: str, line: Connection, run: Callable[[], Awaitable[str]], dismiss: Callable[[], None]
    ) -> None:
        """`run` lasts as long as the relay does, and says why it failed. `dismiss` ends the relay."""
        self.node: str | None = node
        self.write, self.read = line.write, line.read
        self._line, self._run, self._dismiss = line, run, dismiss
        self._watch: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._watch = asyncio.create_task(self._outlive())

    def kill(self) -> None:
        self._line.ask_to_kill()
        asyncio.get_running_loop().call_later(ANSWER_S, self._lose, "does not answer")

    async def close(self) -> Exit:
        if self._watch:
            self._watch.cancel()
        self._dismiss()
        return self._lose("was given up")

    async def _outlive(self) -> None:
        self._lose(await self._run())

    def _lose(self, what: str) -> Exit:
        return self._line.end(Exit(f"its node {self.node} {what}", lost=True))
