"""A live camera with no pixels, for a cluster to run: `lanes://FPS` shows boxes on two lanes at that rate."""

import itertools
import time
from urllib.parse import urlsplit

import numpy as np

import streamscene as ss

WIDTH, HEIGHT, STREAM_FPS = 640, 480, 5
STEP, GAP = 20, 300


class Lanes(ss.Source):
    name, live, gives = "lanes", True, frozenset({ss.Detections})

    def __init__(self, url):
        self._period_s = 1 / int(urlsplit(url).hostname)

    def read(self):
        yield ss.Link(True, "connected")
        for frame in itertools.count():
            time.sleep(self._period_s)
            gone = np.arange(frame * STEP % GAP, WIDTH - 60, GAP, dtype=float)
            boxes = [[x, 280, x + 60, 330] for x in gone] + [
                [WIDTH - 60 - x, 130, WIDTH - x, 180] for x in gone
            ]
            found = ss.Detections(np.array(boxes), np.ones(len(boxes)))
            yield ss.Sample(ss.Moment(frame, frame / STREAM_FPS, WIDTH, HEIGHT), (found,))


@ss.hookimpl
def streamscene_sources():
    return {"lanes": Lanes}
