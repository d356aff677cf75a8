"""The hub's side of the worker protocol, with a script for a worker."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import streamscene as ss
from streamscene.bus import wire
from streamscene.pipeline import numbering
from streamscene.pipeline.numbering import InFlight
from streamscene.pipeline.outbox import Outbox
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.store import CameraStore
from streamscene.service.workers import protocol
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.handle import WorkerHandle
from streamscene.service.workers.protocol import Batch, Numbered, SaveCheckpoint
from streamscene.service.workers.transport import Exit
from testbed.running import TIMEOUT_S, event


class Script:
    node = None

    def __init__(self, *lines):
        self._lines, self.received = [each.pack() for each in lines], []
        self._decoder = protocol.StreamDecoder(protocol.ToWorker)

    def write(self, data):
        self.received += self._decoder.feed(data)

    async def open(self): ...

    async def read(self):
        return self._lines.pop(0) if self._lines else b""

    async def close(self):
        return Exit("over")


def run_workers(hub, scripts, send=None):
    async def main():
        deliver = send or GroupCommit(hub, len).send
        runs = (
            WorkerHandle(name, CameraSpec(), hub, deliver, print).run(each) for name, each in scripts.items()
        )
        await asyncio.gather(*runs)

    asyncio.run(main())


def test_cameras_that_send_together_share_one_write_and_each_learns_its_own_numbers():
    scripts = {name: Script(Batch([event(camera=name), event(camera=name)])) for name in "abc"}
    with Hub(None, None) as hub:
        sizes, send = [], hub.send
        hub.send = lambda messages: (sizes.append(len(messages)), send(messages))
        run_workers(hub, scripts)
    assert sizes == [6]
    assert [each.received[-1] for each in scripts.values()] == [Numbered([n, n + 1]) for n in (1, 3, 5)]


def test_state_arrives_as_the_bytes_that_the_bus_sends_and_still_reads_as_a_message():
    state, heard = wire.notice("level", {"total": 3}, "door"), []

    async def send(messages):
        heard.extend(messages)

    with Hub(None, None) as hub:
        run_workers(hub, {"door": Script(Batch(protocol.seal([state, event()])))}, send)
    sealed, after = heard
    assert (sealed.body, wire.topic(sealed), "seq" in sealed) == (wire.pack(state), "level/door/", False)
    assert dict(sealed) == wire.unpacked(sealed) == state
    assert after["kind"] == "ping"


def test_events_pass_a_checkpoint_that_waits_for_the_disk_and_a_run_ends_only_once_it_is_written(
    tmp_path, monkeypatch
):
    record = {"stages": {"tally": {"state": None, "settings": {}, "seq": 0}}}
    script = Script(Batch([event()]), SaveCheckpoint(record, False), Batch([event()]))
    with Hub(ss.State(tmp_path), None) as hub:
        passed, save = threading.Event(), CameraStore.write
        monkeypatch.setattr(CameraStore, "write", lambda *given: passed.wait(TIMEOUT_S) and save(*given))

        async def send(messages):
            hub.send(messages)
            if messages[0]["seq"] == 2:
                passed.set()

        run_workers(hub, {"door": script}, send)
    assert ss.State(tmp_path).checkpoint("door").seq == {"tally": 1}


def test_a_checkpoint_is_skipped_while_the_one_before_is_unwritten_unless_the_worker_waits(
    tmp_path, monkeypatch
):
    def save(state, waits):
        return SaveCheckpoint({"stages": {"tally": {"state": state, "settings": {}, "seq": 0}}}, waits)

    script = Script(save(b"1", False), save(b"2", False), Batch([event()]), save(b"3", True))
    with Hub(ss.State(tmp_path), None) as hub:
        passed, written = threading.Event(), []

        def write(_, record):
            written.append((passed.wait(TIMEOUT_S), record["stages"]["tally"]))

        monkeypatch.setattr(CameraStore, "write", write)

        async def send(messages):
            hub.send(messages)
            passed.set()

        run_workers(hub, {"door": script}, send)
    assert [(ok, each["state"], each["seq"]) for ok, each in written] == [(True, b"1", 0), (True, b"3", 1)]


def test_the_output_has_events_in_order_when_a_notice_follows_a_shared_write_at_once(tmp_path):
    async def main():
        commits = GroupCommit(hub, heard.extend)
        sending = asyncio.create_task(commits.send([event()]))
        while not hub.journal.last_seq:
            await asyncio.sleep(0)
        commits.send_now([event("camera.down")])
        await sending

    heard = []
    with Hub(ss.State(tmp_path), None) as hub:
        asyncio.run(main())
    assert [each["seq"] for each in heard] == [1, 2]


def test_the_hub_resolves_references_to_events_whose_numbers_the_worker_has_yet_to_learn():
    outbox, in_flight, batches = Outbox("door"), InFlight(), []

    def step(**data):
        outbox.event("ping", data)
        return outbox.events[-1]

    def send():
        messages = outbox.take()
        batches.append(Batch(messages, *in_flight.add(messages)).pack())

    known = step()
    send()
    in_flight.acknowledge([101])
    late = step()
    send()
    step(covers=[known, late, step()])
    send()
    script, heard = Script(*protocol.StreamDecoder(protocol.FromWorker).feed(b"".join(batches))), []
    with Hub(None, None) as hub:
        hub.send([event() for _ in range(100)])
        run_workers(hub, {"door": script}, GroupCommit(hub, heard.extend).send)
    assert (heard[-1]["seq"], heard[-1]["data"]) == (104, {"covers": [101, 102, 103]})


def test_sequence_numbers_blocks_until_the_hub_has_numbered_every_event(monkeypatch):
    monkeypatch.setattr(numbering, "in_flight", in_flight := InFlight())
    in_flight.add(events := [event(), event()])
    in_flight.acknowledge([7])
    with ThreadPoolExecutor(1) as pool:
        numbers = pool.submit(ss.sequence_numbers, events)
        assert not wait([numbers], 0.05).done
        in_flight.acknowledge([9])
        assert numbers.result(TIMEOUT_S) == [7, 9]
