import threading

import pytest

import streamscene as ss
from streamscene.pipeline.beside import JOB_TIMEOUT_S
from testbed.running import eventually
from tests.pipeline.test_loop import Items, frame, said


def slow(function, lag):
    class Slow(ss.Stage):
        def start(self):
            self.work = self.beside(function, lag=lag)

        def process(self, moment: ss.Moment) -> None:
            if not lag:
                self.work.submit(moment, moment.frame)
            if done := self.work.take(moment):
                self.emit("done", value=done.value, of=done.moment.frame, at=moment.frame)
            if lag:
                self.work.submit(moment, moment.frame)

    return Slow


@pytest.mark.parametrize(("lag", "started"), [(0, range(7)), (1, range(6)), (3, (0, 3))])
def test_in_a_file_a_result_comes_exactly_at_its_lag_and_says_its_frame(lag, started):
    before = set(threading.enumerate())
    heard = said(*map(frame, range(7)), stages=[slow(str, lag)])
    assert heard == [("done", str(number), number, number + lag) for number in started]
    assert not [thread for thread in set(threading.enumerate()) - before if thread.name == "beside"]


def test_what_a_job_raises_fails_its_stage_and_the_next_job_runs():
    heard = said(*map(frame, range(4)), stages=[slow(lambda number: 6 // number, 1)])
    assert [each[:2] for each in heard] == [("stage.failed", "slow"), ("done", 3)]


def test_a_result_from_before_a_break_is_discarded():
    heard = said(frame(0), frame(1, width=32), frame(2, width=32), stages=[slow(str, 1)])
    assert heard[1:] == [("done", "1", 1, 2)]


def test_a_live_camera_never_waits_and_a_stuck_job_is_named():
    gate, source = threading.Event(), Items()
    source.live = True
    pipeline = ss.Pipeline(source, stages=[slow(lambda _: gate.wait(), 1)])
    pipeline.start()

    def events(number):
        return [each["data"] for each in pipeline.step(frame(number)) if "seq" in each]

    assert not any(map(events, range(10)))
    assert "has not come back" in events(round(2 * JOB_TIMEOUT_S) + 1)[0]["reason"]
    gate.set()
    assert eventually(lambda: events(200)) == [{"value": True, "of": 0, "at": 200}]
    pipeline.close()


def test_a_deeper_queue_gives_its_results_in_order_and_can_be_drained():
    work, moments = ss.Beside(lambda number: 6 // number, 2, False, 3), [frame(n).moment for n in range(4)]
    assert [work.submit(*each) for each in zip(moments, (1, 0, 2, 3), strict=True)] == [True] * 3 + [False]
    assert work.take(moments[1]) is None
    assert work.take(moments[2]) == ss.Done(6, moments[0]) and not work.busy
    assert work.drain() == [ss.Done(3, moments[2])]
    work.close()
