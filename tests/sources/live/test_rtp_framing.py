import re

import av
import numpy as np
import pytest

from streamscene.sources.live.rtp_framing import SYNTAXES, TRIAL_FRAMES, Depacketiser
from testbed.clips import CAMERA_LIKE, numbered, write_clip

X265 = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=10:bframes=0:pools=none:scenecut=0"}
STREAMS = {
    "h264": ("h264", {}),
    "slices": ("h264", {"options": {**CAMERA_LIKE, "slices": "3"}}),
    "hevc": ("hevc", {"codec": "libx265", "options": X265}),
}


@pytest.fixture(scope="module", params=STREAMS)
def stream(request, tmp_path_factory):
    """The syntax, and (NAL units, whether a key frame) for each frame that FFmpeg's parser finds."""
    codec, how = STREAMS[request.param]
    path = write_clip(tmp_path_factory.mktemp("framing") / f"clip.{codec}", numbered(100), **how)
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux() if packet.size]
    units = [[unit.rstrip(b"\0") for unit in re.split(b"\0\0\1", bytes(each))[1:]] for each in packets]
    return SYNTAXES[codec], list(zip(units, (packet.is_keyframe for packet in packets), strict=True))


def send(stream, piece_size):
    """Gives (number, the number then being sent, bytes, key) for each frame out, and the mistakes."""
    syntax, frames = stream
    out, mistakes = [], []
    depacketiser = Depacketiser(syntax, lambda: mistakes.append(number))
    for number, (units, _) in enumerate(frames):
        for unit in units:
            head, body = b"\0\0\0\1" + unit[: syntax.header_bytes], unit[syntax.header_bytes :]
            while head or body:
                size = piece_size(number)
                for packet in depacketiser.feed(head + body[:size], number):
                    out.append((packet.pts, number, bytes(packet), packet.is_keyframe))
                head, body = b"", body[size:]
    return out, mistakes


def whole(stream, out):
    sent = [(b"".join(b"\0\0\0\1" + unit for unit in units), key) for units, key in stream[1]]
    return [(data, key) == sent[pts] for pts, _, data, key in out]


@pytest.mark.parametrize("size", [50, 300])
def test_after_a_trial_frames_come_whole_with_their_last_piece(stream, size):
    out, mistakes = send(stream, lambda _: size)
    assert [pts for pts, *_ in out][:99] == list(range(99))
    assert all(whole(stream, out)) and not mistakes
    waits = [during - pts for pts, during, *_ in out]
    assert set(waits[:TRIAL_FRAMES]) == {1}
    assert np.mean(waits[TRIAL_FRAMES + 10 :]) < 0.1


def test_a_sender_whose_pieces_vary_is_never_trusted(stream):
    rng = np.random.default_rng(0)
    out, mistakes = send(stream, lambda _: rng.integers(10, 50))
    assert len(out) == 99 and all(whole(stream, out)) and not mistakes


def test_a_sender_that_changes_its_piece_size_costs_one_frame_and_is_reported(stream):
    rng = np.random.default_rng(0)
    out, mistakes = send(stream, lambda number: 50 if number < 70 else rng.integers(10, 50))
    assert len(mistakes) == 1
    assert {pts for (pts, *_), good in zip(out, whole(stream, out), strict=True) if not good} == set(mistakes)
