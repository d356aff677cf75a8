"""Small generated videos whose frames say which they are."""

from fractions import Fraction

import av
import numpy as np

BITS = 10
CAMERA_LIKE = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}


def numbered(count, size=(160, 120)):
    """BGR frames with the number as bits along the top, and a red box that crosses a textured ground."""
    width, height = size
    ground = np.random.default_rng(0).integers(90, 130, (height, width, 1), np.uint8).repeat(3, axis=2)
    for number in range(count):
        image = ground.copy()
        left = number % 50 * (width + 20) // 40 - 20
        image[height // 2 : height // 2 + 24, max(left, 0) : max(left + 20, 0)] = 30, 30, 220
        for bit in range(BITS):
            image[:8, 8 * bit : 8 * bit + 8] = 255 * (number >> bit & 1)
        yield image


def number_of(frame):
    return sum(int(level > 128) << bit for bit, level in enumerate(frame.luma[4, 4 : 8 * BITS : 8]))


def write_clip(
    path,
    images,
    fps=25,
    *,
    codec="libx264",
    pixels="yuv420p",
    options=None,
    stamps=None,
    prepare=None,
    **muxing,
):
    """By default H.264 as a camera sends it. `stamps` are in frames, and `prepare` gets the new stream."""
    if options is None and codec == "libx264":
        options = CAMERA_LIKE
    with av.open(f"file:{path}", "w", **muxing) as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        for index, image in enumerate(images):
            if index == 0:
                encoder.height, encoder.width = image.shape[:2]
                if prepare:
                    prepare(stream)
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts, picture.time_base = stamps[index] if stamps else index, Fraction(1, fps)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path
