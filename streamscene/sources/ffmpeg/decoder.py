"""Decoding without the deblocking (loop) filter, for as long as that changes the picture very little.

H.264 and H.265 smooth the edges of their blocks, which takes a fifth to a third of the time. In a good stream
there is little to smooth. In a starved one, the errors that are left drift and are taken for objects.
"""

import math
from contextlib import suppress
from typing import Any

import av
import cv2
from av import VideoFrame
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from streamscene.sources.ffmpeg.frames import PLANAR, plane_view
from streamscene.system.backoff import Backoff

FILTERED = frozenset({"h264", "hevc"})
MAX_RMS_DIFFERENCE = 1.0
"""The most that the filter may change a key frame's luma, as a root mean square, and still be left out."""
# Packets between two trials. An encoder's first key frames are its worst, so the intervals begin short.
MIN_TRIAL_INTERVAL, MAX_TRIAL_INTERVAL = 25, 750
MAX_GOP = 150
"""The most packets from one key frame to the next. Errors add up all that way, in a good stream too."""


class Decoder:
    """Now and then it decodes a key frame both ways, and goes on with the cheaper if the two agree."""

    def __init__(self, stream: VideoStream, exact: bool) -> None:
        self._context = self._exact = stream.codec_context
        self._backoff = Backoff(MIN_TRIAL_INTERVAL, MAX_TRIAL_INTERVAL)
        self._wait = 0 if self._exact.name in FILTERED and not exact else math.inf
        self._since_key, self._longest_gop = 0, 0
        self._gop_known = self._wait == 0 and _begins_with_short_gop(stream)

    @property
    def filtering(self) -> bool:
        return self._context is self._exact

    def decode(self, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
        pictures = self._context.decode(packet)
        self._wait -= 1
        self._since_key += 1
        if packet is not None and packet.is_keyframe:
            self._at_key_frame(packet, pictures)
        return pictures

    def _at_key_frame(self, packet: "av.Packet[Any]", pictures: list[VideoFrame]) -> None:
        """The filter can come back only at a key frame, so it goes only once they prove frequent."""
        self._longest_gop, self._since_key = max(self._longest_gop, self._since_key), 0
        known, self._gop_known = self._gop_known, True
        due = not self.filtering if self._longest_gop > MAX_GOP else known and self._wait < 0
        # Where frames are reordered, a decoder that starts here might lose those that come before.
        if due and not self._context.has_b_frames:
            with suppress(av.FFmpegError):
                self._try_other(packet, pictures)
            interval = self._backoff.next()
            self._wait = interval if self.filtering else MAX_TRIAL_INTERVAL
        elif not self.filtering:
            self._pass_headers(packet)

    def _pass_headers(self, packet: "av.Packet[Any]") -> None:
        """New settings may be sent only once. Without them the idle decoder would resume with garbage."""
        self._exact.skip_frame = "ALL"
        with suppress(av.FFmpegError):
            self._exact.decode(packet)
        self._exact.skip_frame = "DEFAULT"

    def _try_other(self, packet: "av.Packet[Any]", pictures: list[VideoFrame]) -> None:
        if self.filtering:
            other = self._unfiltered()
        else:
            other = self._exact
            other.flush_buffers()
        difference = _difference(pictures, other.decode(packet))
        if difference is not None:
            harmless = difference <= MAX_RMS_DIFFERENCE and self._longest_gop <= MAX_GOP
            self._context = other if harmless == self.filtering else self._context

    def _unfiltered(self) -> VideoCodecContext:
        """PyAV takes the option only before a decoder opens."""
        exact, context = self._exact, av.CodecContext.create(self._exact.codec, "r")
        assert isinstance(context, VideoCodecContext)
        context.extradata, context.thread_count = exact.extradata, 1
        context.color_range, context.colorspace = exact.color_range, exact.colorspace
        context.options = {"skip_loop_filter": "all"}
        return context


def _begins_with_short_gop(stream: VideoStream) -> bool:
    """Whether an index of every frame, as in an MP4, says so."""
    entries = stream.index_entries
    if not 0 < stream.frames == len(entries):
        return False
    return len(entries) <= MAX_GOP or any(each.is_keyframe for each in entries[1 : MAX_GOP + 1])


def _difference(these: list[VideoFrame], those: list[VideoFrame]) -> float | None:
    """None unless each decoder made one whole picture of the packet."""
    if len(these) != 1 or len(those) != 1:
        return None
    a, b = these[0], those[0]
    whole = a.key_frame and b.key_frame and not (a.is_corrupt or b.is_corrupt)
    if not whole or a.format.name not in PLANAR or _layout(a) != _layout(b):
        return None
    return cv2.norm(plane_view(a.planes[0]), plane_view(b.planes[0])) / math.sqrt(a.width * a.height)


def _layout(picture: VideoFrame) -> tuple[str, int, int]:
    return picture.format.name, picture.width, picture.height
