import io
import ssl
import subprocess
import time
import traceback
from contextlib import closing

import av
import cv2
import numpy as np
import pytest

import streamscene as ss
from streamscene.sources import addresses
from streamscene.values.source import Link, Sample
from testbed.clips import number_of, numbered, write_clip
from testbed.rtsp import program
from tests.sources.watching import next_link, next_samples
from tests.webcams import begin, file_of, mjpeg


def numbers(source):
    return [number_of(item.values[0]) for item in source.read() if isinstance(item, Sample)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("http") / "clip.mp4"
    return write_clip(path, numbered(60), container_options={"movflags": "faststart"}).read_bytes()


@pytest.mark.parametrize("sized", [True, False])
def test_a_finite_video_is_a_file_whatever_its_url(serve, recording, sized):
    source = ss.open_source(f"http://{serve(file_of(recording, sized=sized))}/download?id=3")
    assert not source.live
    assert numbers(source) == list(range(60))


def test_a_download_that_breaks_off_raises_and_keeps_the_password_out(serve, recording):
    place, secret = serve(file_of(recording, len(recording) // 2)), "Zq9" + "kWv"
    with pytest.raises(ss.StreamsceneError, match="breaks off after") as caught:
        numbers(ss.open_source(f"http://me:{secret}@{place}/clip.mp4?token={secret}"))
    assert secret not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize(("status", "cause"), [(404, "404"), (401, "password")])
def test_a_recording_that_the_server_withholds_is_an_error(serve, status, cause):
    place, secret = serve(lambda request: request.send_error(status)), "Zq9" + "kWv"
    with pytest.raises(ss.StreamsceneError, match=cause) as caught:
        ss.open_source(f"http://me:{secret}@{place}/clip.mp4")
    error = caught.value
    while error:
        assert secret not in repr(error)
        error = error.__context__


def test_a_snapshot_url_is_refused(serve):
    picture = cv2.imencode(".jpg", next(numbered(1)))[1].tobytes()
    with pytest.raises(ss.StreamsceneError, match="still picture"):
        ss.open_source(f"http://{serve(file_of(picture))}/snapshot")


def test_a_camera_that_serves_a_placeholder_is_down_until_its_stream_comes(serve):
    answers = [mjpeg(100, 0.02), file_of(cv2.imencode(".jpg", next(numbered(1)))[1].tobytes())]
    source = ss.open_source(f"http://{serve(lambda request: answers.pop()(request))}/cam", ask_server=False)
    assert len(answers) == 2
    with closing(source.read()) as items:
        assert "still picture" in next_link(items).reason
        assert next_link(items).up


def test_mjpeg_is_live_timed_by_arrival_and_its_end_is_a_lost_connection(serve):
    source = ss.open_source(f"http://{serve(mjpeg(12, 0.1))}/video")
    assert source.live
    with closing(source.read()) as items:
        first, *_, last = (sample.moment for sample in next_samples(items, 8))
        assert (last.time - first.time) / (last.frame - first.frame) > 1 / 25 * 1.2
        assert next_link(items) == Link(False, "the connection was closed")
        assert next_link(items).up
        assert next_samples(items, 1)[0].moment.time > last.time


def test_an_endless_transport_stream_is_live(serve):
    def answer(request):
        begin(request)
        with av.open(buffer := io.BytesIO(), "w", "mpegts") as container:
            stream = container.add_stream("mpeg2video", rate=25, width=160, height=120)
            for image in numbered(1000):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
                request.wfile.write(buffer.getvalue())
                buffer.seek(0)
                buffer.truncate()
                time.sleep(0.02)

    source = ss.open_source(f"http://{serve(answer)}/stream.ts")
    assert source.live
    with closing(source.read()) as items:
        assert (np.diff([number_of(sample.values[0]) for sample in next_samples(items, 5)]) > 0).all()


@pytest.mark.parametrize("ended", [True, False])
def test_hls_is_a_file_once_its_playlist_has_ended_and_else_played_at_its_own_pace(serve, tmp_path, ended):
    options = {"hls_time": "0.4", "hls_list_size": "0", "hls_flags": "0" if ended else "omit_endlist"}
    write_clip(tmp_path / "cam.m3u8", numbered(30), container_options=options)
    place = serve(lambda request: file_of((tmp_path / request.path[1:]).read_bytes())(request))
    source = ss.open_source(f"http://{place}/cam.m3u8")
    assert source.live != ended
    with closing(source.read()) as items:
        assert number_of(next_samples(items, 18)[-1].values[0]) >= 17


def test_a_camera_that_is_slower_to_answer_than_the_timeout_is_reached(serve, monkeypatch):
    monkeypatch.setattr(addresses, "OPEN_TIMEOUT_S", 0.4)

    def answer(request):
        time.sleep(0.7)
        mjpeg(100, 0.02)(request)

    with closing(ss.open_source(f"http://{serve(answer)}/video").read()) as items:
        assert next_link(items) == Link(False, "no answer in time")
        assert next_link(items).up


@pytest.fixture
def self_signed(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


def test_a_certificate_must_be_trusted_unless_the_url_waives_it(serve, recording, self_signed, monkeypatch):
    context, certificate = self_signed
    place = serve(file_of(recording), tls=context)
    with pytest.raises(ss.StreamsceneError, match="certificate"):
        ss.open_source(f"https://{place}/clip.mp4")
    assert ss.open_source(f"https+insecure://{place}/clip.mp4").length == 60
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ss.open_source(f"https://{place}/clip.mp4").length == 60


def test_rtsps_checks_the_certificate_too(serve, self_signed):
    """The server speaks no RTSP, so the reason shows only whether the handshake was passed."""
    place = serve(file_of(b""), tls=self_signed[0])
    for scheme, turned_down in ("rtsps", True), ("rtsps+insecure", False):
        with closing(ss.open_source(f"{scheme}://{place}/cam").read()) as items:
            assert ("certificate" in next_link(items).reason) == turned_down
