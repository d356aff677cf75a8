import asyncio
from contextlib import closing
from functools import partial

import pytest
import zmq
import zmq.asyncio

from streamscene.bus import wire
from streamscene.service.cluster import transport as remote
from streamscene.service.cluster.actor import DATA, EXIT, HELLO, KILL, WorkerActor
from streamscene.service.cluster.transport import Router
from streamscene.service.workers import transport as local
from streamscene.service.workers.transport import Exit
from testbed.running import TIMEOUT_S


@pytest.fixture
def scene():
    """Runs `play(router, connect)`, where `connect(keys)` gives a actor's socket."""

    def run(play):
        async def main():
            context, sockets = zmq.asyncio.Context(), []
            with closing(Router("127.0.0.1")) as router:

                def connect(keys, routing_id=None):
                    sockets.append(socket := context.socket(zmq.DEALER))
                    socket.curve_publickey, socket.curve_secretkey = keys
                    socket.curve_serverkey, socket.routing_id = router.key, routing_id or keys[0]
                    sockets.append(socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH))
                    socket.connect(router.endpoint)
                    return socket

                try:
                    await asyncio.wait_for(play(router, connect), TIMEOUT_S)
                finally:
                    context.destroy(linger=0)

        asyncio.run(main())

    return run


def admit(router, key, run=None):
    return remote.RemoteTransport(router, key, "far", run or asyncio.Event().wait, lambda: None)


async def everything(connection):
    heard = b""
    while chunk := await connection.read():
        heard += chunk
    return heard


def test_bytes_wait_for_the_actor_and_come_back_in_order_before_its_exit(scene):
    async def play(router, connect):
        keys = zmq.curve_keypair()
        connection = admit(router, keys[0])
        connection.write(b"start")
        actor, chunks = connect(keys), [b"%d," % n for n in range(3000)]
        for frame in (HELLO, *(DATA + each for each in chunks), EXIT + wire.pack(Exit("crashed", 2))):
            await actor.send(frame)
        assert await actor.recv() == DATA + b"start"
        assert await everything(connection) == b"".join(chunks)
        assert await connection.close() == Exit("crashed", 2)

    scene(play)


def test_a_silent_actor_is_fenced_and_ignored_when_it_wakes(scene, monkeypatch):
    monkeypatch.setattr(remote, "KILL_TIMEOUT_S", 0.01)

    async def play(router, connect):
        old, new = zmq.curve_keypair(), zmq.curve_keypair()
        transport = admit(router, old[0])
        stale = connect(old)
        await transport.open()
        await stale.send(HELLO)
        await stale.send(DATA + b"mine")
        assert await transport.read() == b"mine"
        transport.kill()
        assert await stale.recv() == KILL
        assert await transport.read() == b""

        connection, successor = admit(router, new[0]), connect(new)
        await stale.send(DATA + b"still mine")
        for frame in (HELLO, DATA + b"now mine", EXIT + wire.pack(Exit("done"))):
            await successor.send(frame)
        assert await everything(connection) == b"now mine"
        assert await transport.read() == b""
        assert await transport.close() == Exit("its node far does not answer", node_lost=True)

    scene(play)


def test_a_key_that_no_actor_gave_is_turned_away(scene):
    async def play(router, connect):
        expected = zmq.curve_keypair()[0]
        admit(router, expected)
        stranger = connect(zmq.curve_keypair(), routing_id=expected)
        assert await stranger.get_monitor_socket().recv_multipart()

    scene(play)


def test_a_broken_connection_ends_the_run_at_once_and_is_never_taken_up_again(scene, monkeypatch):
    workers, ends = [], []

    async def open_echo(transport):
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        transport._process = await asyncio.create_subprocess_exec("cat", start_new_session=True, **pipes)
        transport._stage_file = local._new_stage_file()
        workers.append(transport._process)

    monkeypatch.setattr(local.LocalTransport, "open", open_echo)

    async def play(router, _):
        async def pour(reader, writer):
            while data := await reader.read(1 << 16):
                writer.write(data)

        async def proxy(near_reader, near):
            far_reader, far = await asyncio.open_connection("127.0.0.1", router.endpoint.rpartition(":")[2])
            ends.extend([near, far])
            await asyncio.gather(pour(near_reader, far), pour(far_reader, near), return_exceptions=True)

        async with await asyncio.start_server(proxy, "127.0.0.1") as server:
            actor, way = WorkerActor(), f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            run = partial(actor.run, way, router.key, 0)
            transport = admit(router, actor._public, run)
            await transport.open()
            transport.write(b"x")
            assert await transport.read() == b"x"
            for end in ends:
                end.close()
            assert await transport.read() == b""
            assert await transport.close() == Exit(
                "its node far lost its connection to the hub", node_lost=True
            )
        assert len(ends) == 2
        assert workers[0].returncode is not None

    scene(play)
