import threading
import time

import cv2
import numpy as np
import pytest
from streamscene_restore import FilledBackground, Restore

import streamscene as ss
from streamscene import testing
from streamscene.service.state.directory import UNAVAILABLE_PATH

LEFT_THIRD = [[(0, 0), (0.33, 0), (0.33, 1), (0, 1)]]


class Alarm(ss.Stage):
    class Config(ss.Config):
        at: list[int]

    def process(self, moment: ss.Moment) -> None:
        if moment.frame in self.config.at:
            self.emit("flow.anomaly")


def run(source, at, state, stage=Restore, settings=(), **options):
    own = {f"{stage.__name__.lower()}.{key}": value for key, value in dict(settings).items()}
    messages = ss.run(
        source, stages=[stage, Alarm], settings={"alarm.at": at} | own, state=state, name="yard", **options
    )
    events = [each for each in messages if "seq" in each]
    assert not of_kind(events, "stage.failed")
    return events


def of_kind(events, kind):
    return [each for each in events if each["kind"] == kind]


def test_a_night_alert_gets_a_cleaner_picture_and_keeps_its_own(tmp_path, scene, noisy):
    night = scene // 3
    frames = [noisy(night[:, ::-1] if number != 3 else night, 8, number) for number in range(40)]
    alert, cleaned = run(frames, [3], tmp_path, fps=10)
    assert cleaned["kind"] == "restore.cleaned" and cleaned["data"]["covers"] == [alert["seq"]]
    assert cleaned["frame"] == 29 and cleaned["data"]["sigma"] == pytest.approx(8, rel=0.2)
    before, after = (ss.read_picture(tmp_path / each["data"]["snapshot"]).pixels for each in (alert, cleaned))
    assert cv2.PSNR(after, night) > cv2.PSNR(before, night) + 3


@pytest.mark.parametrize(
    ("divisor", "sigma", "cleaned"), [(1, 2, 0), (1, 10, 1), (3, 2, 1), (3, 0, 0), (255, 0, 0)]
)
def test_only_what_is_dark_or_noisy_is_cleaned(tmp_path, scene, noisy, divisor, sigma, cleaned):
    events = run([noisy(scene // divisor, sigma)] * 2, [1], tmp_path, fps=10)
    assert len(of_kind(events, "restore.cleaned")) == cleaned


def test_a_bright_picture_with_no_colour_is_of_the_night(tmp_path, scene, noisy):
    assert of_kind(run([noisy(scene[..., 1], 2)] * 2, [1], tmp_path, fps=10), "restore.cleaned")


def test_without_state_no_picture_is_made_or_sent(scene, noisy):
    class Painter(ss.Stage):
        def process(self, moment: ss.Moment) -> None:
            self.emit("painted", snapshot=b"JPEG", size=4)

    assert testing.run(Painter, [scene]).events("painted") == [{"size": 4}]
    assert len(run([noisy(scene // 3, 8)] * 2, [0], None, fps=10)) == 1


def test_a_privacy_mask_stays_black(tmp_path, scene, noisy):
    _, cleaned = run([noisy(scene // 3, 8)] * 2, [0], tmp_path, fps=10, privacy=LEFT_THIRD)
    picture = ss.read_picture(tmp_path / cleaned["data"]["snapshot"]).pixels
    assert picture[:, :30].max() == 0 and picture[:, 50:].mean() > 20


def test_a_file_loses_nothing_to_a_burst_or_a_new_size_and_repeats(tmp_path, scene, noisy):
    frames = [noisy(scene[: 40 if number < 4 else 48, :48] // 3, 8, number) for number in range(8)]
    runs = []
    for state in (tmp_path / "a", tmp_path / "b"):
        events = run(frames, [0, 1, 2, 3, 4, 7], state, settings={"waiting": 2}, fps=10)
        cleaned = of_kind(events, "restore.cleaned")
        assert [each["data"]["covers"] for each in cleaned] == [
            [each["seq"]] for each in of_kind(events, "flow.anomaly")
        ]
        runs.append([(each["frame"], (state / each["data"]["snapshot"]).read_bytes()) for each in cleaned])
    assert runs[0] == runs[1]


def test_a_live_camera_goes_on_while_cleaning_hangs_and_skips_a_burst(tmp_path, scene, noisy):
    free, stages, frame = threading.Event(), [], ss.Frame.from_bgr(noisy(scene[:40, :40] // 3, 8))

    class Held(Restore):
        def _clean(self, picture):
            stages.append(self)
            assert free.wait(60)
            return super()._clean(picture)

    class Camera(ss.Source):
        name, gives, live = "yard", frozenset({ss.Frame}), True

        def read(self):
            for number in range(20_000):
                yield ss.Sample(ss.Moment(number, number / 1000, 40, 40), (frame,))
                if number == 1:
                    yield ss.Link(False, "a break")
                if number >= 20:
                    free.set()
                    if stages and not stages[0]._pending:
                        return
                    time.sleep(0.005)

    events = run(Camera(), list(range(10)), tmp_path, Held, {"waiting": 2})
    alerts = [each["seq"] for each in of_kind(events, "flow.anomaly")]
    cleaned, skipped = (
        [seq for each in of_kind(events, f"restore.{kind}") for seq in each["data"]["covers"]]
        for kind in ("cleaned", "skipped")
    )
    assert (cleaned, skipped) == (alerts[:2], alerts[2:])


def test_background_that_was_never_seen_is_filled_but_for_what_is_masked(tmp_path, scene):
    empty = cv2.GaussianBlur(scene, (0, 0), 3)
    empty[:, :30] = 0
    covered, unseen, given = empty.copy(), np.zeros((96, 128), bool), []
    covered[10:30, 30:40], unseen[10:30, 20:40] = 255, True

    class Learned(ss.Stage):
        def process(self, frame: ss.Frame) -> ss.Background:
            return ss.Background(frame.scaled, lambda: unseen)

    class User(ss.Stage):
        def process(self, moment: ss.Moment, filled: FilledBackground) -> None:
            given.append((moment.frame, filled))

    testing.run(User, [covered] * 80, before=[Learned, Restore], state=tmp_path)
    frame, filled = given[0]
    assert frame == 75 and filled.filled[10:30, 30:40].all() and not filled.picture[:, :30].any()
    assert np.abs(filled.picture - empty.astype(int))[filled.filled].mean() < 12
    assert np.array_equal(ss.read_picture(tmp_path / "restore" / "background.png").pixels, filled.picture)


def test_snapshots_are_cleaned_on_a_node_that_does_not_share_the_folder(tmp_path, scene, noisy, caplog):
    class Apart(Restore):
        def start(self):
            self.folder = UNAVAILABLE_PATH
            super().start()

    assert of_kind(run([noisy(scene // 3, 8)] * 2, [1], tmp_path, Apart, fps=10), "restore.cleaned")
    assert "writes no background.png" in caplog.text
