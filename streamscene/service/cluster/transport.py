"""The transport to remote workers: one CURVE-encrypted ZeroMQ ROUTER socket at the hub.

A Ray call for each batch would cost the hub several times what the batch itself does. Each frame begins
with a tag. An actor sends HELLO, then DATA, and at last EXIT. It receives DATA and KILL.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

import zmq
from zmq.auth.thread import ThreadAuthenticator

from streamscene.bus import wire
from streamscene.service.cluster.actor import DATA, HELLO, KILL
from streamscene.service.workers.transport import Exit

POLL_PERIOD_S = 0.01
MAX_FRAMES_PER_POLL = 1_000
MAX_QUEUED_FRAMES = 16
MAX_BATCHES_PER_S = 2_500
MAX_BATCH_DELAY_S = 0.2
KILL_TIMEOUT_S = 3.0
_MORE, _NOW = zmq.SNDMORE.value, zmq.NOBLOCK.value


def batch_delay_s(cameras: int) -> float:
    """How long each actor batches bytes, so that the hub's work per batch does not grow with the site."""
    return min(MAX_BATCH_DELAY_S, cameras / MAX_BATCHES_PER_S)


class Router:
    def __init__(self, host: str) -> None:
        """Listen on this address, at any free port."""
        self.transports: dict[bytes, RemoteTransport] = {}
        """By the actor's public key, which is new for each run. No other is admitted or read."""
        with ExitStack() as stack:
            context = stack.enter_context(zmq.Context())
            authenticator = ThreadAuthenticator(context)
            authenticator.start()
            stack.callback(authenticator.stop)
            authenticator.configure_curve_callback("*", self)
            self._socket = socket = stack.enter_context(context.socket(zmq.ROUTER))
            socket.linger, socket.backlog, socket.sndhwm, socket.rcvhwm = 0, 4096, 0, MAX_QUEUED_FRAMES
            socket.tcp_keepalive, socket.ipv6 = 1, ":" in host
            self.key, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_server = True
            socket.bind(f"tcp://[{host}]:*" if ":" in host else f"tcp://{host}:*")
            self.endpoint = socket.get_string(zmq.LAST_ENDPOINT)
            self._opened = stack.pop_all()
        self._polling: asyncio.Handle | None = None

    def callback(self, domain: str, key: bytes) -> bool:
        """Whether to admit a client, as pyzmq's authenticator asks it."""
        return key in self.transports

    def admit(self, key: bytes, transport: "RemoteTransport") -> None:
        self._polling = self._polling or asyncio.get_running_loop().call_soon(self._poll)
        self.transports[key] = transport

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
            for _ in range(MAX_FRAMES_PER_POLL):
                transport, frame = self.transports.get(receive(_NOW)), receive()
                if transport:
                    transport.receive(frame)
        except zmq.Again:
            self._polling = loop.call_later(POLL_PERIOD_S, self._poll)
        else:
            self._polling = loop.call_soon(self._poll)


class RemoteTransport:
    """One run's bytes. Once it has ended, it is fenced: what its actor still sends is dropped."""

    def __init__(
        self,
        router: Router,
        key: bytes,
        node: str,
        run: Callable[[], Awaitable[str]],
        kill: Callable[[], None],
    ) -> None:
        """`run` lasts as long as the actor does, and returns why it failed. `kill` ends the actor."""
        self.node: str | None = node
        self._router, self._key, self._run_actor, self._kill_actor = router, key, run, kill
        self._exit: Exit | None = None
        self._unsent: list[bytes] | None = []
        """None once the actor has connected."""
        self._unread: list[bytes] = []
        self._readable = asyncio.Event()
        self._watch: asyncio.Task[None] | None = None
        router.admit(key, self)

    async def open(self) -> None:
        self._watch = asyncio.create_task(self._watch_actor())

    def write(self, data: bytes) -> None:
        self._send(DATA + data)

    async def read(self) -> bytes:
        while not (self._unread or self._exit):
            self._readable.clear()
            await self._readable.wait()
        chunks, self._unread = self._unread, []
        return b"".join(chunks)

    def kill(self) -> None:
        self._send(KILL)
        asyncio.get_running_loop().call_later(KILL_TIMEOUT_S, self._lose_node, "does not answer")

    async def close(self) -> Exit:
        if self._watch:
            self._watch.cancel()
        self._kill_actor()
        return self._lose_node("was given up")

    def receive(self, frame: bytes) -> None:
        if (tag := frame[:1]) == DATA:
            self._unread.append(frame[1:])
            self._readable.set()
        elif tag == HELLO:
            waiting, self._unsent = self._unsent or [], None
            for each in waiting:
                self._send(each)
        else:
            self._fence(Exit(*wire.unpack(frame[1:])))

    def _send(self, frame: bytes) -> None:
        if self._unsent is not None:
            self._unsent.append(frame)
        elif not self._exit:
            self._router.send(self._key, frame)

    async def _watch_actor(self) -> None:
        self._lose_node(await self._run_actor())

    def _lose_node(self, what: str) -> Exit:
        return self._fence(Exit(f"its node {self.node} {what}", node_lost=True))

    def _fence(self, how: Exit) -> Exit:
        """The first exit that is reported counts."""
        self._exit = self._exit or how
        self._router.transports.pop(self._key, None)
        self._readable.set()
        return self._exit
