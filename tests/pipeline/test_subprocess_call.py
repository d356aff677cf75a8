import os
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

import streamscene as ss
from streamscene.pipeline.beside import JOB_TIMEOUT_S
from streamscene.pipeline.subprocess_call import SubprocessCall
from testbed.running import eventually

NOW, LATE = ss.Moment(0, 0.0, 8, 8), ss.Moment(1, 10 * JOB_TIMEOUT_S, 8, 8)


@pytest.fixture
def work():
    def job(function, argument, share=1):
        return beside.apart(function, argument, share=share)

    with closing(beside := ss.Beside(job, 1, live=True)):
        yield beside


def subprocesses(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] * ("streamscene.pipeline.subprocess_call" in child.cmdline())
    return found


def test_a_call_has_the_lowest_priority_and_the_next_waits_for_its_share(work, monkeypatch):
    work.submit(NOW, os.nice, 0, 1e-6)
    assert eventually(lambda: work.take(NOW)).value == 19
    monkeypatch.setattr(SubprocessCall, "run", lambda self, function, arguments, wait_s: wait_s)
    work.submit(NOW, os.nice, 0)
    assert eventually(lambda: work.take(NOW)).value > 1000


def test_a_failure_is_named(work):
    work.submit(NOW, int, "seven")
    with pytest.raises(ss.StreamsceneError, match="invalid literal"):
        eventually(lambda: work.take(NOW))


@pytest.mark.parametrize("end", [ss.Beside.drop, ss.Beside.close])
def test_a_long_call_is_no_failure_and_ends_with_its_job(work, end):
    work.submit(NOW, time.sleep, 600)
    (process,) = eventually(subprocesses)
    assert work.take(LATE) is None
    end(work)
    eventually(lambda: work.take(LATE) is None and not work.busy)
    assert not process.is_running()


def test_it_does_not_outlive_a_killed_camera():
    code = "import time, streamscene.pipeline.beside as b; b.SubprocessCall().run(time.sleep, (600,), 0)"
    with subprocess.Popen([sys.executable, "-c", code]) as camera:
        (process,) = eventually(lambda: subprocesses(camera.pid))
        eventually(lambda: process.nice() == 19)
        camera.kill()

    def ended():
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    eventually(ended)
