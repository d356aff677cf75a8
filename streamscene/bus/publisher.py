"""The publisher: a ZeroMQ XPUB socket for the live feed, and a thread for heartbeats and replay."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import zmq

from streamscene.bus import replay, wire
from streamscene.bus.address import Endpoint, parse_endpoint
from streamscene.bus.journal import Journal
from streamscene.bus.sockets import Bus, Socket, new_socket
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message

QUEUE_MESSAGES = 2_000
POLL_MS = 50
SLOW_JOINER_WAIT_S = 0.3
"""Subscribers that are already waiting try to connect every 0.1 to 0.2 s."""
LINGER_IDLE_S = 0.3
MAX_LINGER_S = 3.0
FRAME_STATE_KINDS = ("tracks", "track.doubt", "order", "flow.tracks", "camera.stats")
"""State that describes one frame, and is no longer true once its camera is down."""
_MORE = zmq.SNDMORE.value

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, bus: Bus, journal: Journal) -> None:
        self._journal = journal
        self._started, self._start_seq = time.time(), journal.last_seq
        self._lock = threading.Lock()
        self._state: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        """The newest message by camera and kind."""
        self._cameras: dict[str, str] = {}
        self._heartbeat_at = self._requested_at = 0.0
        self._has_subscribers = False
        self._stop = threading.Event()
        with ExitStack() as stack:
            context = stack.enter_context(zmq.Context())
            if bus.keys:
                from zmq.auth.thread import ThreadAuthenticator  # Slow to import, with asyncio.

                authenticator = ThreadAuthenticator(context)
                authenticator.start()
                stack.callback(authenticator.stop)
                authenticator.configure_curve_callback("*", bus)
            self._feed = stack.enter_context(new_socket(context, zmq.XPUB, bus.address))
            self._feed.xpub_verbose, self._feed.sndhwm, self._feed.linger = 1, QUEUE_MESSAGES, 500
            _bind(self._feed, bus, bus.address)
            self._replay = stack.enter_context(new_socket(context, zmq.REP, bus.address))
            self._replay.sndhwm = self._replay.rcvhwm = 4
            self._replay_port = _bind(self._replay, bus, bus.address._replace(port=bus.replay_port))
            self._sockets = stack.pop_all()
        self._thread = threading.Thread(target=self._serve, name="replay", daemon=True)
        self._thread.start()

    def await_subscribers(self) -> None:
        """Let waiting subscribers connect before a file runs (ZeroMQ's slow joiner problem)."""
        time.sleep(max(0.0, min(SLOW_JOINER_WAIT_S, self._started + SLOW_JOINER_WAIT_S - time.time())))

    def publish(self, messages: Iterable[Message]) -> None:
        """Never blocks: a subscriber whose queue is full misses out, and fills in from the journal."""
        # Not send_multipart, whose checks take longer than the sending.
        send, state = self._feed.send, self._state
        message: Any
        with self._lock:
            self._poll_subscriptions()
            for message in messages:
                if type(message) is wire.PackedMessage:
                    kind, camera, body = message.kind, message.camera, message.body
                    state[camera][kind] = message
                else:
                    kind, camera, body = message["kind"], message["camera"], wire.pack(message)
                    if "seq" not in message:
                        state[camera][kind] = message
                    elif kind in ("camera.up", "camera.down"):
                        self._update_camera_status(message)
                send(f"{kind}/{camera}/".encode(), _MORE)
                send(body)

    def current(self, camera: str) -> list[Message]:
        """A camera's newest state of each kind."""
        with self._lock:
            newest = list(self._state.get(camera, {}).values())
        return list(map(wire.unpacked, newest))

    def forget(self, camera: str) -> None:
        """Drop a camera from the heartbeat and from the cached state."""
        with self._lock:
            self._cameras.pop(camera, None)
            self._state.pop(camera, None)

    def close(self) -> None:
        """Send a last heartbeat, and linger while subscribers replay what they missed."""
        with self._lock:
            self._send_heartbeat()
        self._requested_at = time.monotonic()
        deadline = self._requested_at + MAX_LINGER_S
        while self._has_subscribers and time.monotonic() < min(self._requested_at + LINGER_IDLE_S, deadline):
            time.sleep(POLL_MS / 1e3)
        self._stop.set()
        self._thread.join()
        self._sockets.close()

    def _update_camera_status(self, event: Message) -> None:
        camera = event["camera"]
        self._cameras[camera] = event["kind"].removeprefix("camera.")
        for kind in FRAME_STATE_KINDS:
            self._state[camera].pop(kind, None)

    def _serve(self) -> None:
        while not self._stop.is_set():
            if self._replay.poll(POLL_MS):
                self._requested_at = time.monotonic()
                self._replay.send(self._answer(self._replay.recv_multipart()))
                # Replay gets at most half of the time, however much is asked of it.
                time.sleep(time.monotonic() - self._requested_at)
            with self._lock:
                self._poll_subscriptions()
                if time.monotonic() >= self._heartbeat_at:
                    self._send_heartbeat()

    def _answer(self, request: list[bytes]) -> bytes:
        try:
            return wire.pack(replay.answer(request, self._journal, self._current))
        except Exception as error:  # Heartbeats must outlive a journal that cannot be read.
            log.error("The journal cannot be replayed: %s", error)
            return wire.pack(replay.error_reply(f"the journal cannot be read: {error}"))

    def _current(self) -> list[Message]:
        with self._lock:
            return [message for kinds in self._state.values() for message in kinds.values()]

    def _poll_subscriptions(self) -> None:
        """Send a heartbeat to new subscribers, which tells them whose journal the numbers are of."""
        joined = False
        while int(self._feed.get(zmq.EVENTS)) & zmq.POLLIN.value:
            joined |= self._feed.recv().startswith(b"\x01")
        if joined:
            self._has_subscribers = True
            self._send_heartbeat()

    def _send_heartbeat(self) -> None:
        self._heartbeat_at = time.monotonic() + wire.HEARTBEAT_PERIOD_S
        with self._journal.lock:
            last_seq, problem = self._journal.last_seq, self._journal.problem
        data = {
            "journal": self._journal.id,
            "last_seq": last_seq,
            "replay": self._replay_port,
            "started": self._started,
            "start_seq": self._start_seq,
            "cameras": self._cameras,
            "journal_error": problem,
        }
        message = wire.notice(wire.HEARTBEAT, data)
        self._feed.send_multipart((wire.topic(message).encode(), wire.pack(message)))


def _bind(socket: Socket, bus: Bus, address: Endpoint) -> int:
    socket.maxmsgsize = wire.MAX_REQUEST_BYTES
    if bus.keys:
        socket.curve_publickey, socket.curve_secretkey = bus.keys
        socket.curve_server = True
    try:
        socket.bind(str(address))
    except zmq.ZMQError as error:
        reason = "the port is in use; choose another" if error.errno == zmq.EADDRINUSE else error.strerror
        raise StreamsceneError(f"cannot publish on {address}: {reason}") from error
    return parse_endpoint(socket.get_string(zmq.LAST_ENDPOINT)).port
