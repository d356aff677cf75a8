import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from streamscene import StreamsceneError
from streamscene.bus import journal as journal_module
from streamscene.bus.journal import Journal, read_events
from testbed.running import event

ALL = 10**6, 10**9


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.fixture
def journal(path, monkeypatch):
    monkeypatch.setattr(journal_module, "RETRY_S", 0)
    with closing(Journal(path)) as journal:
        yield journal


def set_room(journal, pages):
    """SQLite treats its page limit as a full disk."""
    journal._db.execute(f"PRAGMA max_page_count = {pages}")


def bulky(count):
    return [event(text="x" * 5000) for _ in range(count)]


def test_numbers_and_id_outlast_a_restart_even_when_retention_took_every_event(path):
    with closing(Journal(path)) as first:
        first.append([event(), event()])
        assert first.prune(0, 0) == [1, 2]
    with closing(Journal(path)) as second:
        second.append(events := [event()])
        assert (second.id, events[0]["seq"]) == (first.id, 3)


def test_events_are_read_by_camera_kind_and_time(journal, path):
    rows = [("a", "door", 10), ("b", "door", 20), ("a", "gate", 30), ("a", "door", 40)]
    journal.append([event(kind, camera) | {"wall": wall} for kind, camera, wall in rows])

    def numbers(**filters):
        return [each["seq"] for each in read_events(path, **filters)]

    assert numbers(camera="door", kinds=["a"]) == [1, 4]
    assert numbers(start=20, end=40) == [2, 3]
    assert numbers(after=3) == [4]
    assert numbers(camera="x' OR 1=1 --") == []


def test_reading_goes_on_past_one_page(journal, path):
    journal.append([event() for _ in range(2500)])
    assert [each["seq"] for each in read_events(path)] == list(range(1, 2501))


def test_retention_drops_by_age(journal):
    journal.append([event() | {"wall": time.time() - age} for age in (100, 60, 1)])
    assert journal.prune(50, 1e9) == [1, 2]


def test_retention_by_size_bounds_the_file(path):
    with closing(Journal(path)) as journal:
        journal.append([event(text="x" * 200) for _ in range(10_000)])
        while journal.prune(1e9, 500_000):
            pass
        assert journal.read(0, *ALL)[-1].seq == 10_000
    assert 400_000 < path.stat().st_size < 550_000


def test_on_a_full_disk_events_are_numbered_and_served_and_written_once_there_is_room(journal, path, caplog):
    set_room(journal, 1)
    journal.append(bulky(2))
    journal.append(bulky(1))
    assert "full" in journal.problem
    assert len(caplog.records) == 1
    assert [row.seq for row in journal.read(1, *ALL)] == [2, 3]
    assert list(read_events(path)) == []
    set_room(journal, 10_000)
    journal.flush()
    assert journal.problem is None
    assert [each["seq"] for each in read_events(path)] == [1, 2, 3]
    assert not list(path.parent.glob("*reserved*"))


def test_numbers_that_were_given_out_on_a_full_disk_are_not_reused_after_a_crash(
    journal, path, tmp_path_factory
):
    set_room(journal, 1)
    journal.append(bulky(3))
    copy = shutil.copytree(path.parent, tmp_path_factory.mktemp("crash") / "state")
    with closing(Journal(copy / path.name)) as revived:
        revived.append(events := [event()])
    assert events[0]["seq"] > 3


def test_the_backlog_of_a_full_disk_is_bounded(path, monkeypatch):
    monkeypatch.setattr(journal_module, "BACKLOG_EVENTS", 5)
    with closing(Journal(path)) as journal:
        journal.append(bulky(7))
        set_room(journal, 1)
        journal.append(bulky(8))
        assert [row.seq for row in journal.read(0, *ALL)] == [1, 2, 3, 4, 5, 6, 7]
        assert [row.seq for row in journal.read(7, *ALL)] == [11, 12, 13, 14, 15]


def test_a_damaged_or_newer_journal_is_refused_and_left_alone(path):
    path.write_bytes(b"rubbish" * 100)
    with pytest.raises(StreamsceneError, match="is damaged"):
        Journal(path)
    assert path.read_bytes() == b"rubbish" * 100
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StreamsceneError, match="format 99"):
        Journal(path)


def test_lost_numbers_are_counted_while_the_disk_is_full_and_after_a_restart(path, monkeypatch):
    monkeypatch.setattr(journal_module, "RETRY_S", 0)
    monkeypatch.setattr(journal_module, "BACKLOG_EVENTS", 3)
    lost = [5, 5, 5, 4, 3, 2, 1, 0, 0, 0, 0]
    with closing(Journal(path)) as journal:
        journal.append([event(), event()])
        set_room(journal, 1)
        journal.append(bulky(8))
        assert [journal.count_lost(after) for after in range(11)] == lost
        set_room(journal, 10**6)
    with closing(Journal(path)) as journal:
        assert [journal.count_lost(after) for after in range(11)] == lost
        journal.prune(0, 0)
        assert journal.count_lost(0) == 0


def test_resuming_a_camera_holds_the_journal_only_briefly_however_long_it_is(journal, monkeypatch):
    monkeypatch.setattr(journal_module, "READ_ROWS", 10)
    journal.append([event(camera=("door", "gate")[n % 2]) for n in range(3000)])
    set_room(journal, 1)
    journal.append(bulky(2))
    steps = []  # Of SQLite's machine, for each statement.
    journal._db.set_trace_callback(lambda _: steps.append(0))
    journal._db.set_progress_handler(lambda: steps.append(steps.pop() + 1 if steps else 1), 1)
    assert journal.count_lost(0) == 0
    assert [each["seq"] for each in journal.latest("door", 1, 9999)] == [*range(3, 3002, 2), 3002]
    assert [each["seq"] for each in journal.latest("gate", 0, 15)] == list(range(2972, 3001, 2))
    assert max(steps) < 500
