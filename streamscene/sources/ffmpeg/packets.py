"""Keeping a stream's compressed packets for the stages that ask for them."""

from collections import deque
from threading import Lock
from typing import Any

import av
import numpy as np
from av import VideoFrame
from av.video.stream import VideoStream

from streamscene.values.packets import Encoding, Packet, Packets
from streamscene.values.source import Sample

MAX_WAITING_BYTES = 256 << 20


class PacketRecorder:
    """One stream's packets, from their arrival to the next picture that is decoded."""

    def __init__(self, stream: VideoStream, stamped: bool = True) -> None:
        self._stream = stream
        has_pts = stamped and stream.container.format.name != "avi"
        self._unit_s = float(stream.time_base or 0) if has_pts else 0
        self._pending: list[tuple[bytes, bool, float | None]] = []
        self._encoding: Encoding | None = None

    def add(self, packet: "av.Packet[Any]") -> None:
        pts = packet.pts * self._unit_s if packet.pts is not None and self._unit_s else None
        self._pending.append((bytes(packet), packet.is_keyframe, pts))

    def take(self, picture: VideoFrame, time: float) -> Packets:
        encoding = self._encoding
        if encoding is None or (encoding.width, encoding.height) != (picture.width, picture.height):
            encoding = self._encoding = self._describe(picture)
        pending, self._pending = self._pending, []
        return Packets(Packet(data, key, time, pts, encoding) for data, key, pts in pending)

    def attach(self, picture: VideoFrame, sample: Sample) -> Sample:
        return Sample(sample.moment, (*sample.values, self.take(picture, sample.moment.time)))

    def _describe(self, picture: VideoFrame) -> Encoding:
        decoder, matrix = self._stream.codec_context, picture.side_data.get("DISPLAYMATRIX")
        turn = self._encoding.display_matrix if self._encoding else None  # Later decoders do not know it.
        if matrix is not None:
            turn = tuple(np.frombuffer(bytes(matrix), np.int32, 9).tolist())
        name = decoder.codec.canonical_name
        return Encoding(name, picture.width, picture.height, decoder.extradata or b"", turn)


class PacketQueue:
    """A live camera's packets, which bypass the frame queue so that none is dropped with its frame."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Packet]] = deque()
        self._bytes = 0
        self._whole = True
        self._lock = Lock()

    def put(self, frame: int, packets: Packets) -> None:
        with self._lock:
            if self._bytes > MAX_WAITING_BYTES:  # Nobody is reading.
                self._waiting.clear()
                self._bytes, self._whole = 0, False
            for packet in packets:
                self._whole |= packet.key
                if self._whole:
                    self._waiting.append((frame, packet))
                    self._bytes += len(packet.data)

    def attach(self, sample: Sample) -> Sample:
        due = []
        with self._lock:
            while self._waiting and self._waiting[0][0] <= sample.moment.frame:
                due.append(self._waiting.popleft()[1])
                self._bytes -= len(due[-1].data)
        # What is left of an earlier connection or size does not belong with this frame.
        packets = Packets(packet for packet in due if packet.encoding is due[-1].encoding)
        return Sample(sample.moment, (*sample.values, packets))
