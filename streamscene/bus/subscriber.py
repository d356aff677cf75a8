"""The subscriber: exactly-once, ordered delivery of events, from the live feed and from replay."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import zmq

from streamscene.bus import wire
from streamscene.bus.address import DEFAULT_ENDPOINT, Endpoint, parse_endpoint
from streamscene.bus.keys import read_pair, read_public
from streamscene.bus.replay_client import Cursor, ReplayClient
from streamscene.bus.sockets import Socket, new_socket
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import WIRE_VERSION, Message

BATCH_MESSAGES = 1_000
POLL_PERIOD_S = 0.25


class Subscriber:
    """Iterate over it, with `for` or `async for`, for every event once and in order, and the latest state."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        topics: str | Iterable[str] = (),
        *,
        since: int | tuple[str | None, int] | None = None,
        until: int | None = None,
        server_key: str | Path | None = None,
        key: str | Path | None = None,
        patience_s: float = 5.0,
    ) -> None:
        """Listen to the topics that begin with any of `topics`, or to all.

        Events start after `since`, which is a `seq` or an earlier subscriber's `cursor`, and otherwise now.
        Iteration ends at event `until`. `server_key` is the publisher's public key file and `key` our secret
        one. A publisher that is silent for `patience_s` counts as gone.
        """
        prefixes = ((topics,) if isinstance(topics, str) else tuple(topics)) or ("",)
        if len(prefixes) > wire.MAX_TOPICS or len(wire.pack(prefixes)) > wire.MAX_REQUEST_BYTES // 2:
            raise StreamsceneError(f"give at most {wire.MAX_TOPICS} topics, of 8 kB in all")
        if bool(server_key) != bool(key):
            raise StreamsceneError("give both the publisher's public key and your own secret key, or neither")
        self.cursor = None if since is None else Cursor(*((None, since) if isinstance(since, int) else since))
        """Keep this to go on after a restart. It covers the messages that have been handed over."""
        self._address = parse_endpoint(endpoint)
        self._keys = (read_public(server_key), *read_pair(key)) if server_key and key else None
        self._until = math.inf if until is None else until
        self._timeout_s = patience_s
        self._client = ReplayClient(str(self._address), prefixes, self.cursor)
        self._feed = self._connect(zmq.SUB, self._address)
        for prefix in (f"{wire.HEARTBEAT}//", *prefixes):
            self._feed.subscribe(prefix)
        self._replay: Socket | None = None
        self._replay_port = 0
        self._request: dict[str, Any] | None = None
        self._received_at = self._requested_at = time.monotonic()

    @property
    def connected(self) -> bool:
        """Whether the publisher was alive when last listened for."""
        return bool(self._client.connected)

    @property
    def lost(self) -> int:
        """How many events, of any topic, were past retention when they were asked for."""
        return self._client.lost

    def receive(self, timeout_s: float = math.inf) -> Message | None:
        """The next message, or None when the time is up or `until` is reached."""
        deadline = time.monotonic() + timeout_s
        while (message := self._take()) is None and (wait_ms := self._wait_ms(deadline)):
            self._register(zmq.Poller()).poll(wait_ms)
        return message

    async def areceive(self, timeout_s: float = math.inf) -> Message | None:
        """`receive` for asyncio. Cancelling it loses nothing."""
        import asyncio  # Slow to import, and most subscribers do not use it.

        import zmq.asyncio

        await asyncio.sleep(0)  # A long backlog must not starve the other tasks.
        deadline = time.monotonic() + timeout_s
        while (message := self._take()) is None and (wait_ms := self._wait_ms(deadline)):
            await self._register(zmq.asyncio.Poller()).poll(wait_ms)
        return message

    def close(self) -> None:
        self._feed.close()
        self._close_replay()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        if (message := self.receive()) is None:
            raise StopIteration
        return message

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        if (message := await self.areceive()) is None:
            raise StopAsyncIteration
        return message

    @property
    def done(self) -> bool:
        """Whether `until` has been reached."""
        return self.cursor is not None and self.cursor.seq >= self._until

    def _wait_ms(self, deadline: float) -> int:
        return 0 if self.done else math.ceil(1e3 * max(0.0, min(POLL_PERIOD_S, deadline - time.monotonic())))

    def _register(self, poller: Any) -> Any:
        poller.register(self._feed, zmq.POLLIN)
        if self._request:
            poller.register(self._replay, zmq.POLLIN)
        return poller

    def _take(self) -> Message | None:
        ready = self._client.ready
        if not ready and not self.done:
            self._read_feed()
            self._read_replay()
        while ready and not self.done:
            message, cursor = ready.popleft()
            if cursor and cursor.seq > self._until:
                self.cursor = cursor._replace(seq=int(self._until))
                break
            self.cursor = cursor or self.cursor
            if message:
                return message
        return None

    def _read_feed(self) -> None:
        batch: list[Message] = []
        with suppress(zmq.Again):
            while len(batch) < BATCH_MESSAGES:
                batch.append(self._decode(self._feed.recv_multipart(zmq.NOBLOCK)[-1]))
        if batch:
            self._received_at = time.monotonic()
        elif time.monotonic() - self._received_at > self._timeout_s:
            self._client.on_timeout(self._timeout_s)
        if len(batch) == BATCH_MESSAGES:
            # Far behind: skip superseded state, and fetch whatever state the publisher dropped meanwhile.
            latest = {wire.topic(each): each for each in batch}
            batch = [m for m in batch if "seq" in m or not m["camera"] or latest[wire.topic(m)] is m]
            self._client.request_state()
        for message in batch:
            self._client.on_message(message)

    def _read_replay(self) -> None:
        if self._request and self._replay and self._replay.poll(0):
            request, self._request = self._request, None
            self._client.on_reply(request, self._decode(self._replay.recv()))
        overdue = self._request and time.monotonic() - self._requested_at > self._timeout_s
        if overdue or self._replay_port != self._client.replay_port:
            if self._replay_port == self._client.replay_port:
                self._client.on_replay_timeout()
            self._close_replay()
        if not self._request and (next_request := self._client.next_request()):
            self._replay_port = self._client.replay_port
            address = self._address._replace(port=self._replay_port)
            self._replay = self._replay or self._connect(zmq.REQ, address)
            self._replay.send(wire.pack(next_request))
            self._request, self._requested_at = next_request, time.monotonic()

    def _close_replay(self) -> None:
        if self._replay:
            self._replay.close()
        self._replay = self._request = None

    def _connect(self, kind: int, address: Endpoint) -> Socket:
        socket = new_socket(zmq.Context.instance(), kind, address)
        if self._keys:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = self._keys
        try:
            socket.connect(str(address))
        except zmq.ZMQError as error:
            socket.close()
            raise StreamsceneError(f"cannot listen to {address}: {error.strerror}") from error
        return socket

    def _decode(self, body: bytes) -> Any:
        with suppress(ValueError, TypeError, KeyError):
            if (value := wire.unpack(body))["v"] == WIRE_VERSION:
                return value
        raise StreamsceneError(
            f"{self._address} does not speak version {WIRE_VERSION} of streamscene's format"
        )
