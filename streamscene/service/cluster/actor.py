"""A camera's Ray actor: a proxy between the hub's socket and the same worker process as on one machine.

The worker is a separate process, so that a stage that hangs or crashes can be named.
"""

import asyncio
import os
import socket
from typing import Any

import zmq
import zmq.asyncio

from streamscene.bus import wire
from streamscene.service.cluster import requirements
from streamscene.service.workers.transport import LocalTransport, Transport

NAME_VARIABLE = "STREAMSCENE_NODE"
HELLO, DATA, EXIT, KILL = b"H", b"D", b"X", b"K"
CONNECT_TIMEOUT_S = 20.0
MAX_QUEUED_CHUNKS, MAX_QUEUED_FRAMES = 256, 16
"""When these are full the worker waits, and its camera drops frames: no message is lost."""


class WorkerActor:
    def __init__(self) -> None:
        # The secret half stays here, so nothing that goes through Ray opens the connection.
        self._public, self._secret = zmq.curve_keypair()

    async def prepare(self, needs: requirements.Requirements) -> dict[str, Any]:
        """Say where this is, and whether the camera can run here. Plain values, for any version to read."""
        import ray

        name = os.environ.get(NAME_VARIABLE) or socket.gethostname()
        where = {"id": ray.get_runtime_context().get_node_id(), "name": name, "key": self._public}
        return where | requirements.install(needs)

    async def run(self, endpoint: str, hub_key: bytes, delay_s: float) -> str:
        """Return only to say why not. The end of the worker is sent on the socket, after its last bytes."""
        with (
            zmq.asyncio.Context() as context,
            context.socket(zmq.DEALER) as hub,
            hub.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnects,
        ):
            hub.curve_serverkey = hub_key
            hub.curve_publickey, hub.curve_secretkey = self._public, self._secret
            hub.routing_id, hub.ipv6 = self._public, "[" in endpoint
            hub.linger, hub.sndhwm = 0, MAX_QUEUED_FRAMES
            hub.reconnect_ivl = -1  # A second connection would go on after a hole in the bytes.
            hub.connect(endpoint)
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_S):
                    await hub.send(HELLO)
                    await hub.poll()
            except TimeoutError:
                return f"cannot reach the hub at {endpoint}"
            worker, chunks = LocalTransport(), asyncio.Queue[bytes](MAX_QUEUED_CHUNKS)
            try:
                await worker.open()
                async with asyncio.TaskGroup() as group:
                    tasks = [
                        group.create_task(_to_worker(hub, worker)),
                        group.create_task(_from_worker(worker, chunks)),
                        group.create_task(_to_hub(chunks, hub, worker, delay_s)),
                    ]
                    await disconnects.recv_multipart()
                    for task in tasks:
                        task.cancel()
                return "lost its connection to the hub"
            except OSError as error:
                return f"cannot start a process: {error.strerror}"
            finally:
                await worker.close()


async def _to_worker(hub: zmq.asyncio.Socket, worker: Transport) -> None:
    while True:
        if (frame := await hub.recv()) == KILL:
            worker.kill()
        else:
            worker.write(frame[1:])


async def _from_worker(worker: Transport, chunks: asyncio.Queue[bytes]) -> None:
    while chunk := await worker.read():
        await chunks.put(chunk)
    await chunks.put(b"")


async def _to_hub(
    chunks: asyncio.Queue[bytes], hub: zmq.asyncio.Socket, worker: Transport, delay_s: float
) -> None:
    while True:
        batch = [await chunks.get(), *(chunks.get_nowait() for _ in range(chunks.qsize()))]
        if batch[0]:
            await hub.send(b"".join((DATA, *batch)))
        if not batch[-1]:
            await hub.send(EXIT + wire.pack(await worker.close()))
            return
        await asyncio.sleep(delay_s)
