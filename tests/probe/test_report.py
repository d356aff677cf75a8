import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import av
import cv2
import numpy as np
import pytest

from streamscene.probe import capture
from streamscene.probe.report import probe
from streamscene.probe.text import describe
from streamscene.sources import addresses
from streamscene.values.errors import StreamsceneError
from testbed.clips import CAMERA_LIKE, numbered, write_clip
from testbed.ports import free_port
from testbed.running import eventually, streamscene
from tests.webcams import begin, file_of, mjpeg

SECRET = "Zq9" + "kWv"
# A busy machine may cause these in any live stream.
OF_LOAD = {"jitter", "wrong_pace", "slow_answer", "too_heavy"}


def look(source, seconds=1):
    return probe(str(source), seconds, with_capacity=False)


def codes(report):
    return {each.code for each in report.findings} - OF_LOAD


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(addresses, "OPEN_TIMEOUT_S", 0.1)


def test_the_command_describes_a_camera_and_sizes_the_machine(rtsp_camera, camera_clip, monkeypatch):
    camera = rtsp_camera(password=f"{SECRET}@#/", sound=True)
    monkeypatch.setenv("PASSWORD", f"{SECRET}@#/")
    done = streamscene(
        "probe", f"rtsp://viewer:${{PASSWORD}}@127.0.0.1:{camera.port}/cam", "--seconds=2", "--json"
    )
    assert SECRET not in done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert {each["code"] for each in report["findings"]} <= OF_LOAD
    assert done.returncode == (3 if report["findings"] else 0)
    stream, capacity = report["stream"], report["capacity"]
    assert [stream[key] for key in ("live", "codec", "width", "height")] == [True, "h264", 160, 120]
    assert [stream[key] for key in ("fps", "declared_fps", "key_frame_s")] == pytest.approx(
        [25, 25, 0.4], 0.02
    )
    assert stream["bits_per_s"] == pytest.approx(8 * camera_clip.stat().st_size / 4, 0.25)
    assert stream["first_picture_s"] > stream["connect_s"] > 0
    assert stream["held_frames"] == stream["damaged_frames"] == 0
    assert capacity["cameras"] >= 1
    assert capacity["bytes_per_camera"] > 50e6


def test_the_command_says_in_words_what_fails_and_exits_with_1():
    done = streamscene("probe", f"rtsp://me:{SECRET}@127.0.0.1:{free_port()}/cam")
    assert (done.returncode, done.stderr) == (1, "")
    assert "does not work" in done.stdout and "refuses the connection" in done.stdout
    assert SECRET not in done.stdout


def test_a_wrong_password_and_a_wrong_path_are_told_apart(rtsp_camera):
    camera = rtsp_camera(password=SECRET)
    assert codes(look(camera.url.replace(SECRET, "wrong"))) == {"login"}
    assert codes(look(f"{camera.url}2")) == {"no_such_path"}


def test_a_password_with_two_readings_is_sent_once(serve):
    logins = []

    def refuse(request):
        logins.append(request.headers["Authorization"])
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.end_headers()

    report = look(f"http://me:{SECRET}%41@{serve(refuse)}/video")
    assert len([each for each in logins if each]) == 1
    assert codes(report) == {"login"}
    assert "%25" in report.findings[0].mend and SECRET not in repr(report)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_server_that_says_nothing_is_given_up(impatient, scheme):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert codes(look(f"{scheme}://127.0.0.1:{server.getsockname()[1]}/cam")) == {"silent"}


@pytest.mark.parametrize("announces_video", [False, True])
def test_sound_alone_is_no_video(rtsp_camera, camera_clip, monkeypatch, announces_video):
    monkeypatch.setattr(addresses, "READ_TIMEOUT_S", 0.5)
    url, options = f"{rtsp_camera().url}2", {"rtsp_transport": "tcp", "max_interleave_delta": "1"}
    with av.open(url, "w", "rtsp", options) as radio, av.open(str(camera_clip)) as clip:
        if announces_video:
            radio.add_stream_from_template(clip.streams.video[0])
        sound = radio.add_stream("pcm_mulaw", rate=8000, layout="mono")
        radio.start_encoding()
        with ThreadPoolExecutor() as pool:
            report = pool.submit(look, url)
            chunk = av.AudioFrame.from_ndarray(np.zeros((1, 160), np.int16), "s16", "mono")
            chunk.sample_rate, chunk.pts = 8000, 0
            while wait([report], 0.02).not_done:
                radio.mux(sound.encode(chunk))
                chunk.pts += 160
    assert codes(report.result()) == {"no_video"}


def test_a_camera_that_sends_no_key_frame_is_given_up(rtsp_camera, tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "KEY_FRAME_WAIT_S", 0.5)
    url = rtsp_camera(
        clip=write_clip(tmp_path / "a.mp4", numbered(250), options=CAMERA_LIKE | {"g": "250"})
    ).url
    eventually(lambda: codes(look(url)) == {"no_key_frame"})  # One look may meet the clip's only key frame.


def test_b_frames_and_their_delay_are_found_over_http(serve, tmp_path):
    options = {
        "preset": "veryfast",
        "bf": "2",
        "g": "25",
        "x264-params": "b-adapt=0:b-pyramid=none:scenecut=0",
    }
    data = write_clip(tmp_path / "b.ts", numbered(100), options=options).read_bytes()
    ended = threading.Event()

    def endless(request):
        begin(request)
        while not ended.wait(0.04):
            request.wfile.write(data[endless.at : endless.at + len(data) // 100])
            endless.at += len(data) // 100

    endless.at = 0
    report = look(f"http://{serve(endless)}/live", 1.5)
    ended.set()
    assert codes(report) == {"b_frames"}
    assert (report.stream.held_frames, report.stream.fps) == (1, pytest.approx(25))
    assert "1 frame held back" in describe(report, 100)


def test_mjpeg_is_timed_by_its_arrival_and_a_hang_up_is_a_fault(serve):
    report = look(f"http://{serve(mjpeg(500, 0.02))}/video")
    assert (report.stream.codec, report.stream.declared_fps, report.stream.jitter_s) == ("mjpeg", None, None)
    assert report.verdict != "fault" and "every frame" in describe(report, 100)
    report = look(f"http://{serve(mjpeg(20, 0.02))}/video", 60)
    assert report.verdict == "fault" and "broke_off" in codes(report)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (file_of(cv2.imencode(".jpg", next(numbered(1)))[1].tobytes()), "still"),
        (file_of(b"<html><body>Log in to your camera</body></html>"), "not_video"),
        (lambda request: request.send_error(404), "no_such_path"),
        (lambda request: request.send_error(503), "turned_away"),
    ],
)
def test_what_is_no_stream_is_named(serve, answer, code):
    assert codes(look(f"http://{serve(answer)}/x")) == {code}


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi", "clip.mkv", "clip.h264"])
def test_a_sound_file_has_no_findings_and_no_delay(tmp_path, name):
    options = {"preset": "veryfast", "bf": "3", "g": "20", "x264-params": "scenecut=0"}
    report = look(write_clip(tmp_path / name, numbered(70), 10, options=options), 5)
    assert (report.verdict, report.findings) == ("ok", [])
    stream = report.stream
    assert [stream.fps, stream.declared_fps, stream.key_frame_s] == pytest.approx([10, 10, 2])
    assert stream.frames == 51 and "Delay" not in describe(report, 100)


def test_missing_frames_and_uneven_timestamps_are_found(tmp_path):
    stamps = np.cumsum(np.random.default_rng(0).choice([1, 1, 3], 60)).tolist()
    report = look(write_clip(tmp_path / "uneven.mkv", numbered(60), stamps=stamps), 10)
    assert codes(report) == {"uneven_timestamps", "missing_frames"}
    assert report.stream.fps == pytest.approx(25 * 59 / (stamps[-1] - stamps[0]))


def test_damaged_frames_are_counted(tmp_path):
    path = write_clip(tmp_path / "clip.ts", numbered(50, (320, 240)))
    data = path.read_bytes()
    path.write_bytes(data[: 188 * 40] + data[188 * 44 :])
    report = look(path, 10)
    assert codes(report) == {"damaged"} and report.stream.damaged_frames == 1


def test_a_large_picture_is_advice_only(tmp_path):
    report = look(write_clip(tmp_path / "large.mp4", [np.zeros((1080, 1920, 3), np.uint8)] * 4))
    assert (report.verdict, codes(report)) == ("ok", {"large_picture"})


def test_memory_is_bounded_whatever_the_bit_rate(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "clip.mp4", numbered(100), options=CAMERA_LIKE | {"g": "1"})
    monkeypatch.setattr(capture, "MAX_BYTES", path.stat().st_size // 4)
    assert 15 < look(path, 100).stream.frames < 35


@pytest.mark.parametrize("source", ["", ".", f"rtsp//me:{SECRET}@host/x", f"ftp://me:{SECRET}@host/x"])
def test_what_names_no_video_is_an_error_without_the_password(source):
    with pytest.raises(StreamsceneError) as caught:
        look(source)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("name", ["cut.mkv", "cut.avi"])
def test_a_file_that_breaks_off_within_the_probe_does_not_work(tmp_path, name):
    path = write_clip(tmp_path / name, numbered(100))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert codes(look(path, 10)) == {"broke_off"}


@pytest.mark.parametrize(("name", "word"), [("clip.h264", "assumed"), ("clip.mp4", "measured")])
def test_only_a_rate_that_was_measured_is_called_so(tmp_path, name, word):
    assert f"25.0 a second {word}" in describe(look(write_clip(tmp_path / name, numbered(20))), 100)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([f"ftp://me:{SECRET}@127.0.0.1/cam"], "must start with rtsp://, rtsps://, http:// or https://"),
        ([f"rtsp://me:{SECRET}"], "after rtsp:// the URL must look like user:password@host:port/path"),
        ([f"me:{SECRET}@127.0.0.1/cam"], "no URL that starts with rtsp:// or http://"),
        (["rtsp://me:two", SECRET, f"{SECRET}@127.0.0.1/cam"], "put each URL in quotes"),
        (["."], "is a folder"),
    ],
)
def test_a_mistyped_url_gets_advice_that_can_be_read_and_holds_no_password(arguments, advice):
    done = streamscene("probe", *arguments)
    assert advice in done.stderr and SECRET not in done.stdout + done.stderr
