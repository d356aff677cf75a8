"""A camera for trying things out: `python camera.py rtsp://HOST:PORT/PATH` publishes the junction there."""

import sys
import time
from contextlib import closing

import av

import streamscene as ss

SIZE, FPS = (768, 576), 15
LIKE_A_CAMERA = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": str(2 * FPS)}


def publish(url: str) -> None:
    scene = ss.open_source(ss.Junction(size=SIZE, fps=FPS), realtime=True)
    with av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as server, closing(scene.read()) as items:
        video = server.add_stream(
            "libx264", FPS, LIKE_A_CAMERA, width=SIZE[0], height=SIZE[1], thread_count=1
        )
        server.start_encoding()
        for item in items:
            for frame in getattr(item, "values", ()):
                picture = av.VideoFrame.from_ndarray(frame.bgr, "bgr24")
                picture.pts = item.moment.frame
                server.mux(video.encode(picture))


if __name__ == "__main__":
    while True:
        try:
            publish(sys.argv[1])
        except av.FFmpegError as error:
            print(f"Waiting for the server: {error.strerror}", file=sys.stderr)
            time.sleep(1)
