"""The hub's side of a worker's protocol, with a script for a worker."""

import asyncio
import threading

import streamscene as ss
from streamscene.bus import wire
from streamscene.service.hub import Hub
from streamscene.service.specs import CameraSpec
from streamscene.service.workers import protocol
from streamscene.service.workers.group_commit import GroupCommit
from streamscene.service.workers.handle import WorkerHandle
from streamscene.service.workers.transport import Exit
from tests.running import PATIENCE_S, event


class Script:
    node = None

    def __init__(self, *lines):
        self._lines, self.told = list(map(wire.pack, lines)), protocol.new_reader()
        self.write = self.told.feed

    async def open(self): ...

    async def read(self):
        return self._lines.pop(0) if self._lines else b""

    async def close(self):
        return Exit("over")


def live(hub, scripts, send=None):
    async def main():
        deliver = send or GroupCommit(hub, len).send
        lives = (
            WorkerHandle(name, CameraSpec(), hub, deliver, print).live(each) for name, each in scripts.items()
        )
        await asyncio.gather(*lives)

    asyncio.run(main())


def test_cameras_that_speak_together_share_one_write_and_each_learns_its_own_numbers():
    scripts = {name: Script(["messages", [event(camera=name), event(camera=name)]]) for name in "abc"}
    with Hub(None, None) as hub:
        sizes, send = [], hub.send
        hub.send = lambda messages: (sizes.append(len(messages)), send(messages))
        live(hub, scripts)
    assert sizes == [6]
    assert [list(each.told)[-1] for each in scripts.values()] == [["numbered", [n, n + 1]] for n in (1, 3, 5)]


def test_state_arrives_as_the_bytes_that_the_bus_sends_and_still_reads_as_a_message():
    state, heard = wire.notice("level", {"total": 3}, "door"), []

    async def send(messages):
        heard.extend(messages)

    with Hub(None, None) as hub:
        live(hub, {"door": Script(["messages", protocol.seal([state, event()])])}, send)
    sealed, after = heard
    assert (sealed.body, wire.topic(sealed), "seq" in sealed) == (wire.pack(state), "level/door/", False)
    assert dict(sealed) == wire.unpacked(sealed) == state
    assert after["kind"] == "ping"


def test_events_pass_a_checkpoint_that_waits_for_the_disk_and_a_life_ends_only_once_it_is_written(tmp_path):
    record = {"stages": {"tally": {"state": None, "settings": {}, "seq": 0}}}
    script = Script(["messages", [event()]], ["keep", record, False], ["messages", [event()]])
    with Hub(ss.State(tmp_path), None) as hub:
        passed, keep = threading.Event(), hub.keep
        hub.keep = lambda *arguments: passed.wait(PATIENCE_S) and keep(*arguments)

        async def send(messages):
            hub.send(messages)
            if messages[0]["seq"] == 2:
                passed.set()

        live(hub, {"door": script}, send)
    assert ss.State(tmp_path).checkpoint("door").seq == {"tally": 1}


def test_a_checkpoint_is_skipped_while_the_one_before_is_unwritten_unless_the_worker_waits(tmp_path):
    def keep(state, wait):
        return ["keep", {"stages": {"tally": {"state": state, "settings": {}, "seq": 0}}}, wait]

    script = Script(keep(b"1", False), keep(b"2", False), ["messages", [event()]], keep(b"3", True))
    with Hub(ss.State(tmp_path), None) as hub:
        passed, written = threading.Event(), []
        hub.keep = lambda _, record: written.append((passed.wait(PATIENCE_S), record["stages"]["tally"]))

        async def send(messages):
            hub.send(messages)
            passed.set()

        live(hub, {"door": script}, send)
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
